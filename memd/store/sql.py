"""A connection to DuckDB that parses a recurring statement only once.

Parsing is over a third of the time of a small query: 0.3 of 0.7 ms for a look-up by id.
"""

from collections.abc import Sequence
from typing import Any

import duckdb

from memd.store.row_cache import RowCache, Rows

_MAX_KEPT_STATEMENTS = 500
_QUERY_VERBS = ("SELECT", "FROM")
_ROW_VERBS = (*_QUERY_VERBS, "INSERT", "UPDATE", "DELETE")
"""Only statements that start with one of these are cached. How some others parse depends on the database's contents."""

_parsed_statements: dict[str, duckdb.Statement] = {}
"""By their text. A parsed statement holds no plan and no rows, so it suits any connection at any time."""


class Sql:
    """A connection on which one thread at a time runs SQL."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self.changes: set[str] = set()
        """The text of each statement since the last `begin` that may have changed rows: any but a single query."""
        self._row_cache: RowCache | None = None

    def execute(self, query: str, parameters: Sequence[object] = ()) -> duckdb.DuckDBPyConnection:
        """Run one or more statements. Return the object from which to fetch the rows of the last."""
        if not query.startswith(_QUERY_VERBS) or ";" in query:
            self.changes.add(query)
        is_one_row_statement = query.startswith(_ROW_VERBS) and ";" not in query
        return self._connection.execute(self._parse(query) if is_one_row_statement else query, parameters)

    def cached_rows(self, table: str, query: str) -> Rows:
        """Return the rows of a query that reads only *table*, from the transaction's cache if it has not changed it."""
        if self._row_cache is None or any(table in statement for statement in self.changes):
            return self._fetch_rows(query)
        return self._row_cache.get(table, query, self._fetch_rows)

    def cursor(self) -> "Sql":
        """Return another connection to the same DuckDB instance."""
        return Sql(self._connection.cursor())

    def begin(self, row_cache: RowCache | None = None) -> None:
        """Start a transaction. Give a *row_cache* only if no other can commit until this one has ended."""
        self.changes = set()
        self._row_cache = row_cache
        self._connection.begin()

    def commit(self) -> None:
        """Commit the transaction."""
        self._row_cache = None
        self._connection.commit()

    def rollback(self) -> None:
        """Undo the transaction."""
        self._row_cache = None
        self._connection.rollback()

    def register(self, name: str, columns: dict[str, Any]) -> None:
        """Let SQL read some arrays, one for each column, as a view."""
        self._connection.register(name, columns)

    def unregister(self, name: str) -> None:
        """Drop a view that `register` made."""
        self._connection.unregister(name)

    def close(self) -> None:
        """Close the connection, and every cursor that was made from it."""
        self._connection.close()

    def _fetch_rows(self, query: str) -> Rows:
        return self.execute(query).fetchall()

    def _parse(self, query: str) -> duckdb.Statement:
        statement = _parsed_statements.get(query)
        if statement is None:
            (statement,) = self._connection.extract_statements(query)
            if len(_parsed_statements) >= _MAX_KEPT_STATEMENTS:
                _parsed_statements.clear()  # Most had numbers written into them, and will not recur.
            _parsed_statements[query] = statement
        return statement
