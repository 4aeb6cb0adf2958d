"""A memory's revisions, each as a diff from the one before."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from memd.protocol import Memory
from memd_tui.draw import memories
from memd_tui.screens.dialog import Dialog
from memd_tui.widgets.pager import Pager


class History(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "restore", "Restore this version"),
        Binding("q,h", "close", show=False),
    ]

    def __init__(self, history: Sequence[Memory], restore: Callable[[Memory], None]) -> None:
        super().__init__("History")
        self._history, self._restore, self._list = history, restore, Pager()

    def body(self) -> ComposeResult:
        yield self._list

    def on_mount(self) -> None:
        self._list.show(memories.revisions(self._history))
        self.set_focus(self._list)

    def on_pager_moved(self) -> None:
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "restore" or bool(self._list.cursor)

    def action_restore(self) -> None:
        if (block := self._list.selected) and block.memory:
            self.dismiss()
            self._restore(block.memory)
