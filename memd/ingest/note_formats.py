"""Cut the Markdown that agents keep for themselves into notes, each of which can be read on its own.

Agents write two kinds of file. A *list* has a note in each item, and may point to other files. A *topic file* is about
one thing, and is one note however long it is.
"""

import re

from memd.ingest.markdown_notes import MarkdownNotes, is_limiting
from memd.ingest.notebook import AgentNote
from memd.notes import kind_under
from memd.protocol import Kind
from memd.text.clean import one_line
from memd.text.markdown import Block, blocks

_HEADING_CHARS = 120
_SUMMARY_CHARS = 300
_INLINE_CODE_CHARS = 300

_CODE_BLOCK = re.compile(  # Up to five lines between fences.
    r"^(?P<indent>[ \t]*+)```[\w-]*+\n(?P<code>(?:(?![ \t]*+```)[^\n]*+\n){1,5})[ \t]*+```[ \t]*+$"
    r"|^[ \t]*+```(?s:.*?)(?:```|\Z)",  # A longer block is matched too, so that its closing fence opens no other.
    re.MULTILINE,
)
_SIBLING = r"(?:\./)?[\w -][\w. -]{0,200}\.md"  # As in deploy.md
_LINK = rf"\[[^\[\]]{{0,200}}+\]\({_SIBLING}(?:#[^()]{{0,200}}+)?\)"  # As in [Deploy](deploy.md#steps)
_POINTER = re.compile(
    rf"(?:^|: )[*_]{{0,2}}{_LINK}"  # As in "[Deploy](deploy.md) - how releases go out"
    rf"|(?i:^(?:[^:]{{1,60}}: )?see) (?:{_LINK}|`?{_SIBLING})"  # As in "Deploys: see `deploy.md` for the steps"
    rf"|^`?{_SIBLING}`? [-–—] "  # As in "deploy.md - how releases go out"
)
_FILE_TITLE = re.compile(r"(?i)\b(?:memory|memories|notes|index)\b")  # As in "Shop: project memory"
_FIELD = re.compile(r"\s*+(?P<name>name|description|type):(?P<value>.*)")
_FOLDED = (">", ">-", "|", "|-")
"""The YAML values that say that the text is on the lines below."""


def list_notes(text: str) -> list[AgentNote]:
    """Return a note for each item and paragraph, with its headings. Pointers and finished tasks give none."""
    found = MarkdownNotes(_with_code_inline(text))
    notes = []
    for note, place in zip(found.notes, found.places, strict=True):
        if note["state"] != "active" or _POINTER.search(place.own_text):
            continue
        kind = "open_item" if place.has_checkbox else _kind_under(place.headings)
        notes.append(AgentNote(note["values"][0]["text"], _context(place.headings), kind))
    return notes


def topic_notes(name: str, text: str) -> list[AgentNote]:
    """Return the one note of a topic file, or none if it is empty. Its summary, or else its title, comes first."""
    found = blocks(_with_code_inline(text))
    fields = _fields(found.pop(0)) if found and found[0].kind == "front matter" else {}
    if not fields.get("description") and all(block.kind in ("heading", "rule", "code") for block in found):
        return []
    lines = [_as_line(block) for block in found if block.kind != "rule"]
    has_title = bool(found) and found[0].kind == "heading"
    title = fields.get("name") or ("" if has_title else name.removesuffix(".md").replace("_", " "))
    if summary := one_line(fields.get("description") or title, _SUMMARY_CHARS):
        lines.insert(0, f"{summary.rstrip('.')}." if fields.get("description") else f"{summary}:")
    kind: Kind = "preference" if fields.get("type") == "feedback" else "fact"
    return [AgentNote("\n".join(lines), kind=kind)]


def memory_folder_notes(name: str, text: str) -> list[AgentNote]:
    """Return the notes of a file in a folder that has the list `MEMORY.md`, and topic files beside it."""
    return list_notes(text) if name == "MEMORY.md" else topic_notes(name, text)


def _with_code_inline(text: str) -> str:
    """Return a text with its short blocks of code as inline code, since a note is often about one command."""

    def inline(match: re.Match[str]) -> str:
        if not match["code"] or len(match["code"]) > _INLINE_CODE_CHARS:
            return match[0]
        lines = filter(None, map(str.strip, match["code"].split("\n")))
        return match["indent"] + " ".join(f"`{line}`" for line in lines) + "\n"

    return _CODE_BLOCK.sub(inline, text)


def _context(headings: dict[int, str]) -> str:
    """Return what the headings say that a note is about. Those that forbid or restrict are in its text already."""
    names = []
    for level, name in headings.items():
        is_file_title = level == 1 and _FILE_TITLE.search(name)
        if not is_file_title and not is_limiting(name):
            names.append(one_line(name, _HEADING_CHARS))
    return ": ".join(names)


def _kind_under(headings: dict[int, str]) -> Kind:
    """Return the kind that the deepest heading names. To an agent, a heading with "task" is seldom a list to do."""
    kinds = [kind_under(name) for name in headings.values()]
    named = [kind for kind in kinds if kind in ("preference", "decision")]
    return named[-1] if named else "fact"


def _fields(front_matter: Block) -> dict[str, str]:
    """Return a topic's name, description and type. Agents often write what is not valid YAML, so none is parsed."""
    fields: dict[str, list[str]] = {}
    open_field: list[str] = []
    for line in front_matter.lines:
        if field := _FIELD.fullmatch(line):
            value = field["value"].strip()
            open_field = fields[field["name"]] = [] if value in _FOLDED else [value]
        elif line.startswith((" ", "\t")):
            open_field.append(line.strip())
        else:
            open_field = []
    return {name: _unquoted(" ".join(parts).strip()) for name, parts in fields.items()}


def _unquoted(value: str) -> str:
    return value[1:-1] if value.startswith(("'", '"')) and value[0] == value[-1] else value


def _as_line(block: Block) -> str:
    """Return a block as a line that keeps its meaning when all the lines are joined into one."""
    match block.kind:
        case "heading":
            return f"{block.text.strip('*_#: ')}:"
        case "item" | "row":
            box = f"[{block.box}] " if block.box else ""
            return f"{' ' * block.level}- {box}{block.text}"
        case "code":
            return "[code left out]"
    return block.text
