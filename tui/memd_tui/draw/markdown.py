"""Draw Markdown as it turns up in transcripts, a line at a time.

A CommonMark renderer loses too much of it: the stars of `rm *.py src/*.txt`, the signs of a pasted diff, the numbers
of a list, the indentation of unfenced code, and whole table cells. Only markup beyond doubt is taken out.

Widths are in terminal columns. The comments on the patterns are samples of what they match.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

from rich import box
from rich.console import Console
from rich.style import Style
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from memd_tui.draw.palette import BOLD, Palette
from memd_tui.draw.text import hard_wrap

_MAX_TABLE_LINES = 60
_MAX_TABLE_COLUMNS = 6
_MAX_COLOURED_LINE_CHARS = 1000  # Lexers crawl through minified code.

_INDENT = r"(?P<indent> *)"
_FENCE_MARKS = r"(?P<marks>`{3,}(?=[^`]*$)|~{3,})"  # ``` or ~~~, but not the start of ```inline code```
_FENCE = re.compile(rf"{_INDENT}{_FENCE_MARKS} *(?P<language>[\w+#-]*) *")

_QUOTES = r"(?P<quotes>(?:> ?)*)"  # > >
_HEADING = r"(?P<heading>#{1,6}) +"  # ##
_LIST_MARKER = r"(?P<marker>[-*+]|\d{1,9}[.)]) +"  # - or 12.
_LINE_START = re.compile(f"{_INDENT}{_QUOTES}(?:{_HEADING}|{_LIST_MARKER})?")
_ADDED_LINE = re.compile(r"^\+ ", re.MULTILINE)

_TABLE_DIVIDER = re.compile(r"[ |:-]*-[ |:-]*")  # |---|:-:|
_TABLE_CELL = re.compile(r"((?:`[^`]*`|\\\||[^|])*+)\|")  # Up to a | that is neither in `code` nor escaped.

# `code` or ``co`de``
_CODE_SPAN = r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,500}?)(?<!`)(?P=ticks)(?!`)"
# *this* or **this**, but not 2*3*4 or src/*.py
_EMPHASIS = r"(?<![\w*/])(?P<stars>\*\*?)(?=[\w`\[\"(])(?P<emphasized>[^*]{1,500}?)(?<![\s/])(?P=stars)(?![\w*/])"
# [label](url), but not rows[0](x)
_LINK = r"(?<![\w\]])\[(?P<label>[^\[\]]{1,200})\]\((?P<url>[^()\s]{1,500})\)"
_INLINE_MARKUP = re.compile(f"{_CODE_SPAN}|{_EMPHASIS}|{_LINK}")


@lru_cache(256)
def render_markdown(text: str, width: int, palette: Palette) -> Sequence[Text]:
    """Return *text* as styled lines of at most *width* columns. They are cached, so the caller must not change them."""
    is_diff = bool(_ADDED_LINE.search(text))
    source_lines = iter(text.split("\n"))
    rendered: list[Text] = []
    prose: list[str] = []
    for line in source_lines:
        if fence := _FENCE.fullmatch(line):
            rendered += _render_prose(prose, width, palette, is_diff=is_diff)
            rendered += _render_code(_take_fenced_lines(source_lines, fence), fence["language"], width, palette)
            prose = []
        else:
            prose.append(line)
    rendered += _render_prose(prose, width, palette, is_diff=is_diff)
    return rendered


def _take_fenced_lines(lines: Iterator[str], fence: re.Match[str]) -> list[str]:
    """Consume *lines* up to and with the one that closes *fence*, and return the code before that one."""
    marks = fence["marks"]
    code = []
    for line in lines:
        if line.strip().startswith(marks) and not line.strip(" " + marks[0]):
            break
        code.append(line.removeprefix(fence["indent"]))
    return code


def _render_code(lines: list[str], language: str, width: int, palette: Palette) -> list[Text]:
    if not language or max(map(len, lines), default=0) > _MAX_COLOURED_LINE_CHARS:
        coloured = [Text(line) for line in lines]
    else:
        syntax = Syntax("", language, theme="one-dark" if palette.dark else "friendly", background_color="default")
        coloured = list(syntax.highlight("\n".join(lines)).split("\n", allow_blank=True))[: len(lines)]
    rendered = []
    for line in coloured:
        for piece in _wrap(line, width - 2):  # A column of margin on each side.
            padded = Text.assemble(" ", piece)
            padded.truncate(width, pad=True)
            padded.stylize(palette.code_background)
            rendered.append(padded)
    return rendered


def _render_prose(lines: list[str], width: int, palette: Palette, *, is_diff: bool) -> Iterator[Text]:
    for are_rows, group in groupby(lines, key=lambda line: line.lstrip().startswith("|")):
        run = list(group)
        table = _parse_table(run, palette) if are_rows else None
        if table:
            yield from _render_table(table, width)
        else:
            for line in run:
                yield from _render_line(line, width, palette, is_diff=is_diff)


def _render_line(line: str, width: int, palette: Palette, *, is_diff: bool) -> list[Text]:
    """Draw a heading, a quote, a list's item or a plain line. In a diff, a leading "-" is no bullet."""
    start = _LINE_START.match(line)
    assert start
    if start["heading"] and start["indent"]:  # It is a comment in unfenced code.
        return _wrap(Text(line), width)
    body = _render_inline(line[start.end() :], palette)
    if start["heading"]:
        body.stylize_before(palette.primary + BOLD)
    elif start["quotes"]:
        body.stylize_before(palette.dim)
    prefix = start["indent"] + "│ " * start["quotes"].count(">")
    if start["marker"] in ("-", "*") and not is_diff:
        prefix += "• "
    elif start["marker"]:
        prefix += start["marker"] + " "
    hanging_indent = len(prefix) if len(prefix) < width // 2 else 0
    return _wrap(Text.assemble((prefix, palette.dim), body), width, hanging_indent)


