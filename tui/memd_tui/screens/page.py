"""The base of every tab and of the reader: the tabs on top, the outage banner, a status line and the key hints.

The *reader* shows one session on the whole screen. An *outage* is a time in which the daemon does not answer.
"""

import asyncio
from collections.abc import Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.screen import Screen

from memd.display.text import pluralize
from memd.errors import MemdError
from memd.protocol import Change
from memd_tui import clipboard
from memd_tui.async_client import DaemonUnreachable
from memd_tui.draw.blocks import NO_BLOCK, Block
from memd_tui.draw.palette import Palette
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line
from memd_tui.edits import Draft
from memd_tui.jobs import Job
from memd_tui.services import AppServices, services_of
from memd_tui.widgets.bars import Banner, Bar, KeyHints, draw_tabs
from memd_tui.widgets.pager import Pager

UNREACHABLE_NOTE = "This is shown once memd is back."
_MODEL_NOTES = {"downloading": "Downloading the model", "unavailable": "No model: keywords only"}


class Page(Screen[None]):
    """A screen that loads what it shows from the daemon, and loads it again when that changes.

    A subclass provides `compose_body` and `load`. A key's `action_<name>` works only while the method `can_<name>`, if
    there is one, returns True for the same arguments.

    Args:
        reload_delay: The seconds to wait between loads while changes keep coming.
    """

    def __init__(self, *, reload_delay: float = 0.3) -> None:
        super().__init__()
        self.load_job = Job(self, self._load_and_refresh, on_error=self.show_error, repeat_delay=reload_delay)
        self.tab_bar = Bar(self._draw_tabs, id="tabs")
        self.banner = Banner()
        self.status_line = Bar(self._draw_status_line, id="status")
        self._error: str | None = None

    @property
    def services(self) -> AppServices:
        """What the app offers its screens."""
        return services_of(self)

    @property
    def target(self) -> Block:
        """The block that the keys act on."""
        return NO_BLOCK

    @property
    def marked_rows(self) -> Sequence[Block]:
        """The blocks that are marked. The keys that can act on several take these in place of the target."""
        return ()

    def clear_marks(self) -> None:
        """Clear the marks, as after a key has acted on them."""

    def draw_marks(self, renderer: Renderer) -> Text:
        """Return what the status line says of the marks."""
        return Text()

    def compose_body(self) -> ComposeResult:
        """Yield the widgets between the banner and the status line."""
        raise NotImplementedError

    async def load(self) -> None:
        """Fetch what is shown, keeping the selection."""
        raise NotImplementedError

    def draw_summary(self, renderer: Renderer) -> Text:
        """Return the left part of the status line."""
        return Text()

    def blank_draft(self) -> Draft:
        """Return the draft with which a memory that is written from this page starts."""
        return Draft()

    def compose(self) -> ComposeResult:
        """Put the body between the bars."""
        yield self.tab_bar
        yield self.banner
        yield from self.compose_body()
        yield self.status_line
        yield KeyHints()

    def on_screen_resume(self) -> None:
        """Catch up on coming into view, since only the page in view is told of changes."""
        self.banner.show(self.services.subscription.outage)
        self.show_status()
        if self.services.subscription.is_connected:
            self.load_job.restart()
            self.services.hold_keys(self.load_job.idle.wait())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Tell Textual whether a key's action applies at the moment, by asking `can_<action>`."""
        condition = getattr(self, f"can_{action}", None)
        return bool(condition(*parameters)) if condition else True

    def handle_change(self, change: Change) -> None:
        """Load again, because what is stored has changed."""
        self.load_job.repeat()

    async def reload(self, select_memory: str | None = None) -> None:
        """Return once the page is up to date. A page that lists memories then selects the one with the given id."""
        self.load_job.restart()
        await self.load_job.idle.wait()

    def redraw(self) -> None:
        """Draw what was loaded anew, so that ages such as "5m ago" move on."""
        for pager in self.query(Pager):
            pager.redraw()

    def show_error(self, error: MemdError) -> None:
        """Show why a fetch failed in the status line, until the next load succeeds. An outage is left to the banner."""
        self._error = None if isinstance(error, DaemonUnreachable) else str(error)
        self.status_line.refresh()

    def show_status(self) -> None:
        """Show the daemon's latest status in the bars."""
        self.tab_bar.refresh()
        self.status_line.refresh()

    def copy_text(self, text: str, description: str) -> None:
        """Put *text* on the clipboard, and confirm it with its *description*, such as "the memory"."""
        self.app.copy_to_clipboard(text)
        self.run_worker(asyncio.to_thread(clipboard.copy, text), group="clipboard")
        self.services.toast(f"Copied {description}: {pluralize(len(text), 'character')}.")

    async def _load_and_refresh(self) -> None:
        await self.load()
        self._error = None
        self.status_line.refresh()
        self.refresh_bindings()

    def _draw_tabs(self, renderer: Renderer) -> Text:
        status = self.services.status
        if not status:
            note = Text()
        elif status["paused"]:
            note = Text("Paused", renderer.palette.warning)
        else:
            note = renderer.join(pluralize(status["sessions"], "session"), pluralize(status["messages"], "message"))
        problems = len(status["problems"]) if status else 0
        unreviewed = self.services.unreviewed_count
        return draw_tabs(renderer, self.app.current_mode, unreviewed=unreviewed, problems=problems, note=note)

    def _draw_status_line(self, renderer: Renderer) -> Text:
        if self._error:
            return renderer.fit_line(Text(f"! {one_line(self._error)}", renderer.palette.warning))
        summary = renderer.join(self.draw_marks(renderer), self.draw_summary(renderer))
        return renderer.fit_line(summary, self._draw_daemon_work(renderer.palette))

    def _draw_daemon_work(self, palette: Palette) -> Text:
        status = self.services.status
        if not status or self.services.subscription.outage:
            return Text()
        pending = status["pending"]
        model_state = status["model"]["state"]
        if pending["files"]:
            note = f"Indexing: {pluralize(pending['files'], 'file')} to go"
            return Text(self.services.unread_files.with_estimate(note), palette.accent)
        if pending["keywords"]:
            return Text(f"Indexing: {pluralize(pending['keywords'], 'message')} to go", palette.accent)
        if model_state == "ready" and pending["embeddings"]:
            percent = status["embedded"] * 100 // (status["embedded"] + pending["embeddings"])
            return Text(self.services.unembedded_messages.with_estimate(f"Embedding {percent}%"), palette.dim)
        return Text(_MODEL_NOTES.get(model_state, ""), palette.dim)
