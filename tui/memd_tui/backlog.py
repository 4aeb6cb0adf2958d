"""Estimate how long the daemon will take over some work, from how fast it has gone so far."""

from math import ceil

_SECONDS_BEFORE_ESTIMATE = 2
_SECONDS_STEP = 5  # An estimate is rounded up to this, so that it does not flicker.
_MINUTE = 60  # In seconds.
_HOUR = 60 * _MINUTE


class Backlog:
    """Follows a count of things that wait, such as unread files. It starts afresh whenever none is left."""

    def __init__(self) -> None:
        self.waiting = 0
        self.done = 0
        self._started = 0.0
        self._elapsed = 0.0

    def update(self, waiting: int, now: float) -> None:
        """Take the count at the time *now*, in seconds."""
        if self.waiting and waiting:
            self.done += max(0, self.waiting - waiting)
        else:
            self.done = 0
            self._started = now
        self.waiting = waiting
        self._elapsed = now - self._started

    def with_estimate(self, note: str) -> str:
        """Return *note*, followed by the time that is left if that can be told yet."""
        if not self.done or self._elapsed < _SECONDS_BEFORE_ESTIMATE:
            return note
        return f"{note}, about {_format_duration(self.waiting * self._elapsed / self.done)} left"


def _format_duration(seconds: float) -> str:
    if seconds <= _MINUTE - _SECONDS_STEP:
        return f"{ceil(seconds / _SECONDS_STEP) * _SECONDS_STEP} s"
    if seconds < 2 * _HOUR:
        return f"{round(seconds / _MINUTE)} min"
    return f"{round(seconds / _HOUR)} h"
