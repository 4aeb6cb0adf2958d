"""Background threads: a worker that does a step whenever it is woken, a one-off job, and a lock for CPU-bound code."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from memd.errors import MemdError, Unavailable
from memd.runtime.logs import log_failure

T = TypeVar("T")
_GIL_TURN = threading.Lock()
_GIL_TURN_WAIT_SECONDS = 1
_FIRST_RETRY_SECONDS = 1.0
_LONGEST_RETRY_SECONDS = 60


@contextmanager
def gil_turn() -> Iterator[None]:
    """Run a long stretch of CPU-bound Python code while no other thread that uses this runs one.

    Threads that run such stretches at once take twice as long, from passing the GIL between them. The lock guards no
    data, so a thread that has waited a while goes ahead without it.
    """
    taken = _GIL_TURN.acquire(timeout=_GIL_TURN_WAIT_SECONDS)
    try:
        yield
    finally:
        if taken:
            _GIL_TURN.release()


def run_in_thread(job: Callable[[], T]) -> Future[T]:
    """Start a job on a thread of its own. It is meant for native code that releases the GIL."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(job)
    pool.shutdown(wait=False)
    return future


def run_now(job: Callable[[], T]) -> Future[T]:
    """Do a job on this thread, and return its result as `run_in_thread` would."""
    future: Future[T] = Future()
    future.set_result(job())
    return future


class Worker:
    """A thread that calls *step* again and again, and sleeps in between.

    *step* returns the seconds to sleep, or None to sleep until `wake`. A step that raises is logged and tried again,
    after a pause that doubles with each failure in a row.
    """

    def __init__(self, name: str, step: Callable[[], float | None]) -> None:
        self.name = name
        self.failure: str | None = None
        """Why the last step failed, until one succeeds."""
        self.stopping = False
        self.is_working = False
        """Whether a step is under way, or the next follows without a pause."""
        self._step = step
        self._woken = threading.Event()
        self._progress = threading.Condition()
        """Notified after each step, and by `stop`."""
        self._failures = 0
        """How many steps have ever failed. `wait_for` compares it, to notice a failure that happens while it waits."""
        self._retry_seconds = _FIRST_RETRY_SECONDS
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        """Start the thread, which does its first step at once."""
        self._thread.start()

    def wake(self) -> None:
        """Have another step done at once, or as soon as the current one ends."""
        self._woken.set()

    def wait_for(self, done: Callable[[], object], timeout: float | None = None) -> bool:
        """Wake the worker and wait until *done* returns true. Return False if *timeout* seconds pass first.

        *done* is called after each step. Raise Unavailable if a step fails meanwhile, or the worker is stopped.
        """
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
        """Wait up to *timeout* seconds for the thread to end, and return whether it has."""
        if self._thread.is_alive():
            self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while not self.stopping:
            self.is_working = True
            self._woken.clear()
            try:
                pause = self._step()
            except BaseException as error:  # A panic in a Rust library is not an Exception.
                if self.stopping:
                    break
                pause = self._record_failure(error)
            else:
                self.failure = None
                self._retry_seconds = _FIRST_RETRY_SECONDS
            self.is_working = pause == 0
            with self._progress:
                if self.failure is not None:
                    self._failures += 1
                self._progress.notify_all()
            if not self.stopping:
                self._woken.wait(pause)

    def _record_failure(self, error: BaseException) -> float:
        """Log a step's error and set `failure`. Return the seconds to wait before the next attempt."""
        log_failure(self.name, error)
        cause = error if isinstance(error, MemdError | OSError) else f"{type(error).__name__} (see the log)"
        self.failure = f"{self.name} failed, and will be tried again: {cause}"
        pause = self._retry_seconds
        self._retry_seconds = min(2 * pause, _LONGEST_RETRY_SECONDS)
        return pause
