"""Run a function over large batches in a child process, where it does not hold the daemon's GIL."""

import gc
import os
import time
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from memd.runtime import malloc
from memd.runtime.child import ChildDied, OnDemandChild, attach
from memd.runtime.logs import log

Batch = TypeVar("Batch")
Result = TypeVar("Result")

_TIMEOUT_SECONDS = 120
_RETRY_SECONDS = 600
"""How long to do without a child after one has failed."""
_NICENESS = 5
_GC_THRESHOLD = 100_000


class BatchProcess(Generic[Batch, Result]):
    """A child that runs *module*, which must call `serve`. The first batch starts it. Only one thread may use it."""

    def __init__(self, module: str, env: Mapping[str, str]) -> None:
        self._module = module
        self._process = OnDemandChild(module, env)
        self._retry_at = 0.0

    @property
    def is_running(self) -> bool:
        """Whether a child process has been started and not stopped."""
        return self._process.current is not None

    def run(self, batch: Batch) -> Result | None:
        """Return the child's result for a batch, or None if it has failed lately. The caller then does the work."""
        if time.monotonic() < self._retry_at:
            return None
        try:
            result: Result = self._process.get_or_start().ask(batch, _TIMEOUT_SECONDS)
        except (ChildDied, OSError) as error:
            log.warning("The work goes on more slowly, without %s: %s", self._module, error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self.stop_process()
            return None
        return result

    def stop_process(self) -> None:
        """End the child process, which gives its memory back."""
        self._process.stop_process()


def serve(work: Callable[[Batch], object]) -> None:
    """In the child: answer each batch with what *work* returns for it, until the daemon ends this process."""
    (daemon,) = attach()
    os.nice(_NICENESS)
    malloc.keep_freed_memory()
    gc.freeze()  # The garbage collector need not scan what has been loaded so far.
    gc.set_threshold(_GC_THRESHOLD)
    while True:
        daemon.send(work(daemon.recv()))
