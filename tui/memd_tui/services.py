"""What a screen may ask of the app. Screens know the app only through this module, since the app imports them."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, cast

from textual.dom import DOMNode
from textual.message import Message
from textual.notifications import SeverityLevel

from memd.protocol import Names, Status
from memd_tui.async_client import AsyncClient
from memd_tui.backlog import Backlog
from memd_tui.draw.blocks import Subject
from memd_tui.edits import Draft
from memd_tui.query_history import QueryHistory
from memd_tui.subscription import Subscription
from memd_tui.undo import Undoable, UndoStack


class AppServices(Protocol):
    """The state and the operations that all screens share. `MemdApp` provides them."""

    client: AsyncClient
    subscription: Subscription
    status: Status | None
    """The daemon's latest status, or None before the first."""
    names: Names
    """The agents (AI tools), projects and actors (people) that the daemon knows."""
    unreviewed_count: int
    """How many memories wait to be kept or rejected."""
    drafts: dict[str, Draft]
    """The unsaved drafts, by their `key`."""
    undo_stack: UndoStack
    queries: QueryHistory
    unread_files: Backlog
    unembedded_messages: Backlog

    def now(self) -> datetime:
        """Return the local time."""

    def toast(self, text: str, severity: SeverityLevel = "information") -> None:
        """Show a short notice in place of any other."""

    def perform(self, work: Callable[[], Awaitable[object]], *, hold_keys: bool = True) -> None:
        """Run what a key asked for in the background, and say why if it fails. By default the next key waits for it."""

    def hold_keys(self, until: Awaitable[object]) -> None:
        """Delay the next keystroke until *until* is done, since it may change what the key means. There is a limit."""

    async def report_changes(
        self, verb: str, subject: str, changes: Sequence[Undoable], *, select_memory: str | None = None
    ) -> None:
        """Confirm what a key did to its *subject*, make it undoable as one, and show it."""

    async def reload_page(self, select_memory: str | None = None) -> None:
        """Return once the page in view is up to date, with the memory of the given id selected if it is listed."""

    def open_editor(self, draft: Draft) -> None:
        """Open the memory editor on a draft."""

    async def go_to(self, tab: str, action: str) -> None:
        """Switch to a tab, close whatever is open over it, and run one of its actions."""


def services_of(node: DOMNode) -> AppServices:
    """Return the services of the app that a screen or widget belongs to."""
    return cast(AppServices, node.app)


@dataclass
class OpenSession(Message):
    """Asks the app to open a session in the reader: at a message, or with no *message_id* at its end."""

    session_id: str
    message_id: str | None = None
    highlights: re.Pattern[str] | None = None


@dataclass
class OpenOutline(Message):
    """Asks the app to open a session's outline."""

    session_id: str


@dataclass
class OpenWork(Message):
    """Asks the app to list the episodes of a project, a file or a commit."""

    subject: Subject
