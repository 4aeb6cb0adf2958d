"""Cut Markdown into its blocks. It is more lenient than CommonMark about bullets and indents, as people's notes are."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

BlockKind = Literal["front matter", "heading", "item", "paragraph", "row", "code", "rule"]

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=[\w-]+:)(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_FENCED_CODE = r"^[ \t>]*+(```|~~~)(?![^\n]*\1).*?(?:^[ \t>]*+\1[^\n]*|\Z)"  # To the same fence, or to the end.
_COMMENT = r"(?<!`)<!--(?! \d{4}-\d\d-\d\d\b).*?(?:-->|\Z)"  # Not the date that memd's export adds to an item.
_CODE_OR_COMMENT = re.compile(f"{_FENCED_CODE}|{_COMMENT}", re.DOTALL | re.MULTILINE)
_CODE_MARK = "\0"
_QUOTE_MARKS = re.compile(r"\s{0,3}(?:> ?)++(?:\[!\w+\]\s*$)?")  # As in "> [!WARNING]"
_ITEM = re.compile(r"\s*+(?:[-*+•–]|\d{1,4}[.)])\s++(?:\[(?P<box>[ xX])\]\s++)?(?P<text>.*)")  # As in "- [x] Paid"
_HEADING = re.compile(r" {0,3}(?P<marks>#{1,6})\s++(?P<text>.*)")
_UNDERLINE = re.compile(r" {0,3}(?:={3,}+|-{3,}+)\s*+")
_RULE = re.compile(r"\s*+(?:[-*_] ?){3,}+\s*+")
_BOLD_LINE = re.compile(r"(?:[^\w\s*]{1,2} )?(\*\*|__|<b>|<u>)[^*_<]++(?:\*\*|__|</b>|</u>):?")  # As in "**Don't**"
_TABLE_DIVIDER = re.compile(r"(?=[^|]*+\|)(?=[^-]*+-)[\s|:-]++")  # As in "| --- | :-: |"
_CELL_BORDER = re.compile(r"(?<!\\)\|")
LABEL_LEVEL = 7
"""The level of a line in bold, which counts as a heading below all real ones."""
_COLUMN_NAME_CHARS = 100


@dataclass
class Block:
    """One block of a Markdown text. `lines` are its lines without their markers, and are empty for code."""

    kind: BlockKind
    line: int
    """The number of its first line, from 1."""
    lines: list[str] = field(default_factory=list)
    level: int = 0
    """A heading's level, or how far an item or paragraph is indented. A line in bold is the lowest heading."""
    box: str | None = None
    """What is in an item's checkbox: " ", "x" or "X". None if it has no checkbox."""

    @property
    def text(self) -> str:
        """The block's lines joined into one."""
        return " ".join(self.lines)


def blocks(text: str) -> list[Block]:
    """Return the blocks in order. A quotation counts as what it holds, and a table's row names its columns."""
    reader = _BlockReader()
    text = re.sub(r"\r\n?", "\n", unicodedata.normalize("NFC", text))
    if front := _FRONT_MATTER.match(text):
        reader.blocks.append(Block("front matter", 1, front[1].split("\n")))
        text = "\n" * front[0].count("\n") + text[front.end() :]
    for number, line in enumerate(_CODE_OR_COMMENT.sub(_blank_out, text).split("\n"), 1):
        quoted = _QUOTE_MARKS.match(line)
        reader.read_line(number, line[quoted.end() :] if quoted else line)
    return reader.blocks


def is_bold(text: str) -> bool:
    """Return whether the whole of a line is in bold or underlined, perhaps with an emoji before or a colon after."""
    return bool(_BOLD_LINE.fullmatch(text))


class _BlockReader:
    """Collects blocks from lines that are given to it in order."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._open: Block | None = None
        """The item or paragraph that a further line would continue."""
        self._columns: list[str] = []

    def read_line(self, number: int, line: str) -> None:
        """Start a block with a line, or add the line to the open block."""
        text = line.strip()
        indent = len(line) - len(line.lstrip())
        previous = self._open
        self._open = None
        if "|" not in text:
            self._columns = []
        if not text:
            return
        if text == _CODE_MARK:
            self.blocks.append(Block("code", number))
        elif self._columns:
            self.blocks.append(Block("row", number, ["; ".join(_named_cells(self._columns, text))]))
        elif heading := _HEADING.fullmatch(line):
            self.blocks.append(Block("heading", number, [heading["text"].strip()], level=len(heading["marks"])))
        elif previous and previous.kind == "paragraph" and _UNDERLINE.fullmatch(line):
            previous.kind = "heading"
            previous.level = 1 if "=" in line else 2
        elif previous and "|" in previous.lines[-1] and _TABLE_DIVIDER.fullmatch(text):
            self._columns = [name[:_COLUMN_NAME_CHARS] for name in _cells(previous.lines.pop())]
            if not previous.lines:
                self.blocks.pop()
        elif _RULE.fullmatch(line):
            self.blocks.append(Block("rule", number))
        elif item := _ITEM.fullmatch(line):
            self._begin(Block("item", number, [item["text"].strip()], level=indent, box=item["box"]))
        elif not indent and is_bold(text):
            self.blocks.append(Block("heading", number, [text], level=LABEL_LEVEL))
        elif previous and not (previous.kind == "item" and not indent and text.endswith(":")):
            previous.lines.append(text)
            self._open = previous
        else:
            self._begin(Block("paragraph", number, [text], level=indent))

    def _begin(self, block: Block) -> None:
        self.blocks.append(block)
        self._open = block


def _blank_out(match: re.Match[str]) -> str:
    """Return what replaces code or a comment: a mark for code, and as many line breaks, which keeps line numbers."""
    return (_CODE_MARK if match[1] else "") + "\n" * match[0].count("\n")


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_BORDER.split(row.removeprefix("|").removesuffix("|"))]


def _named_cells(columns: list[str], row: str) -> Iterator[str]:
    """Yield each filled cell of a table's row as "column: cell"."""
    for number, cell in enumerate(_cells(row)):
        name = columns[number].strip("*_ ") if number < len(columns) else ""
        if cell:
            yield f"{name}: {cell}" if name else cell
