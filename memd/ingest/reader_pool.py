"""Read batches of files: a small batch in this process, and a large one in a child while the last is being stored.

A job is a file to read, and a reading is the result: its new sessions, and how far it has been read.
"""

from collections.abc import Mapping
from contextlib import suppress

from memd.ingest.reader import Job, Reading, failed_reading, read
from memd.ingest.registry import SourceRegistry
from memd.runtime.child import Child, ChildDied, OnDemandChild
from memd.runtime.logs import log

INLINE_BYTES = 512 * 1024
"""A batch up to this size is not worth a child process."""
_TIMEOUT_SECONDS = 300


class ReaderPool:
    """Reads one batch at a time: `submit` it, and `collect` its readings before submitting the next."""

    def __init__(self, registry: SourceRegistry, env: Mapping[str, str]) -> None:
        self.jobs: list[Job] = []
        """The batch that has been submitted and not yet collected."""
        self._registry = registry
        self._child = OnDemandChild("memd.ingest.reader_process", env)
        self._is_inline = False

    def submit(self, jobs: list[Job], size: int) -> None:
        """Take a batch with about *size* bytes to read, and return at once."""
        self.jobs = jobs
        self._is_inline = size <= INLINE_BYTES
        if not self._is_inline:
            with suppress(ChildDied):  # `collect` finds the child dead and goes on.
                self._child.get_or_start().send(jobs)

    def collect(self) -> list[Reading]:
        """Return a reading for each job of the submitted batch, and wait for them if need be."""
        jobs = self.jobs
        self.jobs = []
        if self._is_inline or not jobs:
            return [read(job, self._registry) for job in jobs]
        assert self._child.current
        try:
            return _receive_readings(self._child.current)
        except ChildDied:
            self.stop_process()
            return [self._read_alone(job) for job in jobs]

    def stop_process(self) -> None:
        """Stop the child process, and drop any submitted batch. The next large batch starts another child."""
        self.jobs = []
        self._child.stop_process()

    def close(self) -> None:
        """Stop the child process for good. Another thread that waits in `collect` gets ChildDied."""
        self._child.close()

    def _read_alone(self, job: Job) -> Reading:
        """Read one file of a batch that ended the child, so that only the file to blame is lost."""
        try:
            child = self._child.get_or_start()
            child.send([job])
            (reading,) = _receive_readings(child)
        except ChildDied as error:
            if self._child.is_closed:
                raise
            self.stop_process()
            return failed_reading(job, f"the reader failed on it: {error}")
        return reading


def _receive_readings(child: Child) -> list[Reading]:
    """Wait for the child's readings, and write what it logged to the daemon's log."""
    answer: tuple[list[Reading], list[tuple[int, str]]] = child.receive(_TIMEOUT_SECONDS)
    readings, log_entries = answer
    for level, message in log_entries:
        log.log(level, "%s", message)
    return readings
