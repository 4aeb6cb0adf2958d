"""The handle through which all threads share the store's DuckDB file.

A seq is a number from one rising counter, which a row gets whenever it changes. A key is the number by which this store
refers to a message. The engine is the DuckDB instance that has the file attached, and a cursor is a connection to it.
A file's format is the number of migrations that have run on it.
"""

import os
import shutil
import threading
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from msgspec.structs import astuple, replace

from memd.errors import Unavailable
from memd.runtime import malloc
from memd.runtime.logs import log_failure
from memd.runtime.signal import Signal
from memd.store import upgrade
from memd.store.connection import WRITE_OPTIONS, attach, connect, error_summary, evict_blocks, is_damage, start_engine
from memd.store.counters import Counters
from memd.store.database_files import delete_database, draft_path, log_path
from memd.store.migrations import MIGRATIONS
from memd.store.queries import one_number, one_row, query_in, string_literal, table_names, used_tables
from memd.store.row_cache import RowCache, Rows
from memd.store.sql import Sql

_MAX_KEPT_CACHE_BYTES = 16 * 2**20
"""How much memory DuckDB may hold before `release_cache` frees it."""
_CHECKPOINT_SPARE_BYTES = 4 * 2**20
"""The free disk space that a checkpoint must have, beyond the size of the write-ahead log."""
_WRITE_FAILURES = (duckdb.IOException, duckdb.TransactionException, duckdb.OutOfMemoryException)
_PROBE_STEP = 512
"""To read the whole index of the messages, one key in this many is looked up."""
_PROBES_PER_QUERY = 64


