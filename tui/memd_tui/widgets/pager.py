"""A scrolling column of blocks with a cursor. It draws only what is in view, however many blocks there are.

A *block* is a group of lines, such as a list's row or a message. Its `key` identifies it from one load to the next, and
only a block with a key can be selected.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from memd.display.text import strip_controls
from memd_tui import keys
from memd_tui.draw.blocks import Block
from memd_tui.draw.renderer import Renderer
from memd_tui.widgets.block_column import START, BlockColumn, Position
from memd_tui.widgets.drawing import renderer_for

Placement = Literal["visible", "centre", "end"]
"""Where to scroll: as little as shows the selected block, to that block's middle or best match, or to the very end."""

_MARGINS = 4  # Two columns on the left for the cursor, and two on the right for the scrollbar.
_MIN_TEXT_WIDTH = 12
_SCROLL_LINES = 3
_PAGE_OVERLAP = 2  # The lines that stay in view when scrolling by a page.
_BREAKS_TO_SPACES = str.maketrans("\n\t", "  ")


class Pager(Widget, can_focus=True):
    """Shows blocks. Its `cursor` is the index of the selected one, or None if none can be selected.

    Scrolling is asked for with a `Placement` and done at the next layout, when the size is known.
    """

    BINDINGS: ClassVar[list[BindingType]] = [*keys.MOVING]
    ALLOW_SELECT = False
    tints_cursor = True
    """Whether the selected block has a background colour, as well as the bar beside it."""
    shows_idle_cursor = True
    """Whether the selected block is marked also while the focus is elsewhere."""

    class Moved(Message):
        """The cursor or the view has moved."""

        def __init__(self, pager: "Pager") -> None:
            super().__init__()
            self.pager = pager

        def can_replace(self, message: Message) -> bool:
            """Let Textual drop a queued message that says the same."""
            return isinstance(message, Pager.Moved) and message.pager is self.pager

    @dataclass
    class Clicked(Message):
        """A block was clicked."""

        pager: "Pager"
        block: Block
        is_double: bool

    class MovedPastTop(Message):
        """Up was pressed at the very top."""

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.column = BlockColumn(lambda: self._renderer_within(self.size.width))
        self.cursor: int | None = None
        self.marked_keys: set[str] = set()
        """The keys of the blocks that have a mark beside them."""
        self._top = START  # The position of the first line in view.
        self._placement: Placement | None = None
        self._placement_on_resize: Placement | None = None
        self._laid_out_size = Size()
        self._view: list[Position] = []
        self._view_is_stale = True
        self._thumb = range(0)  # The rows that the scrollbar's thumb covers.
        self._base_style = Style()

    @property
    def blocks(self) -> Sequence[Block]:
        """All the blocks, in view or not."""
        return self.column.blocks

    @property
    def selected(self) -> Block | None:
        """The block that the cursor is on."""
        return None if self.cursor is None else self.blocks[self.cursor]

    @property
    def in_view(self) -> range:
        """The indexes of the blocks of which at least a line is in view."""
        view = self._lay_out()
        return range(view[0].block, view[-1].block + 1) if view else range(0)

    @property
    def shows_end(self) -> bool:
        """Whether the last line of the last block is in view, or nothing is."""
        view = self._lay_out()
        last = len(self.blocks) - 1
        return not view or (view[-1].block == last and view[-1] == self.column.end_of(last))

    @property
    def is_at_start(self) -> bool:
        """Whether the cursor is on the first block that can be selected."""
        return self.cursor == self.column.find_selectable(0, 1)

    def show(self, blocks: Sequence[Block], *, keep_place: bool = False) -> None:
        """Replace the blocks, and select the first.

        With *keep_place*, the selected block stays selected and where it is on the screen. If it is gone, the nearest
        that remains takes its place.
        """
        old_blocks = self.blocks
        old_cursor = self.cursor
        self.column.blocks = blocks
        self.cursor = self.column.find_selectable(0, 1)
        if self.marked_keys:
            self.marked_keys &= {block.key for block in blocks} if keep_place else set()
        if not keep_place:
            self._top = START
        elif old_cursor is not None and self.cursor is not None:
            self.cursor = _find_nearest_remaining(old_blocks, old_cursor, blocks) or self.cursor
            if self._top != START:
                self._move_top_by_blocks(self.cursor - old_cursor)
            if any(position.block == old_cursor for position in self._view):
                self._placement = "visible"
        self.redraw()

    def select(self, index: int, placement: Placement | None = "visible") -> None:
        """Move the cursor to a block. With a *placement* of None, the view stays where it is."""
        self.cursor = index
        self._placement = placement
        self._announce_move()

    def select_key(self, key: str) -> None:
        """Move the cursor to the block with this key, if there is one."""
        for index, block in enumerate(self.blocks):
            if block.key == key:
                self.select(index)

    def redraw(self) -> None:
        """Draw the blocks anew."""
        self.column.clear_cache()
        self._announce_move()

    def scroll_lines(self, distance: int) -> bool:
        """Move the view down, or up if *distance* is negative, and return whether it could. The cursor stays."""
        self._lay_out()
        old_top = self._top
        self._top = self.column.shift(old_top, distance)
        self._lay_out()
        self._announce_move()
        return self._top != old_top

    def action_step(self, direction: int) -> None:
        """Select the next block below (1) or above (-1). If the selected one goes on out of view, scroll instead."""
        view = self._lay_out()
        if self.cursor is not None and view and self.cursor not in self.in_view:
            self._move_cursor_into_view()
            return
        following = self._next_to_select(direction, view)
        if following is not None:
            self.select(following)
            if direction < 0 and view and len(self.column.lines(following)) > self.size.height:
                self._placement = None  # A block that is taller than the view is entered at its end.
                self._top = self.column.shift(self._top, -_SCROLL_LINES)
        elif not self.scroll_lines(direction * _SCROLL_LINES) and direction < 0:
            self.post_message(self.MovedPastTop())

    def action_page(self, direction: int) -> None:
        """Scroll a page down (1) or up (-1). If there is no more, select the last or the first block."""
        if self.scroll_lines(direction * max(1, self.size.height - _PAGE_OVERLAP)):
            self._move_cursor_into_view()
        elif direction > 0:
            self.action_last()
        else:
            self.action_first()

    def action_first(self) -> None:
        """Go to the start."""
        self._top = START
        self.cursor = self.column.find_selectable(0, 1)
        self._placement = None
        self._announce_move()

    def action_last(self) -> None:
        """Go to the end."""
        self.cursor = self.column.find_selectable(len(self.blocks) - 1, -1)
        self._placement = "end"
        self._announce_move()

    def on_mouse_scroll_down(self) -> None:
        """Scroll, and take the cursor along, since a key must not act on a row that cannot be seen."""
        self.scroll_lines(_SCROLL_LINES)
        self._move_cursor_into_view()

    def on_mouse_scroll_up(self) -> None:
        """Scroll, and take the cursor along."""
        self.scroll_lines(-_SCROLL_LINES)
        self._move_cursor_into_view()

    def on_click(self, event: events.Click) -> None:
        """Select the block that was clicked, or jump to the place that was clicked on the scrollbar."""
        offset = event.get_content_offset(self)
        view = self._lay_out()
        if not offset or offset.y >= len(view):
            return
        if self._thumb and offset.x == self.size.width - 1:
            self._top = Position(offset.y * (len(self.blocks) - 1) // max(1, self.size.height - 1), 0)
            self._move_cursor_into_view()
            return
        index = view[offset.y].block
        block = self.blocks[index]
        if block.key:
            self.select(index, None)
        self.post_message(self.Clicked(self, block, is_double=event.chain == 2))

    def on_resize(self) -> None:
        """Lay the blocks out for the new size."""
        self._announce_move()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        """Return the height for the CSS `height: auto`. Counting stops once it exceeds the viewport's."""
        renderer = self._renderer_within(width)
        height = 0
        for index, block in enumerate(self.blocks):
            height += len(block.draw(renderer))
            if self.column.has_gap(index):
                height += 1
            if height > viewport.height:
                break
        return height

    def render_lines(self, crop: Region) -> list[Strip]:
        """Lay out once, and then let Textual ask for each row."""
        self._lay_out()
        self._base_style = self.rich_style  # Working it out for each line would take a quarter of a repaint.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        """Return a row of the view: the cursor's bar, any mark, the text and the scrollbar."""
        if self._view_is_stale:  # A click asks for a line without `render_lines`.
            self._lay_out()
        palette = self.column.renderer.palette
        style = self._base_style
        margin = "  "
        text = []
        if y < len(self._view):
            position = self._view[y]
            is_gap = position.line == 0 and self.column.has_gap(position.block)
            if position.block == self.cursor and not is_gap and (self.shows_idle_cursor or self.has_focus):
                if self.tints_cursor:
                    style += palette.cursor_background
                margin = "▌ "
            if self.blocks[position.block].key in self.marked_keys and not is_gap:
                style += palette.marked_background
                if position.line == self.column.has_gap(position.block):  # It is the block's first line of text.
                    margin = f"{margin.strip()}✓".ljust(2)
            text = self._segments_at(position, style)
        margin_style = style + (palette.accent if self.has_focus else palette.dim)
        body = Strip([Segment(margin, margin_style), *text]).adjust_cell_length(max(0, self.size.width - 1), style)
        scrollbar = Segment("▐" if y in self._thumb else " ", self._base_style + palette.faint)
        return Strip([*body, scrollbar], self.size.width)

    def _segments_at(self, position: Position, base_style: Style) -> list[Segment]:
        """Return a line without control characters. All of a transcript's text is drawn through here."""
        line = self.column.lines(position.block)[position.line]
        if isinstance(line.style, Style):
            base_style += line.style
        return [
            Segment(strip_controls(segment.text).translate(_BREAKS_TO_SPACES), base_style + segment.style)
            for segment in line.render(self.app.console)
        ]

    def _renderer_within(self, width: int) -> Renderer:
        return renderer_for(self, max(_MIN_TEXT_WIDTH, width - _MARGINS))

    def _announce_move(self) -> None:
        self._view_is_stale = True
        self.refresh()
        self.post_message(self.Moved(self))

    def _move_top_by_blocks(self, count: int) -> None:
        """Keep the same lines in view after *count* blocks were added above them, or taken away if it is negative."""
        self._top = Position(max(0, self._top.block + count), self._top.line)

    def _next_to_select(self, direction: int, view: list[Position]) -> int | None:
        """Return the block after the selected one in a direction, unless the selected one has more to show there."""
        if self.cursor is None:
            return None
        if view:
            edge = self.column.end_of(self.cursor) if direction > 0 else Position(self.cursor, 0)
            if edge not in view:
                return None
        return self.column.find_selectable(self.cursor + direction, direction)

    def _move_cursor_into_view(self) -> None:
        """Select the nearest block in view, and if possible one whose start is in view."""
        selectable = [index for index in self.in_view if self.blocks[index].key]
        candidates = [index for index in selectable if Position(index, 0) in self._view] or selectable
        if candidates and self.cursor not in candidates:
            is_above = (self.cursor or 0) < candidates[0]
            self.cursor = candidates[0] if is_above else candidates[-1]
        self._announce_move()

    def _lay_out(self) -> list[Position]:
        """Scroll as was asked, and return the position that each row of the view shows."""
        self._view_is_stale = False
        height = self.size.height
        if not height or not self.blocks:
            self._view = []
            self._thumb = range(0)
            return self._view
        self.column.clear_cache_if_outdated()
        if self.size != self._laid_out_size:
            self._laid_out_size = self.size
            self._placement = self._placement or self._placement_on_resize
        if self._placement:
            self._top = self._top_for(self._placement, height)
            self._placement = None
        self._view = self._fill_view(height)
        self._thumb = self.column.scrollbar_thumb(self._view, height)
        self._placement_on_resize = self._current_placement()
        return self._view

    def _fill_view(self, height: int) -> list[Position]:
        """Return the rows from the top, having scrolled back as far as leaves no empty rows below the end."""
        self._top = self.column.shift(self._top, 0)  # The blocks may have changed, or shrunk.
        view = self.column.view_from(self._top, height)
        if len(view) < height:
            self._top = self.column.shift(self._top, len(view) - height)
            view = self.column.view_from(self._top, height)
        return view

    def _current_placement(self) -> Placement | None:
        if not any(position.block == self.cursor for position in self._view):
            return None
        last = len(self.blocks) - 1
        return "end" if self.cursor == last and self._view[-1] == self.column.end_of(last) else "visible"

    def _top_for(self, placement: Placement, height: int) -> Position:
        if placement == "end":
            return self.column.top_to_end_with(len(self.blocks) - 1, height)
        if self.cursor is None:
            return self._top
        if placement == "centre":
            return self.column.top_to_centre(self.cursor, height)
        return self.column.top_to_reveal(self.cursor, self._top, height)


def _find_nearest_remaining(old_blocks: Sequence[Block], old_index: int, new_blocks: Sequence[Block]) -> int | None:
    """Return the new index of an old block, or else of the first after it, or the last before it, that remains."""
    new_indexes = {block.key: index for index, block in enumerate(new_blocks) if block.key}
    for index in [*range(old_index, len(old_blocks)), *reversed(range(old_index))]:
        key = old_blocks[index].key
        if key in new_indexes:
            return new_indexes[key]
    return None
