"""Tell a client that has called `subscribe` which sessions and memories have changed."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from memd.errors import Unavailable
from memd.index.indexer import Indexer
from memd.memories.repository import MemoryRepository
from memd.model.ids import show_id
from memd.protocol import Change
from memd.recall.injections import InjectionLog
from memd.runtime.notifier import ChangeNotifier
from memd.store import memory_rows, session_reads
from memd.store.database import Database

MOST_IDS = 200
"""A change of more sessions or memories than this is reported as a change of everything."""
_PAUSE_SECONDS = 0.2
"""The least time between two notices, so that a burst of writes gives few of them."""
_INDEX_SECONDS = 1
"""How long a notice waits for the keyword index to catch up."""


class StoreState(NamedTuple):
    """The numbers that rise when something changes."""

    seq: int
    """The number of the store's last write."""
    erasures: int
    """How many times something has been erased."""
    injection_saves: int
    """How many times the log of what was put into agents' prompts has been saved."""


class ChangeFeed:
    """Works out what has changed since an earlier state. `notifier` must be notified when anything may have."""

    def __init__(self, db: Database, repository: MemoryRepository, indexer: Indexer, injections: InjectionLog) -> None:
        self.notifier = ChangeNotifier()
        self._db = db
        self._repository = repository
        self._indexer = indexer
        self._injections = injections

    def subscribe(self) -> "Subscription":
        """Return a subscription to the changes from now on."""
        return Subscription(self)

    def state(self) -> StoreState:
        """Return the present state."""
        with self._repository.reading():  # A write that has reached the store has then reached the memories too.
            return StoreState(self._db.seq, self._repository.erasures, self._injections.saves)

    def since(self, before: StoreState) -> tuple[Change | None, StoreState]:
        """Return what has changed since a state, if a client would see any of it, and the next state to ask from."""
        now = self.state()
        if now == before:
            return None, before
        with suppress(Unavailable):
            self._indexer.wait_for(now.seq, _INDEX_SECONDS)  # The client is likely to search again at once.
        snapshot = self._indexer.snapshot
        # What the index has not taken in yet is told again once it has.
        reached = now._replace(seq=min(now.seq, max(snapshot.last_seq, before.seq)))
        with_new_text = np.unique(snapshot.session[snapshot.seq > before.seq])[: MOST_IDS + 1].tolist()
        sessions = session_reads.changed_sessions(self._db, before.seq, with_new_text, limit=MOST_IDS + 1)
        memories = memory_rows.changed_since(self._db, before.seq, limit=MOST_IDS + 1)
        if now.erasures != before.erasures or max(len(sessions), len(memories)) > MOST_IDS:
            return Change(sessions=[], memories=[], everything=True), reached
        if not sessions and not memories and now.injection_saves == before.injection_saves:
            return None, reached
        change = Change(sessions=list(map(show_id, sessions)), memories=list(map(show_id, memories)), everything=False)
        return change, reached


class Subscription:
    """Yields changes until it is closed. Nothing is queued, so a slow reader gets fewer and wider changes."""

    def __init__(self, feed: ChangeFeed) -> None:
        self._feed = feed
        self._seen_version = feed.notifier.version
        self._state = feed.state()
        self._closed = False

    def __iter__(self) -> Iterator[Change]:
        while not self._closed:
            self._seen_version = self._feed.notifier.wait(self._seen_version)
            if self._closed:
                return
            change, self._state = self._feed.since(self._state)
            if change:
                yield change
                time.sleep(_PAUSE_SECONDS)

    def close(self) -> None:
        """End the iteration, from any thread."""
        self._closed = True
        self._feed.notifier.notify()
