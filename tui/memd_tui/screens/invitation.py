"""The dialog that shows an invite: the one-time code with which another machine pairs with this one."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from memd_tui.screens.dialog import Dialog


class Invitation(Dialog):
    """Shows *invite*. *copy* is given a text and its description, and puts the text on the clipboard."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "copy", "Copy")]

    def __init__(self, invite: str, copy: Callable[[str, str], None]) -> None:
        super().__init__("Invite")
        self._invite = invite
        self._copy = copy

    def compose_body(self) -> ComposeResult:
        """Put the invite between how to use it and a warning."""
        yield Static("Within five minutes, give this to `memd pair` on the other machine.\n")
        yield Static(self._invite, id="invite", markup=False)
        yield Static("It works once. Whoever uses it can read, change and erase all that memd holds.", classes="note")

    def action_copy(self) -> None:
        """Copy the invite."""
        self._copy(self._invite, "the invite")
