"""Memories that come from outside: what an importer returns, and the reading of a Markdown list."""

import re
from collections.abc import Callable, Iterator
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
_ITEM = re.compile(r"(\s*)(?:[-*+•–]|\d{1,4}[.)])\s+(?:\[([ xX])\]\s+)?(.*)")
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_SCOPE = re.compile(r"(?:Actor `(?P<actor>.+?)`(?:, |$))?(?:[Pp]roject `(?P<project>.+)`)?")
_MARKS = re.compile(r" <!-- (\d{4}-\d\d-\d\d)( pinned)? -->$")


def kind_under(heading: str) -> Kind:
    return next((kind for kind, words in _KINDS.items() if re.search(words, heading.lower())), "fact")


def markdown_notes(text: str) -> Iterator[Note]:
    """Yield a note for each list item. A heading gives the kind, and a checkbox makes it an open item."""
    scope: dict[str, str | None] = {}
    heading, fenced, items = "", False, list[Note]()
    following = False
    for line in re.sub(r"\A---\n.*?\n---\n", "", text, flags=re.DOTALL).split("\n"):
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if fenced or not line.strip() or re.fullmatch(r"\s*(?:[-*_] ?){3,}|\s*(?:```|~~~)\s*", line):
            following = False
        elif title := _HEADING.fullmatch(line):
            heading, following = title[2].strip(), False
            if len(title[1]) == 1:
                scope = found.groupdict() if (found := _SCOPE.fullmatch(heading)) else {}
        elif item := _ITEM.fullmatch(line):
            note = Note(
                values=[Value(text=item[3].strip())],
                origin="person",
                kind="open_item" if item[2] else kind_under(heading),
            )
            note["state"] = "done" if item[2] in ("x", "X") else "active"
            if actor := scope.get("actor"):
                note["actor"] = actor
            if project := scope.get("project"):
                note["project"] = project
            items.append(note)
            following = True
        elif following:
            items[-1]["values"][0]["text"] += " " + line.strip()
    for note in items:
        value = note["values"][0]
        if marks := _MARKS.search(value["text"]):
            value["text"], value["time"], note["pinned"] = (
                value["text"][: marks.start()],
                f"{marks[1]}T12:00",
                bool(marks[2]),
            )
        if value["text"]:
            yield note
