"""Run background work, such as fetching a list, of which only the latest run matters."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, ClassVar, cast

from textual.dom import DOMNode

from memd.errors import MemdError


def start_worker(owner: DOMNode, work: Callable[[], Awaitable[None]], *, group: str, exclusive: bool = False) -> None:
    """Run *work* in a Textual worker, which ends with its owner. An *exclusive* one cancels the others of its group.

    It takes a function, so that a worker that is cancelled before it begins leaves no coroutine unawaited.
    """
    owner.run_worker(cast(Any, work), group=group, exclusive=exclusive)


class Job:
    """A piece of async work that is run again and again, but never twice at once.

    Args:
        owner: The widget or app with which any run ends.
        on_error: Is given the `MemdError` that a run raises. With None, such errors are ignored.
        repeat_delay: The seconds to wait before a run that was asked for while another was under way.
    """

    delay_scale: ClassVar[float] = 1
    """What every delay is multiplied by. Tests lower it, so as not to wait through delays meant for people."""

    def __init__(
        self,
        owner: DOMNode,
        work: Callable[[], Awaitable[None]],
        *,
        on_error: Callable[[MemdError], None] | None = None,
        repeat_delay: float = 0.3,
    ) -> None:
        self.idle = asyncio.Event()
        """Set once the latest `restart` has had its run."""
        self.idle.set()
        self.running = False
        self._owner = owner
        self._work = work
        self._on_error = on_error
        self.repeat_delay = repeat_delay
        self._launches = 0
        self._repeat_wanted = False

    def restart(self, delay: float = 0) -> None:
        """Cancel any run that is under way, since its result is out of date, and run after *delay* seconds."""
        self.idle.clear()
        self._launch(delay)

    def repeat(self, delay: float = 0) -> None:
        """Run once more: after *delay* seconds, or after any run under way, which a stream of changes must not stop."""
        if self.running:
            self._repeat_wanted = True
        else:
            self._launch(delay)

    def _launch(self, delay: float) -> None:
        self._launches += 1
        self.running = True
        start_worker(self._owner, partial(self._run, self._launches, delay), group=f"job {id(self)}", exclusive=True)

    async def _run(self, launch: int, delay: float) -> None:
        try:
            await self._run_once(delay)
            while self._repeat_wanted:
                await self._run_once(self.repeat_delay)
        finally:
            if launch == self._launches:  # Otherwise a later launch has cancelled this one, and is running.
                self.running = False
                self.idle.set()

    async def _run_once(self, delay: float) -> None:
        await asyncio.sleep(delay * self.delay_scale)
        self._repeat_wanted = False
        try:
            await self._work()
        except MemdError as error:
            if self._on_error:
                self._on_error(error)
        self.idle.set()
