"""Once a day, erase the messages that are past the age limit. Their memories stay."""

import time

from memd.memories.repository import MemoryRepository
from memd.runtime.config import Retention, Settings
from memd.runtime.worker import Worker
from memd.store import memories, retention
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.system import times

DAY = 86_400 * 10**6
MOST_DAYS_AT_ONCE = 2
"""How far one pass may move today's date on. A clock that jumps ahead by years must not erase the history."""
_LOOK_SECONDS = 10
_LEAST_REST_SECONDS = 4 * 3600


class RetentionWorker:
    def __init__(self, db: Database, repository: MemoryRepository, settings: Settings) -> None:
        self.worker = Worker("Applying the age limit", self._step)
        self._db, self._repository, self._settings = db, repository, settings
        self._applied: Retention | None = None
        self._moved: float | None = None

    def apply(self) -> None:
        """Return once the settings are in force."""
        limits, now = self._settings.current().retention, times.now()
        if limits == self._applied and limits == Retention():
            return
        with self._db.write_lock():
            marks = memories.marks(self._db)
            today = min(now, marks["aged"] or now)
            if now - today >= DAY and (self._moved is None or time.monotonic() - self._moved >= _LEAST_REST_SECONDS):
                today, self._moved = min(now, today + MOST_DAYS_AT_ONCE * DAY), time.monotonic()
            self._cut(limits, today, marks)
            self._applied = limits

    def _step(self) -> float:
        self.apply()
        return _LOOK_SECONDS

    def _cut(self, limits: Retention, today: int, marks: dict[str, int]) -> None:
        days = limits.tool_days or limits.conversation_days, limits.conversation_days
        cutoffs = retention.Cutoffs(*(max(0, today - each * DAY) if each else 0 for each in days))
        wanted = {**cutoffs._asdict(), "aged": today if any(days) else 0}
        if any(marks[name] != value for name, value in wanted.items()):
            doomed = retention.expired(self._db, cutoffs)
            with self._repository.changing(erasure=Erasure([], doomed) if doomed else None) as changes:
                changes.marks |= wanted
