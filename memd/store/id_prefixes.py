"""Find a row by the first hex digits of its 64-bit id, as users type them."""

import re

MIN_PREFIX = 4
"""The fewest digits that name a row."""
_ID_DIGITS = 16


def id_condition(prefix: str, *, whole: bool = False) -> str:
    """Return an SQL condition that is true of the rows whose `id` starts with the hex digits in *prefix*.

    It is true of no row if *prefix* is too short or is not hex. With *whole*, only a complete id will do.
    """
    min_digits = _ID_DIGITS if whole else MIN_PREFIX
    if not min_digits <= len(prefix) <= _ID_DIGITS or not re.fullmatch("[0-9a-fA-F]+", prefix):
        return "false"
    lowest = int(prefix.ljust(_ID_DIGITS, "0"), 16)
    highest = int(prefix.ljust(_ID_DIGITS, "f"), 16)
    return f"id BETWEEN {lowest} AND {highest}"
