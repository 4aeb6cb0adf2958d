"""Open the DuckDB file, bring it to today's format, and share it between threads."""

import os
import re
import shutil
import threading
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from memd.errors import Unavailable
from memd.runtime import malloc
from memd.runtime.logs import log, log_failure
from memd.runtime.signal import Signal
from memd.store.migrations import MIGRATIONS

Sql = duckdb.DuckDBPyConnection
_OPTIONS = "TYPE duckdb, ROW_GROUP_SIZE 8192"  # Small row groups keep checkpoints short.
_KEPT_BYTES = 16 * 2**20
_DAMAGE = re.compile(
    r"Corrupt (?:database|WAL) file|not a valid DuckDB database file|Could not read enough bytes|data may be corrupt"
    r"|WAL does not match database file|WAL checkpoint iteration does not match"
)
_DAMAGE_ERRORS = (duckdb.Error, duckdb.IOException, duckdb.FatalException, duckdb.TransactionException)
"""The exact types that report damage. Other types may quote stored text."""
_KEYS_PER_PROBE = 512
_LOCKED = "Could not set lock on file"
_QUOTED_PATH = re.compile(r'"/.*"')
_ARRAY_TYPES = {int: np.int64, bool: np.bool_}
_ID_COLUMNS = ("id", "parent", "memory", "basis", "message", "target", "holding", "revision")


class Damaged(Unavailable):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged ({cause.rstrip('.')}). memd recovers it from its second copy.")
        self.cause = cause


class NewerFormat(Unavailable):
    def __init__(self, path: Path, found: int) -> None:
        known = f"this memd reads up to {len(MIGRATIONS)}"
        super().__init__(f"{path} has format {found}, and {known}. It was left as it is. Upgrade memd.")
        self.found = found


class Counters(Struct):
    """The last number given out, of each kind."""

    seq: int
    message: int
    session: int


