"""Read JSON that may have comments, and change one value in it while every other character stays as it is.

No maintained library writes such a file back unchanged. A value is named by its path: the keys, and indexes of lists,
that lead to it.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

KeyPath = Sequence[str | int]
APPEND = -1
"""As the last step of a path, the place after a list's last item."""

_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_STRING = r'"(?:[^"\\\r\n]++|\\.)*+"'
_NUMBER = r"-?\d[\d.eE+-]*"  # Loosely: the standard parser checks it.
_GAP = re.compile(rf"(?:\s+|{_COMMENT})*+", re.DOTALL)  # White space and comments.
_SCALAR = re.compile(rf"{_STRING}|{_NUMBER}|true|false|null|NaN|-?Infinity")
# The comma and the comments that follow a value.
_REST_OF_LINE = re.compile(rf"(?:[ \t]*(?:,|{_COMMENT}))*", re.DOTALL)
_CLOSING_BRACKETS = {"{": "}", "[": "]"}


@dataclass
class _Node:
    """A value, with its offsets in the text."""

    start: int
    """The offset of its key if it has one, and otherwise of the value."""
    value_start: int
    end: int = 0
    key: str | None = None
    value: Any = None
    children: list["_Node"] = field(default_factory=list)
    comma: int | None = None
    """The offset of the comma after it."""


def loads(text: str) -> Any:
    """Return the value in a text, which may have comments and trailing commas. Raise ValueError, naming the line."""
    try:
        return json.loads(text)  # Far faster, and a settings file can have megabytes.
    except (ValueError, RecursionError):
        return _parse(text).value


def is_blank(text: str) -> bool:
    """Return whether a text has nothing but white space and comments."""
    return _skip_gap(text, 0) == len(text)


def is_bare(text: str, path: KeyPath) -> bool:
    """Return whether the list or object at *path* has neither members nor comments."""
    node = _find(_parse(text), path)
    return not text[node.value_start + 1 : node.end - 1].strip()


def put(text: str, path: KeyPath, value: object) -> str:
    """Return the text with the value at *path* set or added, in the style around it. Its parent must exist."""
    parent = _find(_parse(text), path[:-1])
    step = path[-1]
    old = None if step == APPEND else _child(parent, step)
    if old:
        new = _format(value, like=text, indent=_indent_at(text, old.start), inline=_is_inline(text, parent))
        return text[: old.value_start] + new + text[old.end :]
    label = f"{json.dumps(step)}: " if isinstance(step, str) else ""  # The key and colon, or "" for a list's item.
    if parent.children:
        return _add_after_last_member(text, parent, label=label, value=value)
    return _add_first_member(text, parent, label=label, value=value)


def remove(text: str, path: KeyPath) -> str:
    """Return the text without the value at *path*, which must exist. The comments around it stay."""
    parent = _find(_parse(text), path[:-1])
    node = _find(parent, path[-1:])
    start = _start_of_removal(text, parent, node)
    if node.comma is not None:
        return text[:start] + text[node.end : node.comma] + text[node.comma + 1 :]
    if len(parent.children) > 1:
        previous_comma = parent.children[-2].comma
        assert previous_comma is not None
        return text[:previous_comma] + text[previous_comma + 1 : start] + text[node.end :]
    left_inside = text[parent.value_start + 1 : start] + text[node.end : parent.end - 1]
    return _with_inside(text, parent, left_inside if left_inside.strip() else "")


def _add_first_member(text: str, parent: _Node, *, label: str, value: object) -> str:
    newline = _newline_of(text)
    outer_indent = _indent_at(text, parent.start)
    indent = outer_indent + _indent_unit_of(text)
    comments = text[parent.value_start + 1 : parent.end - 1].rstrip()
    member = label + _format(value, like=text, indent=indent, inline=False)
    return _with_inside(text, parent, f"{comments}{newline}{indent}{member}{newline}{outer_indent}")


def _add_after_last_member(text: str, parent: _Node, *, label: str, value: object) -> str:
    last = parent.children[-1]
    newline = _newline_of(text)
    inline = _is_inline(text, parent)
    indent = _indent_at(text, last.start)
    rest_of_line = _REST_OF_LINE.match(text, last.end if last.comma is None else last.comma)  # A comment stays there.
    assert rest_of_line
    if not inline:
        separator = newline + indent
    elif "//" in rest_of_line[0]:
        separator = newline + " "
    else:
        separator = " "
    member = separator + label + _format(value, like=text, indent=indent, inline=inline)
    after = text[rest_of_line.end() :]
    if last.comma is not None:  # The last member has a trailing comma, so the new one gets one too.
        return f"{text[: rest_of_line.end()]}{member},{after}"
    return f"{text[: last.end]},{rest_of_line[0]}{member}{after}"


