"""What every dialog has."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, cast

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen

from memd_tui.draw.pen import flat
from memd_tui.widgets.bars import Banner, Hints

if TYPE_CHECKING:
    from memd_tui.app import MemdApp


class Dialog(ModalScreen[None]):
    """A subclass gives `body`. Esc or a click outside closes it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", "Close"),
        Binding("ctrl+r", "app.reconnect", "Start memd"),
        Binding("ctrl+c", "app.quit", show=False),
    ]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title

    @property
    def memd(self) -> MemdApp:
        return cast("MemdApp", self.app)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield Banner()
        with Vertical(id="dialog") as frame:
            frame.border_title = Text(flat(self._title))
            yield from self.body()
        yield Hints()

    def on_screen_resume(self) -> None:
        self.query_one(Banner).show(self.memd.away)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_close()

    def action_close(self) -> None:
        if self.is_active:
            self.dismiss()
