"""The child process that reads large batches of files for `ReaderPool`."""

import gc
import logging
import os

from memd.ingest.reader import read
from memd.ingest.registry import SourceRegistry
from memd.runtime import malloc
from memd.runtime.child import attach
from memd.runtime.logs import log

_NICENESS = 5


class _LogCollector(logging.Handler):
    """Keeps what is logged here for the daemon to write, since two processes cannot share a rotating log file."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.entries.append((record.levelno, record.getMessage()))


def main() -> None:
    """Answer each list of jobs with their readings and what was logged meanwhile, until the daemon ends."""
    (daemon,) = attach()
    os.nice(_NICENESS)
    malloc.keep_freed_memory()
    registry = SourceRegistry()
    collector = _LogCollector()
    log.addHandler(collector)  # Not earlier: the daemon has logged the plugins that do not load.
    gc.freeze()  # The garbage collector need not scan what has been loaded so far.
    gc.set_threshold(100_000)  # Parsed JSON has no cycles, and looking for them took a tenth of the time.
    while True:
        readings = [read(job, registry) for job in daemon.recv()]
        daemon.send((readings, collector.entries))
        collector.entries.clear()


if __name__ == "__main__":
    main()
