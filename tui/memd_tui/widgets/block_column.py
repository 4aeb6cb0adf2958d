"""The geometry of a column of blocks: which lines fill a view, and where a position lies after scrolling.

A block's height is known only once it is drawn, and only the blocks in or near the view ever are. So a position is a
block and a line within it, never a line counted from the top.

A *block* is a group of lines, such as a list's row or a message. Only a block with a `key` can be selected.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.text import Text

from memd_tui.draw.blocks import Block
from memd_tui.draw.renderer import Renderer

_LINES_ABOVE_TALL_BLOCK = 4  # How much of what comes before is shown when a tall block is centred.
_MAX_HEADING_BLOCKS = 2  # Up to so many blocks above the first row are taken for its heading.
_BARELY_VISIBLE_LINES = 2  # A tall block that shows only in so many last lines counts as out of view.
_WHOLE_SHARE = 0.9999  # 1, allowing for rounding.


class Position(NamedTuple):
    """A line of the column: the index of a block, and of a line within that block."""

    block: int
    line: int


START = Position(0, 0)


class BlockColumn:
    """Blocks, one above the other. Each is drawn when first needed, and its lines are cached."""

    def __init__(self, make_renderer: Callable[[], Renderer]) -> None:
        self.blocks: Sequence[Block] = ()
        self._make_renderer = make_renderer
        self._renderer: Renderer | None = None
        self._drawn: dict[int, Sequence[Text]] = {}

    @property
    def renderer(self) -> Renderer:
        """The renderer that the cached lines were drawn with, or a new one if there are none."""
        if not self._renderer or not self._drawn:
            self._renderer = self._make_renderer()
        return self._renderer

    def clear_cache(self) -> None:
        """Have every block drawn anew when it is next needed."""
        self._drawn = {}

    def clear_cache_if_outdated(self) -> None:
        """Clear the cache if the width or the theme has changed."""
        current = self._make_renderer()
        if self._renderer and (self._renderer.width, self._renderer.palette) != (current.width, current.palette):
            self.clear_cache()

    def has_gap(self, index: int) -> bool:
        """Return whether a block's first line is the empty one that sets it off from the block above."""
        return index > 0 and self.blocks[index].gap

    def lines(self, index: int) -> Sequence[Text]:
        """Return a block's lines, with its gap. There is at least one."""
        if index not in self._drawn:
            gap = [Text()] if self.has_gap(index) else []
            self._drawn[index] = [*gap, *self.blocks[index].draw(self.renderer)] or [Text()]
        return self._drawn[index]

    def end_of(self, index: int) -> Position:
        """Return the position of a block's last line."""
        return Position(index, len(self.lines(index)) - 1)

    def matching_lines(self, index: int) -> dict[int, int]:
        """Return, for each line of a block that holds a highlighted match, how many different matches it holds."""
        match_style = self.renderer.palette.match
        counts = {}
        for number, line in enumerate(self.lines(index)):
            matches = {line.plain[span.start : span.end].lower() for span in line.spans if span.style is match_style}
            if matches:
                counts[number] = len(matches)
        return counts

    def find_selectable(self, start: int, direction: int) -> int | None:
        """Return the index of the first block with a key, from *start* downward (1) or upward (-1)."""
        stop = len(self.blocks) if direction > 0 else -1
        for index in range(start, stop, direction):
            if self.blocks[index].key:
                return index
        return None

    def shift(self, position: Position, distance: int) -> Position:
        """Return the position *distance* lines further down, or up if that is negative, but never beyond an end."""
        if not self.blocks:
            return START
        last = len(self.blocks) - 1
        index = min(position.block, last)
        line = min(position.line, self.end_of(index).line) + distance
        while line < 0 and index > 0:
            index -= 1
            line += len(self.lines(index))
        while index < last and line >= len(self.lines(index)):
            line -= len(self.lines(index))
            index += 1
        return Position(index, max(0, min(line, self.end_of(index).line)))

    def view_from(self, top: Position, height: int) -> list[Position]:
        """Return the positions of the *height* lines from *top* on, or of fewer if the column ends before."""
        view: list[Position] = []
        index, first_line = top
        while index < len(self.blocks) and len(view) < height:
            end_line = min(len(self.lines(index)), first_line + height - len(view))
            view += [Position(index, line) for line in range(first_line, end_line)]
            index += 1
            first_line = 0
        return view

    def top_to_end_with(self, index: int, height: int) -> Position:
        """Return the top of the view whose last row is a block's last line."""
        return self.shift(self.end_of(index), 1 - height)

    def top_to_centre(self, index: int, height: int) -> Position:
        """Return the top of the view that has a block in its middle, or, if the block is too tall, its best match."""
        lines_above = max((height - len(self.lines(index))) // 2, min(_LINES_ABOVE_TALL_BLOCK, height // 4))
        matches = self.matching_lines(index)
        best_line = max(matches, key=lambda line: matches[line], default=0)
        if lines_above + best_line < height - 1:
            return self.shift(Position(index, 0), -lines_above)
        return self.shift(Position(index, 0), best_line - height // 3)

    def top_to_reveal(self, index: int, top: Position, height: int) -> Position:
        """Return the top of the view that shows a block, and is as close as can be to the view from *top*."""
        if index <= _MAX_HEADING_BLOCKS and index == self.find_selectable(0, 1):
            return START  # The first row is shown with its heading.
        top = self.shift(top, 0)
        view = self.view_from(top, height)
        start = Position(index, 0)
        if len(self.lines(index)) > height:
            is_in_view = any(position.block == index for position in view[:-_BARELY_VISIBLE_LINES])
            return top if is_in_view else start
        if top > start:
            return start
        return top if self.end_of(index) in view else self.top_to_end_with(index, height)

    def scrollbar_thumb(self, view: list[Position], height: int) -> range:
        """Return the rows that a scrollbar's thumb covers, or none if all is in view. Blocks count as equally high."""
        first = view[0]
        last = view[-1]
        start = (first.block + first.line / len(self.lines(first.block))) / len(self.blocks)
        end = (last.block + (last.line + 1) / len(self.lines(last.block))) / len(self.blocks)
        share = end - start
        if share > _WHOLE_SHARE:
            return range(0)
        size = max(1, min(height - 1, round(share * height)))
        offset = round((height - size) * min(1, start / (1 - share)))
        return range(offset, offset + size)
