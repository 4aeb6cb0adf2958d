"""Keep keys in the order in which they were typed."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from textual import events
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual.app import App
from textual.message_pump import MessagePump

from memd_tui.jobs import run_later

Result = TypeVar("Result")
_PATIENCE_SECONDS = 2

# Esc and a key typed right after it arrive as one sequence, which Textual would read as a Mac's Option key.
_AFTER_ESCAPE = {"/": "slash", "?": "question_mark", "+": "plus", "-": "minus", "\x10": "ctrl+p", "\x13": "ctrl+s"}
for _sign, _key in (_AFTER_ESCAPE | {digit: digit for digit in "123456"}).items():
    cast(Any, ANSI_SEQUENCES_KEYS)[f"\x1b{_sign}"] = (SimpleNamespace(value="escape"), SimpleNamespace(value=_key))


class OrderedApp(App[Result]):
    """Each key takes effect before the next is looked at.

    Textual hands a burst of keys to the focused widget at once, and runs their bindings as they bubble back. The
    letters typed just after `n` would then miss the editor that it opens, or fire as commands.
    """

    def __init__(self) -> None:
        super().__init__()
        self._typed: asyncio.Queue[events.Key | events.Paste] = asyncio.Queue()
        self._awaited: set[asyncio.Future[object]] = set()

    def hold_keys(self, until: Awaitable[object]) -> None:
        """Make the next key wait for something that changes what it would mean, though not for long."""
        self._awaited.add(future := asyncio.ensure_future(until))
        future.add_done_callback(self._awaited.discard)

    def on_mount(self) -> None:
        run_later(self, self._type, group="keys")

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            if isinstance(event, events.Key) and event.key.startswith("alt+") and event.is_printable:
                # A terminal sends Alt+X as Esc and X, and no key here needs Alt.
                self._typed.put_nowait(events.Key("escape", None))
                event = events.Key(event.character or "", event.character)
            self._typed.put_nowait(event)
        else:
            await super().on_event(event)

    async def _type(self) -> None:
        while event := await self._typed.get():
            await self._catch_up()
            self.app_focus = True
            if isinstance(event, events.Paste) or self._is_text(event) or not await self._check_bindings(event.key):
                await super().on_event(event)

    def _is_text(self, event: events.Key) -> bool:
        return bool(self.focused and self.focused.check_consume_key(event.key, event.character))

    async def _catch_up(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                while True:
                    screen, focused = self.screen, self.focused
                    for node in (focused or screen).ancestors_with_self:
                        await _drained(node)
                    if self._awaited:
                        await asyncio.wait(self._awaited)
                    elif screen is self.screen and focused is self.focused:
                        return
        self._awaited.clear()


async def _drained(node: MessagePump) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        await done.wait()
