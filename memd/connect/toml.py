"""Change one value in TOML by adding, rewriting or dropping whole statements, and leave every other line as it is."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import tomlkit

Path = tuple[str, ...]
_PART = r"""[ \t]*(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')[ \t]*"""
_START = re.compile(rf"[ \t]*(\[*)({_PART}(?:\.{_PART})*)")


class _Statement(NamedTuple):
    start: int
    end: int
    table: Path
    key: Path
    """Empty for a table's header."""

    @property
    def path(self) -> Path:
        return self.table + self.key


def with_value(text: str, path: Path, value: object) -> Iterator[str]:
    """Yield ways to set a value, the tidiest first. Which of them is right depends on how the tables were defined."""
    statements, newline = list(_statements(text)), "\r\n" if "\r\n" in text else "\n"
    if holder := _holder(statements, path):
        yield _rewritten(text, holder, path, value)
        return
    text += newline * (bool(text) and not text.endswith("\n"))
    if isinstance(value, dict) or len(path) > 1:
        yield text + newline * bool(text.strip()) + tomlkit.dumps(_nested(path, value)).replace("\n", newline)
    for each in reversed(statements):
        if _is_under(path[:-1], each.table) and each.path[0] == path[0]:
            key = ".".join(tomlkit.key(step).as_string() for step in path[len(each.table) :])
            end = text.index("\n", each.end - 1) + 1
            yield f"{text[:end]}{key} = {_inline(value).as_string()}{newline}{text[end:]}"


def without(text: str, path: Path) -> str:
    statements = list(_statements(text))
    if (holder := _holder(statements, path)) and holder.path != path:
        return _rewritten(text, holder, path, None)
    for each in reversed(statements):
        if _is_under(each.path, path):
            before = text[: each.start]
            text = (before if each.key else re.sub(r"(?<=\n)\r?\n\Z", "", before)) + text[each.end :]
    return text


def _statements(text: str) -> Iterator[_Statement]:
    """A statement ends with the first line at which it parses."""
    start, table = 0, Path()
    for line in re.finditer(r"[^\n]*\n|[^\n]+", text):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(source := text[start : line.end()]) and (found := _START.match(source)):
                key = _steps(tomllib.loads(f"{found[2]}= 0"))
                table = key if found[1] else table
                yield _Statement(start, line.end(), table, () if found[1] else key)
            start = line.end()


def _holder(statements: list[_Statement], path: Path) -> _Statement | None:
    """Return the statement that gives the value, or an inline table above it."""
    return next((each for each in statements if each.key and _is_under(path, each.path)), None)


def _rewritten(text: str, statement: _Statement, path: Path, value: object) -> str:
    table: Any = tomlkit.parse(text[statement.start : statement.end])
    document, (*above, name) = table, path[len(statement.table) :]
    for step in above:
        table = table[step]
    if value is None:
        del table[name]
    else:
        table[name] = _inline(value)
    return text[: statement.start] + tomlkit.dumps(document) + text[statement.end :]


def _inline(value: Any) -> Any:
    if not isinstance(value, dict):
        return tomlkit.item(value)
    table = tomlkit.inline_table()
    table.update({name: _inline(each) for name, each in value.items()})
    return table


def _nested(path: Path, value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value


def _steps(value: object) -> Path:
    return next(((name, *_steps(inner)) for name, inner in value.items()), ()) if isinstance(value, dict) else ()


def _is_under(path: Path, above: Path) -> bool:
    return path[: len(above)] == above
