"""The places where a store's rows may survive: its file, its log, and the frames of a copy."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

import duckdb

from memd.backup import frames, mirror
from memd.backup.frames import Rows, Summary
from memd.errors import Unavailable
from memd.runtime.logs import log_failure
from memd.store import tables
from memd.store.database import Sql, connect, is_damage, log_of, row, summary
from memd.store.migrations import MIGRATIONS
from memd.store.tables import Batch

_COLUMNS = "SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = current_database()"
_ROWS_AT_ONCE = 2048
"""DuckDB reads this many rows of a column together, so damage cannot be narrowed down any further."""


class Part(Protocol):
    """What can be read of a store as it was at one moment."""

    identity: str | None
    format: int
    seq: int

    def count(self, table: str) -> int | None:
        """Return how many rows the table had, if that is known."""

    def batches(self, table: str) -> Iterator[Batch]:
        """Yield the rows that can be read. Of two states of one row, the later comes first."""


class FilePart:
    """A DuckDB file, of which any block may be damaged."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        sizes = "SELECT table_name, estimated_size FROM duckdb_tables() WHERE database_name = 'memd'"
        self._sizes: dict[str, int] = dict(sql.execute(sizes).fetchall())
        self.identity: str | None = None
        try:
            self.identity, self.format, self.seq = row(sql, "SELECT store::VARCHAR, format, seq FROM counters")
        except duckdb.Error as error:
            _unless_damage(error)
            self.format, self.seq = _format_by_columns(sql), self._highest_seq()

    @classmethod
    def open(cls, path: Path) -> "FilePart | None":
        """Return None if the file is too damaged to be opened, or is no store."""
        try:
            sql = connect(path, read_only=True)
        except duckdb.Error as error:
            _unless_damage(error)
            return None
        try:
            return cls(sql)
        except duckdb.Error as error:
            sql.close()
            if not isinstance(error, duckdb.CatalogException):
                _unless_damage(error)
            return None

    def close(self) -> None:
        self._sql.close()

    def count(self, table: str) -> int | None:
        if table not in self._sizes:
            return None
        try:
            return int(row(self._sql, f"SELECT count(*) FROM {table}")[0])
        except duckdb.Error as error:
            _unless_damage(error)
            return self._sizes[table]  # This also counts deleted rows.

    def batches(self, table: str) -> Iterator[Batch]:
        for first in range(0, self._sizes.get(table, 0), _ROWS_AT_ONCE):
            try:
                yield from tables.select(self._sql, table, f"rowid >= {first} AND rowid < {first + _ROWS_AT_ONCE}")
            except duckdb.Error as error:
                _unless_damage(error)

    def ids(self) -> set[tuple[str, int]] | None:
        """Return the ids of what it holds or has forgotten, or None if they cannot be read."""
        try:
            return tables.ids(self._sql)
        except duckdb.Error as error:
            _unless_damage(error)
            return None

    def _highest_seq(self) -> int:
        highest = 0
        for table in tables.STAMPED:
            try:
                highest = max(highest, row(self._sql, f"SELECT coalesce(max(seq), 0) FROM {table}")[0])
            except duckdb.Error as error:
                _unless_damage(error)
        return highest


class FramePart:
    """The frames of a second copy, or those at the end of a backup. Each of *files* returns its bytes."""

    def __init__(self, files: Sequence[Callable[[], bytes]], newest: Summary, *, final: bool) -> None:
        self.identity: str | None = newest.store
        self.format, self.seq, self.time = newest.format, newest.seq, newest.time
        self.final = final
        """Whether it is known to hold the store's last write."""
        self._files, self._counts = files, newest.counts

    @classmethod
    def open(cls, files: Sequence[Callable[[], bytes]], *, final: bool) -> "FramePart | None":
        """Return None if no file's summary can be read. The first that can be read describes the store."""
        for read in files:
            for frame in map(frames.decode, frames.payloads(read())):
                if isinstance(frame, Summary):
                    return cls(files, frame, final=final)
        return None

    @classmethod
    def of_folder(cls, folder: Path) -> "FramePart | None":
        return cls.open(
            [partial(mirror.contents, file) for file in mirror.files(folder)], final=mirror.is_final(folder)
        )

    def count(self, table: str) -> int | None:
        return self._counts.get(table)

    def batches(self, table: str) -> Iterator[Batch]:
        for read, frame_tables in zip(self._files, self._frame_tables, strict=True):
            if table not in frame_tables:
                continue
            for payload, frame_table in zip(frames.payloads(read()), frame_tables, strict=False):
                frame = frames.decode(payload) if frame_table == table else None
                if isinstance(frame, Rows) and frame.table == table:
                    yield Batch(table, frame.columns, frame.rows)

    @cached_property
    def _frame_tables(self) -> list[list[str | None]]:
        """For each file, the table of each of its frames."""
        decoded = (map(frames.decode, frames.payloads(read())) for read in self._files)
        return [[frame.table if isinstance(frame, Rows) else None for frame in file] for file in decoded]


def logged_rows(inserts: bytes, format: int, after: int, scratch: Path) -> dict[str, Batch]:
    """Return, by table and latest first, the rows that a log stamped after a seq, and its keys of raw entries."""
    path = scratch / "logged.duckdb"
    with closing(connect(path, read_only=False)) as sql:
        _migrate(sql, MIGRATIONS[:format])
        # A changed message is inserted again, so this table must do without its primary key.
        sql.execute("CREATE OR REPLACE TABLE messages AS FROM messages; CHECKPOINT")
    log_of(path).write_bytes(inserts)
    wanted = dict.fromkeys(tables.STAMPED, f"seq > {after:d} ORDER BY seq DESC") | {
        "holdings": "true ORDER BY rowid DESC"
    }
    found = {}
    try:
        with closing(connect(path, read_only=True)) as sql:
            for table, where in wanted.items():
                if batches := list(tables.select(sql, table, where)):
                    found[table] = Batch(table, batches[0].columns, [each for batch in batches for each in batch.rows])
    except duckdb.Error as error:
        log_failure("Reading the store's log", error)
    return found


def format_of_log(widths: Mapping[str, int]) -> int | None:
    """Return the latest format whose tables have so many columns."""
    for format, columns in reversed(list(enumerate(_columns_by_format(), 1))):
        if widths.items() <= Counter(table for table, _ in columns).items():
            return format
    return None


def _format_by_columns(store: Sql) -> int:
    """Return the format whose tables and columns a store has."""
    columns, known = set(store.execute(_COLUMNS).fetchall()), _columns_by_format()
    return known.index(columns) + 1 if columns in known else len(known) + 1


def _columns_by_format() -> list[set[tuple[str, str]]]:
    with closing(duckdb.connect()) as empty:
        return [set(empty.execute(script).execute(_COLUMNS).fetchall()) for script in MIGRATIONS]


def _migrate(sql: Sql, scripts: Iterable[str]) -> None:
    for script in scripts:
        sql.execute(script)


def _unless_damage(error: duckdb.Error) -> None:
    """Raise for a failure that says nothing about the file, such as a lock or a lack of memory."""
    if not is_damage(error):
        raise Unavailable(f"Could not read the store, and it was left as it is: {summary(error)}") from error
