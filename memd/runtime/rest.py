"""Tell when nobody has used the daemon for a while, so that its parts can give their caches back to the system."""

import time

from memd.runtime import malloc
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker

IDLE_SECONDS = 300


class RestTimer(WorkerPart):
    """Emits `rested` once, on its own thread, whenever `note_use` has not been called for `IDLE_SECONDS`."""

    def __init__(self) -> None:
        self.worker = Worker("Freeing memory", self._step)
        self.rested = Signal()
        self._last_use: float | None = time.monotonic()
        """None while it rests."""

    def note_use(self) -> None:
        """Put off the next rest."""
        was_resting = self._last_use is None
        self._last_use = time.monotonic()
        if was_resting:
            self.worker.wake()

    def _step(self) -> float | None:
        last_use = self._last_use
        if last_use is None:
            return None
        seconds_left = last_use + IDLE_SECONDS - time.monotonic()
        if seconds_left > 0:
            return seconds_left
        self._last_use = None
        self.rested.emit()
        malloc.trim()
        return None
