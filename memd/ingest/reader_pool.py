"""Read batches of files: a small one at once, and a large one in a child process while the last is being stored."""

from collections.abc import Mapping

from memd.ingest.reader import Job, Reading, failed, read
from memd.ingest.registry import SourceRegistry
from memd.runtime.child import Child, ChildDied

_INLINE_BYTES = 512 * 1024
_PATIENCE_SECONDS = 300


class ReaderPool:
    """Holds one batch at a time."""

    def __init__(self, registry: SourceRegistry, env: Mapping[str, str]) -> None:
        self.jobs: list[Job] = []
        self._registry, self._env = registry, env
        self._child: Child | None = None
        self._inline = False
        self._closed = False

    def submit(self, jobs: list[Job], size: int) -> None:
        self.jobs, self._inline = jobs, size <= _INLINE_BYTES
        if not self._inline:
            try:
                self._started().send(jobs)
            except ChildDied:
                return  # `collect` finds it dead and goes on.

    def collect(self) -> list[Reading]:
        jobs, self.jobs = self.jobs, []
        if self._inline or not jobs:
            return [read(job, self._registry) for job in jobs]
        assert self._child
        try:
            readings: list[Reading] = self._child.receive(_PATIENCE_SECONDS)
        except ChildDied:
            self.rest()
            return [self._alone(job) for job in jobs]
        return readings

    def rest(self) -> None:
        child, self._child, self.jobs = self._child, None, []
        if child:
            child.close()

    def close(self) -> None:
        self._closed = True
        if child := self._child:
            child.close()

    def _alone(self, job: Job) -> Reading:
        """Read one file of a batch that ended the child, so that only the file to blame is lost."""
        try:
            reading: Reading = self._started().ask([job], _PATIENCE_SECONDS)[0]
        except ChildDied as error:
            if self._closed:
                raise
            self.rest()
            return failed(job, f"the reader failed on it: {error}")
        return reading

    def _started(self) -> Child:
        if self._closed:
            raise ChildDied("memd is stopping")
        self._child = self._child or Child("memd.ingest.reader", self._env)
        return self._child
