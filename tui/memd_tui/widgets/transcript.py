"""A session's messages, of which only some pages may have been fetched."""

import re
from collections.abc import Sequence
from functools import partial
from typing import overload

from rich.text import Text

from memd.protocol import Message, MessagePage, Session
from memd.text.words import fold
from memd_tui.draw import messages
from memd_tui.draw.pen import Block, Pen, prose
from memd_tui.widgets.pager import Pager

_AHEAD = 20


class Transcript(Pager):
    """It never fetches. After each `Moved`, its screen asks what is `missing`, and gives it that with `add`."""

    tints_cursor = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.session: Session | None = None
        self.messages: list[Message | None] = []
        self.subagents: list[Session] = []
        self.marks: re.Pattern[str] | None = None
        self.unfolded: set[str] = set()

    @property
    def message(self) -> Message | None:
        return None if self.cursor is None else self.messages[self.cursor]

    @property
    def is_following(self) -> bool:
        """Whether it rests at the end, and so moves on with each new message."""
        return self.cursor == len(self.messages) - 1 and self.shows_end

    def open(self, page: MessagePage, subagents: list[Session], at: str | None, marks: re.Pattern[str] | None) -> None:
        """Show a session at a message, which is unfolded, or at its end."""
        self.marks, self.unfolded = marks, {at} if at else set()
        self._replace(page, subagents)
        if (index := self._index(at)) is None:
            self.action_last()
        else:
            self.select(index, "centre")

    def renew(self, page: MessagePage, subagents: list[Session], *, follow: bool) -> None:
        """Take a page of the session as it is now. The others may be out of date, so they are dropped."""
        selected, was = self.message, self.cursor or 0
        self._replace(page, subagents)
        if follow:
            self.action_last()
            return
        index = self._index(selected["id"] if selected else None)
        self.cursor = min(was, len(self.messages) - 1) if index is None else index
        self._top = max(0, self._top[0] + self.cursor - was), self._top[1]

    def add(self, page: MessagePage) -> None:
        at_end, seen = self.is_following, self.cursor in self.in_view
        for index, message in enumerate(page["messages"], page["start"]):
            if index < len(self.messages):
                self.messages[index] = message
        self._placement = "end" if at_end else "visible" if seen else None
        self.redraw()

    def clear(self, why: str = "") -> None:
        self.session, self.messages, self.cursor = None, [], None
        self.show([prose(why)])

    def missing(self) -> int | None:
        """Return the index of a message that is not fetched, and is in view or nearly so."""
        if not self.session or not (shown := self.in_view):
            return None
        near = [*shown, *range(shown.stop, shown.stop + _AHEAD), *range(shown.start, shown.start - _AHEAD, -1)]
        return next((index for index in near if 0 <= index < len(self.messages) and not self.messages[index]), None)

    def toggle(self) -> None:
        if message := self.message:
            self.unfolded ^= {message["id"]}
            self._placement = "visible"
            self.redraw()

    def matches(self) -> list[int]:
        marks = self.marks
        return [n for n, each in enumerate(self.messages) if marks and each and marks.search(fold(each["text"]))]

    def go_to_match(self, index: int) -> None:
        if message := self.messages[index]:
            self.unfolded.add(message["id"])
        self.redraw()
        self.select(index, "centre")

    def scroll_to_match(self, direction: int) -> bool:
        """Move to a match of the selected message that is out of view, and return whether there was one."""
        if self.cursor is None or not (shown := [line for index, line in self._layout() if index == self.cursor]):
            return False
        marked = list(self.marked_lines(self.cursor))
        beyond = [n for n in marked if n > shown[-1]] if direction > 0 else [n for n in marked[::-1] if n < shown[0]]
        if beyond:
            self._top = self._shifted((self.cursor, beyond[0]), -self.size.height // 3)
            self._moved()
        return bool(beyond)

    def block(self, index: int) -> Block:
        if not (message := self.messages[index]):
            return Block(lambda pen: [Text("  …", pen.inks.faint)], f"waiting {index}", gap=True)
        before = self.messages[index - 1] if index else None
        gap = message["role"] != "tool" or not before or before["role"] == "user"
        return Block(partial(self._draw, index, message), f"message {message['id']}", gap, message=message)

    def _draw(self, index: int, message: Message, pen: Pen) -> list[Text]:
        assert self.session
        lines = messages.lines(pen, message, self.session, unfolded=message["id"] in self.unfolded, marks=self.marks)
        last = index + 1 == len(self.messages)
        if not (following := None if last else self.messages[index + 1]) and not last:
            return lines
        return lines + [
            messages.subagent(pen, each)
            for each in self.subagents
            if (not index or message["time"] <= each["started"])
            and (not following or each["started"] < following["time"])
        ]

    def _replace(self, page: MessagePage, subagents: list[Session]) -> None:
        self.session, self.subagents = page["session"], sorted(subagents, key=lambda each: each["started"])
        end = page["start"] + len(page["messages"])
        self.messages = [None] * (max(end, page["session"]["messages"]) if page["next"] else end)
        self.messages[page["start"] : end] = page["messages"]
        self.blocks, self.cursor = _Blocks(self), None
        self.redraw()

    def _index(self, id: str | None) -> int | None:
        return next((index for index, each in enumerate(self.messages) if each and each["id"] == id), None)


class _Blocks(Sequence[Block]):
    """Made one at a time, so that opening a long session costs no more than a short one."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript

    def __len__(self) -> int:
        return len(self._transcript.messages)

    @overload
    def __getitem__(self, index: int) -> Block: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Block]: ...

    def __getitem__(self, index: int | slice) -> Block | Sequence[Block]:
        if isinstance(index, slice):
            return [self._transcript.block(each) for each in range(len(self))[index]]
        return self._transcript.block(index)
