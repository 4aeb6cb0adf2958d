"""Read what is left of a store's rows in a DuckDB file, or in the frames of a second copy. Either may be damaged.

Each shows the store as it was at one moment. The seq, the number of its latest change, tells which is later.
The second copy is the one that memd keeps by itself, in checksummed pieces called frames: see `mirror` and `frames`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol

import duckdb

from memd.backup import frames, mirror
from memd.backup.formats import format_of_store
from memd.backup.frames import Rows, Summary
from memd.errors import Unavailable
from memd.store import tables
from memd.store.connection import connect, error_summary, is_damage
from memd.store.queries import one_number, one_row
from memd.store.schema import STAMPED
from memd.store.sql import Sql
from memd.store.tables import Batch

_ROWS_PER_READ = 2048
"""DuckDB reads this many rows of a column together, so damage cannot be narrowed down any further."""


class StoreState(Protocol):
    """What can be read of a store as it was at one moment."""

    identity: str | None
    """The store's UUID, if that can be read."""
    format: int
    """The number of migrations that the store had."""
    seq: int

    def count(self, table: str) -> int | None:
        """Return how many rows the table had, or None if that is not known."""

    def batches(self, table: str) -> Iterator[Batch]:
        """Yield the table's rows that can be read. Of two versions of one row, the later comes first."""


class FileState:
    """A store's DuckDB file, of which any block may be damaged. Other failures than damage raise Unavailable."""

    def __init__(self, sql: Sql) -> None:
        self._sql = sql
        query = "SELECT table_name, estimated_size FROM duckdb_tables() WHERE database_name = 'memd'"
        self._sizes: dict[str, int] = dict(sql.execute(query).fetchall())
        """The number of rows of each table, counting deleted ones."""
        self.identity: str | None = None
        with _ignore_damage():
            self.identity, self.format, self.seq = one_row(sql, "SELECT store::VARCHAR, format, seq FROM counters")
        if self.identity is None:
            self.format = format_of_store(sql)
            self.seq = self._highest_seq()

    @classmethod
    def open(cls, path: Path) -> "FileState | None":
        """Open a file for reading. Return None if it is too damaged to be opened, or is no store."""
        with _ignore_damage():
            sql = connect(path, read_only=True)
            try:
                return cls(sql)
            except duckdb.CatalogException:
                sql.close()
            except BaseException:
                sql.close()
                raise
        return None

    def close(self) -> None:
        """Close the file."""
        self._sql.close()

    def count(self, table: str) -> int | None:
        """Return how many rows a table has, or an upper limit if it is damaged. None if there is no such table."""
        if table not in self._sizes:
            return None
        with _ignore_damage():
            return one_number(self._sql, f"SELECT count(*) FROM {table}")
        return self._sizes[table]

    def batches(self, table: str) -> Iterator[Batch]:
        """Yield a table's rows, except those in damaged blocks."""
        for first in range(0, self._sizes.get(table, 0), _ROWS_PER_READ):
            in_range = f"rowid >= {first} AND rowid < {first + _ROWS_PER_READ}"
            with _ignore_damage():
                yield from tables.select_batches(self._sql, table, in_range)

    def content_ids(self) -> tables.ContentIds | None:
        """Return the ids of all that the file holds or has forgotten, or None if they cannot all be read."""
        with _ignore_damage():
            return tables.content_ids(self._sql)
        return None

    def _highest_seq(self) -> int:
        highest = 0
        for table in STAMPED:
            with _ignore_damage():
                highest = max(highest, one_number(self._sql, f"SELECT coalesce(max(seq), 0) FROM {table}"))
        return highest


class FrameState:
    """The frames of a second copy, or those at the end of a backup. Each of *readers* returns the bytes of one file."""

    def __init__(self, readers: Sequence[Callable[[], bytes]], summary: Summary, *, is_final: bool) -> None:
        self.identity: str | None = summary.store
        self.format = summary.format
        self.seq = summary.seq
        self.time = summary.time
        """When the copy was written, in microseconds since the epoch."""
        self.is_final = is_final
        """Whether the copy is known to hold the store's last write."""
        self._readers = readers
        self._counts = summary.counts

    @classmethod
    def open(cls, readers: Sequence[Callable[[], bytes]], *, is_final: bool) -> "FrameState | None":
        """Open some files, of which the first readable summary describes the store. Return None if none has one."""
        for read in readers:
            for frame in frames.decode_all(read()):
                if isinstance(frame, Summary):
                    return cls(readers, frame, is_final=is_final)
        return None

    @classmethod
    def open_folder(cls, folder: Path) -> "FrameState | None":
        """Open the second copy in a folder. Return None if there is none, or none of its summaries can be read."""
        readers = [partial(mirror.read_file, file) for file in mirror.files(folder)]
        return cls.open(readers, is_final=mirror.is_final(folder))

    def count(self, table: str) -> int | None:
        """Return how many rows a table had when the copy was written, or None if that cannot be read."""
        return self._counts.get(table)

    def batches(self, table: str) -> Iterator[Batch]:
        """Yield a table's rows from the intact frames, the newest file first."""
        for read, frame_tables in zip(self._readers, self._frame_tables, strict=True):
            if table not in frame_tables:
                continue
            for payload, frame_table in zip(frames.payloads(read()), frame_tables, strict=False):
                if frame_table != table:
                    continue
                frame = frames.decode(payload)
                if isinstance(frame, Rows) and frame.table == table:  # The file may have been replaced meanwhile.
                    yield Batch(table, frame.columns, frame.rows)

    @cached_property
    def _frame_tables(self) -> list[list[str | None]]:
        """For each file, the table of each of its frames. With this, a pass over one table unpacks only its frames."""
        by_file = []
        for read in self._readers:
            by_file.append([frame.table if isinstance(frame, Rows) else None for frame in frames.decode_all(read())])
        return by_file


@contextmanager
def _ignore_damage() -> Iterator[None]:
    """Suppress an error that reports damage. Raise Unavailable for any other DuckDB error, such as a locked file."""
    try:
        yield
    except duckdb.Error as error:
        if not is_damage(error):
            raise Unavailable(f"Could not read the store, and it was left as it is: {error_summary(error)}") from error
