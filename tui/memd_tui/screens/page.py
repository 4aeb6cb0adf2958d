"""What every tab and the reader have: the tabs on top, the banner, a status line and the keys."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen

from memd import errors
from memd.display.text import pluralize
from memd.protocol import Change
from memd_tui import clipboard
from memd_tui.draw.pen import Block, Pen, flat
from memd_tui.edits import Draft
from memd_tui.jobs import Job
from memd_tui.link import Away
from memd_tui.widgets import bars
from memd_tui.widgets.pager import Pager

if TYPE_CHECKING:
    from memd_tui.app import MemdApp

NOTHING = Block(lambda _: [])
UNREACHABLE = "This is shown once memd is back."


class Page(Screen[None]):
    """A subclass gives `body` and `load`. A key works only while its action's `can_<name>`, if it has one, holds."""

    def __init__(self) -> None:
        super().__init__()
        self.loading_job = Job(self, self._load, self.failed)
        self.fault: str | None = None
        """Why the last load failed."""
        self.tab_bar, self.status_line = bars.Line(self._tabs, id="tabs"), bars.Line(self._status_line, id="status")
        self.banner = bars.Banner()

    @property
    def memd(self) -> MemdApp:
        return cast("MemdApp", self.app)

    @property
    def subject(self) -> Block:
        """What the keys act on."""
        return NOTHING

    def body(self) -> ComposeResult:
        raise NotImplementedError

    async def load(self) -> None:
        """Fetch what is shown, keeping the selection."""
        raise NotImplementedError

    def summary(self, pen: Pen) -> Text:
        return Text()

    def blank_draft(self) -> Draft:
        return Draft()

    def compose(self) -> ComposeResult:
        yield self.tab_bar
        yield self.banner
        yield from self.body()
        yield self.status_line
        yield bars.Hints()

    def on_screen_resume(self) -> None:
        self.banner.show(self.memd.away)
        self.show_status()
        if self.memd.connected.is_set():
            self.loading_job.start()
            self.memd.hold_keys(self.loading_job.idle.wait())

    def changed(self, change: Change) -> None:
        self.loading_job.repeat()

    async def reloaded(self, memory: str | None = None) -> None:
        """Return once the page is up to date. If it lists *memory*, that is selected."""
        self.loading_job.start()
        await self.loading_job.idle.wait()

    def age(self) -> None:
        for pager in self.query(Pager):
            pager.redraw()

    def failed(self, error: errors.MemdError) -> None:
        self.fault = None if isinstance(error, Away) else str(error)  # The banner tells of that.
        self.status_line.refresh()

    def show_status(self) -> None:
        self.tab_bar.refresh()
        self.status_line.refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(getattr(self, f"can_{action}", lambda *_: True)(*parameters))

    def copy(self, text: str, what: str) -> None:
        self.app.copy_to_clipboard(text)
        self.run_worker(asyncio.to_thread(clipboard.copy, text), group="clipboard")
        self.memd.say(f"Copied {what}: {pluralize(len(text), 'character')}.")

    async def _load(self) -> None:
        await self.load()
        self.fault = None
        self.status_line.refresh()
        self.refresh_bindings()

    def _tabs(self, pen: Pen) -> Text:
        status = self.memd.status
        stored = Text()
        if status and status["paused"]:
            stored = Text("Paused", pen.inks.warning)
        elif status:
            stored = pen.joined(pluralize(status["sessions"], "session"), pluralize(status["messages"], "message"))
        return bars.tabs(
            pen, self.app.current_mode, self.memd.unreviewed, len(status["problems"]) if status else 0, stored
        )

    def _status_line(self, pen: Pen) -> Text:
        left = Text(f"! {flat(self.fault)}", pen.inks.warning) if self.fault else self.summary(pen)
        return pen.spread(left, "" if self.fault else self._work_in_hand(pen))

    def _work_in_hand(self, pen: Pen) -> Text:
        if not (status := self.memd.status) or self.memd.away:
            return Text()
        pending, model = status["pending"], status["model"]
        if pending["files"] or pending["keywords"]:
            left = (
                pluralize(pending["files"], "file") if pending["files"] else pluralize(pending["keywords"], "message")
            )
            return Text(f"Indexing: {left} to go", pen.inks.accent)
        if model["state"] == "ready" and pending["embeddings"]:
            return Text(
                f"Embedding {status['embedded'] * 100 // (status['embedded'] + pending['embeddings'])}%", pen.inks.dim
            )
        notes = {"downloading": "Downloading the model", "unavailable": "No model: keywords only"}
        return Text(notes.get(model["state"], ""), pen.inks.dim)
