"""The SQL with which backups and recovery handle whole tables: copy their rows, and compare two stores.

A stamped table is one whose rows carry a seq, a number from one rising counter that a row gets whenever it changes. The
small tables are the others that a backup must keep. A tombstone is the record of something forgotten. An unconfirmed
tombstone, which an import left, has a negative seq and does not count as a forget here.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from memd.store.database import Database
from memd.store.queries import insert_arrays, table_names, values, values_in
from memd.store.schema import REBUILDABLE, STAMPED, TABLES
from memd.store.sql import Sql

_ROWS_PER_FETCH = 256
_BATCH_BYTES = 2**18
_ROW_OVERHEAD_BYTES = 100
"""Roughly the size of a row, besides any body."""
_INTEGER_TYPES = {"BIGINT": np.int64, "UBIGINT": np.uint64}
_CONTENT_ID_COLUMNS = {name: table.content_id for name, table in TABLES.items() if table.content_id}

Row = Sequence[Any]
ContentIds = set[tuple[str, int]]
"""What a store holds or has forgotten, as pairs of a table and an id.

The ids are of messages, revisions of memories, the keys under which frameworks keep data, and tombstones' targets.
"""


class Batch(NamedTuple):
    """Some rows of one table."""

    table: str
    columns: Sequence[str]
    rows: Sequence[Row]


def small_tables(sql: Sql) -> list[str]:
    """Return the names of the store's small tables. A store of an older format has fewer."""
    return sorted(set(table_names(sql)) - {*STAMPED, *REBUILDABLE})


def row_counts(sql: Sql) -> dict[str, int]:
    """Return the number of rows in each stamped or small table."""
    queries = {table: f"SELECT count(*) FROM {table}" for table in [*STAMPED, *small_tables(sql)]}
    return dict(_run_together(sql, queries))


def range_fingerprints(sql: Sql, width: int) -> dict[int, str]:
    """Cut the seqs into numbered ranges of *width*. For each range with rows, return a text that changes with them."""
    # This rounds down. DuckDB's division rounds towards zero, which is wrong for unconfirmed tombstones' negative seqs.
    range_number = f"if(seq < 0, seq - {width - 1:d}, seq) // {width:d}"
    queries = {}
    for table in STAMPED:
        # A row with a large `body` gets a new seq with every change, so hashing its seq is enough. Hashing a table's
        # name hashes the whole row.
        hashed = "seq" if TABLES[table].has_body else table
        queries[table] = f"SELECT {range_number}, count(*), sum(hash({hashed})) FROM {table} GROUP BY 1"
    fingerprints: dict[int, str] = {}
    for table, number, count, hash_sum in _run_together(sql, queries):
        fingerprints[number] = fingerprints.get(number, "") + f"{table}:{count}:{hash_sum} "
    return fingerprints


def small_tables_fingerprint(sql: Sql) -> str:
    """Return a text that changes with the rows of the small tables."""
    queries = {table: f"SELECT count(*), sum(hash({table})) FROM {table}" for table in small_tables(sql)}
    return " ".join(str((count, hash_sum)) for _, count, hash_sum in _run_together(sql, queries))


def select_batches(sql: Sql, table: str, condition: str = "true") -> Iterator[Batch]:
    """Yield the rows that meet an SQL condition, in batches of modest size. The cursor is in use until the last."""
    result = sql.execute(f"FROM {table} WHERE {condition}")
    columns = [column[0] for column in result.description]
    has_body = table in TABLES and TABLES[table].has_body  # A later release's file can have other tables.
    rows: list[Row] = []
    size = 0
    while fetched := result.fetchmany(_ROWS_PER_FETCH):
        rows += fetched
        size += _ROW_OVERHEAD_BYTES * len(fetched)
        if has_body:
            body_column = columns.index("body")
            size += sum(len(row[body_column]) for row in fetched)
        if size >= _BATCH_BYTES:
            yield Batch(table, columns, rows)
            rows = []
            size = 0
    if rows:
        yield Batch(table, columns, rows)


def insert_batch(sql: Sql, batch: Batch) -> None:
    """Add rows as they are. Columns that the batch lacks get their defaults."""
    sql_types = {name: sql_type for name, sql_type, *_ in sql.execute(f"DESCRIBE {batch.table}").fetchall()}
    arrays = {}
    for name, column in zip(batch.columns, zip(*batch.rows, strict=True), strict=True):
        array_type = object if None in column else _INTEGER_TYPES.get(sql_types[name], object)
        arrays[name] = np.array(column, array_type)
    insert_arrays(sql, batch.table, arrays)


def content_ids(sql: Sql) -> ContentIds:
    """Return the ids of all that a store holds or has forgotten."""
    ids: ContentIds = set()
    for table, column in _CONTENT_ID_COLUMNS.items():
        ids.update((table, id) for id in values(sql, f"SELECT {column} FROM {_confirmed_rows(table)}"))
    return ids


def content_ids_in(batch: Batch) -> ContentIds:
    """Return what some rows add to the content ids of their store."""
    if batch.table not in _CONTENT_ID_COLUMNS:
        return set()
    rows = batch.rows
    if batch.table == "tombstones":
        seq_column = batch.columns.index("seq")
        rows = [row for row in rows if row[seq_column] > 0]
    id_column = batch.columns.index(_CONTENT_ID_COLUMNS[batch.table])
    return {(batch.table, row[id_column]) for row in rows}


def knows_all(db: Database, wanted: ContentIds) -> bool:
    """Whether a store holds, has forgotten or has deleted each of these."""
    with db.read() as sql:
        for table, column in _CONTENT_ID_COLUMNS.items():
            missing = {id for wanted_table, id in wanted if wanted_table == table}
            missing -= _present(sql, missing, table=table, column=column)
            if table == "holdings":  # A framework's key has no tombstone. `voids` records its deleted entries.
                missing -= _present(sql, missing, table="voids", column="holding")
            else:
                missing -= _present(sql, missing, table="tombstones", column="target")
            if missing:
                return False
    return True


def _run_together(sql: Sql, queries: dict[str, str]) -> list[tuple[Any, ...]]:
    """Run a query for each table, as one statement. Return the rows in the queries' order, each led by its table.

    For eleven small tables that takes 2.9 ms, and one by one 4.9 ms.
    """
    union = " UNION ALL ".join(f"SELECT '{table}', * FROM ({query})" for table, query in queries.items())
    order = list(queries)
    return sorted(sql.execute(union).fetchall(), key=lambda row: order.index(row[0]))


def _present(sql: Sql, ids: Collection[int], *, table: str, column: str) -> set[int]:
    """Return those of *ids* that occur in a column."""
    return set(values_in(sql, f"SELECT {column} FROM {_confirmed_rows(table)} WHERE {column} IN ({{}})", ids))


def _confirmed_rows(table: str) -> str:
    """Return what to select from, to get a table's rows without any unconfirmed tombstones."""
    return "(FROM tombstones WHERE seq > 0)" if table == "tombstones" else table
