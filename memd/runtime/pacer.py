"""Wake the background workers less often while a fleet of agents is writing, so that they work in batches.

A pass over one turn costs nearly as much as a pass over fifty. A caller who needs a result wakes its worker directly.
"""

import time

from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker

BATCH_SECONDS = 2
"""Less than a model and a person take between two turns, so that a recall seldom has to wait for the last one."""


class Pacer(WorkerPart):
    """Passes each `tell` on as the signal `due`: at once, or else when the hold that is in force ends."""

    def __init__(self) -> None:
        self.due = Signal()
        self.worker = Worker("Pacing the workers", self._step)
        self._held_until = 0.0
        self._is_owed = False

    def hold(self) -> None:
        """Hold the signal back for `BATCH_SECONDS`. A hold that is in force is not made longer."""
        now = time.monotonic()
        if now >= self._held_until:
            self._step()  # What the last hold owes must not wait for this one too.
            self._held_until = now + BATCH_SECONDS

    def tell(self) -> None:
        """Have the signal emitted."""
        if time.monotonic() >= self._held_until:
            self.due.emit()
        elif not self._is_owed:
            self._is_owed = True
            self.worker.wake()

    def _step(self) -> float | None:
        rest = self._held_until - time.monotonic()
        if rest > 0:
            return rest
        if self._is_owed:
            self._is_owed = False
            self.due.emit()
        return None
