"""Watch the open store for damage, and recover it from its second copy while the daemon goes on running.

The second copy is the one that memd keeps up to date by itself: see `mirror`.
"""

import time
from collections.abc import Callable
from typing import TypeVar

from memd.backup.recovery import recover
from memd.backup.set_aside import recovery_reports
from memd.errors import Unavailable
from memd.memories.repository import MemoryRepository
from memd.protocol import Problem
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker
from memd.store.database import Database, verify_blocks

T = TypeVar("T")
_FIRST_CHECK_SECONDS = 600
"""How long after the start every block is first read."""
_CHECK_SECONDS = 24 * 3600


class Repairer(WorkerPart):
    """Recovers the open store as soon as a read finds damage. Each day it reads every block, to find damage early."""

    def __init__(self, db: Database, repository: MemoryRepository) -> None:
        self.worker = Worker("Repairing the store", self._step)
        self.lost_rows = Signal()
        """Emitted after a repair that could not bring everything back."""
        self.losses = 0
        """How many repairs could not bring everything back."""
        self.next_check = time.monotonic() + _FIRST_CHECK_SECONDS
        """When every block is next read, by `time.monotonic`."""
        self._db = db
        self._repository = repository
        self._repair_count = 0
        db.damaged.subscribe(self.worker.wake)

    def call_with_repair(self, action: Callable[[], T]) -> T:
        """Call *action* and return its result. If it fails on a damaged store, repair that and call it once more."""
        repairs_before = self._repair_count
        try:
            return action()
        except Unavailable:
            self._repair_if_damaged()
            if self._repair_count == repairs_before:  # Neither this thread nor another has repaired anything.
                raise
        return action()

    def check_now(self) -> None:
        """Read every block, and repair any damage. Raise Unavailable if that fails."""
        self.call_with_repair(lambda: verify_blocks(self._db))

    def problems(self) -> list[Problem]:
        """Return a report of each recent recovery, for `memd status`."""
        return recovery_reports(self._db)

    def _step(self) -> float:
        """Do what is due, and return the seconds until the next check."""
        self._repair_if_damaged()
        if time.monotonic() >= self.next_check:
            self.next_check = time.monotonic() + _CHECK_SECONDS
            self.check_now()
            self._db.release_cache()
        return max(0, self.next_check - time.monotonic())

    def _repair_if_damaged(self) -> None:
        db = self._db
        if not db.damage:
            return
        with db.write_lock():
            if not db.damage:  # Another thread has repaired it meanwhile.
                return
            with db.closed():
                trouble = "was deleted or replaced" if db.is_replaced else "was damaged"
                is_whole = recover(db.path, trouble, running=db)
                db.adopt_file()
                self._repair_count += 1
                if not is_whole:
                    self.losses += 1
                db.damage = None
            db.read_counters()
            db.commits += 1  # So that the second copy is brought up to date with the new file.
            if not is_whole:
                self._repository.reload()
        if not is_whole:
            self.lost_rows.emit()
