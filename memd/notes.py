"""Memories that come from outside, in the form in which an importer returns them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NotRequired, TypedDict

from memd.protocol import Kind, State


class Value(TypedDict):
    text: str
    time: NotRequired[str | float | None]


class Note(TypedDict):
    values: list[Value]
    """What it has said over time, oldest first."""
    origin: Literal["person", "agent"]
    key: NotRequired[str]
    """Its id in the other program. Without one, its first text stands for it."""
    kind: NotRequired[Kind]
    state: NotRequired[State]
    pinned: NotRequired[bool]
    actor: NotRequired[str]
    project: NotRequired[str]


Importer = Callable[[Path], list[Note] | None]
"""Returns the notes in a file, or None if it is not of its kind. It is registered under `memd.importers`."""

HEADINGS: dict[Kind, str] = {
    "fact": "Facts",
    "preference": "Preferences",
    "decision": "Decisions",
    "open_item": "Open items",
}
_KINDS: dict[Kind, str] = {
    "preference": "prefer|rule|convention|style",
    "decision": "decision",
    "open_item": r"open item|to.?do|task",
}


def kind_under(heading: str) -> Kind:
    return next((kind for kind, words in _KINDS.items() if re.search(words, heading.lower())), "fact")
