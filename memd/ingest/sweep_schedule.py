"""Decide when the next sweep is due. A sweep looks at every file under every folder that memd reads.

File events tell of most changes, so sweeps are rare. If there are no file events, memd polls: it sweeps often.
"""

import time

from memd.runtime.job_counter import JobCounter

_PAUSE_SECONDS = 60
_POLLING_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 900
# The largest fraction of one CPU core that sweeping may take. With many files, sweeps are further apart.
_CORE_SHARE = 0.0007
_POLLING_CORE_SHARE = 0.05


class SweepSchedule:
    """A sweep is due when one has been asked for, or when the pause after the last is over."""

    def __init__(self) -> None:
        self.requests = JobCounter()
        self.due_at = 0.0
        """When the pause ends, by `time.monotonic`."""
        self._first_ticket = self.requests.ask()

    @property
    def is_due(self) -> bool:
        """Whether to sweep now."""
        return self.requests.is_pending or time.monotonic() >= self.due_at

    @property
    def has_swept(self) -> bool:
        """Whether the first sweep is over."""
        return self.requests.is_finished(self._first_ticket)

    def finish(self, ticket: int, *, cpu_seconds: float, is_polling: bool) -> None:
        """Record a sweep that served the requests up to *ticket*, and set the pause by the time that it took."""
        share = _POLLING_CORE_SHARE if is_polling else _CORE_SHARE
        shortest = _POLLING_PAUSE_SECONDS if is_polling else _PAUSE_SECONDS
        pause = min(max(cpu_seconds / share, shortest), _LONGEST_PAUSE_SECONDS)
        self.due_at = time.monotonic() + pause
        self.requests.finish(ticket)
