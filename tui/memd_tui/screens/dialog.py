"""The base of every dialog: a titled frame over the page, with the outage banner and the key hints.

The banner says why the daemon does not answer, while that is so.
"""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen

from memd_tui.draw.text import one_line
from memd_tui.services import AppServices, services_of
from memd_tui.widgets.bars import Banner, KeyHints


class Dialog(ModalScreen[None]):
    """A subclass provides `compose_body`. Esc or a click outside closes the dialog."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", "Close"),
        Binding("ctrl+r", "app.reconnect", "Start memd"),
        Binding("ctrl+c", "app.quit", show=False),
    ]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._frame_title = title

    @property
    def services(self) -> AppServices:
        """What the app offers its screens."""
        return services_of(self)

    def compose_body(self) -> ComposeResult:
        """Yield the widgets inside the frame."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        """Put the body in its frame."""
        yield Banner()
        with Vertical(id="dialog") as frame:
            frame.border_title = Text(one_line(self._frame_title))
            yield from self.compose_body()
        yield KeyHints()

    def on_screen_resume(self) -> None:
        """Show any outage that began before the dialog opened."""
        self.query_one(Banner).show(self.services.subscription.outage)

    def on_click(self, event: events.Click) -> None:
        """Close on a click outside the frame."""
        if event.widget is self:
            self.action_close()

    def action_close(self) -> None:
        """Close the dialog, unless it has been closed already."""
        if self.is_active:
            self.dismiss()
