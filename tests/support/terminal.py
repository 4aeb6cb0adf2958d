"""Drive the TUI with Textual's pilot, and read what it shows."""

import asyncio
import time
from contextlib import ExitStack, asynccontextmanager
from itertools import chain
from unittest import mock

from textual import events
from textual._compositor import Compositor
from textual.keys import _character_to_key

from memd_tui.app import MemdApp
from memd_tui.jobs import Job

WIDE = (120, 36)
NARROW = (80, 24)
_KEY_NAMES = {"enter", "escape", "tab", "space", "backspace", "f1"}
_KEY_NAMES |= {"up", "down", "right", "pageup", "pagedown", "home", "end"}
_ENDLESS_WORKERS = ("connection", "keys")


@asynccontextmanager
async def opened(size=WIDE, *, connect=True, every_frame=False, folder=None, **app_options):
    """Run the TUI, and give a `Terminal` on it. Unless *connect* is off, wait until it has loaded.

    Painting frames that nobody reads is a third of a test's time, so the screen is drawn only when the test looks at
    it, unless *every_frame* is set. *folder* stands in for the current one, since invented projects are not on disk.
    """
    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(Job, "delay_scale", 0.1))
        if folder:
            patches.enter_context(mock.patch("memd_tui.screens.project.current_folder", return_value=folder))
        if not every_frame:
            patches.enter_context(mock.patch.object(Compositor, "render_update", _skip_frame))
        app = MemdApp(**app_options)
        async with app.run_test(size=size, notifications=True) as pilot:
            terminal = Terminal(app, pilot)
            if connect:
                await terminal.until(lambda: app.status)
                await terminal.wait_until_idle()
            yield terminal


def _skip_frame(compositor, *_, **__):
    compositor._dirty_regions.clear()


class Terminal:
    """The running app, as a person at the keyboard has it."""

    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot

    @property
    def strips(self):
        """The rows of the screen, with their styles."""
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        """The rows of the screen, as plain text."""
        return [strip.text.rstrip() for strip in self.strips]

    @property
    def text(self):
        """The whole screen, as plain text."""
        return "\n".join(self.lines)

    @property
    def selected(self):
        """The text of the row that the list's cursor is on."""
        pager = self.app.page.list
        if pager.cursor is None:
            return ""
        return " ".join(line.plain for line in pager.column.lines(pager.cursor))

    @property
    def styles(self):
        """The style of each piece of text on the screen."""
        return {segment.text: segment.style for segment in chain.from_iterable(self.strips)}

    @property
    def highlighted(self):
        """The texts that are highlighted as matches, or as changed words."""
        segments = [segment for segment in chain.from_iterable(self.strips) if segment.style]
        return {segment.text for segment in segments if segment.style.underline and segment.style.bold}

    def within(self, selector):
        """Return the text in the area of the widget that a CSS selector names."""
        region = self.app.screen.query_one(selector).region
        return "\n".join(strip.crop(region.x, region.right).text for strip in self.strips[region.y : region.bottom])

    async def press(self, *keys):
        """Send the keys at once, as a fast typist does, and wait for their effects. What names no key is typed."""
        for key in keys:
            if key in _KEY_NAMES or key.startswith(("ctrl+", "shift+")):
                self.app.post_message(events.Key(key, " " if key == "space" else None))
            else:
                for character in key:
                    self.app.post_message(events.Key(_character_to_key(character), character))
        await self.wait_until_idle()

    async def click(self, text, times=1):
        """Click where *text* first stands on the screen."""
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y), times=times)
        await self.wait_until_idle()

    async def wheel_down(self, x, y):
        """Turn the mouse wheel. The event goes to the app: posted to a widget, it would bubble up and come twice."""
        buttons = {"button": 0, "shift": False, "meta": False, "ctrl": False}
        self.app.post_message(events.MouseScrollDown(None, x, y, delta_x=0, delta_y=1, **buttons))
        await self.wait_until_idle()

    async def wait_until_idle(self):
        """Wait until every key is handled, and all that it started has ended."""
        for _ in range(2):
            marker = events.Key("f24", None)  # It is looked at once the others have taken effect.
            self.app.post_message(marker)
            await self.until(lambda marker=marker: marker.is_forwarded and not self._is_working())
        await self.pilot.pause(0.01)

    async def until(self, condition, seconds=40):
        """Wait until *condition* returns something true, or fail with the screen's text."""
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"It did not happen in time:\n{self.text}"
            await asyncio.sleep(0.01)

    async def sees(self, *texts):
        """Wait until all the texts are on the screen."""

        def are_shown():
            screen = self.text
            return all(text in screen for text in texts)

        await self.until(are_shown)

    async def misses(self, text):
        """Wait until *text* is not on the screen."""
        await self.until(lambda: text not in self.text)

    def _is_working(self):
        return any(worker.group not in _ENDLESS_WORKERS and not worker.is_finished for worker in self.app.workers)
