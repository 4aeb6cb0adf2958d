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
_ITEM = re.compile(r"(\s*)(?:[-*+•–]|\d{1,4}[.)])\s++(?:\[([ xX])\]\s++)?(.*)")
_HEADING = re.compile(r"(#{1,6})\s++(.*)")
_SCOPE = re.compile(r"(?:Actor `(?P<actor>.+?)`(?:, |$))?(?:[Pp]roject `(?P<project>.+)`)?")
_GOVERNS = re.compile(
    r"(?i)^(?!Actor `|Project `).*\b(?:never|not|don['’]?ts?|avoid|no|dislikes?|banned|forbidden|deprecated|rejected)\b"
)
_UNREAD = re.compile(  # Front matter, code, and comments other than the date that an export adds.
    r"\A---\n.*?\n---\n|^ *(```|~~~).*?(?:^ *\1[^\n]*|\Z)|<!--(?! \d{4}-\d\d-\d\d\b).*?(?:-->|\Z)",
    re.DOTALL | re.MULTILINE,
)
_LEAD_CHARS, _DEEPEST = 1000, 10  # What stands above an item is repeated in each.
_MARKS = re.compile(r" <!-- (\d{4}-\d\d-\d\d)( pinned)? -->$")


def kind_under(heading: str) -> Kind:
    return next((kind for kind, words in _KINDS.items() if re.search(words, heading.lower())), "fact")


def markdown_notes(text: str) -> Iterator[Note]:
    """Yield a note for each list item. A heading gives the kind, and a checkbox makes it an open item.

    An item under "Never do these" or "- Do not use:" would say the opposite alone, so it keeps those words.
    """
    headings: dict[int, str] = {}
    parents: list[tuple[int, str]] = []
    items: list[Note] = []
    rests: dict[int, list[str]] = {}
    following = False
    for line in _UNREAD.sub("", text).split("\n"):
        if title := _HEADING.fullmatch(line):
            headings = {level: name for level, name in headings.items() if level < len(title[1])}
            headings[len(title[1])], parents, following = title[2].strip()[:_LEAD_CHARS], [], False
        elif not line.strip() or re.fullmatch(r"\s*(?:[-*_] ?){3,}", line):
            following = False
        elif item := _ITEM.fullmatch(line):
            parents = [parent for parent in parents if parent[0] < len(item[1])]
            leads = [name for name in headings.values() if _GOVERNS.search(name)] + [name for _, name in parents]
            if following := not item[3].rstrip().endswith(":"):
                items.append(_note(": ".join([*leads, item[3].strip()]), item[2], headings))
            parents = [*parents[-_DEEPEST:], (len(item[1]), item[3].strip().rstrip(":.")[:_LEAD_CHARS])]
        elif following:
            rests.setdefault(len(items) - 1, []).append(line.strip())
        elif line.rstrip().endswith(":"):
            parents = [(-1, line.strip(" :*")[:_LEAD_CHARS])] if _GOVERNS.search(line) else []
    for number, note in enumerate(items):
        value = note["values"][0]
        value["text"] = " ".join([value["text"], *rests.get(number, ())])
        if marks := _MARKS.search(value["text"]):
            value["text"], value["time"], note["pinned"] = value["text"][: marks.start()], marks[1], bool(marks[2])
        if value["text"]:
            yield note


def _note(text: str, box: str | None, headings: dict[int, str]) -> Note:
    scope = _SCOPE.fullmatch(headings.get(1, ""))
    kinds = [
        kind for level, name in headings.items() if not (scope and level == 1) and (kind := kind_under(name)) != "fact"
    ]
    note = Note(values=[Value(text=text)], origin="person", kind="open_item" if box else kinds[-1] if kinds else "fact")
    note["state"] = "done" if box in ("x", "X") else "active"
    if scope and scope["actor"]:
        note["actor"] = scope["actor"]
    if scope and scope["project"]:
        note["project"] = scope["project"]
    return note
