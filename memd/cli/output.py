"""Text for a person: coloured and wrapped on a terminal, plain in a pipe. Results go to stdout, remarks to stderr."""

from __future__ import annotations

import io
import json
import os
import re
import sys
import unicodedata
from datetime import datetime

SHORT_ID = 8
_STYLES = {"bold": "1", "dim": "2", "match": "1;33", "id": "36", "user": "32", "assistant": "35", "warning": "33"}
_STYLES |= {"tool": "34", "other": "34"}
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def inert(text: str) -> str:
    """Return *text* without anything that a terminal would act on."""
    return _CONTROL.sub("\ufffd", text)


def styled(text: str, style: str = "") -> str:
    wanted = os.environ.get("FORCE_COLOR") or (sys.stdout.isatty() and os.environ.get("TERM") != "dumb")
    if style not in _STYLES or not text or not wanted or os.environ.get("NO_COLOR"):
        return inert(text)
    return f"\x1b[{_STYLES[style]}m{inert(text)}\x1b[0m"


def remark(text: str) -> None:
    sys.stdout.flush()
    print(inert(text), file=sys.stderr)


def print_json(result: object) -> None:
    print(json.dumps(result, ensure_ascii=(sys.stdout.encoding or "").lower() != "utf-8", indent=2))


def columns() -> int | None:
    """Return the width to fill, or None in a pipe."""
    try:
        return max(40, min(os.get_terminal_size(sys.stdout.fileno()).columns or 80, 120))
    except (OSError, ValueError):
        return None


def width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(sign) in "WF") for sign in text)


def fitted(text: str, room: int | None) -> str:
    """Return *text* on one line, cut to *room* columns."""
    text = " ".join(text.split())
    if room is None or width(text) <= room:
        return text
    return text[: _reach(text, 0, max(room - 1, 1))] + "…"


def wrapped(text: str, highlights: list[list[int]], indent: str) -> str:
    """Return one line of *text* broken to the terminal's width, with its highlights."""
    room, lines, start = columns(), [], 0
    while start < len(text):
        end = _reach(text, start, room - len(indent)) if room else len(text)
        if end < len(text) and (space := text.rfind(" ", (start + end) // 2, end + 1)) > start:
            end = space
        pieces, done = [], start
        for low, high in highlights:
            if (low := max(low, start)) < (high := min(high, end)):
                pieces += [styled(text[done:low]), styled(text[low:high], "match")]
                done = high
        lines.append("".join([indent, *pieces, styled(text[done:end])]))
        start = end + (text[end : end + 1] == " ")
    return "\n".join(lines)


def table(rows: list[list[tuple[str, str]]]) -> None:
    """Print rows of (text, style) cells in columns. On a terminal the last is cut to fit."""
    widths = [max(width(row[n][0]) for row in rows) for n in range(len(rows[0]) - 1)]
    room = (total := columns()) and max(total - sum(widths) - 2 * len(widths), 12)
    for *cells, (last, last_style) in rows:
        padded = [
            styled(text, style) + " " * (size - width(text)) for (text, style), size in zip(cells, widths, strict=True)
        ]
        print("  ".join([*padded, styled(fitted(last, room), last_style)]).rstrip())


def when(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%Y-%m-%d %H:%M")


def place(path: str) -> str:
    home = os.path.realpath(os.path.expanduser("~"))
    return "~" + path[len(home) :] if path == home or path.startswith(home + "/") else path


def project_name(project: str | None) -> str:
    return fitted(os.path.basename(project) or project, 28) if project else "-"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun[:-1] + 'ies' if noun[-1] == 'y' else noun + 's'}"


def _reach(text: str, start: int, room: int) -> int:
    """Return where *text* has filled *room* columns from *start*."""
    for end in range(start, len(text)):
        if (room := room - width(text[end])) < 0:
            return max(end, start + 1)
    return len(text)
