"""Estimate how long the daemon will take over some work, from how fast it has gone so far."""

from math import ceil

_SECONDS_BEFORE_ESTIMATE = 2
_DONE_BEFORE_ESTIMATE = 10
_SECONDS_STEP = 5  # An estimate is rounded up to this, so that it does not flicker.
_MINUTE = 60  # In seconds.
_HOUR = 60 * _MINUTE


class Backlog:
    """Follows a count of things that wait, such as unread files. It starts afresh whenever none is left."""

    def __init__(self) -> None:
        self.waiting = 0
        self.done = 0
        self._first_progress: tuple[int, float] | None = None
        """How many were done when any first was, and the time of that. The wait before it says nothing of the speed."""
        self._per_second = 0.0

    def update(self, waiting: int, now: float) -> None:
        """Take the count at the time *now*, in seconds."""
        if waiting:
            self.done += max(0, self.waiting - waiting)
        else:
            self.done = 0
            self._first_progress = None
            self._per_second = 0
        self.waiting = waiting
        if not self.done:
            return
        self._first_progress = self._first_progress or (self.done, now)
        done_then, then = self._first_progress
        if now - then >= _SECONDS_BEFORE_ESTIMATE and self.done - done_then >= _DONE_BEFORE_ESTIMATE:
            self._per_second = (self.done - done_then) / (now - then)

    def with_estimate(self, note: str) -> str:
        """Return *note*, followed by the time that is left if that can be told yet."""
        if not self._per_second:
            return note
        return f"{note}, about {_format_duration(self.waiting / self._per_second)} left"


def _format_duration(seconds: float) -> str:
    if seconds <= _MINUTE - _SECONDS_STEP:
        return f"{ceil(seconds / _SECONDS_STEP) * _SECONDS_STEP} s"
    if seconds < 2 * _HOUR:
        return f"{round(seconds / _MINUTE)} min"
    return f"{round(seconds / _HOUR)} h"
