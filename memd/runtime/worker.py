"""A background thread that does a step of work whenever it is woken, and outlasts its own failures."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from memd.errors import MemdError, Unavailable
from memd.runtime.logs import log_failure

T = TypeVar("T")
_FLOOR = threading.Lock()
_FLOOR_SECONDS = 1


@contextmanager
def floor() -> Iterator[None]:
    """Take turns at a long stretch of Python. Threads that run theirs at once spend as long on passing the GIL.

    It guards nothing, so a thread that has waited a while goes ahead without it.
    """
    taken = _FLOOR.acquire(timeout=_FLOOR_SECONDS)
    try:
        yield
    finally:
        if taken:
            _FLOOR.release()


def run_in_thread(job: Callable[[], T]) -> Future[T]:
    """Start a job on a thread of its own. It is for work that is done outside the GIL."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(job)
    pool.shutdown(wait=False)
    return future


class Worker:
    """*step* returns the seconds after which it wants to run again unasked, or None to wait for `wake`."""

    def __init__(self, name: str, step: Callable[[], float | None]) -> None:
        self.name = name
        self.failure: str | None = None
        """Why the last step failed, until one succeeds."""
        self.stopping = False
        self._step = step
        self._woken = threading.Event()
        self._progress = threading.Condition()
        self._failures = 0
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def wait_for(self, done: Callable[[], object], timeout: float | None = None) -> bool:
        """Wait until *done*, which is tried after each step. Raise Unavailable if a step fails meanwhile."""
        with self._progress:
            failures = self._failures
            if not done():
                self.wake()
                self._progress.wait_for(lambda: done() or self.stopping or self._failures > failures, timeout)
            if done():
                return True
            if self.stopping or self._failures > failures:
                raise Unavailable("memd is stopping." if self.stopping else self.failure)
            return False

    def stop(self) -> None:
        """Ask the thread to end after its step."""
        self.stopping = True
        self.wake()
        with self._progress:
            self._progress.notify_all()

    def join(self, timeout: float = 10) -> bool:
        """Return whether the thread has ended."""
        if self._thread.is_alive():
            self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        retry = 1.0
        while not self.stopping:
            self._woken.clear()
            try:
                pause, self.failure, retry = self._step(), None, 1.0
            except BaseException as error:  # A panic in a Rust library is not an Exception.
                if self.stopping:
                    break
                log_failure(self.name, error)
                cause = error if isinstance(error, MemdError | OSError) else f"{type(error).__name__} (see the log)"
                self.failure = f"{self.name} failed, and will be tried again: {cause}"
                pause, retry = retry, min(retry * 2, 60)
            with self._progress:
                self._failures += self.failure is not None
                self._progress.notify_all()
            if not self.stopping:
                self._woken.wait(pause)