class Database:
    """Any number of readers, and one writer at a time."""

    def __init__(self, path: Path, migrations: Sequence[str] = MIGRATIONS, *, read_only: bool = False) -> None:
        self.path, self._read_only = path, read_only
        self._writing = threading.RLock()
        self._gate = threading.Condition()
        self._borrowers: Counter[int] = Counter()
        """How many cursors each thread holds, by the thread's id."""
        self._barred = False
        self._idle: list[Sql] = []
        self._root: Sql | None = None
        self._closed = False
        self.damage: str | None = None
        """What a read has found wrong with the file, until it is repaired."""
        self.is_replaced = False
        """Whether the file under its name is no longer the one that it has been writing."""
        self.damaged = Signal()
        """Emitted when a read finds damage."""
        self.committed = Signal()
        """Emitted after each transaction that has raised the seq."""
        self.found_format = 0
        """The format that the file had before any migration, or 0 if it is new."""
        self.commits = 0
        """How many transactions have been committed since it was opened."""
        try:
            self._root = _engine(path.parent)  # Starting one takes 50 ms, so the same one checks the format.
            self._migrate(self._root, migrations)
            _attach(self._root, path, read_only=read_only)
            self.adopt_file()
            self.read_counters()
        except BaseException as error:
            self.close()
            if not isinstance(error, duckdb.Error):
                raise
            if is_damage(error):
                raise Damaged(path, summary(error)) from error
            raise Unavailable(f"Cannot open {path}, and it was left as it is: {summary(error)}") from error

    @property
    def seq(self) -> int:
        return self.counters.seq

    def read_counters(self) -> None:
        """Take the identity and the counters from the file."""
        with self.read() as sql:
            identity, *numbers = row(sql, "SELECT store::VARCHAR, seq, message, session FROM counters")
        self.identity: str = identity
        self.counters = Counters(*numbers)

    def adopt_file(self) -> None:
        """Take the file that now has the store's name for the store."""
        self._inode, self.is_replaced = self.path.stat().st_ino, False

    @contextmanager
    def read(self) -> Iterator[Sql]:
        """Lend a cursor."""
        thread = threading.get_ident()
        with self._gate:
            # Whoever wants to close the file is waiting for this thread's first cursor, so its second must not wait.
            is_nested = thread in self._borrowers
            self._gate.wait_for(lambda: is_nested or not self._barred)
            if self._closed:
                raise Unavailable("memd is stopping.")
            self._root = self._root or self._reopen()
            sql = self._idle.pop() if self._idle else self._root.cursor().execute("USE memd")
            self._borrowers[thread] += 1
        broken = False
        try:
            yield sql
        except duckdb.Error as error:
            broken = isinstance(error, duckdb.FatalException | duckdb.IOException)  # A failed CHECKPOINT is either.
            if not broken and not is_damage(error):
                raise
            log_failure("The store", error)
            if is_damage(error):
                raise self._damaged(error) from error
            raise Unavailable(f"The store failed and is being reopened: {summary(error)}") from error
        finally:
            with self._gate:
                self._idle.append(sql)
                self._borrowers -= Counter([thread])
                self._gate.notify_all()
            if broken and not is_nested:  # After a failed checkpoint even reads fail, until the file is opened again.
                with self.released():
                    pass

    @contextmanager
    def write(self) -> Iterator[tuple[Sql, Counters]]:
        """Run one transaction. The counters are saved with it."""
        with self._writing, self.read() as sql:
            try:
                sql.begin()
                counters = Counters(*row(sql, "SELECT seq, message, session FROM counters"))
                before = counters.seq
                yield sql, counters
                if counters.seq != before:
                    sql.execute("UPDATE counters SET seq = ?, message = ?, session = ?", astuple(counters))
                sql.commit()
            except BaseException as error:
                with suppress(duckdb.Error):
                    sql.rollback()
                failed = duckdb.IOException | duckdb.TransactionException | duckdb.OutOfMemoryException
                if isinstance(error, failed) and not is_damage(error):
                    raise Unavailable(f"Could not write to {self.path}: {summary(error)}") from error
                raise
            self.counters = counters
            self.commits += 1
        if counters.seq != before:
            self.committed.emit()

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Keep other threads from writing, over any number of reads and transactions."""
        with self._writing:
            yield

    def copy(self, target: Path, without: Collection[str] = ()) -> None:
        """Write the live rows to a new file in the same folder, or under it. The tables *without* are left empty."""
        with self._writing:
            remove(target)
            try:
                with self.read() as sql:
                    sql.execute(f"ATTACH {quoted(str(target))} AS draft ({_OPTIONS})")
                    try:
                        sql.execute("COPY FROM DATABASE memd TO draft (SCHEMA)")
                        for table in [name for name in tables(sql) if name not in without]:
                            sql.execute(f"INSERT INTO draft.{table} FROM memd.{table}")
                        sql.execute("CHECKPOINT draft")
                    finally:
                        sql.execute("DETACH draft")
            except BaseException as error:
                remove(target)
                if isinstance(error, duckdb.Error):
                    raise Unavailable(f"Could not copy {self.path}: {summary(error)}") from error
                raise

    def rewrite(self) -> None:
        """Replace the file with a copy of its live rows, since deleted text lingers in its blocks. Reads go on."""
        draft = self.path.with_name(self.path.name + ".new")
        with self._writing:
            logged = sum(each.stat().st_size for each in self.path.parent.glob(f"{self.path.name}.wal"))
            if shutil.disk_usage(self.path.parent).free < logged + 2**22:  # A failed checkpoint fails the readers too.
                raise Unavailable(f"Could not rewrite {self.path}: No space left on device")
            try:
                with self.released(), self._reopen() as sql:  # A reader can make it fail.
                    sql.execute("CHECKPOINT")
                self.copy(draft)
                with self.released():
                    os.replace(draft, self.path)
                    self.adopt_file()
            except duckdb.Error as error:
                if is_damage(error):
                    raise self._damaged(error) from error
                raise Unavailable(f"Could not rewrite {self.path}: {summary(error)}") from error
            finally:
                remove(draft)
        for backup in self.path.parent.glob(f"{self.path.name}.format*.bak"):
            backup.unlink()

    @contextmanager
    def released(self) -> Iterator[None]:
        """Close the file and keep everyone out. The next reader opens it again."""
        with self._gate:
            self._gate.wait_for(lambda: not self._barred)
            self._barred = True
            self._gate.wait_for(lambda: not self._borrowers)
        try:
            for sql in filter(None, [*self._idle, self._root]):
                sql.close()
            self._idle, self._root = [], None
            yield
        finally:
            with self._gate:
                self._barred = False
                self._gate.notify_all()

    def shed(self) -> None:
        """Give the cache of the file's blocks back to the system, if it has grown. Only closing the file does so."""
        with self.read() as sql:
            (cached,) = row(sql, "SELECT sum(memory_usage_bytes) FROM duckdb_memory()")
        if cached > _KEPT_BYTES:
            with self._writing, self.released():
                pass
            with self.read():
                malloc.trim()

    def close(self) -> None:
        with self.released():
            self._closed = True

    def _reopen(self) -> Sql:
        """Open the file again, unless it has been deleted or swapped for another meanwhile."""
        if not self.path.exists() or self.path.stat().st_ino != self._inode:
            self.is_replaced = True
            raise self._damaged(OSError("It was deleted or replaced while in use"))
        try:
            return connect(self.path, read_only=self._read_only)
        except duckdb.Error as error:
            if is_damage(error):
                raise self._damaged(error) from error
            raise Unavailable(f"Cannot open {self.path}: {summary(error)}") from error

    def _damaged(self, error: Exception) -> Damaged:
        """Note that the file is damaged, and return the error for the caller."""
        self.damage = summary(error)
        self.damaged.emit()
        return Damaged(self.path, self.damage)

    def _migrate(self, sql: Sql, migrations: Sequence[str]) -> None:
        found = 0
        if self.path.exists():
            with _attached(sql, self.path, read_only=True):
                if not tables(sql):
                    raise Damaged(self.path, "It has no tables")
                (found,) = row(sql, "SELECT format FROM counters")
        self.found_format = found
        if found > len(migrations):
            raise NewerFormat(self.path, found)
        if found == len(migrations):
            return
        if self._read_only:
            raise Unavailable(f"{self.path} has the older format {found}. To bring it up to date: memd start")
        # The work is done on a copy, so that a failure or a kill at any point leaves the store as it was.
        draft = self.path.with_name(self.path.name + ".new")
        try:
            remove(draft)
            if found:
                _copy_files(self.path, draft)
            with _attached(sql, draft):
                for script in migrations[found:]:
                    sql.execute(script)
                sql.execute(f"UPDATE counters SET format = {len(migrations)}; CHECKPOINT")
            if found:
                with _attached(sql, self.path):
                    sql.execute("CHECKPOINT")
                shutil.copyfile(self.path, self.path.with_name(f"{self.path.name}.format{found}.bak"))
            os.replace(draft, self.path)
        except (duckdb.Error, OSError) as error:
            if is_damage(error):
                raise
            raise Unavailable(
                f"Could not bring {self.path} from format {found} to {len(migrations)}, "
                f"and it was left as it is: {summary(error)}"
            ) from error
        finally:
            remove(draft)
        log.info("Brought the store from format %d to %d", found, len(migrations))


