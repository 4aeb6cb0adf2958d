"""Print for a person: coloured and wrapped on a terminal, plain in a pipe. Results go to stdout, remarks to stderr.

`rich` could draw the tables and wrap the lines, but importing it would double the time that `memd search` takes.
"""

import io
import json
import os
import sys
from collections.abc import Iterable, Sequence

from memd.display.text import count_columns, find_line_end, fit_on_line, strip_controls

Cell = tuple[str, str]
"""A text and the name of its style, which is "" for none."""

_ANSI_CODES = {
    "bold": "1",
    "dim": "2",
    "match": "1;33",
    "id": "36",
    "warning": "33",
    "user": "32",
    "assistant": "35",
    "tool": "34",
    "other": "34",
}
_MIN_WIDTH = 40
_MAX_WIDTH = 120  # Longer lines are hard to read.
_ASSUMED_WIDTH = 80  # For a terminal that reports none.
_MIN_LAST_COLUMN = 12
COLUMN_GAP = "  "


def prepare_streams() -> None:
    """Make stdout and stderr print "?" for a character that their encoding lacks, instead of raising."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def stylize(text: str, style: str = "") -> str:
    """Return *text* without control characters, and in the named style if colour is wanted on stdout."""
    text = strip_controls(text)
    if text and style in _ANSI_CODES and _wants_colour():
        return f"\x1b[{_ANSI_CODES[style]}m{text}\x1b[0m"
    return text


def remark(text: str) -> None:
    """Print a line that is no part of the result to stderr, after all that was printed to stdout."""
    sys.stdout.flush()
    print(strip_controls(text), file=sys.stderr)


def print_error(text: str) -> None:
    """Print why a command failed to stderr."""
    print(f"memd: {strip_controls(text)}", file=sys.stderr)


def confirm(question: str) -> bool:
    """Ask a yes-or-no question on stderr, and return whether the answer on stdin is yes."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def print_json(result: object) -> None:
    """Print *result* as indented JSON. Characters beyond ASCII are escaped unless stdout is UTF-8."""
    is_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    print(json.dumps(result, ensure_ascii=not is_utf8, indent=2))


def terminal_width() -> int | None:
    """Return the number of columns to fill, or None in a pipe."""
    try:
        columns = os.get_terminal_size(sys.stdout.fileno()).columns or _ASSUMED_WIDTH
    except (OSError, ValueError):
        return None
    return max(_MIN_WIDTH, min(columns, _MAX_WIDTH))


def wrap_line(text: str, indent: str, highlights: Sequence[Sequence[int]] = (), *, style: str = "match") -> str:
    """Return one line of *text* indented, and broken to the terminal's width. In a pipe it is not broken.

    Args:
        highlights: The `[start, end]` offsets in *text* to give the *style*, in order.
    """
    width = terminal_width()
    lines = []
    start = 0
    while start < len(text):
        end = _find_break(text, start, width - len(indent)) if width else len(text)
        lines.append(indent + _highlight(text, range(start, end), highlights, style))
        start = end + 1 if text.startswith(" ", end) else end
    return "\n".join(lines)


def print_table(rows: Iterable[Sequence[Cell]], headings: Sequence[str] = (), *, may_cut: bool = True) -> None:
    """Print rows in aligned columns, under *headings* if given. On a terminal the last column *may* be cut to fit."""
    table = list(rows)
    if headings:
        table.insert(0, [(heading, "dim") for heading in headings])
    columns = list(zip(*table, strict=True))
    widths = [max(count_columns(text) for text, _ in column) for column in columns[:-1]]
    last_width = None
    if may_cut and (total_width := terminal_width()):
        last_width = max(total_width - sum(widths) - len(COLUMN_GAP) * len(widths), _MIN_LAST_COLUMN)
    for *cells, (last_text, last_style) in table:
        pieces = []
        for (text, style), width in zip(cells, widths, strict=True):
            pieces.append(stylize(text, style) + " " * (width - count_columns(text)))
        pieces.append(stylize(fit_on_line(last_text, last_width), last_style))
        print(COLUMN_GAP.join(pieces).rstrip())


def _wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR"):
        return True
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def _find_break(text: str, start: int, columns: int) -> int:
    """Return where the line from *start* ends: at a space in its second half, or else where it is full."""
    end = find_line_end(text, start, columns)
    if end == len(text):
        return end
    space = text.rfind(" ", (start + end) // 2, end + 1)
    return space if space > start else end


def _highlight(text: str, part: range, highlights: Sequence[Sequence[int]], style: str) -> str:
    """Return a part of *text*, with whatever of *highlights* falls in that part styled."""
    pieces = []
    position = part.start
    for match_start, match_end in highlights:
        start = max(match_start, part.start)
        end = min(match_end, part.stop)
        if start < end:
            pieces.append(stylize(text[position:start]))
            pieces.append(stylize(text[start:end], style))
            position = end
    pieces.append(stylize(text[position : part.stop]))
    return "".join(pieces)
