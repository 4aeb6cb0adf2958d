"""The daemon's socket, for an event loop. Each call has a connection of its own, so cancelling one costs nothing."""

import asyncio
import json
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from memd.client import Client, decode, encode
from memd.errors import Unavailable
from memd.protocol import Change
from memd.system import launch
from memd.system.paths import Paths

_LINE_BYTES = 2**30


class Away(Unavailable):
    """The daemon does not answer."""


class Link:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self._calls: dict[object, float] = {}

    @property
    def longest_wait(self) -> float:
        """In seconds, of the calls that have no answer yet."""
        return time.monotonic() - min(self._calls.values(), default=time.monotonic())

    @property
    def has_crashed(self) -> bool:
        """A daemon that was asked to stop takes its socket with it."""
        return os.path.exists(self.paths.socket) and not launch.is_running(self.paths)

    async def start(self) -> None:
        """Return once an up-to-date daemon answers."""
        if not launch.is_running(self.paths) or launch.is_outdated(self.paths) or not os.path.exists(self.paths.socket):
            with Client(env=self.paths.env) as client:
                await asyncio.to_thread(client.connect)

    async def call(self, method: str, /, **params: object) -> Any:
        self._calls[call := object()] = time.monotonic()
        try:
            async with self._asking(method, params) as replies:
                return decode(await replies.readline())
        finally:
            del self._calls[call]

    async def changes(self) -> AsyncIterator[Change]:
        """Yield a change of everything once subscribed, and then each real one. Raise Away at the end."""
        async with self._asking("subscribe", {}) as lines:
            decode(await lines.readline())
            yield Change(sessions=[], memories=[], everything=True)
            while (line := await lines.readline()).endswith(b"\n"):
                yield json.loads(line)["params"]
        raise Away("memd has stopped.")

    @asynccontextmanager
    async def _asking(self, method: str, params: dict[str, object]) -> AsyncIterator[asyncio.StreamReader]:
        if not (socket := launch.connect(self.paths, timeout=1)):
            raise Away("memd is not running.")
        try:
            reader, writer = await asyncio.open_unix_connection(sock=socket, limit=_LINE_BYTES)
            try:
                writer.write(encode(method, params))
                yield reader
            finally:
                writer.close()
        except OSError as error:
            raise Away("memd has stopped.") from error
