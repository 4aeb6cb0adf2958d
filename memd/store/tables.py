"""What each table is to a copy of the store, and the SQL that moves whole rows between stores."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from memd.store.database import Database, Sql, query_in, registered, row, tables

STAMPED = {
    "sessions": ("key",),
    "messages": ("key",),
    "places": ("session", "message"),
    "revisions": ("id",),
    "citations": ("basis", "message"),
    "tombstones": ("seq",),
    "records": ("holding", "position", "piece"),
    "voids": ("seq",),
}
"""The tables whose rows carry a seq, each with the columns that tell one row from another."""
REBUILDABLE = ("cursors", "objects", "memory_vectors", "injections", "runs", "positions", "withheld")
"""The tables that memd can do without. Every other table is truth."""
_WITH_BODIES = ("messages", "records")
"""Their rows get a new seq with every change, so the seq can stand for the row."""
_IDS = {"messages": "id", "revisions": "id", "holdings": "id", "tombstones": "target"}
_FETCH_ROWS = 256
_BATCH_BYTES = 2**18
_INTEGER_TYPES = {"BIGINT": np.int64, "UBIGINT": np.uint64}

Row = Sequence[Any]


class Batch(NamedTuple):
    """Some rows of one table."""

    table: str
    columns: Sequence[str]
    rows: Sequence[Row]


def unstamped(sql: Sql) -> list[str]:
    """Return the tables of truth whose rows carry no seq. They are small."""
    return sorted(set(tables(sql)) - {*STAMPED, *REBUILDABLE})


def counts(sql: Sql) -> dict[str, int]:
    """Return the number of rows in each table of truth."""
    return {table: row(sql, f"SELECT count(*) FROM {table}")[0] for table in [*STAMPED, *unstamped(sql)]}


def range_fingerprints(sql: Sql, width: int) -> dict[int, str]:
    """Cut the seqs into numbered ranges of *width*. For each range with rows, return a text that changes with them."""
    found: dict[int, str] = {}
    # An unconfirmed tombstone has a negative seq, and DuckDB's division rounds towards zero.
    number_of_range = f"if(seq < 0, seq - {width - 1:d}, seq) // {width:d}"
    for table in STAMPED:
        hashed = "seq" if table in _WITH_BODIES else table
        query = f"SELECT {number_of_range}, count(*), sum(hash({hashed})) FROM {table} GROUP BY 1"
        for number, count, total in sql.execute(query).fetchall():
            found[number] = f"{found.get(number, '')}{table}:{count}:{total} "
    return found


def unstamped_fingerprint(sql: Sql) -> str:
    """Return a text that changes with the rows of the small tables."""
    return " ".join(str(row(sql, f"SELECT count(*), sum(hash({table})) FROM {table}")) for table in unstamped(sql))


def select(sql: Sql, table: str, where: str = "true") -> Iterator[Batch]:
    """Yield the rows that pass, in batches of modest size. The cursor is in use until the last."""
    result = sql.execute(f"FROM {table} WHERE {where}")
    columns = [column[0] for column in result.description]
    rows, size = list[Row](), 0
    while fetched := result.fetchmany(_FETCH_ROWS):
        rows += fetched
        size += sum(len(each[columns.index("body")]) for each in fetched) if table in _WITH_BODIES else 0
        if size + 100 * len(rows) >= _BATCH_BYTES:
            yield Batch(table, columns, rows)
            rows, size = [], 0
    if rows:
        yield Batch(table, columns, rows)


def insert_batch(sql: Sql, batch: Batch) -> None:
    """Add rows as they are. Columns that the batch lacks get their defaults."""
    types = {name: kind for name, kind, *_ in sql.execute(f"DESCRIBE {batch.table}").fetchall()}
    arrays = {}
    for name, values in zip(batch.columns, zip(*batch.rows, strict=True), strict=True):
        kind = object if None in values else _INTEGER_TYPES.get(types[name], object)
        arrays[name] = np.array(values, kind)
    with registered(sql, arrays):
        sql.execute(f"INSERT INTO {batch.table} BY NAME SELECT * FROM batch")


def ids(sql: Sql) -> set[tuple[str, int]]:
    """Return the table and id of each message, revision and key of raw entries, and of what is forgotten."""
    found = set[tuple[str, int]]()
    for table, column in _IDS.items():
        confirmed = "WHERE seq > 0" if table == "tombstones" else ""
        found.update((table, id) for (id,) in sql.execute(f"SELECT {column} FROM {table} {confirmed}").fetchall())
    return found


def ids_in(table: str, columns: Sequence[str], rows: Sequence[Row]) -> set[tuple[str, int]]:
    """Return the same of some rows."""
    if table == "tombstones":
        rows = [each for each in rows if cast(int, each[columns.index("seq")]) > 0]
    return {(table, each[columns.index(_IDS[table])]) for each in rows} if table in _IDS else set()


def knows_all(db: Database, wanted: set[tuple[str, int]]) -> bool:
    """Whether a store holds, has forgotten or has deleted each of these. An unconfirmed tombstone does not count."""
    confirmed = "(FROM tombstones WHERE seq > 0)"
    with db.read() as sql:
        for table, column in _IDS.items():
            missing = {id for name, id in wanted if name == table}
            held = (confirmed if table == "tombstones" else table, column)
            gone = ("voids", "holding") if table == "holdings" else (confirmed, "target")
            for place, name in (held, gone):
                missing -= {
                    id for (id,) in query_in(sql, f"SELECT {name} FROM {place} WHERE {name} IN ({{}})", missing)
                }
            if missing:
                return False
    return True
