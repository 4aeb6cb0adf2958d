"""Markdown as it turns up in transcripts, a line at a time.

A CommonMark renderer loses too much of it: the stars of `rm *.py src/*.txt`, the signs of a pasted diff, the numbers
of a list, the indentation of unfenced code, and whole table cells. Only markup beyond doubt is taken out.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from rich import box
from rich.console import Console, RenderableType
from rich.style import Style
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from memd_tui.draw.pen import Inks, broken

_TABLE_ROWS, _CODE_LINE_CHARS = 60, 1000
_FENCE = re.compile(r"( *)(`{3,}(?=[^`]*$)|~{3,}) *([\w+#-]*) *")
_LEAD = re.compile(r"( *)((?:> ?)*)(?:(#{1,6}) +|([-*+]|\d{1,9}[.)]) +)?")
_DIVIDER = re.compile(r"[ |:-]*-[ |:-]*")
_CELL = re.compile(r"((?:`[^`]*`|\\\||[^|])*+)\|")
_INLINE = re.compile(
    r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)"
    r"|(?<![\w*/])(?P<stars>\*\*?)(?=[\w`\[\"(])(?P<stressed>[^*]{1,500}?)(?<![\s/])(?P=stars)(?![\w*/])"
    r"|(?<![\w\]])\[(?P<label>[^\[\]]{1,200})\]\((?P<url>[^()\s]{1,500})\)"
)


@lru_cache(256)
def rendered(text: str, width: int, inks: Inks) -> Sequence[Text]:
    lines, is_diff = iter(text.split("\n")), bool(re.search(r"^\+ ", text, re.MULTILINE))
    found, prose = list[Text](), list[str]()
    for line in lines:
        if fence := _FENCE.fullmatch(line):
            found += [*_prose(prose, width, inks, is_diff), *_code(_fenced(lines, fence), fence[3], width, inks)]
            prose = []
        else:
            prose.append(line)
    return [*found, *_prose(prose, width, inks, is_diff)]


def _fenced(lines: Iterator[str], fence: re.Match[str]) -> list[str]:
    code = []
    for line in lines:
        if line.strip().startswith(fence[2]) and not line.strip(f" {fence[2][0]}"):
            break
        code.append(line.removeprefix(fence[1]))
    return code


def _code(lines: list[str], language: str, width: int, inks: Inks) -> list[Text]:
    code = "\n".join(lines)
    if max(map(len, lines), default=0) > _CODE_LINE_CHARS or not language:  # Lexers crawl through minified code.
        coloured = [Text(line) for line in lines]
    else:
        syntax = Syntax("", language, theme="one-dark" if inks.dark else "friendly", background_color="default")
        coloured = list(syntax.highlight(code).split("\n", allow_blank=True))[: len(lines)]
    shaded = [Text.assemble(" ", piece) for line in coloured for piece in _wrapped(line, width - 2, "")]
    for line in shaded:
        line.truncate(width, pad=True)
        line.stylize(inks.shade)
    return shaded


def _prose(lines: list[str], width: int, inks: Inks, is_diff: bool) -> Iterator[Text]:
    for is_row, group in groupby(lines, key=lambda line: line.lstrip().startswith("|")):
        some = list(group)
        if is_row and (table := _table(some, inks)):
            yield from _lines_of(table, width)
        else:
            yield from (piece for line in some for piece in _line(line, width, inks, is_diff))


def _line(line: str, width: int, inks: Inks, is_diff: bool) -> list[Text]:
    lead = _LEAD.match(line)
    assert lead
    indent, quotes, heading, marker = lead.groups("")
    if heading and indent:  # It is a comment in unfenced code.
        return _wrapped(Text(line), width, "")
    body = _inline(line[lead.end() :], inks)
    body.stylize_before(inks.primary + Style(bold=True) if heading else inks.dim if quotes else "")
    sign = "•" if marker in ("-", "*") and not is_diff else marker
    start = indent + "│ " * quotes.count(">") + (f"{sign} " if sign else "")
    return _wrapped(Text.assemble((start, inks.dim), body), width, " " * len(start) if len(start) < width // 2 else "")


def _inline(line: str, inks: Inks) -> Text:
    text, done = Text(), 0
    for found in _INLINE.finditer(line):
        text.append(line[done : found.start()])
        if found["code"]:
            text.append(found["code"], inks.accent)
        elif found["stressed"]:
            inner = _inline(found["stressed"], inks)
            inner.stylize(Style(bold=True) if found["stars"] == "**" else Style(italic=True))
            text.append_text(inner)
        else:
            text.append(found["label"].strip("`"), inks.primary).append(f" ({found['url']})", inks.dim)
        done = found.end()
    return text.append(line[done:])


def _wrapped(text: Text, width: int, hang: str) -> list[Text]:
    plain, first = text.plain, broken(text.plain[: 2 * width], width)[0]
    if len(first) == len(plain):
        return [text]
    cuts, at = [len(first)], len(first)
    for piece in broken(plain[at + (plain[at] == " ") :], width - len(hang)):
        at += plain[at : at + 1] == " " and not plain.startswith(piece, at)
        cuts += [at, at := at + len(piece)]
    head, *rest = list(text.divide(cuts))[::2][: len(cuts) // 2 + 1]
    return [head, *(Text.assemble(hang, piece) for piece in rest)]


def _table(lines: list[str], inks: Inks) -> Table | None:
    """Return None unless every row has the cells of the first."""
    if not 2 < len(lines) <= _TABLE_ROWS or not _DIVIDER.fullmatch(lines[1]):
        return None
    head, _, *rows = (
        [cell.strip() for cell in _CELL.findall(line.strip()[1:].removesuffix("|") + "|")] for line in lines
    )
    if len(head) > 6 or any(len(row) != len(head) for row in rows):
        return None
    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style=inks.faint, header_style=inks.strong
    )
    for cell in head:
        table.add_column(_inline(cell, inks), overflow="fold")
    for row in rows:
        table.add_row(*(_inline(cell, inks) for cell in row))
    return table


def _lines_of(renderable: RenderableType, width: int) -> list[Text]:
    console = Console(width=width, markup=False, emoji=False, highlight=False, legacy_windows=False)
    lines = console.render_lines(renderable, pad=False)
    return [Text.assemble(*((segment.text, segment.style or "") for segment in line)) for line in lines]
