"""Change one value in TOML by adding, rewriting or dropping whole statements, and leave every other line as it is.

A statement is a table's header, or a key with its value. tomlkit only formats single statements here. Given a whole
file with dotted keys at its top, it moves the keys after them into a new table, and when it removes a table, it also
removes the comments below that, which are about the next table. A value is named by its path: the keys that lead to it.
"""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, NamedTuple

import tomlkit

KeyPath = tuple[str, ...]

_KEY_PART = r"""[ \t]*(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')[ \t]*"""  # As in name, "a name" or 'a name'
_STATEMENT_START = re.compile(rf"[ \t]*(?P<brackets>\[*)(?P<key>{_KEY_PART}(?:\.{_KEY_PART})*)")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_LAST_BLANK_LINE = re.compile(r"(?<=\n)\r?\n\Z")


class _Statement(NamedTuple):
    start: int
    end: int
    table: KeyPath
    key: KeyPath
    """Empty for a table's header."""

    @property
    def path(self) -> KeyPath:
        return self.table + self.key


def ways_to_set(text: str, path: KeyPath, value: object) -> Iterator[str]:
    """Yield texts that may have the value at *path*, the tidiest first.

    Which of them is right depends on how the tables were defined, so the caller must parse them to see.
    """
    statements = list(_statements(text))
    if statement := _statement_holding(statements, path):
        yield _rewrite(text, statement, path=path, value=value)
        return
    newline = "\r\n" if "\r\n" in text else "\n"
    if text and not text.endswith("\n"):
        text += newline
    if isinstance(value, dict) or len(path) > 1:  # As a new table at the end.
        blank_line = newline if text.strip() else ""
        yield text + blank_line + tomlkit.dumps(_nest(path, value)).replace("\n", newline)
    for neighbour in reversed(statements):  # As a dotted key, after a statement of the same table.
        if _is_under(path[:-1], neighbour.table) and neighbour.path[0] == path[0]:
            key = ".".join(tomlkit.key(step).as_string() for step in path[len(neighbour.table) :])
            end = text.index("\n", neighbour.end - 1) + 1
            yield f"{text[:end]}{key} = {_inline_item(value).as_string()}{newline}{text[end:]}"


def remove(text: str, path: KeyPath) -> str:
    """Return the text without the value or table at *path*. The comments around it stay."""
    statements = list(_statements(text))
    holding = _statement_holding(statements, path)
    if holding and holding.path != path:
        return _rewrite(text, holding, path=path, value=None)
    for statement in reversed(statements):
        if _is_under(statement.path, path):
            before = text[: statement.start]
            if not statement.key:
                before = _LAST_BLANK_LINE.sub("", before)
            text = before + text[statement.end :]
    return text


def _statements(text: str) -> Iterator[_Statement]:
    """Yield the statements of a text. A statement ends with the first line at which it parses."""
    start = 0
    table: KeyPath = ()
    for line in _LINE.finditer(text):
        source = text[start : line.end()]
        try:
            is_blank = not tomllib.loads(source)
            opening = None if is_blank else _STATEMENT_START.match(source)
            key = _parse_key(opening["key"]) if opening else ()
        except tomllib.TOMLDecodeError:
            continue
        if opening:
            if opening["brackets"]:
                table = key
                key = ()
            yield _Statement(start=start, end=line.end(), table=table, key=key)
        start = line.end()


def _parse_key(dotted_key: str) -> KeyPath:
    steps = []
    value = tomllib.loads(f"{dotted_key}= 0")
    while isinstance(value, dict):
        step, value = value.popitem()
        steps.append(step)
    return tuple(steps)


def _statement_holding(statements: list[_Statement], path: KeyPath) -> _Statement | None:
    """Return the statement that gives the value at *path*, or an inline table above it."""
    for statement in statements:
        if statement.key and _is_under(path, statement.path):
            return statement
    return None


def _rewrite(text: str, statement: _Statement, *, path: KeyPath, value: object) -> str:
    """Return the text with a value inside one statement set or, if it is None, removed."""
    document = tomlkit.parse(text[statement.start : statement.end])
    *steps, name = path[len(statement.table) :]
    table: Any = document
    for step in steps:
        table = table[step]
    if value is None:
        del table[name]
    else:
        table[name] = _inline_item(value)
    return text[: statement.start] + tomlkit.dumps(document) + text[statement.end :]


def _inline_item(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update({name: _inline_item(member) for name, member in value.items()})
    return table


def _nest(path: KeyPath, value: Any) -> Any:
    for step in reversed(path):
        value = {step: value}
    return value


def _is_under(path: KeyPath, above: KeyPath) -> bool:
    return path[: len(above)] == above
