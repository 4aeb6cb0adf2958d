"""Write memories as the items of a Markdown list, and find them in such a file again.

An *instruction file* is one that an agent loads by itself at its start, such as AGENTS.md. An item's *wording* is its
text without the differences that wrapping and escaping make.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

HEADING = "## Notes from earlier sessions"

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_LINE_END = re.compile(r"\r\n?|\n")
_BULLET = re.compile(r"[ \t]*+[-*+][ \t]++")  # "- " or "  * "
_FENCE = re.compile(r"[ \t]*+(`{3,}+|~{3,}+)")  # ```sh
_ANY_HEADING = re.compile(r"#{1,6}\s")
_CODE_SPAN = r"`[^`]*+`"  # `@types/node`
_IMPORT = r"(?<!\S)@(?P<path>[^\s`]++)"  # @docs/style.md
_CODE_OR_IMPORT = re.compile(f"{_CODE_SPAN}|{_IMPORT}")


class Note(NamedTuple):
    """A memory that is to be in a file."""

    text: str
    earlier: Collection[str] = ()
    """The texts that it has had before."""


class _Item(NamedTuple):
    wording: str
    start: int
    stop: int
    """The index of its first line, and of the line after its last."""


def item_text(text: str, kind: str) -> str:
    """Return a memory as one line, in which nothing opens a comment or makes an agent load another file."""
    line = " ".join(text.split()).replace("<!--", r"\<!--")
    line = _CODE_OR_IMPORT.sub(lambda match: f"`{match[0]}`" if match["path"] else match[0], line)
    return f"Still open: {line}" if kind == "open_item" else line


def wording(text: str) -> str:
    """Return what an item's text is compared by."""
    return " ".join(text.replace("`", "").replace(r"\<", "<").split())


def wordings_in(markdown: str) -> set[str]:
    """Return the wording of each list item that is not in a comment or a block of code."""
    return {item.wording for item in _items(_LINE.findall(markdown))}


def imports_in(markdown: str) -> list[str]:
    """Return the paths that are written as `@path`, outside comments and code."""
    prose = (line for _, line in _prose(_LINE.findall(markdown)))
    return [match["path"] for line in prose for match in _CODE_OR_IMPORT.finditer(line) if match["path"]]


def with_notes(markdown: str, notes: Sequence[Note]) -> str:
    """Return a file's text with an item for each note: in the place of an earlier text of it, or else under `HEADING`.

    All other lines stay as they are, and new ones end as the file's first does.
    """
    first_end = _LINE_END.search(markdown)
    newline = first_end[0] if first_end else "\n"
    lines = _LINE.findall(markdown)
    items = {item.wording: item for item in _items(lines)}
    wanted = {wording(note.text): note for note in notes}
    added = []
    for note in (note for key, note in wanted.items() if key not in items):
        outdated = [key for key in map(wording, note.earlier) if key in items and key not in wanted]
        if outdated:
            _replace_item(lines, items.pop(outdated[0]), note.text + newline)
        else:
            added.append(f"- {note.text}{newline}")
    if added:
        _add_under_heading(lines, added, newline)
    return "".join(lines)


def _replace_item(lines: list[str], item: _Item, text: str) -> None:
    """Give an item a new text. Its further lines are emptied, so that the other items keep their indexes."""
    bullet = _BULLET.match(lines[item.start])
    assert bullet
    lines[item.start : item.stop] = [bullet[0] + text] + [""] * (item.stop - item.start - 1)


def _add_under_heading(lines: list[str], added: list[str], newline: str) -> None:
    """Add lines at the end of the section `HEADING`, which is begun at the end of the file if there is none."""
    headings = [index for index, line in _prose(lines) if _ANY_HEADING.match(line)]
    own = next((index for index in headings if lines[index].strip() == HEADING), None)
    if own is None:
        end = len(lines)
        gap = [newline] if lines and lines[-1].strip() else []
        added = [*gap, HEADING + newline, newline, *added]
    else:
        end = next((index for index in headings if index > own), len(lines))
        while not lines[end - 1].strip():
            end -= 1
    if end and lines[end - 1] and not lines[end - 1].endswith(("\n", "\r")):
        lines[end - 1] += newline
    lines[end:end] = added


def _items(lines: list[str]) -> Iterator[_Item]:
    """Yield the list items. One goes on over the lines that follow it, up to an empty line, a heading or an item."""
    spans: list[tuple[int, list[str]]] = []
    for index, line in _prose(lines):
        if bullet := _BULLET.match(line):
            spans.append((index, [line[bullet.end() :]]))
        elif spans and line.strip() and not _ANY_HEADING.match(line):
            start, parts = spans[-1]
            if index == start + len(parts):
                parts.append(line)
    for start, parts in spans:
        yield _Item(wording(" ".join(parts)), start, start + len(parts))


def _prose(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Yield each line that is not in a fenced block of code or a comment, with its index."""
    open_fence = ""
    is_in_comment = False
    for index, line in enumerate(lines):
        fence = _FENCE.match(line)
        if open_fence:
            if fence and fence[1].startswith(open_fence):
                open_fence = ""
        elif is_in_comment or line.lstrip().startswith("<!--"):
            is_in_comment = "-->" not in line
        elif fence and "`" not in line[fence.end() :]:
            open_fence = fence[1]
        else:
            yield index, line
