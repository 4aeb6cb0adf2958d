"""Judge a request's JSON before it is parsed, since 16 MiB of `{},` would become 400 MB of objects.

Every step is one pass of a built-in over the bytes, so that the largest request takes under a tenth of a second.
"""

from itertools import accumulate

from memd.errors import Invalid
from memd.protocol import MAX_NESTING, MAX_VALUES

_ALL_BUT_PUNCTUATION = bytes(byte for byte in range(256) if byte not in b'"[]{},')
_DEPTH_CHANGE = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1, ord(","): 0}
_MAX_QUOTES = 4 * (MAX_VALUES + 1)
"""A value and its key have at most four quotation marks."""
_TOO_MANY_VALUES = f"A request holds at most {MAX_VALUES:,} values."


def check_json_limits(text: bytes) -> None:
    """Raise Invalid if a JSON text has too many values, or is nested too deeply. Its syntax is not checked."""
    if len(text) <= MAX_VALUES and _count_opening_brackets(text) <= MAX_NESTING:
        return
    structure = _brackets_and_commas(text)
    values = _count_opening_brackets(structure) + structure.count(b",")  # Each value follows one or the other.
    if values > MAX_VALUES:
        raise Invalid(_TOO_MANY_VALUES)
    has_stray_closing_brackets = len(structure) > 2 * MAX_VALUES  # They would make the next step slow.
    if has_stray_closing_brackets or _greatest_depth(structure) > MAX_NESTING:
        raise Invalid(f"A request is nested at most {MAX_NESTING} deep.")


def _brackets_and_commas(text: bytes) -> bytes:
    """Return the brackets and commas that are outside strings. Raise Invalid if there are too many strings."""
    without_escapes = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    punctuation = without_escapes.translate(None, _ALL_BUT_PUNCTUATION)
    if punctuation.count(b'"') > _MAX_QUOTES:  # Splitting at them all would take too much memory.
        raise Invalid(_TOO_MANY_VALUES)
    return b"".join(punctuation.split(b'"')[::2])  # Every second piece is the inside of a string.


def _count_opening_brackets(text: bytes) -> int:
    return text.count(b"[") + text.count(b"{")


def _greatest_depth(structure: bytes) -> int:
    return max(accumulate(map(_DEPTH_CHANGE.__getitem__, structure)), default=0)
