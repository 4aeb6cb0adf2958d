"""Make keys take effect in the order in which they were typed, however fast they come."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, TypeVar, cast

from textual import events
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual.app import App
from textual.message_pump import MessagePump

from memd_tui.jobs import start_worker

Result = TypeVar("Result")
_MAX_WAIT_SECONDS = 2  # The longest that one keystroke is delayed.
_KEYS_AFTER_ESCAPE = {
    "/": "slash",
    "?": "question_mark",
    "+": "plus",
    "-": "minus",
    "\x10": "ctrl+p",
    "\x13": "ctrl+s",
    **{digit: digit for digit in "0123456"},  # The keys of the tabs.
}


def _register_escape_sequences() -> None:
    """Have Textual read Esc and a key that is typed right after it as those two keys.

    They arrive as one sequence, which Textual takes for a Mac's Option key, or from which it drops the Esc. The event
    that it then makes no longer shows what was typed, and it has no public way to add a sequence.
    """
    sequences = cast(Any, ANSI_SEQUENCES_KEYS)
    for character, key in _KEYS_AFTER_ESCAPE.items():
        sequences[f"\x1b{character}"] = (SimpleNamespace(value="escape"), SimpleNamespace(value=key))


_register_escape_sequences()


class TypeaheadApp(App[Result]):
    """An app in which each key takes effect before the next is looked at.

    Textual hands a burst of keys to the focused widget at once, and runs their bindings as they bubble back. The
    letters typed just after `n` would then miss the editor that it opens, or fire as commands.
    """

    def __init__(self) -> None:
        super().__init__()
        self._typed: asyncio.Queue[events.Key | events.Paste] = asyncio.Queue()
        self._holds: set[asyncio.Future[object]] = set()

    def hold_keys(self, until: Awaitable[object]) -> None:
        """Delay the next keystroke until *until* is done, since it may change what the key means. There is a limit."""
        hold = asyncio.ensure_future(until)
        self._holds.add(hold)
        hold.add_done_callback(self._holds.discard)

    def on_mount(self) -> None:
        """Start handing out the keys."""
        start_worker(self, self._deliver_keys, group="keys")

    async def on_event(self, event: events.Event) -> None:
        """Queue each key and paste that comes from the terminal, and let Textual handle all other events."""
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif isinstance(event, events.Key) and event.key.startswith("alt+") and event.is_printable:
            # A terminal sends Alt+X as Esc and X, and no key here needs Alt.
            self._typed.put_nowait(events.Key("escape", None))
            self._typed.put_nowait(events.Key(event.character or "", event.character))
        else:
            self._typed.put_nowait(event)

    async def _deliver_keys(self) -> None:
        while True:
            event = await self._typed.get()
            await self._wait_until_settled()
            self.app_focus = True
            if not await self._run_binding(event):
                await super().on_event(event)

    async def _run_binding(self, event: events.Key | events.Paste) -> bool:
        """Run the action that is bound to a key, unless it is text for the focused widget. Return whether one ran."""
        if isinstance(event, events.Paste):
            return False
        if self.focused and self.focused.check_consume_key(event.key, event.character):
            return False
        return await self._check_bindings(event.key)  # The public `simulate_key` does not wait for the action.

    async def _wait_until_settled(self) -> None:
        """Wait until nothing holds the keys, no message is queued on their way, and the focus has stopped moving."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_MAX_WAIT_SECONDS):
                while True:
                    screen = self.screen
                    focused = self.focused
                    was_held = bool(self._holds)  # A hold that ends meanwhile may leave a message behind.
                    for node in (focused or screen).ancestors_with_self:
                        await _wait_for_queued_messages(node)
                    if self._holds:
                        await asyncio.wait(self._holds)
                    elif not was_held and screen is self.screen and focused is self.focused:
                        return
        self._holds.clear()


async def _wait_for_queued_messages(node: MessagePump) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        await done.wait()
