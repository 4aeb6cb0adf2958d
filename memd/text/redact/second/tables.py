"""Secrets in tables: beside a cell that names them, or in a column under one.

Each `_read_` function is given a cue, a place where the pattern of its rule in `RULES` matched, and yields the spans of
the secrets there.
"""

import re
from collections.abc import Iterator

from memd.text.redact.finder import Cue, Finder
from memd.text.redact.rule import MARKER, Span
from memd.text.redact.second import values
from memd.text.redact.second.labels import ANY_LABEL, name_at, secret_test_for
from memd.text.redact.second.values import REACH, SecretTest, Value, read_value

_DECORATION = " `*\"'"
_RULER = re.compile(r"[\s|:+-]+")  # As in "| --- | :-: |"
_END_OF_CELL = re.compile(r"[`*\"']* *(?:\||$)")
_END_OF_CELL_CHARS = 80
_MAX_ROW_CHARS = 4 * REACH
_MAX_TITLE_CHARS = 40
_MAX_FOREIGN_TITLE_CHARS = 12
"""Any name outside ASCII is taken for a password's, so only a short title may be tested."""


def _cell(text: str, start: int) -> Value:
    """Return the content of a cell whose *text* begins at *start*."""
    content = text.strip(_DECORATION)
    start += len(text) - len(text.lstrip(_DECORATION))
    return Value(content, start, start + len(content), ends_line=True)


def _holds_secret(cell: Value, is_secret: SecretTest) -> bool:
    """Whether a cell holds a secret. More often it describes one, so a plain word is left alone."""
    return MARKER not in cell.text and values.is_password_like(cell) and is_secret(cell)


def _read_cell_beside_name(cue: Cue) -> Iterator[Span]:
    is_secret = secret_test_for(name_at(cue))
    value = read_value(cue.text, cue.end)
    rest_of_line = cue.text[value.end : value.end + _END_OF_CELL_CHARS].partition("\n")[0]
    fills_cell = _END_OF_CELL.match(rest_of_line)
    if is_secret and fills_cell and "|" not in value.text and _holds_secret(value, is_secret):
        yield value.span


def _read_columns(cue: Cue) -> Iterator[Span]:
    """Read the cells under each title that names a secret, in a Markdown table or a CSV file."""
    text = cue.text
    before = cue.before(REACH).rpartition("\n")[2]
    header = before + cue.matched.partition("\n")[0]
    separator = "|" if "|" in header else ","
    tests = [_secret_test_for_column(title) for title in header.split(separator)]
    if not any(tests) or (separator == "," and ", " in header):
        return
    position = text.index("\n", cue.start) + 1
    while row := text[position : position + _MAX_ROW_CHARS].partition("\n")[0]:
        cells = row.split(separator)
        if row == header or (len(cells) != len(tests) and not _RULER.fullmatch(row)):
            return
        start = position
        for cell, is_secret in zip(cells, tests, strict=False):
            value = _cell(cell, start)
            if is_secret and _holds_secret(value, is_secret):
                yield value.span
            start += len(cell) + 1
        position += len(row) + 1
        yield position, position  # No secret, but the rows up to here need not be read from another cue.


def _secret_test_for_column(title: str) -> SecretTest | None:
    name = title.strip(_DECORATION)
    longest = _MAX_TITLE_CHARS if name.isascii() else _MAX_FOREIGN_TITLE_CHARS
    return secret_test_for(name) if len(name) <= longest else None


RULES = (
    Finder(
        "cell beside a name",
        rf"(?i)({ANY_LABEL}[`*]* *\| *)[^\s|]{{6}}",
        _read_cell_beside_name,
        "| `SMTP_PW` | `§` |",
        hint=rf"(?i){ANY_LABEL}[`*]* *\|",
    ),
    Finder(
        "column of a table",
        rf"(?i)({ANY_LABEL}[`*]* *(?:\|[^\n]*)?\n)[ \d→\t]*[|+ :]*---",
        _read_columns,
        "| User | Password |\n| --- | --- |\n| ann | § |",
        hint=r"\| ?:?---|---[+ ]?\|",
    ),
    Finder(
        "column of a CSV file",
        r"(?i),\"?(?:password|secret|token|api_?key|secret access key)\"?(?:,[\w\"]+)*\n",
        _read_columns,
        "user,password,role\nann,§,admin",
        hint=r"(?i),\"?(?:password|secret|token|api_?key)",
    ),
)
