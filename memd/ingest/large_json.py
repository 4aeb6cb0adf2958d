"""Parse JSON without making an object of each number in a huge list, such as a data set given to a tool.

Only both ends of such a list's text are ever stored, and 60 MB of numbers would take 2 GB as objects and strings.
"""

import re

import msgspec
from msgspec import Raw

from memd.text.clean import TOOL_CHARS, with_gap

_LARGE_BYTES = 2**20
_HUGE_BYTES = 8 * 2**20
"""Of a longer list only the ends are kept, since each step on the way to the store would copy it once more."""
_END_BYTES = TOOL_CHARS // 3
_MANY_VALUES = 100_000
_MAX_DEPTH = 12
"""How deep a huge list is looked for. Each level scans the text once more."""
_OBJECT = re.compile(rb"\s*\{")
_LIST = re.compile(rb"\s*\[")
_NUMBERS = rb"[\[\]{}0-9eE.,+\- \t\r\n]++"  # As in [[1, 2.5e-3], [
_COLUMN_NAME = rb'"[\w .-]{1,60}" ?:'  # As in "price":
_ONLY_NUMBERS = re.compile(rb"(?:%b|%b|null|true|false)*+" % (_NUMBERS, _COLUMN_NAME))
_COMMAS_TO_SPACES = bytes.maketrans(b",", b" ")


def decode(raw: bytes) -> object:
    """Return the value in *raw*. A list of over 1 MiB of numbers, or of rows of them, becomes a string: "1 2 3".

    The outermost value keeps its type, even if it is such a list.
    """
    if len(raw) > _LARGE_BYTES and raw.count(b",") > _MANY_VALUES:
        return _decode_in_parts(Raw(raw), depth=0)
    return msgspec.json.decode(raw)


def _decode_in_parts(raw: Raw, depth: int) -> object:
    if len(raw) <= _LARGE_BYTES or depth > _MAX_DEPTH:
        return msgspec.json.decode(raw)
    view = memoryview(raw)
    if _OBJECT.match(view):
        fields = msgspec.json.decode(raw, type=dict[str, Raw])
        return {name: _decode_in_parts(value, depth + 1) for name, value in fields.items()}
    if not _LIST.match(view):
        return msgspec.json.decode(raw)
    if depth and _ONLY_NUMBERS.fullmatch(view):
        return _numbers_as_text(view)
    return [_decode_in_parts(item, depth + 1) for item in msgspec.json.decode(raw, type=list[Raw])]


def _numbers_as_text(view: memoryview) -> str:
    if len(view) <= _HUGE_BYTES:
        return bytes(view).translate(_COMMAS_TO_SPACES, b'[]{}" \t\r\n').decode()
    start = _numbers_as_text(view[:_END_BYTES])
    end = _numbers_as_text(view[-_END_BYTES:])
    return with_gap(start, len(view) - 2 * _END_BYTES, end)
