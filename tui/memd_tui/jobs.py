"""Background work of which only the latest run matters."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

from textual.dom import DOMNode

from memd.errors import MemdError


def run_later(owner: DOMNode, work: Callable[[], Awaitable[None]], *, group: str, exclusive: bool = False) -> None:
    """Start a worker, which ends with its owner. One that is cancelled before it begins leaves no coroutine behind."""
    owner.run_worker(cast(Any, work), group=group, exclusive=exclusive)


class Job:
    """Runs *work* in an exclusive worker of *owner*, and hands what memd refuses to *failed*."""

    def __init__(
        self,
        owner: DOMNode,
        work: Callable[[], Awaitable[None]],
        failed: Callable[[MemdError], None],
        rest: float = 0.3,
    ) -> None:
        self.idle = asyncio.Event()
        """Set once the latest `start` has had its run."""
        self.idle.set()
        self.running = False
        self._owner, self._work, self._failed, self._rest = owner, work, failed, rest
        self._runs, self._again = 0, False

    def start(self, delay: float = 0) -> None:
        """Drop any run that is under way, since its question is out of date."""
        self.idle.clear()
        self._launch(delay)

    def repeat(self) -> None:
        """Run once more, after any run that is under way. A stream of changes must not starve it."""
        if self.running:
            self._again = True
        else:
            self._launch(0)

    def _launch(self, delay: float) -> None:
        self._runs, self.running = self._runs + 1, True
        run_later(self._owner, partial(self._run, self._runs, delay), group=f"job {id(self)}", exclusive=True)

    async def _run(self, number: int, delay: float) -> None:
        try:
            while True:
                await asyncio.sleep(delay)
                self._again = False
                try:
                    await self._work()
                except MemdError as error:
                    self._failed(error)
                self.idle.set()
                if not self._again:
                    return
                delay = self._rest
        finally:
            if number == self._runs:
                self.running = False
                self.idle.set()
