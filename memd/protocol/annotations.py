"""What a parameter's type can say beyond Python's own types. `dispatch` in `memd.api.dispatch` acts on these marks.

A string parameter without `FreeText` is a name: an id, a path or a label, which is neither blank nor has a control
character.
"""

from enum import Enum, auto
from typing import NamedTuple


class FreeText(NamedTuple):
    """A string that a person wrote. Control characters are taken out of it, and it may be blank."""

    max_chars: int


class Mark(Enum):
    """The marks that need no argument."""

    PAGE_SIZE = auto()
    """A number from 1 to MAX_RESULTS."""
    NULLABLE = auto()
    """Null is a value. For any other optional parameter, null is the same as leaving it out."""
    MEMORY_ID = auto()
    """The id of a memory, which must be within the caller's grant (what their token gives access to)."""
