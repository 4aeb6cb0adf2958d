"""One session on the whole screen."""

import re
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

from memd.display.labels import SHORT_ID, shorten_home
from memd.display.text import pluralize
from memd.errors import NotFound
from memd.protocol import Change
from memd.text.words import fold
from memd_tui import keys
from memd_tui.draw.pen import Block, Pen, flat
from memd_tui.jobs import Job
from memd_tui.screens.browser import TYPING_SECONDS
from memd_tui.screens.page import NOTHING, UNREACHABLE
from memd_tui.screens.session_actions import SessionActions
from memd_tui.widgets.box import Field


class _FindBox(Field):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,down", "screen.jump(1)", "Next"),
        Binding("up", "screen.jump(-1)", "Previous"),
        Binding("escape", "screen.back", "Leave the box"),
    ]


class Reader(SessionActions):
    """It opens at a message, with *marks* highlighted, or else at the end, where it follows what is added."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.READER,
        *keys.SELECTED,
        *keys.SESSION,
        Binding("enter", "fold", show=False),
    ]

    def __init__(self, session: str, at: str | None = None, marks: re.Pattern[str] | None = None) -> None:
        super().__init__()
        self.find_box = _FindBox("Find in this session", id="find")
        self.finding = Job(self, self._find, self.failed)
        self._session, self._at, self._marks = session, at, marks
        self._matches: list[int] | None = None

    @property
    def subject(self) -> Block:
        return self.transcript.selected or NOTHING

    def body(self) -> ComposeResult:
        yield self.transcript
        yield self.find_box

    def on_mount(self) -> None:
        self.find_box.display = False
        self.transcript.clear(UNREACHABLE if self.memd.away else "")
        self.set_focus(self.transcript)

    async def load(self) -> None:
        try:
            if self.transcript.session:
                await self.renew_session()
            else:
                await self.open_session(self._session, self._at, self._marks)
        except NotFound:
            self.transcript.clear()
            if self.is_active:
                self.memd.say("That session is no longer in memd.")
                self.app.pop_screen()
        if self._matches is not None:
            await self._count_matches()

    def changed(self, change: Change) -> None:
        if change["everything"] or self._session in change["sessions"]:
            super().changed(change)

    def summary(self, pen: Pen) -> Text:
        if self._matches is not None:
            found, cursor = self._matches, self.transcript.cursor
            amount = Text(f"Found in {pluralize(len(found), 'message')}" if found else "Not found", pen.inks.accent)
            return pen.joined(amount, f"this is {found.index(cursor) + 1:,}" if cursor in found else None)
        if not (session := self.transcript.session):
            return Text()
        return pen.joined(
            Text(flat(session["agent"]), pen.inks.agent(session["agent"])),
            session["project"] and shorten_home(session["project"]),
            None if session["actor"] == "owner" else session["actor"],
            "subagent" if session["parent"] else None,
            f"began {pen.when(session['started'])}",
            session["id"][:SHORT_ID],
        )

    def on_pager_moved(self, event: object) -> None:
        self.status_line.refresh()

    def on_input_changed(self, event: Input.Changed) -> None:
        words = fold(event.value).split()
        self.transcript.marks = re.compile(r"\s+".join(map(re.escape, words))) if words else None
        self.finding.start(2 * TYPING_SECONDS)

    def action_find(self) -> None:
        self.find_box.display = True
        self.find_box.select_all()
        self.set_focus(self.find_box)

    def action_jump(self, direction: int) -> None:
        async def jump() -> None:
            await self.finding.idle.wait()
            transcript = self.transcript
            if transcript.marks and transcript.scroll_to_match(direction):
                return
            await self.fetch_all()
            if transcript.marks:
                await self._count_matches()
            stops = (
                self._matches
                if transcript.marks
                else [n for n, m in enumerate(transcript.messages) if m and m["role"] == "user"]
            )
            if stops := (stops or [])[::direction]:
                index = next((n for n in stops if (n - (transcript.cursor or 0)) * direction > 0), stops[0])
                transcript.go_to_match(index) if transcript.marks else transcript.select(index, "centre")

        self.memd.act(jump)

    def action_back(self) -> None:
        if self.find_box.has_focus and self.find_box.value:
            self.memd.hold_keys(self.finding.idle.wait())
        elif self.find_box.display:
            self.find_box.value, self.find_box.display = "", False
        else:
            self.app.pop_screen()
        self.set_focus(self.transcript)

    async def _find(self) -> None:
        await self._count_matches()
        if found := self._matches:
            self.transcript.go_to_match(next((n for n in found if n >= (self.transcript.cursor or 0)), found[0]))
        self.transcript.redraw()

    async def _count_matches(self) -> None:
        if self.transcript.marks:
            await self.fetch_all()
        self._matches = self.transcript.matches() if self.transcript.marks else None
