"""What a client that called `subscribe` is told."""

import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from memd.daemon.wiring import Core
from memd.errors import Unavailable
from memd.model.ids import show_id
from memd.protocol import Change
from memd.store import memories, session_reads

MOST_IDS = 200
_PAUSE_SECONDS = 0.2
_INDEX_SECONDS = 1


class Subscription:
    """Nothing is queued. It knows the last seq that it told of, so a slow reader gets fewer and wider notices."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._heard, self._seq, self._erasures = core.notifier.rings, core.db.seq, core.repository.erasures
        self._given = core.given.saves
        self._closed = False

    def __iter__(self) -> Iterator[Change]:
        while not self._closed:
            self._heard = self._core.notifier.wait(self._heard)
            if not self._closed and (change := self._change()):
                yield change
                time.sleep(_PAUSE_SECONDS)

    def close(self) -> None:
        self._closed = True
        self._core.notifier.ring()

    def _change(self) -> Change | None:
        core = self._core
        with core.repository.lock:  # A write that has reached the store has then reached the library too.
            seq, erasures = core.db.seq, core.repository.erasures
        injected, self._given = self._given != core.given.saves, core.given.saves
        if (seq, erasures) == (self._seq, self._erasures) and not injected:
            return None
        with suppress(Unavailable):
            core.indexer.wait_for(seq, _INDEX_SECONDS)  # The client is likely to search again at once.
        view = core.indexer.view
        reworded = np.unique(view.session[view.seq > self._seq])[: MOST_IDS + 1].tolist()
        sessions = session_reads.changed_sessions(core.db, self._seq, reworded, MOST_IDS + 1)
        revised = memories.changed(core.db, self._seq, MOST_IDS + 1)
        everything = erasures != self._erasures or max(len(sessions), len(revised)) > MOST_IDS
        self._seq, self._erasures = min(seq, max(view.through, self._seq)), erasures
        if everything:
            return Change(sessions=[], memories=[], everything=True)
        change = Change(sessions=[*map(show_id, sessions)], memories=[*map(show_id, revised)], everything=False)
        return change if sessions or revised or injected else None
