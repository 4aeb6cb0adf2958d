"""Keep the TUI subscribed to the daemon's changes, and know why when the daemon cannot be reached."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress

from memd.errors import MemdError
from memd.protocol import Change
from memd_tui.async_client import AsyncClient

_RETRY_SECONDS = 0.5
_MIN_SECONDS_BETWEEN_RESTARTS = 30
SLOW_REPLY_SECONDS = 3
"""How long a call may wait before the daemon counts as hanging."""


class Subscription:
    """Subscribes to the daemon, and again whenever the subscription is lost.

    The daemon is started at first, on request, and after a crash. One that was stopped on purpose, or that crashes
    again soon, is left for the person to start.

    Args:
        on_change: Is given each change to what is stored.
        on_outage_change: Is called whenever `outage` has changed.
    """

    def __init__(
        self, client: AsyncClient, *, on_change: Callable[[Change], None], on_outage_change: Callable[[], None]
    ) -> None:
        self.is_connected = False
        self.outage: str | None = None
        """Why the daemon does not answer, for the person to read. It is None while all is well."""
        self._client = client
        self._on_change = on_change
        self._on_outage_change = on_outage_change
        self._start_requested = asyncio.Event()
        self._start_requested.set()

    async def run(self) -> None:
        """Keep subscribing, until cancelled."""
        last_restart = -math.inf
        while True:
            should_start = self._start_requested.is_set()
            self._start_requested.clear()
            if self._client.daemon_has_crashed and time.monotonic() - last_restart > _MIN_SECONDS_BETWEEN_RESTARTS:
                last_restart = time.monotonic()
                should_start = True
            await self._follow_changes(start_daemon=should_start)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._start_requested.wait(), _RETRY_SECONDS)

    def request_start(self) -> None:
        """Have `run` start the daemon at its next try."""
        self._start_requested.set()

    def check_for_hang(self) -> None:
        """Count it as an outage while a connected daemon keeps a call waiting for seconds."""
        if self.is_connected:
            is_slow = self._client.longest_wait > SLOW_REPLY_SECONDS
            self._set_outage("Waiting for memd to answer…" if is_slow else None)

    async def _follow_changes(self, *, start_daemon: bool) -> None:
        """Subscribe once, and pass changes on until that fails."""
        try:
            if start_daemon:
                if self.outage:
                    self._set_outage("Starting memd…")
                await self._client.start_daemon()
            async for change in self._client.watch_changes():
                self._set_outage(None)
                self.is_connected = True
                self._on_change(change)
        except MemdError as error:
            self.is_connected = False
            if start_daemon or not self.outage:  # A failed retry must not hide the first cause.
                self._set_outage(str(error))

    def _set_outage(self, outage: str | None) -> None:
        if outage != self.outage:
            self.outage = outage
            self._on_outage_change()
