"""Erase the messages that are past the age limit in `[retention]`. The memories that were made of them stay.

Times are microseconds since the epoch. *Marks* are the stored numbers that say how far each background job has got. A
*cutoff* is the time before which messages are erased.
"""

import time

from memd.forget.forgetter import Forgetter
from memd.runtime.config import ConfigFile, Retention
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import marks, retention
from memd.store.database import Database
from memd.store.marks import Mark
from memd.system import times

MOST_DAYS_AT_ONCE = 2
"""How far one pass may move today's date on. A clock that jumps ahead by years must not erase the history."""
_LOOK_SECONDS = 10
"""How often the settings and the clock are checked."""
_LEAST_REST_SECONDS = 4 * 3600
"""The least time between two moves of today's date."""


class RetentionWorker(WorkerPart):
    """Keeps a date of its own for today, which follows the clock by whole days, and erases what falls behind it."""

    def __init__(self, db: Database, forgetter: Forgetter, settings: ConfigFile) -> None:
        self.worker = Worker("Applying the age limit", self._step)
        self.moved_at: float | None = None
        """When today's date was last moved on, by `time.monotonic`."""
        self._db = db
        self._forgetter = forgetter
        self._settings = settings
        self._applied: Retention | None = None

    def apply(self) -> None:
        """Put the present settings in force, and return once what they call for is erased."""
        limits = self._settings.current().retention
        if limits == self._applied and limits == Retention():
            return
        with self._db.write_lock():
            stored = marks.load(self._db)
            today = self._today(stored[Mark.RETENTION_TODAY])
            tool_days = limits.tool_days or limits.conversation_days
            cutoffs = retention.Cutoffs(
                tool=_cutoff(today, tool_days), conversation=_cutoff(today, limits.conversation_days)
            )
            wanted = {
                Mark.TOOL_CUTOFF: cutoffs.tool,
                Mark.CONVERSATION_CUTOFF: cutoffs.conversation,
                Mark.RETENTION_TODAY: today if tool_days else 0,
            }
            if any(stored[mark] != value for mark, value in wanted.items()):
                self._forgetter.erase_expired(retention.expired_messages(self._db, cutoffs), wanted)
            self._applied = limits

    def _step(self) -> float:
        self.apply()
        return _LOOK_SECONDS

    def _today(self, last: int) -> int:
        """Return the time that the limits count back from. *last* is the one used before, or 0."""
        now = times.now()
        today = min(now, last or now)
        has_rested = self.moved_at is None or time.monotonic() - self.moved_at >= _LEAST_REST_SECONDS
        if now - today < times.DAY or not has_rested:
            return today
        self.moved_at = time.monotonic()
        return min(now, today + MOST_DAYS_AT_ONCE * times.DAY)


def _cutoff(today: int, days: int | None) -> int:
    """Return the time before which messages are erased, or 0 if there is no limit."""
    return max(0, today - days * times.DAY) if days else 0
