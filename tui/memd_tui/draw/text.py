"""Prepare plain strings for the screen: clean them, break them into lines, and find what to highlight in them."""

import re
from collections.abc import Sequence

from rich.cells import cell_len, chop_cells

from memd.display.text import strip_controls
from memd.text.words import STOP_WORDS, fold

_MIN_WRAP_WIDTH = 4
_MAX_QUERY_WORDS = 64
_MIN_EXACT_CHARS = 4  # A shorter ASCII text would light up inside many unrelated words.
_WORD = re.compile(r"[^\W_]+")
_ENDING = re.compile(r"(?<=\w{4})(?:ing|ed|es|s|e)$")  # The "ing" of "deploying", but not that of "string".


def clean_text(text: str) -> str:
    """Return *text* with nothing in it that moves a terminal's cursor but line breaks. Tabs become spaces."""
    text = text.replace("\u2028", "\n").replace("\u2029", "\n")
    return strip_controls(text).expandtabs(4)


def one_line(text: str, limit: int = 2000) -> str:
    """Return the first *limit* characters of *text* on one line, without control characters."""
    return strip_controls(" ".join(text[:limit].split()))


def cut_from_start(path: str, room: int) -> str:
    """Return a path, or as much of its end as fits in *room* characters."""
    return path if len(path) <= room else "…" + path[-max(room - 1, 1) :]


def hard_wrap(line: str, width: int) -> list[str]:
    """Break a line into pieces of at most *width* columns: at a space in a piece's second half, or else mid-word.

    The space at a break is dropped. Rich wraps too, but takes seconds over a megabyte of tool output.
    """
    width = max(width, _MIN_WRAP_WIDTH)
    pieces: list[str] = []
    start = 0
    while True:
        piece = line[start : start + width]
        if not piece.isascii() and cell_len(piece) > width:
            piece = chop_cells(piece, width)[0]
        end = start + len(piece)
        if end >= len(line):
            return [*pieces, piece]
        space = line.rfind(" ", start + len(piece) // 2, end + 1)
        if space > start:
            piece = line[start:space]
            end = space + 1
        pieces.append(piece)
        start = end


def highlight_pattern(query: str, exact: Sequence[str] = ()) -> re.Pattern[str] | None:
    """Return a pattern for the words that start as a word of *query* does, and for the *exact* texts.

    It is to be matched against text that has been through `fold`, which drops case and accents. It is None if there is
    nothing to highlight.
    """
    words = _WORD.findall(fold(query))[:_MAX_QUERY_WORDS]
    significant = [word for word in words if _is_significant(word)] or words
    alternatives = [_word_pattern(word) for word in significant]
    alternatives += [re.escape(fold(text)) for text in exact if len(text) >= _MIN_EXACT_CHARS or not text.isascii()]
    return re.compile("|".join(alternatives)) if alternatives else None


def _is_significant(word: str) -> bool:
    return word not in STOP_WORDS and (len(word) > 1 or not word.isascii())


def _word_pattern(word: str) -> str:
    stem = _ENDING.sub("", word)
    if not stem.isascii():  # Its script may not put spaces between words.
        return re.escape(stem)
    return rf"(?<![a-z0-9]){re.escape(stem)}[a-z0-9]*"
