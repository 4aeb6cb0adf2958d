"""The dialog that lists a memory's revisions, each as a diff from the one before."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from memd.protocol import Memory
from memd_tui.draw.memories import revision_blocks
from memd_tui.screens.dialog import Dialog
from memd_tui.widgets.pager import Pager


class History(Dialog):
    """Shows *history*, the newest revision first. Choosing an older revision calls *restore* with it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "restore", "Restore this version"),
        Binding("q,h", "close", show=False),
    ]

    def __init__(self, history: Sequence[Memory], restore: Callable[[Memory], None]) -> None:
        super().__init__("History")
        self._history = history
        self._restore = restore
        self._list = Pager()

    def compose_body(self) -> ComposeResult:
        """Yield the list of revisions."""
        yield self._list

    def on_mount(self) -> None:
        """Fill the list."""
        self._list.show(revision_blocks(self._history))
        self.set_focus(self._list)

    def on_pager_moved(self) -> None:
        """Update the key hints, which depend on the selected revision."""
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Tell Textual that the first revision in the list, being the current one, cannot be restored."""
        return action != "restore" or bool(self._list.cursor)

    def action_restore(self) -> None:
        """Close the dialog, and restore the selected revision."""
        selected = self._list.selected
        if selected and selected.memory:
            self.dismiss()
            self._restore(selected.memory)
