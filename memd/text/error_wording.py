"""Recognise an error message again, although its paths, times and line numbers differ.

A *wording* is the words of a line in lower case, without those that belong to one occasion. Trailing comments on
patterns are samples.
"""

import re
from typing import NamedTuple

from memd.text.words import UNSPACED

_MAX_LINE_CHARS = 1000
_MOST_WORDS = 40
_MOST_LINES = 3
"""How many lines of a pasted output are tried."""
_LEAST_WITHOUT_NUMBERS = 4
"""With fewer other words, the number is the error, as in "exit code 137"."""
_LEAST_IN_ENDING = 6
"""A shorter end of a line, such as "no such file or directory", is common to many errors."""

_PATH = r"(?<![\w@.~/-])(?:~|\.{1,2})?/(?:[\w@.+-]*/)*+"  # The folders of /srv/api/main.go
_DATE = r"\b(?:\d{4}-\d\d-\d\dt?|\d\d?/\d\d?/\d{4})"  # 2026-03-01
_CLOCK = r"(?<![\d:])\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?z?"  # 06:28:04.123
_POSITION = r"(?:(?<=[a-z])(?::\d{1,6}){1,2}\b|\(\d{1,6},\d{1,4}\)|\bline \d{1,6}\b)"  # The :12:5 of main.go:12:5
_ADDRESS = r"\b(?:0x[0-9a-f]{6,16}|[0-9a-f]{12,64})\b"  # 0xc000124000
_PROCESS = r"\[\d{1,8}\]"  # The [2671] of sshd[2671]
_DURATION = r"\b\d{1,9}(?:\.\d{1,9})?m?s\b"  # 1.25s
_OF_ONE_OCCASION = re.compile("|".join((_PATH, _DATE, _CLOCK, _POSITION, _ADDRESS, _PROCESS, _DURATION)))
_WORD = re.compile(rf"[^\W_{UNSPACED}]+|[{UNSPACED}]")  # A word, or one character of a script without spaces
_NAMES_ERROR = re.compile(r"(?i)(?:error|exception|fatal|panic)\b[^:]{0,12}:")  # KeyError: or error[E0502]:
_COMPLAINS = re.compile(r"(?i)\b(?:err|error|fail\w{0,3}|cannot|can't|not found|denied|refused|invalid|unknown)\b")
_ONLY_STATUS = re.compile(r"(?i)\bexit(?:ed with)? (?:code|status) 1\b")


class Wording(NamedTuple):
    """One way to recognise an error."""

    words: tuple[str, ...]
    has_numbers: bool
    """If false, plain numbers are passed over."""
    is_exact: bool
    """Whether it has all the words of its line."""

    def line_in(self, text: str) -> str | None:
        """Return the first line of a text that has these words in a row."""
        longest = max(self.words, key=len)
        wanted = f" {' '.join(self.words)} "
        for line in text.split("\n"):
            position = line.lower().find(longest)
            if position >= 0:
                part = line[max(0, position - _MAX_LINE_CHARS) : position + _MAX_LINE_CHARS]
                if wanted in f" {' '.join(_words(part, has_numbers=self.has_numbers))} ":
                    return part.strip()
        return None

    def excerpt(self, line: str, max_chars: int) -> str:
        """Return the part of a long line that lies around the longest of these words."""
        if len(line) <= max_chars:
            return line
        position = line.lower().rfind(max(self.words, key=len))
        start = max(0, min(position - max_chars // 2, len(line) - max_chars))
        return ("…" if start else "") + line[start:]


def wordings_of(error: str) -> list[Wording]:
    """Return the ways to recognise an error, which may be a whole output, from the strictest to the loosest."""
    exact = []
    loose = []
    for line in _telling_lines(error):
        exact.append(Wording(_words(line)[:_MOST_WORDS], has_numbers=True, is_exact=True))
        without_numbers = _words(line, has_numbers=False)[:_MOST_WORDS]
        if len(without_numbers) >= _LEAST_WITHOUT_NUMBERS:
            loose.append(Wording(without_numbers, has_numbers=False, is_exact=False))
        parts = line.split(": ")
        endings = [_words(" ".join(parts[start:])) for start in range(1, len(parts))]
        long_endings = [ending for ending in endings if len(ending) >= _LEAST_IN_ENDING]
        loose += [Wording(ending[:_MOST_WORDS], has_numbers=True, is_exact=False) for ending in long_endings[-1:]]
    return list(dict.fromkeys(exact + loose))


def _telling_lines(error: str) -> list[str]:
    """Return the lines that name an error, or else those that complain, or else the first."""
    lines = [line[:_MAX_LINE_CHARS] for line in error.split("\n") if _words(line[:_MAX_LINE_CHARS])]
    lines = [line for line in lines if not _ONLY_STATUS.search(line)] or lines
    telling = list(filter(_NAMES_ERROR.search, lines)) or list(filter(_COMPLAINS.search, lines)) or lines[:1]
    return telling[:_MOST_LINES]


def _words(line: str, *, has_numbers: bool = True) -> tuple[str, ...]:
    words = _WORD.findall(_OF_ONE_OCCASION.sub(" ", line.lower()))
    return tuple(word for word in words if has_numbers or not word.isdecimal())
