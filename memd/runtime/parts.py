"""The life cycle of the daemon's parts. A part is an object that does some of its work on background threads."""

from memd.protocol import Problem
from memd.runtime.logs import log
from memd.runtime.worker import Worker


class Part:
    """What the daemon starts and stops. A part overrides the methods that it needs."""

    def start(self) -> None:
        """Begin to work in the background."""

    def ask_to_stop(self) -> None:
        """Tell the part to stop, and interrupt whatever it waits for."""

    def finish(self) -> None:
        """Wait for the part to stop, and release what it holds. The store is still open."""

    def problems(self) -> list[Problem]:
        """Return what `memd status` should show of this part, besides a failure of its worker."""
        return []

    def may_sleep(self) -> bool:
        """Return whether the part could be stopped now, and started only once a client speaks or a file changes."""
        return True


class WorkerPart(Part):
    """A part that does its work on one worker thread."""

    worker: Worker

    def start(self) -> None:
        """Start the worker."""
        self.worker.start()

    def ask_to_stop(self) -> None:
        """Tell the worker to stop after its present step."""
        self.worker.stop()

    def finish(self) -> None:
        """Wait for the worker. One that takes too long is left running, as the closed store will refuse its writes."""
        if not self.worker.join():
            log.warning("%s did not stop in time", self.worker.name)

    def may_sleep(self) -> bool:
        """Return whether the worker is waiting, and has nothing to try again."""
        return not self.worker.is_working and not self.worker.failure


class Parts:
    """All the parts, in the order in which they start. They stop in the opposite order."""

    def __init__(self, data_folder: str) -> None:
        self._data_folder = data_folder
        self._parts: list[Part] = []

    def add(self, *parts: Part) -> None:
        """Add parts at the end."""
        self._parts += parts

    def start(self) -> None:
        """Start every part."""
        for part in self._parts:
            part.start()

    def stop(self) -> None:
        """Stop every part, and wait for that."""
        # All are asked first, because one part's step may be waiting for another part.
        for part in reversed(self._parts):
            part.ask_to_stop()
        for part in reversed(self._parts):
            part.finish()

    def may_sleep(self) -> bool:
        """Return whether every part could do with being stopped."""
        return all(part.may_sleep() for part in self._parts)

    def problems(self) -> list[Problem]:
        """Return the failures of the parts' workers, and the problems that the parts report."""
        problems = []
        for part in self._parts:
            if isinstance(part, WorkerPart) and part.worker.failure:
                problems.append(Problem(path=self._data_folder, reason=part.worker.failure))
            problems += part.problems()
        return problems
