"""A scrolling column of blocks with a cursor. It draws only what is in view, however many blocks there are."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import ClassVar, Literal, Protocol, cast

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from memd.display.text import strip_controls
from memd_tui import keys
from memd_tui.draw.pen import Block, Pen, inks_of

Placement = Literal["visible", "centre", "end"]
_GUTTER, _MARGIN = 2, 2
_WHEEL_LINES = 3
_ONE_LINE = str.maketrans("\n\t", "  ")


class Clocked(Protocol):
    def now(self) -> datetime: ...


def pen_for(widget: Widget, width: int) -> Pen:
    app = widget.app
    return Pen(width, inks_of(app.theme_variables, dark=app.current_theme.dark), cast(Clocked, app).now())


class Pager(Widget, can_focus=True):
    """Its position is a block and a line in it, since the heights of the blocks out of view are not known."""

    BINDINGS: ClassVar[list[BindingType]] = [*keys.MOVING]
    ALLOW_SELECT = False
    tints_cursor = True

    class Moved(Message):
        """The cursor or the view has moved."""

        def __init__(self, pager: "Pager") -> None:
            super().__init__()
            self.pager = pager

        def can_replace(self, message: Message) -> bool:
            return isinstance(message, Pager.Moved) and message.pager is self.pager

    @dataclass
    class Clicked(Message):
        pager: "Pager"
        block: Block
        again: bool
        """Whether it is a double click."""

    class Overshot(Message):
        """Up was pressed at the very top."""

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.blocks: Sequence[Block] = ()
        self.cursor: int | None = None
        self._top = (0, 0)
        self._placement: Placement | None = None
        self._pen: Pen | None = None
        self._drawn: dict[int, Sequence[Text]] = {}
        self._view: list[tuple[int, int]] = []
        self._thumb = range(0)
        self._base = Style()
        self._stale = True
        self._laid_out_for = Size()
        self._anchor: Placement | None = None
        """What is to stay in view when the size changes."""

    @property
    def selected(self) -> Block | None:
        return None if self.cursor is None else self.blocks[self.cursor]

    @property
    def in_view(self) -> range:
        view = self._layout()
        return range(view[0][0], view[-1][0] + 1) if view else range(0)

    @property
    def shows_end(self) -> bool:
        last = len(self.blocks) - 1
        return not (view := self._layout()) or (view[-1][0] == last and view[-1][1] == len(self._lines(last)) - 1)

    def show(self, blocks: Sequence[Block], *, keep: bool = False) -> None:
        """With *keep*, the selected block stays selected and where it is. If it is gone, the next takes its place."""
        old, was, top = self.blocks, self.cursor, self._top
        places = {block.key: index for index, block in enumerate(blocks) if block.key}
        self.blocks, self.cursor, self._top = blocks, min(places.values(), default=None), (0, 0)
        if keep and was is not None and places:
            nearby = [*range(was, len(old)), *reversed(range(was))]
            self.cursor = next((places[key] for i in nearby if (key := old[i].key) in places), self.cursor)
            assert self.cursor is not None
            if top != (0, 0):
                self._top = max(0, self.cursor - was + top[0]), top[1]
            if any(index == was for index, _ in self._view):
                self._placement = "visible"
        elif keep:
            self._top = top
        self.redraw()

    def select(self, index: int, placement: Placement | None = "visible") -> None:
        self.cursor, self._placement = index, placement
        self._moved()

    @property
    def is_at_start(self) -> bool:
        return self.cursor == self._selectable(0, 1)

    def select_key(self, key: str) -> None:
        for index, block in enumerate(self.blocks):
            if block.key == key:
                self.select(index)

    def redraw(self) -> None:
        self._drawn = {}
        self._moved()

    def scroll_lines(self, lines: int) -> bool:
        """Move the view and not the cursor, and return whether it could."""
        self._layout()
        before, self._top = self._top, self._shifted(self._top, lines)
        self._layout()
        self._moved()
        return self._top != before

    def marked_lines(self, index: int) -> dict[int, int]:
        """Return the lines of a block that hold a match, and how many different ones."""
        mark = self._current_pen().inks.mark
        found = (
            {line.plain[span.start : span.end].lower() for span in line.spans if span.style is mark}
            for line in self._lines(index)
        )
        return {number: len(matches) for number, matches in enumerate(found) if matches}

    def action_step(self, direction: int) -> None:
        view, cursor = self._layout(), self.cursor
        if cursor is not None and view and cursor not in self.in_view:
            self._select_in_view()
            return
        edge = (cursor, len(self._lines(cursor)) - 1 if direction > 0 else 0) if cursor is not None and view else None
        following = None if cursor is None else self._selectable(cursor + direction, direction)
        if following is not None and (not view or edge in view):
            self.select(following)
            if direction < 0 and view and len(self._lines(following)) > self.size.height:
                self._placement, self._top = None, self._shifted(self._top, -_WHEEL_LINES)  # Read it from its end.
        elif not self.scroll_lines(direction * _WHEEL_LINES) and direction < 0:
            self.post_message(self.Overshot())

    def action_page(self, direction: int) -> None:
        if self.scroll_lines(direction * max(1, self.size.height - 2)):
            self._select_in_view()
        else:
            self.action_last() if direction > 0 else self.action_first()

    def action_first(self) -> None:
        self._top, self.cursor, self._placement = (0, 0), self._selectable(0, 1), None
        self._moved()

    def action_last(self) -> None:
        self.cursor, self._placement = self._selectable(len(self.blocks) - 1, -1), "end"
        self._moved()

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(_WHEEL_LINES)
        self._select_in_view()  # A key must not act on a row that cannot be seen.

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-_WHEEL_LINES)
        self._select_in_view()

    def on_click(self, event: events.Click) -> None:
        if not (offset := event.get_content_offset(self)) or offset.y >= len(view := self._layout()):
            return
        if self._thumb and offset.x == self.size.width - 1:
            self._top = (offset.y * (len(self.blocks) - 1) // max(1, self.size.height - 1), 0)
            self._select_in_view()
            return
        if (block := self.blocks[index := view[offset.y][0]]).key:
            self.select(index, None)
        self.post_message(self.Clicked(self, block, event.chain == 2))

    def on_resize(self) -> None:
        self._moved()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        pen, height = pen_for(self, max(12, width - _GUTTER - _MARGIN)), 0
        for index, block in enumerate(self.blocks):
            if (height := height + self._has_gap(index) + len(block.draw(pen))) > viewport.height:
                break
        return height

    def render_lines(self, crop: Region) -> list[Strip]:
        self._layout()
        self._base = self.rich_style  # Working it out for each line took a quarter of a repaint.
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if self._stale:  # A click asks for a line without asking for the lines.
            self._layout()
        width, base, inks = self.size.width, self._base, self._current_pen().inks
        segments, bar = [], Segment("  ", base)
        if y < len(self._view):
            index, number = self._view[y]
            line = self._lines(index)[number]
            if index == self.cursor and (number or not self._has_gap(index)):
                base += inks.cursor if self.tints_cursor else Style.null()
                bar = Segment("▌ ", base + (inks.accent if self.has_focus else inks.dim))
            own = base + line.style if isinstance(line.style, Style) else base
            # This is the one way to the screen for any text that came from a transcript.
            segments = [
                Segment(strip_controls(text).translate(_ONE_LINE), own + style)
                for text, style, _ in line.render(self.app.console)
            ]
        body = Strip([bar, *segments]).adjust_cell_length(max(0, width - 1), base)
        return Strip([*body, Segment("▐" if y in self._thumb else " ", self._base + inks.faint)], width)

    def _moved(self) -> None:
        self._stale = True
        self.refresh()
        self.post_message(self.Moved(self))

    def _current_pen(self) -> Pen:
        if not self._pen or not self._drawn:
            self._pen = pen_for(self, max(12, self.size.width - _GUTTER - _MARGIN))
        return self._pen

    def _has_gap(self, index: int) -> bool:
        return index > 0 and self.blocks[index].gap

    def _lines(self, index: int) -> Sequence[Text]:
        if index not in self._drawn:
            self._drawn[index] = [*[Text()] * self._has_gap(index), *self.blocks[index].draw(self._current_pen())] or [
                Text()
            ]
        return self._drawn[index]

    def _selectable(self, start: int, direction: int) -> int | None:
        indexes = range(start, len(self.blocks) if direction > 0 else -1, direction)
        return next((index for index in indexes if self.blocks[index].key), None)

    def _select_in_view(self) -> None:
        shown = [index for index in self.in_view if self.blocks[index].key]
        whole = [index for index in shown if (index, 0) in self._view] or shown
        if shown and self.cursor not in whole:
            self.cursor = whole[0] if (self.cursor or 0) < whole[0] else whole[-1]
        self._moved()

    def _shifted(self, place: tuple[int, int], lines: int) -> tuple[int, int]:
        if not self.blocks:
            return 0, 0
        index = min(place[0], len(self.blocks) - 1)
        line = min(place[1], len(self._lines(index)) - 1) + lines
        while line < 0 and index > 0:
            index -= 1
            line += len(self._lines(index))
        while index < len(self.blocks) - 1 and line >= len(self._lines(index)):
            line -= len(self._lines(index))
            index += 1
        return index, max(0, min(line, len(self._lines(index)) - 1))

    def _from_top(self) -> list[tuple[int, int]]:
        view: list[tuple[int, int]] = []
        index, line = self._top = self._shifted(self._top, 0)
        while index < len(self.blocks) and (room := self.size.height - len(view)):
            view += [(index, number) for number in range(line, min(len(self._lines(index)), line + room))]
            index, line = index + 1, 0
        return view

    def _layout(self) -> list[tuple[int, int]]:
        """Return the block and line of each row, having first moved the view to where it was asked to be."""
        self._stale = False
        if not (height := self.size.height) or not self.blocks:
            self._view, self._thumb = [], range(0)
            return self._view
        fresh = pen_for(self, max(12, self.size.width - _GUTTER - _MARGIN))
        if self._pen and (self._pen.width, self._pen.inks) != (fresh.width, fresh.inks):
            self._drawn = {}
        if self.size != self._laid_out_for:
            self._laid_out_for, self._placement = self.size, self._placement or self._anchor
        if placement := self._placement:
            self._placement = None
            self._top = self._placed(placement, height)
        if len(view := self._from_top()) < height:
            self._top = self._shifted(self._top, len(view) - height)
            view = self._from_top()
        self._view, self._thumb = view, self._thumb_for(view, height)
        at_end = view[-1] == (self.cursor, len(self._lines(view[-1][0])) - 1) and self.cursor == len(self.blocks) - 1
        self._anchor = "end" if at_end else "visible" if any(index == self.cursor for index, _ in view) else None
        return view

    def _placed(self, placement: Placement, height: int) -> tuple[int, int]:
        if placement == "end":
            return self._shifted((len(self.blocks) - 1, 2**31), 1 - height)
        if (cursor := self.cursor) is None:
            return self._top
        size = len(self._lines(cursor))
        if placement == "centre":
            lead = max((height - size) // 2, min(4, height // 4))
            marked = self.marked_lines(cursor)
            match = max(marked, key=marked.__getitem__, default=0)
            return self._shifted((cursor, 0), -lead if lead + match < height - 1 else match - height // 3)
        if cursor == self._selectable(0, 1) and cursor < 3:
            return 0, 0  # With its heading.
        view = self._from_top()
        if size > height:
            return self._top if any(index == cursor for index, _ in view[:-2]) else (cursor, 0)
        if self._top > (cursor, 0):
            return cursor, 0
        return self._top if (cursor, size - 1) in view else self._shifted((cursor, size - 1), 1 - height)

    def _thumb_for(self, view: list[tuple[int, int]], height: int) -> range:
        (first, first_line), (last, last_line) = view[0], view[-1]
        start = (first + first_line / len(self._lines(first))) / len(self.blocks)
        share = (last + (last_line + 1) / len(self._lines(last))) / len(self.blocks) - start
        if share > 0.9999:
            return range(0)
        size = max(1, min(height - 1, round(share * height)))
        offset = round((height - size) * min(1, start / (1 - share)))
        return range(offset, offset + size)
