"""How a place that keeps users' text, or something derived from it, takes part in forgetting.

A forget first *erases* rows from the database, and then *purges* each such place of what it still holds of them.
"""

from collections.abc import Callable
from dataclasses import dataclass


def _nothing() -> None:
    return None


@dataclass(frozen=True, kw_only=True)
class TextStore:
    """What the `Forgetter` calls for one such place. A place gives only the functions that it needs."""

    name: str
    flush: Callable[[], None] = _nothing
    """Write what is still buffered to the database, so that the erasure that follows sees it."""
    purge: Callable[[], None] = _nothing
    """Rewrite the place's files without what the database no longer holds. It must be safe to repeat."""
    purge_at_start: bool = False
    """Whether to purge at every start too, because the place is not kept in step with the database's file."""
    wait: Callable[[], None] = _nothing
    """For a place that purges itself in the background: return once it has done so."""
    leftovers: Callable[[], str | None] = _nothing
    """Tell the user of files that may hold forgotten text and that memd cannot rewrite, if there are any."""
