"""Measure, shorten and clean text that is to be shown on a terminal.

A *column* is one cell of the terminal. Most characters fill one, and East Asian characters two. `rich.cells` measures
columns too, but importing it would add a third (16 ms) to the time that `memd search` takes to start.
"""

import re
import unicodedata

_C0_CONTROLS = "\x00-\x08\x0b-\x1f"  # Escape, bell, carriage return and the like, but not tab or newline.
_C1_CONTROLS = "\x7f-\x9f"  # Delete, and the one-character forms of escape sequences.
_DIRECTION_CONTROLS = "\u202a-\u202e\u2066-\u2069"  # Right-to-left override and the like.
_CONTROL = re.compile(f"[{_C0_CONTROLS}{_C1_CONTROLS}{_DIRECTION_CONTROLS}]")
_WIDE_CLASSES = ("W", "F")  # Unicode's East Asian widths "wide" and "fullwidth".


def strip_controls(text: str) -> str:
    """Replace each character that a terminal would act on with U+FFFD. Tabs and newlines stay."""
    return _CONTROL.sub("\ufffd", text)


def pluralize(number: int, noun: str) -> str:
    """Return a number with its noun: "1 memory", "1,200 memories"."""
    if number == 1:
        return f"1 {noun}"
    plural = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{number:,} {plural}"


def count_columns(text: str) -> int:
    """Return how many columns *text* fills."""
    if text.isascii():
        return len(text)
    return sum(2 if unicodedata.east_asian_width(character) in _WIDE_CLASSES else 1 for character in text)


def fit_on_line(text: str, columns: int | None) -> str:
    """Put *text* on one line, and cut it with an ellipsis if it is wider than *columns*. None sets no limit."""
    text = " ".join(text.split())
    if columns is None or count_columns(text) <= columns:
        return text
    end = find_line_end(text, 0, max(columns - 1, 1))
    return text[:end] + "…"


def find_line_end(text: str, start: int, columns: int) -> int:
    """Return the largest `end` for which `text[start:end]` fits in *columns*. At least one character is taken."""
    used = 0
    for end in range(start, len(text)):
        used += count_columns(text[end])
        if used > columns:
            return max(end, start + 1)
    return len(text)
