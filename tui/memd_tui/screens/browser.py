"""The base of the tabs that have a search box on top, a list on the left and a preview of its selected row.

The list is made of `Block`s: groups of lines, of which those with a `key` can be selected. A *hit* is a message that a
search found, and a memory's *evidence* is the messages in which it was said. A key's `action_<name>` works only while
`can_<name>` returns True.
"""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import ClassVar, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widget import Widget

from memd.errors import NotFound
from memd.protocol import Hit, Memory, Sourced
from memd_tui import keys
from memd_tui.async_client import DaemonUnreachable
from memd_tui.draw import rows
from memd_tui.draw.blocks import NO_BLOCK, Block, paragraph
from memd_tui.draw.memories import Evidence, detail_blocks
from memd_tui.draw.text import highlight_pattern, one_line
from memd_tui.jobs import Job
from memd_tui.screens import work_previews
from memd_tui.screens.marking import Marking
from memd_tui.screens.page import UNREACHABLE_NOTE
from memd_tui.screens.session_actions import SessionActions
from memd_tui.screens.told_actions import ToldActions
from memd_tui.services import OpenWork
from memd_tui.widgets.inputs import SearchBox
from memd_tui.widgets.pager import Pager

TYPING_SECONDS = 0.03
"""How long a search waits for the next keystroke."""
_PREVIEW_SECONDS_AFTER_MOVE = 0.04
_PREVIEW_SECONDS_AFTER_TYPING = 0.12  # Painting a preview between two keystrokes would hold up the next results.
_NEXT_PAGE_SECONDS_AFTER_TYPING = 0.3  # And so would fetching more rows.
_MAX_SECONDS_TO_LEAVE_BOX = 2
_MIN_WIDTH_FOR_TWO_PANES = 100
_BLOCKS_LEFT_AT_NEXT_PAGE = 5  # The next page is loaded when fewer blocks than this lie below the view.
_PREVIEW_MESSAGES = 50
_EVIDENCE_SHOWN = 5


