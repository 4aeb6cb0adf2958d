"""An asyncio client of the daemon's socket. Each call has its own connection, so cancelling one costs nothing."""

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

_MAX_REPLY_BYTES = 2**30
_CONNECT_SECONDS = 1


class DaemonUnreachable(Unavailable):
    """The daemon is not running, or it stopped during a call."""


class AsyncClient:
    """Calls the daemon from an event loop. Unlike `memd.client.Client`, a call never starts the daemon."""

    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self._call_start_times: list[float] = []

    @property
    def longest_wait(self) -> float:
        """The seconds that the oldest unanswered call has waited, or 0 if there is none."""
        now = time.monotonic()
        return now - min(self._call_start_times, default=now)

    @property
    def daemon_has_crashed(self) -> bool:
        """Whether the daemon is gone but its socket is not. A daemon that is asked to stop removes its socket."""
        return os.path.exists(self.paths.socket) and not launch.is_running(self.paths)

    async def start_daemon(self) -> None:
        """Start the daemon, or replace an outdated one, if need be. Return once an up-to-date daemon answers."""
        if not launch.is_running(self.paths) or launch.is_outdated(self.paths) or not os.path.exists(self.paths.socket):
            with Client(env=self.paths.env) as client:
                await asyncio.to_thread(client.connect)

    async def call(self, method: str, /, **params: object) -> Any:
        """Return the result of a protocol method. Raise the daemon's `MemdError`, or `DaemonUnreachable`."""
        started = time.monotonic()
        self._call_start_times.append(started)
        try:
            async with self._request(method, params) as replies:
                return decode(await replies.readline())
        finally:
            self._call_start_times.remove(started)

    async def watch_changes(self) -> AsyncIterator[Change]:
        """Subscribe, and yield each change to what is stored. Raise `DaemonUnreachable` when the daemon goes.

        The first change says that everything has changed, since anything may have while there was no subscription.
        """
        async with self._request("subscribe", {}) as replies:
            decode(await replies.readline())
            yield Change(sessions=[], memories=[], everything=True)
            line = await replies.readline()
            while line.endswith(b"\n"):
                yield json.loads(line)["params"]
                line = await replies.readline()
        raise DaemonUnreachable("memd has stopped.")

    @asynccontextmanager
    async def _request(self, method: str, params: dict[str, object]) -> AsyncIterator[asyncio.StreamReader]:
        """Send a request on a new connection, and give the stream of its replies."""
        socket = launch.connect(self.paths, timeout=_CONNECT_SECONDS)
        if not socket:
            raise DaemonUnreachable("memd is not running.")
        try:
            reader, writer = await asyncio.open_unix_connection(sock=socket, limit=_MAX_REPLY_BYTES)
            try:
                writer.write(encode(method, params))
                yield reader
            finally:
                writer.close()
        except OSError as error:
            raise DaemonUnreachable("memd has stopped.") from error
