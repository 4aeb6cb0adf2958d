"""The types of an importer plugin, which reads another program's memories as notes, or its chats as conversations.

A *note* is a memory (a lasting statement) that comes from outside memd, before memd has stored it.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from memd.protocol import Kind, Role, State


class Value(TypedDict):
    """One text that a note has had, and when it was written (ISO 8601, or a time since the epoch)."""

    text: str
    time: NotRequired[str | float | None]


class Note(TypedDict):
    """A memory from another program."""

    values: list[Value]
    """What the note has said over time, oldest first."""
    origin: Literal["person", "agent"]
    """Who wrote the text: a person, or an AI agent."""
    key: NotRequired[str]
    """Its id in the other program. Without one, the note is identified by its first text."""
    kind: NotRequired[Kind]
    state: NotRequired[State]
    pinned: NotRequired[bool]
    actor: NotRequired[str]
    """The person whom it concerns."""
    project: NotRequired[str]


Importer = Callable[[Path], list[Note] | None]
"""Returns the notes in a file, or None if it does not know the format. Its entry point group is `memd.importers`."""


class ChatMessage(TypedDict):
    """A message of a conversation. Its time is ISO 8601, or a time since the epoch."""

    native_id: str
    role: Role
    text: str
    time: str | float | None


class Conversation(TypedDict):
    """A chat from another program, which becomes a session with no project."""

    agent: str
    native_id: str
    title: str | None
    time: str | float | None
    """When it began. A message with no time gets that of the one before it, or else this."""
    messages: list[ChatMessage]


ChatImporter = Callable[[Path, list[str]], Iterator[Conversation] | None]
"""Returns the conversations in a file or folder, or None if it does not know the format.

It adds a description of each part that it cannot read to the list. Its entry point group is `memd.chat_importers`.
"""

HEADINGS: dict[Kind, str] = {
    "fact": "Facts",
    "preference": "Preferences",
    "decision": "Decisions",
    "open_item": "Open items",
}
"""The heading under which a Markdown export lists each kind of memory."""

_HEADING_PATTERNS: dict[Kind, str] = {
    "preference": "prefer|rule|convention|style",
    "decision": "decision",
    "open_item": r"open item|to.?do|task",
}


def kind_under(heading: str) -> Kind:
    """Return the kind of the memories that a Markdown file lists under *heading*."""
    for kind, pattern in _HEADING_PATTERNS.items():
        if re.search(pattern, heading.lower()):
            return kind
    return "fact"
