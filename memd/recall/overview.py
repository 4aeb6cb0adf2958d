"""Sum up what is stored: counts, the names that can be filtered by, disk use, and activity by day.

An *agent* is an AI tool, and an *actor* is the person whom a session or memory concerns. A *suggested* memory waits for
a person's review, and is given to no agent.
"""

import os
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from memd import protocol
from memd.index.arrays import ASSISTANT, USER
from memd.index.indexer import Indexer
from memd.memories.repository import MemoryRepository
from memd.runtime.config import ConfigFile
from memd.store import session_reads
from memd.store.database import Database
from memd.store.session_reads import SessionFilter
from memd.system import times

ACTIVITY_DAYS = 3660
"""How far back `activity` goes: about ten years."""
_DISK_PARTS = {"memd.duckdb": "store", "memd.duckdb.wal": "store", "keywords": "keywords", "vectors": "vectors"}
"""What each entry of the data folder counts as. All else is "other"."""
_BLOCK_BYTES = 512
"""The unit of `st_blocks`."""


class Counts(NamedTuple):
    """How much is stored."""

    sessions: int
    messages: int
    memories: int
    suggested: int


class Overview:
    """Reports on the whole store, across all actors and projects."""

    def __init__(self, db: Database, repository: MemoryRepository, indexer: Indexer, settings: ConfigFile) -> None:
        self._db = db
        self._repository = repository
        self._indexer = indexer
        self._settings = settings

    def counts(self) -> Counts:
        """Return the numbers of sessions, messages, active memories and suggestions."""
        sessions, messages = session_reads.counts(self._db)
        return Counts(
            sessions, messages, memories=self._repository.count(), suggested=self._repository.count("suggested")
        )

    def names(self) -> protocol.Names:
        """Return the agents, projects and actors, the latest first, without those that `[exclude]` names."""
        exclude = self._settings.current().exclude
        # `covers` takes an agent and then folders. With "" for the agent, only the folder is tested.
        return protocol.Names(
            agents=[agent for agent in session_reads.values_by_recency(self._db, "agent") if not exclude.covers(agent)],
            projects=[project for project in self._values_of("project") if not exclude.covers("", project)],
            actors=self._values_of("actor"),
        )

    def disk_use(self) -> dict[str, int]:
        """Return the bytes that the store, each index and the rest of the data folder take."""
        folder = self._db.path.parent
        sizes = Counter(dict.fromkeys([*_DISK_PARTS.values(), "other"], 0))
        for parent, _, names in os.walk(folder):
            for name in names:
                path = Path(parent, name)
                part = _DISK_PARTS.get(path.relative_to(folder).parts[0], "other")
                with suppress(OSError):  # The file may be gone: the keyword index deletes those that it has merged.
                    sizes[part] += _BLOCK_BYTES * path.lstat().st_blocks
        return dict(sizes)

    def activity(self) -> list[protocol.Activity]:
        """Return how many prompts and replies each agent had on each local day, oldest first."""
        snapshot = self._indexer.snapshot
        # The snapshot's arrays have an element for each message number. `seq` is 0 where no message has that number.
        spoken = (snapshot.seq > 0) & ((snapshot.role == USER) | (snapshot.role == ASSISTANT))
        days = _days_until_tomorrow(since=int(snapshot.time[spoken].min(initial=times.now())))
        midnights = np.array([times.parse_user_time(day) for day in days])
        activity = []
        for agent in session_reads.distinct_values(self._db, "agent"):
            of_agent = spoken & snapshot.in_sessions(session_reads.session_keys(self._db, SessionFilter(agent=agent)))
            counts = np.bincount(np.searchsorted(midnights, snapshot.time[of_agent], "right"), minlength=len(days))
            # The first count is of what came before the first day, and the last of what is dated after today.
            for day, count in zip(days, counts[1 : len(days)].tolist(), strict=False):
                if count:
                    activity.append(protocol.Activity(day=day, agent=agent, messages=count))
        return sorted(activity, key=lambda item: (item["day"], item["agent"]))

    def _values_of(self, field: str) -> list[str]:
        """Return the values that sessions have in a field, the latest first, and then those that only memories have."""
        with self._repository.reading() as memories:
            of_memories = sorted(memories.index.distinct_values(field))
        return list(dict.fromkeys([*session_reads.values_by_recency(self._db, field), *of_memories]))


def _days_until_tomorrow(since: int) -> list[str]:
    """Return the local dates from *since*, in microseconds, through tomorrow, whose midnight closes today's count."""
    today = date.fromisoformat(times.day(times.now()))
    span = min((today - date.fromisoformat(times.day(since))).days, ACTIVITY_DAYS)
    return [(today + timedelta(days=offset)).isoformat() for offset in range(-span, 2)]
