"""Keep the results of the few small queries that the workers repeat whenever they wake, until their table changes.

They are a quarter of the queries that follow from saving one prompt and its answer, and take 0.3 ms each.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

Rows = Sequence[tuple[Any, ...]]


class RowCache:
    """Query results for any number of readers, and one writer at a time. No lock is needed.

    Each commit or `clear` replaces the dict of results. So a reader whose query was overtaken by a commit stores its
    outdated rows in the old dict, which no later reader sees.
    """

    def __init__(self) -> None:
        self._results: dict[tuple[str, str], Rows] | None = {}
        """By table and query. None turns the cache off during a commit, whose changes are visible before it returns."""

    def get(self, table: str, query: str, fetch: Callable[[str], Rows]) -> Rows:
        """Return the rows of a query that reads only *table*. If they are not cached, *fetch* runs the query."""
        results = self._results
        if results is None:
            return fetch(query)
        if (table, query) not in results:
            results[table, query] = fetch(query)
        return results[table, query]

    @contextmanager
    def committing(self, statements: Collection[str]) -> Iterator[None]:
        """Wrap a commit. Whether or not it fails, drop the results of each table that the SQL *statements* mention.

        Any occurrence of a table's name in their text counts, so more may be dropped than has changed.
        """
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