class Browser(Marking, ToldActions, SessionActions):
    """A tab with a search box, a list and a preview. A subclass provides `placeholder` and `fetch_rows`.

    The preview is the `transcript` for a message, and the `detail` pane for all else, whose rows may be selectable too.
    In a narrow terminal it takes the list's place, on Enter or Tab.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        keys.OPEN,
        *keys.MEMORY,
        *keys.TOLD,
        *keys.SELECTED,
        *keys.SESSION,
        *keys.MARKS,
        *keys.PANES,
        *keys.FILTERS,
        *keys.CONTEXT,
    ]
    placeholder: ClassVar[str]
    """What the search box says while it is empty."""
    allows_review: ClassVar[bool] = True
    """Whether a memory can be kept or rejected here."""
    filter_names: ClassVar[tuple[str, ...]] = ()
    """The filters that can be typed in the search box."""
    page_size: ClassVar[int] = 100

    def __init__(self) -> None:
        super().__init__()
        self.box = SearchBox(self.placeholder, self.filter_names, lambda: self.services.names)
        self.list = Pager(id="list", classes="pane")
        self.detail = Pager(id="detail", classes="pane")
        self.detail.shows_idle_cursor = False
        self.detail.tints_cursor = False
        self.page_count = 1
        """How many pages of rows `fetch_rows` is to return. It grows as the person scrolls."""
        self.has_more = False
        """Set by `fetch_rows` if there are rows beyond those pages."""
        self.searched_words = ""
        """Set by `fetch_rows` to the words that the rows were found by, which the preview highlights."""
        self.has_come_up = False
        """Whether the box was reached with Up, and not typed in since. A held key must not bring back a search."""
        self._preview_job = Job(self, self._load_preview, on_error=self.show_error)
        self._listed_request: object = None
        self._selected_key: str | None = None
        self._previewed: tuple[str | None, str] | None = None
        """The row's key and the searched words that the preview was loaded for."""

    async def fetch_rows(self) -> Sequence[Block]:
        """Return the list's blocks for what is in the search box."""
        raise NotImplementedError

    async def fetch_preview(self, row: Block) -> tuple[str, Sequence[Block]]:
        """Return the title and the blocks of the `detail` pane for a row."""
        if row.memory:
            return "Memory", await self._fetch_detail(row.memory)
        if row.episode:
            return "Episode", await work_previews.fetch_episode(self.services.client, row.episode)
        if row.session:
            return "Session", await work_previews.fetch_session(self.services.client, row.session)
        if row.subject:
            return "Work", await work_previews.fetch_subject(self.services.client, row.subject)
        return "", []

    def current_request(self) -> object:
        """Return all that the person has set that decides the rows. While that stays equal, the selection is kept."""
        return self.box.value

    @property
    def selected_row(self) -> Block:
        """The block that the list's cursor is on."""
        return self.list.selected or NO_BLOCK

    @property
    def target(self) -> Block:
        """The block that the keys act on. The rows of an earlier request stay in view a moment, but are no target."""
        if self.current_request() != self._listed_request:
            return NO_BLOCK
        if self.transcript.has_focus:
            return self.transcript.selected or NO_BLOCK
        if self.detail.has_focus and self.detail.selected:
            return self.detail.selected
        return self.selected_row

    @property
    def preview(self) -> Pager:
        """The pane that previews the selected row."""
        return self.transcript if self.selected_row.message else self.detail

    @property
    def is_narrow(self) -> bool:
        """Whether there is room for only one pane."""
        return self.app.size.width < _MIN_WIDTH_FOR_TWO_PANES

    def compose_body(self) -> ComposeResult:
        """Put the search box above the panes."""
        yield self.box
        yield Horizontal(self.list, self.transcript, self.detail, id="panes")

    async def load(self) -> None:
        """Fetch the rows, and start to load the preview."""
        request = self.current_request()
        blocks = await self.fetch_rows()
        stays_on_first_row = self.box.has_focus and self.list.is_at_start
        self.list.show(blocks, keep_place=request == self._listed_request and not stays_on_first_row)
        self._listed_request = request
        self._selected_key = self.selected_row.key
        self._show_panes()
        if self._previewed == (self.selected_row.key, self.searched_words):
            self._preview_job.repeat()
        else:
            is_typing = self.box.has_focus and self.box.value
            self._preview_job.restart(_PREVIEW_SECONDS_AFTER_TYPING if is_typing else 0)

    async def reload(self, select_memory: str | None = None) -> None:
        """Return once the list is up to date, with the memory of the given id selected if it is listed."""
        await super().reload()
        if self.detail.has_focus and self.detail.selected:  # The next key acts on a row of the preview.
            self._preview_job.restart()
            await self._preview_job.idle.wait()
        elif select_memory:
            self.list.select_key(f"memory {select_memory}")

    def load_first_page(self, delay: float = 0) -> None:
        """Start to load the rows of a new request, after *delay* seconds."""
        self.page_count = 1
        self.load_job.restart(delay)

    def select_next_to_review(self, memory: Memory) -> None:
        """Move on from the selected *memory* to the next that awaits review, so that each takes one keystroke."""
        selected = self.selected_row.memory
        if not selected or selected["id"] != memory["id"] or memory["conflict"]:
            return
        for index in range((self.list.cursor or 0) + 1, len(self.list.blocks)):
            later = self.list.blocks[index].memory
            if later and rows.awaits_review(later):
                self.list.select(index)
                return

    def on_mount(self) -> None:
        """Start in the list, which is empty until the daemon answers."""
        self.list.show([paragraph("Connecting to memd…")])
        self._show_panes()
        self.set_focus(self.list)

    def on_input_changed(self) -> None:
        """Search as the person types."""
        self.has_come_up = False
        self.load_first_page(TYPING_SECONDS)

    def on_pager_moved(self, event: Pager.Moved) -> None:
        """Preview a newly selected row, and load another page when the list's end comes near."""
        if event.pager is not self.list:
            return
        if self.selected_row.key != self._selected_key:
            self._selected_key = self.selected_row.key
            self._preview_job.restart(_PREVIEW_SECONDS_AFTER_MOVE)
        if not self.has_more or self.load_job.running:
            return
        if len(self.list.blocks) - self.list.in_view.stop < _BLOCKS_LEFT_AT_NEXT_PAGE:
            self.page_count += 1
            self.has_more = False
            self.load_job.repeat(_NEXT_PAGE_SECONDS_AFTER_TYPING if self.box.has_focus else 0)

    def on_pager_moved_past_top(self) -> None:
        """Go up from the list into the search box."""
        if self.list.has_focus:
            self.has_come_up = True
            self.set_focus(self.box)

    def on_pager_clicked(self, event: Pager.Clicked) -> None:
        """Open a row on a double click, and a memory's evidence on a click."""
        message = event.block.message
        if event.pager is not self.transcript and event.block.key:
            if event.is_double and self.can_enter():
                self.action_enter()
        elif event.pager is self.detail and message:
            self.open_reader(message["session"], message["id"])

    def on_resize(self) -> None:
        """Switch between one pane and two."""
        self.call_after_refresh(self._show_panes)

    def on_descendant_focus(self) -> None:
        """In a narrow terminal, show the pane that has the focus."""
        self._show_panes()

    async def action_leave_box(self) -> None:
        """Go into the list once it has loaded, since the keys that follow are meant for the rows of what was typed."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.load_job.idle.wait(), _MAX_SECONDS_TO_LEAVE_BOX)
        self.set_focus(self.list)

    def action_focus_box(self) -> None:
        """Go to the search box."""
        self.has_come_up = False
        self._focus_pane(self.box)

    def can_enter(self) -> bool:
        """Return whether there is a selected block to open."""
        return bool(self.target.key)

    def action_enter(self) -> None:
        """Go a step deeper: unfold a message, show a preview that is out of sight, or open what is selected."""
        target = self.target
        has_details = target.memory or target.episode or target.command or target.lesson
        if self.transcript.has_focus and self.can_fold():
            self.action_fold()
        elif has_details and self.is_narrow and not self.detail.has_focus:
            self.action_preview()
        elif target.action:
            self.services.perform(partial(self.run_action, target.action))
        elif target.subject:
            self.app.post_message(OpenWork(target.subject))
        elif target.memory:
            self.action_source()
        elif target.message:
            self.open_reader(target.message["session"], target.message["id"], self._row_highlights())
        elif target.episode:
            self.open_reader(target.episode["session"], target.episode["message"])
        elif target.session:
            self.open_reader(target.session["id"])

    def action_preview(self) -> None:
        """Go to the preview."""
        self._focus_pane(self.preview)

    def can_source(self) -> bool:
        """Return whether a memory that cites a message is selected."""
        return self.can_edit() and bool(self.memory["evidence"])

    def action_source(self) -> None:
        """Open the last message that the selected memory cites, or its history if it cites none."""
        memory = self.memory

        async def open_source() -> None:
            found: Sourced = await self.services.client.call("memories.get", id=memory["id"])
            if found["messages"]:
                latest = found["messages"][-1]
                self.open_reader(latest["session"], latest["id"], highlight_pattern(memory["text"]))
            else:
                self.action_history()  # Who wrote it, and when, is all the source that it has.

        self.services.perform(open_source)

    async def action_pane(self, direction: int) -> None:
        """Move the focus to the next (1) or the previous (-1) of the search box, the list and the preview."""
        order: list[Widget] = [self.box, self.list]
        if self.selected_row.key:
            order.append(self.preview)
        if self.box.has_focus:
            await self.action_leave_box()
        elif self.focused in order:
            self._focus_pane(order[(order.index(self.focused) + direction) % len(order)])
        else:
            self._focus_pane(self.list)

    def action_back(self) -> None:
        """Go back to the list. From there, close a browser that has opened over a tab."""
        if self.list.has_focus and self is not self.app.screen_stack[0]:
            self.app.pop_screen()
        else:
            self._focus_pane(self.list)

    def can_filter(self, name: str | None = None) -> bool:
        """Return whether the tab has the named filter, or with None any. Only subclasses have filters."""
        return False

    def can_recall_query(self) -> bool:
        """Return whether Up in the box brings back an earlier search. It does in a box that searches everything."""
        return False

    def can_clear_filters(self) -> bool:
        """Return whether a filter is set. Only a subclass has filters."""
        return False

    def can_copy_context(self) -> bool:
        """Return whether there is a context to copy. Only the Context tab has one."""
        return False

    def _focus_pane(self, widget: Widget) -> None:
        if widget is self.preview:
            self.services.hold_keys(self._preview_job.idle.wait())
        self._show_panes(widget)
        self.set_focus(widget)

    def _show_panes(self, focused: Widget | None = None) -> None:
        """Show the panes that the selected row and the width call for, given the widget that has or gets the focus."""
        focused = focused or self.focused
        preview = self.preview if self.selected_row.key else None
        if focused in (self.detail, self.transcript) and focused is not preview:
            focused = self.list
            self.set_focus(focused)
        if not self.is_narrow:
            visible = {self.list, preview}
        elif preview and focused is preview:
            visible = {preview}
        else:
            visible = {self.list}
        for pane in (self.list, self.transcript, self.detail):
            if pane.display != (pane in visible):
                pane.display = pane in visible

    def _row_highlights(self) -> re.Pattern[str] | None:
        """Return a pattern for the searched words, and for whatever else the daemon matched in the selected hit."""
        hit = cast(Hit | None, self.selected_row.message)
        matched = [hit["snippet"][start:end] for start, end in hit["highlights"]] if hit else []
        return highlight_pattern(self.searched_words, matched)

    async def _load_preview(self) -> None:
        row = self.selected_row
        wanted = (row.key, self.searched_words)
        is_refresh = self._previewed == wanted
        try:
            await self._show_preview(row, is_refresh=is_refresh)
            self._previewed = wanted
        except NotFound:  # It has just been forgotten, and the list will follow.
            self._clear_preview("")
        except DaemonUnreachable:
            if not is_refresh:
                self._clear_preview(UNREACHABLE_NOTE)
        self._show_panes()
        self.refresh_bindings()

    async def _show_preview(self, row: Block, *, is_refresh: bool) -> None:
        if row.message and is_refresh:
            await self.loader.refresh()
        elif row.message:
            await self.loader.open(
                row.message["session"], row.message["id"], self._row_highlights(), limit=_PREVIEW_MESSAGES
            )
        else:
            title, blocks = await self.fetch_preview(row)
            self.detail.border_title = Text(one_line(title))
            self.detail.show(blocks, keep_place=is_refresh)
            if row.session:  # The key that opens a subagent finds them in the transcript, though that is hidden.
                await self.loader.open(row.session["id"], limit=1)
            else:
                self.transcript.clear()

    def _clear_preview(self, reason: str) -> None:
        self._previewed = None
        self.transcript.clear(reason)
        self.detail.show([paragraph(reason)])

    async def _fetch_detail(self, memory: Memory) -> list[Block]:
        client = self.services.client
        history = await self.fetch_history(memory)
        evidence = []
        if memory["evidence"]:
            found: Sourced = await client.call("memories.get", id=memory["id"])
            for message in reversed(found["messages"][-_EVIDENCE_SHOWN:]):
                page = await client.call("sessions.get", id=message["session"], limit=1)
                evidence.append(Evidence(message, page["session"]))
        return detail_blocks(history, evidence, highlight_pattern(self.searched_words), name_keys=self.allows_review)
