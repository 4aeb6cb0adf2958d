"""Helpers for running SQL: read rows as Structs, query by a list of numbers, and insert in bulk.

A record type is a Struct whose fields are named as a table's columns.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from memd.store.counters import Counters
from memd.store.schema import TABLES
from memd.store.sql import Sql

Record = TypeVar("Record", bound=Struct)

_MAX_INLINE_NUMBERS = 64
"""A longer list of numbers is passed as an array, and not written into the query."""
_MAX_PARAMETER_ROWS = 8
"""Up to this many rows are inserted as parameters. One session's row takes 0.8 ms that way, and 1.8 ms as arrays."""
_ARRAY_TYPES = {int: np.int64, bool: np.bool_}


def one_row(sql: Sql, query: str, parameters: Sequence[object] = ()) -> tuple[Any, ...]:
    """Return the first row of a query that always has one."""
    return sql.execute(query, parameters).fetchall()[0]


def one_number(sql: Sql, query: str, parameters: Sequence[object] = ()) -> int:
    """Return the result of a query that gives a single number, such as a count."""
    return int(one_row(sql, query, parameters)[0])


def values(sql: Sql, query: str, parameters: Sequence[object] = ()) -> list[Any]:
    """Return the values of a query that selects one column."""
    return [value for (value,) in sql.execute(query, parameters).fetchall()]


def records(sql: Sql, record_type: type[Record], source: str, parameters: Sequence[object] = ()) -> list[Record]:
    """Return rows as records. *source* is what follows FROM in the query, such as "sessions WHERE agent = ?"."""
    rows = sql.execute(f"SELECT {columns_of(record_type)} FROM {source}", parameters).fetchall()
    return [record_type(*row) for row in rows]


def query_in(sql: Sql, query: str, numbers: Collection[int]) -> list[tuple[Any, ...]]:
    """Run *query*, in which `{}` stands for a list of keys or ids of any length. With no numbers, nothing is run."""
    if len(numbers) == 0:  # It may be an array, which has no truth value.
        return []
    if len(numbers) <= _MAX_INLINE_NUMBERS:
        return sql.execute(query.format(number_list(numbers))).fetchall()
    with as_batch(sql, {"number": np.fromiter(numbers, np.uint64, len(numbers))}):
        return sql.execute(query.format("SELECT number FROM batch")).fetchall()


def values_in(sql: Sql, query: str, numbers: Collection[int]) -> list[Any]:
    """Return the values of a query that selects one column, and in which `{}` stands for *numbers*."""
    return [value for (value,) in query_in(sql, query, numbers)]


def records_in(sql: Sql, record_type: type[Record], source: str, numbers: Collection[int]) -> list[Record]:
    """Return rows as records. In *source*, such as "sessions WHERE key IN ({})", `{}` stands for *numbers*."""
    rows = query_in(sql, f"SELECT {columns_of(record_type)} FROM {source}", numbers)
    return [record_type(*row) for row in rows]


def insert(sql: Sql, table: str, rows: Collection[Struct], counters: Counters | None = None) -> None:
    """Add records of one type to a table. With *counters*, each row gets a new `seq`, the number of its change."""
    if not rows:
        return
    columns = as_arrays(table, rows)
    if counters:
        columns["seq"] = counters.seq + 1 + np.arange(len(rows))
        counters.seq += len(rows)
    insert_arrays(sql, table, columns)


def as_arrays(table: str, rows: Collection[Struct]) -> dict[str, Any]:
    """Turn one or more of a table's records into an array for each column, which DuckDB loads 15 times as fast."""
    first, *_ = rows
    columns = zip(*map(astuple, rows), strict=True)
    unsigned = TABLES[table].unsigned
    arrays: dict[str, Any] = {}
    for name, column in zip(first.__struct_encode_fields__, columns, strict=True):
        array_type = np.uint64 if name in unsigned else _ARRAY_TYPES.get(type(column[0]), object)
        arrays[name] = np.array(column, array_type)
    return arrays


def insert_arrays(sql: Sql, table: str, columns: dict[str, Any]) -> None:
    """Add rows that are given as an array for each column. Columns that are not given get their defaults."""
    row_count = max(map(len, columns.values()))
    if row_count > _MAX_PARAMETER_ROWS:
        with as_batch(sql, columns):
            sql.execute(f"INSERT INTO {table} BY NAME SELECT * FROM batch")
        return
    names = ", ".join(f'"{name}"' for name in columns)
    one_row_values = "(" + ", ".join("?" * len(columns)) + ")"
    all_values = ", ".join([one_row_values] * row_count)
    cells = chain.from_iterable(zip(*columns.values(), strict=True))
    parameters = [cell.item() if isinstance(cell, np.generic) else cell for cell in cells]
    sql.execute(f"INSERT INTO {table} ({names}) VALUES {all_values}", parameters)


@contextmanager
def as_batch(sql: Sql, columns: dict[str, Any]) -> Iterator[None]:
    """Within this block, let SQL read the arrays in *columns* as a view named `batch`."""
    sql.register("batch", columns)
    yield  # After a failure the transaction is rolled back, and the view goes with it.
    sql.unregister("batch")


def columns_of(record_type: type[Struct]) -> str:
    """Return a record type's fields as a list of columns for SELECT."""
    return ", ".join(f'"{name}"' for name in record_type.__struct_encode_fields__)


def number_list(numbers: Collection[int]) -> str:
    """Return numbers as they are written within `IN (...)`."""
    return ",".join(str(int(number)) for number in numbers)


def string_literal(text: str) -> str:
    """Return *text* as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def table_names(sql: Sql) -> list[str]:
    """Return the names of the tables that the store has."""
    return values(sql, "SELECT table_name FROM duckdb_tables() WHERE database_name = 'memd'")


def used_tables(sql: Sql) -> set[str]:
    """Return the names of the store's tables that hold any rows, live or deleted. The others take up no blocks."""
    query = "SELECT table_name FROM duckdb_tables() WHERE database_name = 'memd' AND estimated_size > 0"
    return set(values(sql, query))
