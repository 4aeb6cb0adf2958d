"""Tell when nobody has used the daemon for a while, so that its parts can give their caches back to the system."""

import time

from memd.runtime import malloc
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker

IDLE_SECONDS = 300
_TRIM_SECONDS = 1
"""How often freed memory is given back while the daemon is in use. Queries leave about 25 MB of it."""


class RestTimer(WorkerPart):
    """Emits `rested` once, on its own thread, whenever `note_use` has not been called for `IDLE_SECONDS`."""

    def __init__(self) -> None:
        self.worker = Worker("Freeing memory", self._step)
        self.rested = Signal()
        self.trimming = Signal()
        """Emitted about once a second while the daemon is in use, before freed memory is given back."""
        self._last_use = time.monotonic()
        self._is_used = True
        """Whether there has been a use since the last step."""
        self._is_waiting = False
        self._is_asked = False
        self._rest_at: float | None = None

    def note_use(self) -> None:
        """Put off the next rest."""
        self._last_use = time.monotonic()
        self._is_used = True
        if self._is_waiting:
            self._is_waiting = False
            self.worker.wake()

    def idle_seconds(self) -> float:
        """Return how long ago the last use was."""
        return time.monotonic() - self._last_use

    def rest_now(self) -> None:
        """Have `rested` emitted once more, soon, whoever is using the daemon."""
        self._is_asked = True
        self.worker.wake()

    def _step(self) -> float | None:
        if self._is_asked:
            self._is_asked = False
            self.rested.emit()
        if self._is_used:
            self._is_used = False
            self._rest_at = self._last_use + IDLE_SECONDS
            self.trimming.emit()
            malloc.trim()
            return min(_TRIM_SECONDS, IDLE_SECONDS)
        if self._rest_at is not None and time.monotonic() >= self._rest_at:
            self._rest_at = None
            self.rested.emit()
        malloc.trim()
        self._is_waiting = True
        if self._is_used:  # It came too early to wake this thread.
            return 0
        return None if self._rest_at is None else max(0, self._rest_at - time.monotonic())
