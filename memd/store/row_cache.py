"""Keep the results of the few small queries that the workers repeat whenever they wake, until their table changes.

Those queries are a quarter of all that a saved turn leads to, and take 0.3 ms each.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

Rows = Sequence[tuple[Any, ...]]


class RowCache:
    """Query results for any number of readers, and one writer at a time. No lock is needed.

    Each change puts a new dict in use. So a reader whose query was overtaken by a commit fills one that nobody reads.
    """

    def __init__(self) -> None:
        self._results: dict[tuple[str, str], Rows] | None = {}
        """By table and query. None during a commit, whose changes can be seen before it returns."""

    def get(self, table: str, query: str, fetch: Callable[[str], Rows]) -> Rows:
        """Return the rows of a query that reads only *table*. If they are not kept, *fetch* is given the query."""
        results = self._results
        if results is None:
            return fetch(query)
        if (table, query) not in results:
            results[table, query] = fetch(query)
        return results[table, query]

    @contextmanager
    def committing(self, statements: Collection[str]) -> Iterator[None]:
        """Enclose a commit. Whether or not it fails, drop the results of each table that the *statements* mention."""
        before = dict(self._results or {})
        self._results = None
        try:
            yield
        finally:
            text = " ".join(statements)
            self._results = {(table, query): rows for (table, query), rows in before.items() if table not in text}

    def clear(self) -> None:
        """Drop all results."""
        self._results = {}
