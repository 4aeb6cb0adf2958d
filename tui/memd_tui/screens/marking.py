"""The keys that mark several rows of a list, so that the next key acts on them all."""

from collections.abc import Sequence

from rich.text import Text

from memd_tui.draw.blocks import Block
from memd_tui.draw.renderer import Renderer
from memd_tui.screens.page import Page
from memd_tui.widgets.pager import Pager


class Marking(Page):
    """A page with the keys of `keys.MARKS`, for the rows of the pane that has the focus."""

    @property
    def marked_rows(self) -> Sequence[Block]:
        """The marked rows. There are none while the pane shows the rows of an earlier request."""
        pager = self.focused
        if not isinstance(pager, Pager) or not pager.marked_keys or not self.target.key:
            return ()
        return [block for block in pager.blocks if block.key in pager.marked_keys]

    def can_mark(self) -> bool:
        """Return whether the selected row is of a kind that keys can act on in bulk."""
        pager = self.focused
        return isinstance(pager, Pager) and self.target is pager.selected and _is_markable(self.target)

    can_mark_all = can_mark

    def can_unmark(self) -> bool:
        """Return whether any row is marked."""
        return bool(self.marked_rows)

    def action_mark(self) -> None:
        """Mark or unmark the selected row, and move down."""
        pager = self._pane
        assert self.target.key
        self._set_marks(pager.marked_keys ^ {self.target.key})
        pager.action_step(1)

    def action_mark_all(self) -> None:
        """Mark every row that is like the selected one, such as all suggestions."""
        kind = _kind_of(self.target)
        alike = (block for block in self._pane.blocks if _is_markable(block) and _kind_of(block) == kind)
        self._set_marks(self._pane.marked_keys | {block.key for block in alike if block.key})

    def action_unmark(self) -> None:
        """Clear the marks."""
        self.clear_marks()

    def clear_marks(self) -> None:
        """Clear the marks, as after a key has acted on them."""
        if isinstance(self.focused, Pager):
            self._set_marks(set())

    def draw_marks(self, renderer: Renderer) -> Text:
        """Return the count of the marked rows, if there are any."""
        count = len(self.marked_rows)
        return Text(f"{count:,} marked" if count else "", renderer.palette.accent)

    def on_descendant_focus(self) -> None:
        """Count the marks of the pane that now has the focus."""
        self.status_line.refresh()

    @property
    def _pane(self) -> Pager:
        assert isinstance(self.focused, Pager)
        return self.focused

    def _set_marks(self, keys: set[str]) -> None:
        self._pane.marked_keys = keys
        self._pane.redraw()
        self.status_line.refresh()


def _is_markable(row: Block) -> bool:
    return bool(row.memory or row.command or row.lesson or row.open_item or (row.told and (row.message or row.episode)))


def _kind_of(row: Block) -> tuple[object, ...]:
    return row.memory and row.memory["state"], bool(row.command), bool(row.lesson), bool(row.open_item)
