"""Change one value in JSON that may have comments, and leave every other character as it is."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Path = Sequence[str | int]
_GAP = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*+", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\r\n]++|\\.)*+"|-?\d[\d.eE+-]*|true|false|null|NaN|-?Infinity')
_REST_OF_LINE = re.compile(r"(?:[ \t]*(?:,|//[^\r\n]*|/\*.*?\*/))*", re.DOTALL)
_ENDS = {"{": "}", "[": "]"}


@dataclass
class _Node:
    start: int
    """Of its key, if it has one."""
    begin: int
    end: int = 0
    key: str | None = None
    value: Any = None
    children: list["_Node"] = field(default_factory=list)
    comma: int | None = None
    """The place of the comma after it."""


def loads(text: str) -> Any:
    """Raise ValueError, naming the line. A trailing comma is allowed."""
    try:
        return json.loads(text)  # Far faster, and Claude Code's file can have megabytes.
    except (ValueError, RecursionError):
        return _parse(text).value


def is_blank(text: str) -> bool:
    return _skip(text, 0) == len(text)


def is_bare(text: str, path: Path) -> bool:
    """Whether a list or an object has neither members nor comments."""
    node = _find(_parse(text), path)
    return not text[node.begin + 1 : node.end - 1].strip()


def put(text: str, path: Path, value: object) -> str:
    """Set a member of an object, replace an item of a list, or with the index -1 append one."""
    parent = _find(_parse(text), path[:-1])
    if path[-1] != -1 and (old := _child(parent, path[-1])):
        return (
            text[: old.begin]
            + _laid_out(text, value, _indent_at(text, old.start), _is_inline(text, parent))
            + text[old.end :]
        )
    key = f"{json.dumps(path[-1])}: " if isinstance(path[-1], str) else ""
    newline, inline = _newline(text), _is_inline(text, parent)
    if not parent.children:
        outer, inside = _indent_at(text, parent.start), text[parent.begin + 1 : parent.end - 1].rstrip()
        member = (
            f"{newline}{outer + _unit(text)}{key}{_laid_out(text, value, outer + _unit(text), False)}{newline}{outer}"
        )
        return text[: parent.begin + 1] + inside + member + text[parent.end - 1 :]
    last = parent.children[-1]
    indent = _indent_at(text, last.start)
    member = (" " if inline else newline + indent) + key + _laid_out(text, value, indent, inline)
    rest = _REST_OF_LINE.match(text, last.end if last.comma is None else last.comma)  # A comment stays on its line.
    assert rest
    if inline and "//" in rest[0]:
        member = newline + member
    if last.comma is not None:
        return f"{text[: rest.end()]}{member},{text[rest.end() :]}"
    return f"{text[: last.end]},{rest[0]}{member}{text[rest.end() :]}"


def remove(text: str, path: Path) -> str:
    parent = _find(_parse(text), path[:-1])
    node = _child(parent, path[-1])
    assert node
    start, end = len(text[: node.start].rstrip()), node.end
    gap = max((each.end for each in parent.children if each.end <= node.start), default=parent.begin)
    if "//" in text[gap:start].rpartition("\n")[2] and not re.match(r",?[ \t]*\r?\n", text[end:]):
        start = node.start  # The line break ends a comment, and nothing else would.
    if node.comma is not None:
        return text[:start] + text[end : node.comma] + text[node.comma + 1 :]
    if len(parent.children) > 1:
        comma = parent.children[-2].comma
        assert comma is not None
        return text[:comma] + text[comma + 1 : start] + text[end:]
    inside = text[parent.begin + 1 : start] + text[end : parent.end - 1]
    return text[: parent.begin + 1] + (inside if inside.strip() else "") + text[parent.end - 1 :]


def _parse(text: str) -> _Node:
    try:
        node = _value(text, _skip(text, 0))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if (end := _skip(text, node.end)) < len(text):
        raise _fault(text, end)
    return node


def _value(text: str, at: int) -> _Node:
    node = _Node(at, at)
    if (sign := text[at : at + 1]) in _ENDS:
        node.children = list(_members(text, node, _ENDS[sign]))
        node.value = (
            {each.key: each.value for each in node.children} if sign == "{" else [each.value for each in node.children]
        )
        return node
    try:
        scalar = _SCALAR.match(text, at)
        node.value = json.loads(scalar[0] if scalar else "", strict=False)
    except ValueError:
        raise _fault(text, at) from None
    assert scalar
    node.end = scalar.end()
    return node


def _members(text: str, parent: _Node, closing: str) -> Iterator[_Node]:
    at = _skip(text, parent.begin + 1)
    while not text.startswith(closing, at):
        node = _value(text, at)
        if closing == "}":
            if not isinstance(key := node.value, str) or not text.startswith(":", colon := _skip(text, node.end)):
                raise _fault(text, at)
            node = _value(text, _skip(text, colon + 1))
            node.start, node.key = at, key
        if text.startswith(",", at := _skip(text, node.end)):
            node.comma, at = at, _skip(text, at + 1)
        elif not text.startswith(closing, at):
            raise _fault(text, at)
        yield node
    parent.end = at + 1


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    assert gap
    return gap.end()


def _fault(text: str, at: int) -> ValueError:
    return ValueError(
        f"line {text.count(chr(10), 0, at) + 1} is not valid JSON" if at < len(text) else "it ends too early"
    )


def _find(node: _Node, path: Path) -> _Node:
    for step in path:
        child = _child(node, step)
        assert child
        node = child
    return node


def _child(node: _Node, step: str | int) -> _Node | None:
    if isinstance(step, int):
        return node.children[step]
    return next((each for each in reversed(node.children) if each.key == step), None)  # Of two, the last counts.


def _is_inline(text: str, node: _Node) -> bool:
    return bool(node.children) and "\n" not in text[node.begin : node.children[0].start]


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _unit(text: str) -> str:
    return found[1] if (found := re.search(r'\n([ \t]+)"', text)) else "  "


def _indent_at(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _laid_out(text: str, value: object, indent: str, inline: bool) -> str:
    return json.dumps(value, indent=None if inline else _unit(text)).replace("\n", _newline(text) + indent)
