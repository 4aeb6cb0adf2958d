"""Tell a damaged store's format, the number of migrations that it has had, from the shape of its tables."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing

import duckdb

from memd.store.migrations import MIGRATIONS
from memd.store.sql import Sql

Columns = set[tuple[str, str]]
"""The table and name of every column of a store."""


def format_of_store(sql: Sql) -> int:
    """Return the format whose tables and columns a store has. An unknown shape counts as a later release's."""
    columns = _columns(sql)
    for format, known_columns in _columns_by_format().items():
        if columns == known_columns:
            return format
    return len(MIGRATIONS) + 1


def format_of_log(column_counts: Mapping[str, int]) -> int | None:
    """Return the latest format whose tables have as many columns as the inserts in a write-ahead log, or None."""
    for format, columns in reversed(_columns_by_format().items()):
        known_counts = Counter(table for table, _ in columns)
        if all(known_counts[table] == count for table, count in column_counts.items()):
            return format
    return None


def _columns_by_format() -> dict[int, Columns]:
    by_format = {}
    with closing(Sql(duckdb.connect())) as sql:
        for format, script in enumerate(MIGRATIONS, start=1):
            sql.execute(script)
            by_format[format] = _columns(sql)
    return by_format


def _columns(sql: Sql) -> Columns:
    query = "SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = current_database()"
    return set(sql.execute(query).fetchall())