def log_of(path: Path) -> Path:
    """Return the path of a database file's write-ahead log."""
    return path.with_name(path.name + ".wal")


def read_log(path: Path) -> bytes:
    """Return the bytes of a database file's log, which are none after a clean close."""
    try:
        return log_of(path).read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise Unavailable(f"Cannot open {log_of(path)}, and it was left as it is: {error.strerror}.") from None


def remove(path: Path) -> None:
    """Delete a database file that is not open, with its log."""
    path.unlink(missing_ok=True)
    log_of(path).unlink(missing_ok=True)


def _copy_files(source: Path, target: Path) -> None:
    """Copy a database file that is not open, with its log."""
    shutil.copyfile(source, target)
    if log_of(source).is_file():
        shutil.copyfile(log_of(source), log_of(target))


def read_through(db: Database, without: Collection[str] = ()) -> None:
    """Read every value, but for the tables *without*, which checks each block against its checksum. Raise Damaged."""
    with db.read() as sql:
        for table in set(tables(sql)).difference(without):
            sql.execute(f"SELECT max(hash(COLUMNS(*))) FROM {table}").fetchall()
        if "messages" not in without:  # Only look-ups read the blocks of its index.
            keys = range(1, db.counters.message + 1, _KEYS_PER_PROBE)
            for start in range(0, len(keys), 64):
                query_in(sql, "SELECT seq FROM messages WHERE key IN ({})", keys[start : start + 64])


