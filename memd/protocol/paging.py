"""The cursors of paged results. A cursor is a few whole numbers with dashes between, and is opaque to a caller."""

import re

from memd.errors import Invalid


def format_cursor(*numbers: int) -> str:
    """Return the cursor that holds *numbers*."""
    return "-".join(map(str, numbers))


def parse_cursor(cursor: str | None, count: int) -> list[int]:
    """Return the *count* numbers in a cursor, or none if there is no cursor. Raise Invalid for any other text."""
    if cursor is None:
        return []
    parts = cursor.split("-")
    if len(parts) != count or not all(re.fullmatch("[0-9]{1,20}", part) for part in parts):
        raise Invalid("cursor must be the `next` of an earlier page.")
    return [int(part) for part in parts]
