"""The reader: one session on the whole screen, with a box to find text in it."""

import re
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from memd.display.labels import other_actor, short_id, shorten_home
from memd.display.text import pluralize
from memd.errors import NotFound
from memd.protocol import Change
from memd.text.words import fold
from memd_tui import keys
from memd_tui.draw.blocks import NO_BLOCK, Block
from memd_tui.draw.renderer import Renderer
from memd_tui.jobs import Job
from memd_tui.screens.page import UNREACHABLE_NOTE
from memd_tui.screens.session_actions import SessionActions
from memd_tui.widgets.inputs import LineInput
from memd_tui.widgets.pager import Pager

_FIND_SECONDS = 0.1  # How long finding waits for the next keystroke.


class _FindBox(LineInput):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down", "screen.jump(1)", "Next"),
        Binding("up", "screen.jump(-1)", "Previous"),
        Binding("escape", "screen.back", "Leave the box"),
    ]


class Reader(SessionActions):
    """Opens a session at a message, or else at its end, where it follows what is added."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.READER,
        *keys.SELECTED,
        *keys.SESSION,
        Binding("enter", "fold", show=False),
    ]

    def __init__(self, session_id: str, message_id: str | None, highlights: re.Pattern[str] | None) -> None:
        super().__init__()
        self._session_id = session_id
        self._opening_message_id = message_id
        self._opening_highlights = highlights
        self._find_box = _FindBox("Find in this session", id="find")
        self._find_job = Job(self, self._go_to_first_match, on_error=self.show_error)
        self._matches: list[int] | None = None
        """The indexes of the messages that hold a match, once the person has looked for one."""

    @property
    def target(self) -> Block:
        """The selected message's block, which the keys act on."""
        return self.transcript.selected or NO_BLOCK

    def compose_body(self) -> ComposeResult:
        """Put the transcript above the find box."""
        yield self.transcript
        yield self._find_box

    async def load(self) -> None:
        """Fetch the session, or close the reader if the session has been forgotten."""
        try:
            if self.transcript.session:
                await self.loader.refresh()
            else:
                await self.loader.open(self._session_id, self._opening_message_id, self._opening_highlights)
        except NotFound:
            self.transcript.clear()
            if self.is_active:
                self.services.toast("That session is no longer in memd.")
                self.app.pop_screen()
        if self._matches is not None:
            await self._update_matches()

    def handle_change(self, change: Change) -> None:
        """Load again only if the change may concern this session."""
        if change["everything"] or self._session_id in change["sessions"]:
            super().handle_change(change)

    def draw_summary(self, renderer: Renderer) -> Text:
        """Return the count of the matches while finding, and otherwise the session's facts."""
        if self._matches is not None:
            return self._draw_match_count(renderer, self._matches)
        session = self.transcript.session
        if not session:
            return Text()
        return renderer.join(
            renderer.agent_name(session["agent"]),
            session["project"] and shorten_home(session["project"]),
            other_actor(session["actor"]),
            "subagent" if session["parent"] else None,
            f"began {renderer.format_time(session['started'])}",
            short_id(session["id"]),
        )

    def on_mount(self) -> None:
        """Start in the transcript, with the find box hidden."""
        self._find_box.display = False
        self.transcript.clear(UNREACHABLE_NOTE if self.services.subscription.outage else "")
        self.set_focus(self.transcript)

    def on_pager_moved(self, event: Pager.Moved) -> None:
        """Update the status line, which says which match is selected."""
        self.status_line.refresh()

    def on_input_changed(self, event: Input.Changed) -> None:
        """Find the typed words as a phrase, with any white space between them."""
        words = fold(event.value).split()
        self.transcript.highlights = re.compile(r"\s+".join(map(re.escape, words))) if words else None
        self._find_job.restart(_FIND_SECONDS)

    def action_find(self) -> None:
        """Open the find box."""
        self._find_box.display = True
        self._find_box.select_all()
        self.set_focus(self._find_box)

    def action_jump(self, direction: int) -> None:
        """Go to the next (1) or previous (-1) match, or prompt if nothing is highlighted. It wraps around the ends."""
        self.services.perform(partial(self._jump, direction))

    def action_back(self) -> None:
        """Step back: out of the find box, then close that, then close the reader."""
        if self._find_box.has_focus and self._find_box.value:
            self.services.hold_keys(self._find_job.idle.wait())
        elif self._find_box.display:
            self._find_box.value = ""
            self._find_box.display = False
        else:
            self.app.pop_screen()
        self.set_focus(self.transcript)

    def _draw_match_count(self, renderer: Renderer, matches: list[int]) -> Text:
        count = f"Found in {pluralize(len(matches), 'message')}" if matches else "Not found"
        cursor = self.transcript.cursor
        position = f"this is {matches.index(cursor) + 1:,}" if cursor in matches else None
        return renderer.join(Text(count, renderer.palette.accent), position)

    async def _jump(self, direction: int) -> None:
        await self._find_job.idle.wait()
        transcript = self.transcript
        if not transcript.highlights:
            await self.loader.fetch_all()
            if prompts := transcript.find_prompts():
                transcript.select(_next_stop(prompts, transcript.cursor or 0, direction), "centre")
        elif not transcript.scroll_to_match(direction):
            await self._update_matches()
            if self._matches:
                transcript.go_to_match(_next_stop(self._matches, transcript.cursor or 0, direction))

    async def _go_to_first_match(self) -> None:
        await self._update_matches()
        if self._matches:
            before_cursor = (self.transcript.cursor or 0) - 1  # So that a match in the selected message comes first.
            self.transcript.go_to_match(_next_stop(self._matches, before_cursor, 1))
        self.transcript.redraw()

    async def _update_matches(self) -> None:
        if self.transcript.highlights:
            await self.loader.fetch_all()
        self._matches = self.transcript.find_matches() if self.transcript.highlights else None


def _next_stop(stops: list[int], cursor: int, direction: int) -> int:
    """Return the nearest of the sorted *stops* after (1) or before (-1) the cursor, wrapping around the ends."""
    if direction > 0:
        return min((stop for stop in stops if stop > cursor), default=stops[0])
    return max((stop for stop in stops if stop < cursor), default=stops[-1])
