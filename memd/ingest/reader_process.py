"""The child process that reads large batches of files for `ReaderPool`."""

import gc
import os

from memd.ingest.reader import read
from memd.ingest.registry import SourceRegistry
from memd.runtime import malloc
from memd.runtime.child import attach

_NICENESS = 5


def main() -> None:
    """Answer each list of jobs from the daemon with their readings, until the daemon ends."""
    (daemon,) = attach()
    os.nice(_NICENESS)
    malloc.hoard()
    registry = SourceRegistry()
    gc.freeze()
    gc.set_threshold(100_000)  # Parsed JSON has no cycles, and looking for them took a tenth of the time.
    while True:
        daemon.send([read(job, registry) for job in daemon.recv()])


if __name__ == "__main__":
    main()