def _start_of_removal(text: str, parent: _Node, node: _Node) -> int:
    """Return where the white space before a member starts, unless its line break must stay to end a `//` comment."""
    start = len(text[: node.start].rstrip())
    earlier_ends = [sibling.end for sibling in parent.children if sibling.end <= node.start]
    gap_before = text[max(earlier_ends, default=parent.value_start) : start]
    follows_line_comment = "//" in gap_before.rpartition("\n")[2]
    ends_its_line = re.match(r",?[ \t]*\r?\n", text[node.end :])
    return node.start if follows_line_comment and not ends_its_line else start


def _with_inside(text: str, node: _Node, inside: str) -> str:
    """Return the text with something else between a node's brackets."""
    return text[: node.value_start + 1] + inside + text[node.end - 1 :]


def _parse(text: str) -> _Node:
    try:
        node = _parse_value(text, _skip_gap(text, 0))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    end = _skip_gap(text, node.end)
    if end < len(text):
        raise _syntax_error(text, end)
    return node


def _parse_value(text: str, offset: int) -> _Node:
    if text[offset : offset + 1] in _CLOSING_BRACKETS:
        return _parse_container(text, offset)
    scalar = _SCALAR.match(text, offset)
    if not scalar:
        raise _syntax_error(text, offset)
    try:
        value = json.loads(scalar[0], strict=False)
    except ValueError:
        raise _syntax_error(text, offset) from None
    return _Node(start=offset, value_start=offset, end=scalar.end(), value=value)


def _parse_container(text: str, start: int) -> _Node:
    node = _Node(start=start, value_start=start)
    closing = _CLOSING_BRACKETS[text[start]]
    is_object = closing == "}"
    offset = _skip_gap(text, start + 1)
    while not text.startswith(closing, offset):
        child = _parse_member(text, offset) if is_object else _parse_value(text, offset)
        node.children.append(child)
        offset = _skip_gap(text, child.end)
        if text.startswith(",", offset):
            child.comma = offset
            offset = _skip_gap(text, offset + 1)
        elif not text.startswith(closing, offset):
            raise _syntax_error(text, offset)
    node.end = offset + 1
    if is_object:
        node.value = {child.key: child.value for child in node.children}
    else:
        node.value = [child.value for child in node.children]
    return node


def _parse_member(text: str, start: int) -> _Node:
    """Parse `"key": value`."""
    key = _parse_value(text, start)
    colon = _skip_gap(text, key.end)
    if not isinstance(key.value, str) or not text.startswith(":", colon):
        raise _syntax_error(text, start)
    node = _parse_value(text, _skip_gap(text, colon + 1))
    node.start = start
    node.key = key.value
    return node


def _skip_gap(text: str, offset: int) -> int:
    """Return the offset after any white space and comments."""
    gap = _GAP.match(text, offset)
    assert gap
    return gap.end()


def _syntax_error(text: str, offset: int) -> ValueError:
    if offset >= len(text):
        return ValueError("it ends too early")
    line = text.count("\n", 0, offset) + 1
    return ValueError(f"line {line} is not valid JSON")


def _find(node: _Node, path: KeyPath) -> _Node:
    for step in path:
        child = _child(node, step)
        assert child
        node = child
    return node


def _child(node: _Node, step: str | int) -> _Node | None:
    if isinstance(step, int):
        return node.children[step]
    for child in reversed(node.children):  # Of two equal keys, the last counts.
        if child.key == step:
            return child
    return None


def _is_inline(text: str, node: _Node) -> bool:
    """Return whether a list's or an object's first member is on the line of its opening bracket."""
    return bool(node.children) and "\n" not in text[node.value_start : node.children[0].start]


def _newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent_unit_of(text: str) -> str:
    first_indent = re.search(r'\n([ \t]+)"', text)
    return first_indent[1] if first_indent else "  "


def _indent_at(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _format(value: object, *, like: str, indent: str, inline: bool) -> str:
    """Return a value as JSON, with the indentation and line ends of the text *like*."""
    formatted = json.dumps(value, indent=None if inline else _indent_unit_of(like))
    return formatted.replace("\n", _newline_of(like) + indent)