def tables(sql: Sql) -> list[str]:
    return [
        name
        for (name,) in sql.execute("SELECT table_name FROM duckdb_tables() WHERE database_name = 'memd'").fetchall()
    ]


def row(sql: Sql, query: str, *parameters: object) -> tuple[Any, ...]:
    return sql.execute(query, parameters).fetchall()[0]


def query_in(sql: Sql, query: str, numbers: Collection[int]) -> list[tuple[Any, ...]]:
    """Run *query*, in which `{}` stands for a list of keys or ids of any length."""
    if len(numbers) <= 64:
        return sql.execute(query.format(",".join(str(int(n)) for n in numbers))).fetchall() if len(numbers) else []
    with registered(sql, {"number": np.fromiter(numbers, np.uint64, len(numbers))}):
        return sql.execute(query.format("SELECT number FROM batch")).fetchall()


def insert(sql: Sql, table: str, rows: Collection[Struct], counters: Counters | None = None) -> None:
    """Add records whose fields are the table's columns, stamping each with a seq if *counters* are given.

    As numpy arrays they load 15 times as fast as one by one.
    """
    if not rows:
        return
    columns: dict[str, Any] = {}
    for name, values in zip(next(iter(rows)).__struct_fields__, zip(*map(astuple, rows), strict=True), strict=True):
        kind = _ARRAY_TYPES.get(type(values[0]), object)
        columns[name] = np.array(values, np.uint64 if name in _ID_COLUMNS else kind)
    if counters:
        columns["seq"] = counters.seq + 1 + np.arange(len(rows))
        counters.seq += len(rows)
    with registered(sql, columns):
        sql.execute(f"INSERT INTO {table} BY NAME SELECT * FROM batch")


def columns_of(record: type[Struct]) -> str:
    return ", ".join(f'"{name}"' for name in record.__struct_fields__)


@contextmanager
def registered(sql: Sql, columns: dict[str, Any]) -> Iterator[None]:
    sql.register("batch", columns)
    yield  # After a failure the transaction is rolled back, and the view goes with it.
    sql.unregister("batch")


def connect(path: Path, *, read_only: bool) -> Sql:
    sql = _engine(path.parent)
    try:
        return _attach(sql, path, read_only=read_only)
    except BaseException:
        sql.close()
        raise


def _engine(folder: Path) -> Sql:
    sql = duckdb.connect(
        config={
            "threads": 1,
            "memory_limit": "160MB",
            "temp_directory": str(folder / "tmp"),
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "storage_compatibility_version": "v2.0.0",
        }
    )
    return sql.execute(f"SET allowed_directories=[{quoted(f'{folder}/')}]; SET enable_external_access=false")


def _attach(sql: Sql, path: Path, *, read_only: bool) -> Sql:
    options = "TYPE duckdb, READ_ONLY" if read_only else _OPTIONS
    return sql.execute(f"ATTACH {quoted(str(path))} AS memd ({options}); USE memd")


@contextmanager
def _attached(sql: Sql, path: Path, *, read_only: bool = False) -> Iterator[None]:
    """After a failure the file stays attached, and the caller closes the engine."""
    _attach(sql, path, read_only=read_only)
    yield
    sql.execute("USE memory; DETACH memd")


def is_damage(error: Exception) -> bool:
    """Whether DuckDB found a file's bytes wrong. A path in the message, which can hold any words, does not count."""
    if isinstance(error, duckdb.SerializationException):
        return True
    if type(error) not in _DAMAGE_ERRORS or _LOCKED in str(error):
        return False
    return bool(_DAMAGE.search(_QUOTED_PATH.sub("", str(error))))


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def summary(error: Exception) -> str:
    return str(error).partition("\n")[0][:300]
