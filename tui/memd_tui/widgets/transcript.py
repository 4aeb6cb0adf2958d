"""The widget that shows a session's messages, of which only some pages may have been fetched.

A long message or a tool's is *folded* (drawn shortened) until the person unfolds it. A *subagent* is an agent that this
session started.
"""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import overload

from rich.text import Text

from memd.protocol import Message, MessagePage, Session
from memd.text.words import fold
from memd_tui.draw.blocks import Block, paragraph
from memd_tui.draw.messages import draw_message, draw_subagent_link
from memd_tui.draw.renderer import Renderer
from memd_tui.widgets.block_column import Position
from memd_tui.widgets.pager import Pager

_PREFETCH_MESSAGES = 20  # How many messages beyond each edge of the view count as nearly in view.


class Transcript(Pager):
    """A pager with a block for each message of a session.

    It never fetches. After each `Moved`, its screen asks `find_missing`, and hands in what it fetches with `add_page`.
    """

    tints_cursor = False

    def __init__(self, *, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.session: Session | None = None
        self.messages: list[Message | None] = []
        """All the session's messages, with None for each that has not been fetched."""
        self.subagents: list[Session] = []
        self.highlights: re.Pattern[str] | None = None
        self._unfolded_ids: set[str] = set()

    @property
    def selected_message(self) -> Message | None:
        """The message that the cursor is on, if it has been fetched."""
        return None if self.cursor is None else self.messages[self.cursor]

    @property
    def is_following(self) -> bool:
        """Whether the cursor and the view rest at the end, and so move on with each new message."""
        return self.cursor == len(self.messages) - 1 and self.shows_end

    def open(
        self, page: MessagePage, subagents: list[Session], *, message_id: str | None, highlights: re.Pattern[str] | None
    ) -> None:
        """Show a session at a message, which is unfolded, or at its end if that message is not in *page*."""
        self.highlights = highlights
        self._unfolded_ids = {message_id} if message_id else set()
        self._replace_session(page, subagents)
        index = self._index_of(message_id)
        if index is None:
            self.action_last()
        else:
            self.select(index, "centre")

    def update_session(self, page: MessagePage, subagents: list[Session], *, follow: bool) -> None:
        """Take a fresh page of the session that is shown, and drop the other pages, which may be out of date.

        With *follow* the view goes to the end. Otherwise it stays with the selected message.
        """
        selected = self.selected_message
        old_cursor = self.cursor or 0
        self._replace_session(page, subagents)
        if follow:
            self.action_last()
            return
        index = self._index_of(selected["id"] if selected else None)
        self.cursor = min(old_cursor, len(self.messages) - 1) if index is None else index
        self._move_top_by_blocks(self.cursor - old_cursor)

    def add_page(self, page: MessagePage) -> None:
        """Fill in messages that were missing. If the end or the cursor was in view, it stays in view."""
        if self.is_following:
            self._placement = "end"
        elif self.cursor in self.in_view:
            self._placement = "visible"
        else:
            self._placement = None
        for index, message in enumerate(page["messages"], page["start"]):
            if index < len(self.messages):
                self.messages[index] = message
        self.redraw()

    def clear(self, reason: str = "") -> None:
        """Show no session, but only the *reason* for that."""
        self.session = None
        self.messages = []
        self.cursor = None
        self.show([paragraph(reason)])

    def find_missing(self) -> int | None:
        """Return the index of a message that is not fetched, and is in view or nearly so."""
        if not self.session:
            return None
        in_view = self.in_view
        if not in_view:
            return None
        below = range(in_view.stop, in_view.stop + _PREFETCH_MESSAGES)
        above = range(in_view.start, in_view.start - _PREFETCH_MESSAGES, -1)
        for index in chain(in_view, below, above):
            if 0 <= index < len(self.messages) and not self.messages[index]:
                return index
        return None

    def toggle_fold(self) -> None:
        """Fold or unfold the selected message."""
        if message := self.selected_message:
            self._unfolded_ids ^= {message["id"]}
            self._placement = "visible"
            self.redraw()

    def find_matches(self) -> list[int]:
        """Return the indexes of the fetched messages that `highlights` matches."""
        pattern = self.highlights
        if not pattern:
            return []
        return [
            index for index, message in enumerate(self.messages) if message and pattern.search(fold(message["text"]))
        ]

    def find_prompts(self) -> list[int]:
        """Return the indexes of the fetched messages that the user wrote."""
        return [index for index, message in enumerate(self.messages) if message and message["role"] == "user"]

    def go_to_match(self, index: int) -> None:
        """Select and unfold a message, and scroll to its best match."""
        if message := self.messages[index]:
            self._unfolded_ids.add(message["id"])
        self.redraw()
        self.select(index, "centre")

    def scroll_to_match(self, direction: int) -> bool:
        """Scroll to the selected message's next match below (1) or above (-1) the view. Return whether it could."""
        visible = [position.line for position in self._lay_out() if position.block == self.cursor]
        if self.cursor is None or not visible:
            return False
        matching = self.column.matching_lines(self.cursor)
        if direction > 0:
            target = min((line for line in matching if line > visible[-1]), default=None)
        else:
            target = max((line for line in matching if line < visible[0]), default=None)
        if target is None:
            return False
        self._top = self.column.shift(Position(self.cursor, target), -self.size.height // 3)
        self._announce_move()
        return True

    def make_block(self, index: int) -> Block:
        """Return the block of a message, or a placeholder if the message has not been fetched."""
        message = self.messages[index]
        if not message:
            return Block(lambda renderer: [Text("  …", renderer.palette.faint)], f"waiting {index}", gap=True)
        previous = self.messages[index - 1] if index else None
        continues_turn = message["role"] == "tool" and previous and previous["role"] != "user"
        draw = partial(self._draw_message, index, message)
        return Block(draw, f"message {message['id']}", gap=not continues_turn, message=message)

    def _draw_message(self, index: int, message: Message, renderer: Renderer) -> list[Text]:
        assert self.session
        unfolded = message["id"] in self._unfolded_ids
        lines = draw_message(renderer, message, self.session, unfolded=unfolded, highlights=self.highlights)
        return lines + [draw_subagent_link(renderer, subagent) for subagent in self._subagents_after(index, message)]

    def _subagents_after(self, index: int, message: Message) -> list[Session]:
        """Return the subagents that began between a message and the next. The first also takes any earlier ones."""
        subagents = self.subagents
        if index > 0:
            subagents = [subagent for subagent in subagents if subagent["started"] >= message["time"]]
        if index == len(self.messages) - 1:
            return subagents
        following = self.messages[index + 1]
        if not following:
            return []
        return [subagent for subagent in subagents if subagent["started"] < following["time"]]

    def _replace_session(self, page: MessagePage, subagents: list[Session]) -> None:
        self.session = page["session"]
        self.subagents = sorted(subagents, key=lambda subagent: subagent["started"])
        end = page["start"] + len(page["messages"])
        total = max(end, page["session"]["messages"]) if page["next"] else end
        self.messages = [None] * total
        self.messages[page["start"] : end] = page["messages"]
        self.column.blocks = _LazyBlocks(self)
        self.cursor = None
        self.redraw()

    def _index_of(self, message_id: str | None) -> int | None:
        for index, message in enumerate(self.messages):
            if message and message["id"] == message_id:
                return index
        return None


class _LazyBlocks(Sequence[Block]):
    """A transcript's blocks, made one at a time, so that opening a long session costs no more than a short one."""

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
            return [self._transcript.make_block(number) for number in range(len(self))[index]]
        return self._transcript.make_block(index)
