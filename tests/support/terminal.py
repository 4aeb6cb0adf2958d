"""Drive the TUI with Textual's pilot, and read what it shows."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key

from memd_tui.app import MemdApp

WIDE, NARROW = (120, 36), (80, 24)


@asynccontextmanager
async def opened(size=WIDE, *, connect=True, **options):
    app = MemdApp(**options)
    async with app.run_test(size=size, notifications=True) as pilot:
        terminal = Terminal(app, pilot)
        if connect:
            await terminal.until(lambda: app.status)
            await terminal.rest()
        yield terminal


class Terminal:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def selected(self):
        """The text of the rows that the list's cursor is on."""
        pager = self.app.page.list
        return " ".join(line.plain for line in pager.column.lines(pager.cursor)) if pager.cursor is not None else ""

    @property
    def marked(self):
        """The texts that are highlighted as matches."""
        strips = self.app.screen._compositor.render_strips()
        return {
            each.text for strip in strips for each in strip if each.style and each.style.underline and each.style.bold
        }

    def within(self, selector):
        region = self.app.screen.query_one(selector).region
        strips = self.app.screen._compositor.render_strips()[region.y : region.bottom]
        return "\n".join(strip.crop(region.x, region.right).text for strip in strips)

    async def press(self, *keys):
        """Send the keys at once, as a fast typist does. What is not the name of a key is typed."""
        for key in keys:
            for each in [key] if key in _NAMED or key.startswith(("ctrl+", "shift+")) else key:
                character = each if len(each) == 1 else " " if each == "space" else None
                self.app.post_message(events.Key(_character_to_key(each) if len(each) == 1 else each, character))
        await self.rest()

    async def click(self, text, times=1):
        y = next(number for number, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(self.lines[y].index(text), y), times=times)
        await self.rest()

    async def wheel_down(self, x, y):
        """It goes to the app, as a terminal's does. Posted to a widget, it would bubble up and be delivered again."""
        self.app.post_message(events.MouseScrollDown(None, x, y, 0, 1, 0, False, False, False))
        await self.rest()

    async def rest(self):
        """Wait until every key is handled, and all that it started has ended."""
        for _ in range(2):
            marker = events.Key("f24", None)  # It is looked at once the others have taken effect.
            self.app.post_message(marker)
            await self.until(lambda marker=marker: marker.is_forwarded and not self._is_working())
        await self.pilot.pause(0.01)

    def _is_working(self):
        return any(each.group not in ("connection", "keys") and not each.is_finished for each in self.app.workers)

    async def until(self, test, seconds=40):
        deadline = time.monotonic() + seconds
        while not test():
            assert time.monotonic() < deadline, f"It did not happen in time:\n{self.text}"
            await asyncio.sleep(0.01)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def misses(self, text):
        await self.until(lambda: text not in self.text)


_NAMED = {
    "enter",
    "escape",
    "tab",
    "space",
    "up",
    "down",
    "right",
    "backspace",
    "pageup",
    "pagedown",
    "f1",
    "home",
    "end",
}
