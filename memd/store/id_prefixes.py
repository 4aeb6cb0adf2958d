"""Find a row by the first hex digits of its id."""

import re

MIN_PREFIX = 4


def id_test(prefix: str, *, whole: bool = False, column: str = "id") -> str:
    """Return SQL that is true of the ids that start with *prefix*."""
    if not re.fullmatch(f"[0-9a-fA-F]{{{16 if whole else MIN_PREFIX},16}}", prefix):
        return "false"
    return f"{column} BETWEEN {int(prefix.ljust(16, '0'), 16)} AND {int(prefix.ljust(16, 'f'), 16)}"
