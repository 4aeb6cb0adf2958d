"""An invite, to be taken to another machine."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from memd_tui.screens.dialog import Dialog


class Invitation(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "copy", "Copy")]

    def __init__(self, invite: str, copy: Callable[[str, str], None]) -> None:
        super().__init__("Invite")
        self._invite, self._copy = invite, copy

    def body(self) -> ComposeResult:
        yield Static("Within five minutes, give this to `memd pair` on the other machine.\n")
        yield Static(self._invite, id="invite", markup=False)
        yield Static("It works once. Whoever uses it can read, change and erase all that memd holds.", classes="note")

    def action_copy(self) -> None:
        self._copy(self._invite, "the invite")