class Damaged(Unavailable):
    """The bytes of the store's file are wrong. `cause` says what was found."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged ({cause.rstrip('.')}). memd recovers it from its second copy.")
        self.cause = cause


class Database:
    """An open store, for any number of readers and one writer at a time.

    Opening creates the file if there is none, and migrates a file of an older format. It raises Damaged for a damaged
    file, and Unavailable for any other failure.
    """

    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS, *, read_only: bool = False) -> None:
        self.path = path
        self.damage: str | None = None
        """What a read has found wrong with the file, until it is repaired."""
        self.is_replaced = False
        """Whether the file was deleted or swapped for another while it was in use."""
        self.damaged = Signal()
        """Emitted when a read finds damage."""
        self.committed = Signal()
        """Emitted after each transaction that has raised the seq."""
        self.found_format = 0
        """The format that the file had before any migration, or 0 if it is new."""
        self.commits = 0
        """How many transactions have been committed since the store was opened. A repair counts as one."""
        self._read_only = read_only
        self._write_lock = threading.RLock()
        self._trusts_counters = False
        """Whether `counters` is sure to match the file. It is not after a failed transaction, or a reopening."""
        self._row_cache = RowCache()

        self._pool_lock = threading.Condition()
        """Guards the attributes below."""
        self._engine: Sql | None = None
        """The connection that cursors are made from, or None while the file is closed."""
        self._idle_cursors: list[Sql] = []
        self._borrowers: Counter[int] = Counter()
        """How many cursors each thread holds, by the thread's id."""
        self._is_suspended = False
        """Whether new readers must wait, because a thread has the file to itself or is waiting to have it."""
        self._is_closed_for_good = False

        try:
            self._open(migrations)
        except BaseException as error:
            self.close()
            if not isinstance(error, duckdb.Error):
                raise
            if is_damage(error):
                raise Damaged(path, error_summary(error)) from error
            raise Unavailable(f"Cannot open {path}, and it was left as it is: {error_summary(error)}") from error

    @property
    def seq(self) -> int:
        """The last seq that has been committed."""
        return self.counters.seq

    def read_counters(self) -> None:
        """Set `counters`, and the store's UUID `identity`, from the file."""
        with self.read() as sql:
            identity, *numbers = one_row(sql, "SELECT store::VARCHAR, seq, message, session FROM counters")
        self.identity: str = identity
        self.counters = Counters(*numbers)

    def adopt_file(self) -> None:
        """Accept the file that is at `path` as the store. Call this after replacing the file on purpose."""
        self._inode = self.path.stat().st_ino
        self.is_replaced = False

    @contextmanager
    def read(self) -> Iterator[Sql]:
        """Lend a cursor. Raise Damaged if a query finds damage, and Unavailable if the file fails or is closed.

        `counters` and `cached_rows` would not notice changes made with this cursor, so make changes with `write`.
        """
        thread = threading.get_ident()
        with self._pool_lock:
            # A nested read must not wait, or it would deadlock with a thread that waits for the outer read to end.
            is_nested = thread in self._borrowers
            self._pool_lock.wait_for(lambda: is_nested or not self._is_suspended)
            sql = self._take_cursor()
            self._borrowers[thread] += 1
        must_reopen = False
        try:
            yield sql
        except duckdb.Error as error:
            # A failed checkpoint raises either. After that even reads fail, until the file is opened again.
            must_reopen = isinstance(error, duckdb.FatalException | duckdb.IOException)
            if not must_reopen and not is_damage(error):
                raise
            log_failure("The store", error)
            raise self._failure(error, "The store failed and is being reopened") from error
        finally:
            with self._pool_lock:
                self._idle_cursors.append(sql)
                self._borrowers -= Counter([thread])  # This also drops a count that reaches 0.
                self._pool_lock.notify_all()
            if must_reopen and not is_nested:
                self._close_until_next_read()

    def cached_rows(self, table: str, query: str) -> Rows:
        """Return the committed rows of a query that reads only *table*. Callers share the result and must not alter it.

        The query is run again only after a `write` that may have changed the table, or after the file was closed.
        """
        return self._row_cache.get(table, query, self._fetch_rows)

    @contextmanager
    def write(self) -> Iterator[tuple[Sql, Counters]]:
        """Run one transaction, which an exception rolls back. Yield its cursor, and the counters to number rows from.

        The counters are saved with the transaction if their seq has risen.
        """
        with self._write_lock, self.read() as sql:
            try:
                sql.begin(self._row_cache)
                if not self._trusts_counters:
                    self.counters = Counters(*one_row(sql, "SELECT seq, message, session FROM counters"))
                    self._trusts_counters = True
                counters = replace(self.counters)
                seq_before = counters.seq
                yield sql, counters
                if counters.seq != seq_before:
                    sql.execute("UPDATE counters SET seq = ?, message = ?, session = ?", astuple(counters))
                with self._row_cache.committing(sql.changes):
                    sql.commit()
            except BaseException as error:
                self._trusts_counters = False  # A commit that raised may have been durable all the same.
                with suppress(duckdb.Error):
                    sql.rollback()
                if isinstance(error, _WRITE_FAILURES) and not is_damage(error):
                    raise Unavailable(f"Could not write to {self.path}: {error_summary(error)}") from error
                raise
            if counters.seq != seq_before:
                self.counters = counters
            self.commits += 1
        if counters.seq != seq_before:
            self.committed.emit()

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Keep other threads from writing, over any number of reads and transactions."""
        with self._write_lock:
            yield

    def copy_to(self, target: Path, without: Collection[str] = ()) -> None:
        """Copy all rows to a new file in or under the store's folder. The tables named in *without* are left empty."""
        with self._write_lock:
            delete_database(target)
            try:
                with self.read() as sql:
                    _copy_tables(sql, target, without)
            except BaseException as error:
                delete_database(target)
                if isinstance(error, duckdb.Error):
                    raise Unavailable(f"Could not copy {self.path}: {error_summary(error)}") from error
                raise

    def rewrite(self) -> None:
        """Replace the file with a copy of its rows, since deleted text stays in the old file's blocks.

        Reads go on while the copy is made. The files that migrations have kept of earlier formats are deleted too.
        """
        draft = draft_path(self.path)
        with self._write_lock:
            self._require_room_for_checkpoint()
            try:
                self._checkpoint()
                self.copy_to(draft)
                with self.closed():
                    os.replace(draft, self.path)
                    self.adopt_file()
            except duckdb.Error as error:
                raise self._failure(error, f"Could not rewrite {self.path}") from error
            finally:
                delete_database(draft)
        upgrade.delete_old_files(self.path)

    @contextmanager
    def closed(self) -> Iterator[None]:
        """Wait for all readers, close the file, and keep it closed within this block. The next reader reopens it."""
        with self._without_readers():
            self._close_engine()
            yield

    def shrink_cache(self) -> None:
        """Drop most of DuckDB's cache of the file's blocks, unless the store is in use at this moment."""
        with self._pool_lock, suppress(duckdb.Error):  # The next reader meets any failure of the engine, and mends it.
            if self._engine and not self._borrowers and not self._is_suspended:
                evict_blocks(self._engine)

    def release_cache(self) -> None:
        """Give all that DuckDB caches back to the system, if that is much. This waits for readers and writers."""
        with self.read() as sql:
            cached_bytes = one_number(sql, "SELECT sum(memory_usage_bytes) FROM duckdb_memory()")
        if cached_bytes > _MAX_KEPT_CACHE_BYTES:
            with self._write_lock:
                self._close_until_next_read()  # Only closing the file empties DuckDB's cache.
            with self.read():
                malloc.trim()

    def close(self) -> None:
        """Wait for all readers, and close the store for good. Later reads and writes raise Unavailable."""
        with self.closed():
            self._is_closed_for_good = True

    def _open(self, migrations: Sequence[str]) -> None:
        self._engine = start_engine(self.path.parent)  # Starting one takes 50 ms, so all the steps below share it.
        found = upgrade.read_format(self._engine, self.path)
        if found is None:
            raise Damaged(self.path, "It has no tables")
        self.found_format = found
        if found > len(migrations):
            raise upgrade.NewerFormat(self.path, found)
        if found < len(migrations):
            if self._read_only:
                raise Unavailable(f"{self.path} has the older format {found}. To bring it up to date: memd start")
            upgrade.migrate(self._engine, self.path, found, migrations)
        attach(self._engine, self.path, read_only=self._read_only)
        self.adopt_file()
        self.read_counters()

    def _fetch_rows(self, query: str) -> Rows:
        with self.read() as sql:
            return sql.execute(query).fetchall()

    def _checkpoint(self) -> None:
        """Move the write-ahead log into the file. Readers wait meanwhile, since one can make a checkpoint fail."""
        with self._without_readers():
            try:
                self._require_same_file()
                self._open_engine().execute("CHECKPOINT")
            except BaseException:
                self._close_engine()  # After a failed checkpoint even reads would fail.
                raise

    @contextmanager
    def _without_readers(self) -> Iterator[None]:
        """Wait until no cursor is lent, and lend none within this block."""
        with self._pool_lock:
            self._pool_lock.wait_for(lambda: not self._is_suspended)
            self._is_suspended = True
            self._pool_lock.wait_for(lambda: not self._borrowers)
        try:
            yield
        finally:
            with self._pool_lock:
                self._is_suspended = False
                self._pool_lock.notify_all()

    def _close_engine(self) -> None:
        """Close the file, drop the cached rows and distrust the counters. No cursor may be in use."""
        self._trusts_counters = False
        self._row_cache.clear()
        for cursor in self._idle_cursors:
            cursor.close()
        self._idle_cursors = []
        if self._engine:
            self._engine.close()
        self._engine = None

    def _take_cursor(self) -> Sql:
        """Return an idle cursor or a new one, reopening the file if need be. The caller holds the pool's lock."""
        if self._idle_cursors:
            return self._idle_cursors.pop()
        cursor = self._open_engine().cursor()
        cursor.execute("USE memd")
        return cursor

    def _close_until_next_read(self) -> None:
        with self.closed():
            pass

    def _open_engine(self) -> Sql:
        """Return the engine, after opening the file again if it is closed."""
        if self._is_closed_for_good:
            raise Unavailable("memd is stopping.")
        if not self._engine:
            self._require_same_file()
            try:
                self._engine = connect(self.path, read_only=self._read_only)
            except duckdb.Error as error:
                raise self._failure(error, f"Cannot open {self.path}") from error
        return self._engine

    def _require_same_file(self) -> None:
        """Raise Damaged if the file has been deleted or swapped for another."""
        if not self.path.exists() or self.path.stat().st_ino != self._inode:
            self.is_replaced = True
            raise self._report_damage("It was deleted or replaced while in use")

    def _require_room_for_checkpoint(self) -> None:
        """Raise Unavailable if the disk is too full for a checkpoint, whose failure would fail the readers too."""
        log_bytes = 0
        with suppress(FileNotFoundError):
            log_bytes = log_path(self.path).stat().st_size
        if shutil.disk_usage(self.path.parent).free < log_bytes + _CHECKPOINT_SPARE_BYTES:
            raise Unavailable(f"Could not rewrite {self.path}: No space left on device")

    def _failure(self, error: duckdb.Error, what_failed: str) -> Unavailable:
        """Return the error to raise in place of DuckDB's. Damage is also reported, so that it gets repaired."""
        if is_damage(error):
            return self._report_damage(error_summary(error))
        return Unavailable(f"{what_failed}: {error_summary(error)}")

    def _report_damage(self, cause: str) -> Damaged:
        """Record that the file is damaged, and return the error for the caller."""
        self.damage = cause
        self.damaged.emit()
        return Damaged(self.path, cause)


def verify_blocks(db: Database, without: Collection[str] = ()) -> None:
    """Read every value, except in the tables *without*, so that DuckDB checks each block's checksum. Raise Damaged."""
    with db.read() as sql:
        for table in used_tables(sql).difference(without):
            sql.execute(f"SELECT max(hash(COLUMNS(*))) FROM {table}").fetchall()
        if "messages" not in without:  # A scan skips the blocks of its primary key's index, so keys are looked up.
            keys = range(1, db.counters.message + 1, _PROBE_STEP)
            for start in range(0, len(keys), _PROBES_PER_QUERY):
                query_in(sql, "SELECT seq FROM messages WHERE key IN ({})", keys[start : start + _PROBES_PER_QUERY])


def _copy_tables(sql: Sql, target: Path, without: Collection[str]) -> None:
    sql.execute(f"ATTACH {string_literal(str(target))} AS draft ({WRITE_OPTIONS})")
    try:
        sql.execute("COPY FROM DATABASE memd TO draft (SCHEMA)")
        for table in table_names(sql):
            if table not in without:
                sql.execute(f"INSERT INTO draft.{table} FROM memd.{table}")
        sql.execute("CHECKPOINT draft")
    finally:
        sql.execute("DETACH draft")