def _render_inline(line: str, palette: Palette) -> Text:
    text = Text()
    position = 0
    for match in _INLINE_MARKUP.finditer(line):
        text.append(line[position : match.start()])
        if match["code"]:
            text.append(match["code"], palette.accent)
        elif match["emphasized"]:
            inner = _render_inline(match["emphasized"], palette)
            inner.stylize(BOLD if match["stars"] == "**" else Style(italic=True))
            text.append_text(inner)
        else:
            text.append(match["label"].strip("`"), palette.primary)
            text.append(f" ({match['url']})", palette.dim)
        position = match.end()
    return text.append(line[position:])


def _wrap(text: Text, width: int, hanging_indent: int = 0) -> list[Text]:
    """Break a styled line as `hard_wrap` breaks a plain one. All pieces but the first are indented."""
    plain = text.plain
    position = len(hard_wrap(plain[: 2 * width], width)[0])  # Only the first piece is wanted.
    if position == len(plain):
        return [text]
    cuts = [position]
    for piece in hard_wrap(plain[position:].removeprefix(" "), width - hanging_indent):
        if plain.startswith(" ", position) and not plain.startswith(piece, position):
            position += 1  # The space that the break dropped.
        cuts += [position, position + len(piece)]
        position += len(piece)
    piece_count = len(cuts) // 2 + 1
    first, *rest = list(text.divide(cuts))[::2][:piece_count]  # Between each two pieces lies what was dropped.
    return [first, *(Text.assemble(" " * hanging_indent, piece) for piece in rest)]


def _parse_table(lines: list[str], palette: Palette) -> Table | None:
    """Return the table in *lines*, or None unless it is small and every row has as many cells as the heading."""
    if not 2 < len(lines) <= _MAX_TABLE_LINES or not _TABLE_DIVIDER.fullmatch(lines[1]):
        return None
    headings, _divider, *rows = map(_split_cells, lines)
    if len(headings) > _MAX_TABLE_COLUMNS or any(len(row) != len(headings) for row in rows):
        return None
    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style=palette.faint, header_style=palette.strong
    )
    for heading in headings:
        table.add_column(_render_inline(heading, palette), overflow="fold")
    for row in rows:
        table.add_row(*(_render_inline(cell, palette) for cell in row))
    return table


def _split_cells(row: str) -> list[str]:
    inner = row.strip().removeprefix("|").removesuffix("|")
    return [cell.strip() for cell in _TABLE_CELL.findall(inner + "|")]


def _render_table(table: Table, width: int) -> Iterator[Text]:
    console = Console(width=width, markup=False, emoji=False, highlight=False, legacy_windows=False)
    for segments in console.render_lines(table, pad=False):
        yield Text.assemble(*((segment.text, segment.style or "") for segment in segments))
