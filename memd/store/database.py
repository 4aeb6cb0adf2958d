"""Open the DuckDB file, bring it to today's format, and share it between threads."""

import os
import re
import shutil
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from memd import heap
from memd.errors import Unavailable
from memd.logs import log, log_failure
from memd.store.migrations import MIGRATIONS

Sql = duckdb.DuckDBPyConnection
_OPTIONS = "TYPE duckdb, ROW_GROUP_SIZE 8192"  # Small row groups keep checkpoints short.
_KEPT_BYTES = 16 * 2**20
_DAMAGE = re.compile(r"(?i)corrupt|checksum|not a valid DuckDB|could not read enough|failure while replaying WAL")
_ARRAY_TYPES = {int: np.int64, bool: np.bool_}
_ID_COLUMNS = ("id", "parent", "memory", "basis", "message", "target", "holding", "revision")


class Damaged(Unavailable):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged ({cause.rstrip('.')}). To recover what can be read: memd doctor")
        self.cause = cause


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
        self._users = 0
        self._barred = False
        self._idle: list[Sql] = []
        self._root: Sql | None = None
        self._closed = False
        self.damage: str | None = None
        """What a read has found wrong with the file."""
        try:
            self._root = _engine(path.parent)  # Starting one takes 50 ms, so the same one checks the format.
            self._migrate(self._root, migrations)
            _attach(self._root, path, read_only=read_only)
            with self.read() as sql:
                self.identity, self.seq = row(sql, "SELECT store::VARCHAR, seq FROM counters")
        except (duckdb.Error, Damaged) as error:
            self.close()
            if isinstance(error, Damaged | duckdb.CatalogException) or is_damage(error):
                raise Damaged(path, error.cause if isinstance(error, Damaged) else _summary(error)) from error
            raise Unavailable(f"Cannot open {path}, and it was left as it is: {_summary(error)}") from error

    @contextmanager
    def read(self) -> Iterator[Sql]:
        """Lend a cursor. Do not ask for another while holding it."""
        with self._gate:
            self._gate.wait_for(lambda: not self._barred)
            if self._closed:
                raise Unavailable("memd is stopping.")
            self._root = self._root or _connect(self.path, read_only=self._read_only)
            sql = self._idle.pop() if self._idle else self._root.cursor().execute("USE memd")
            self._users += 1
        broken = False
        try:
            yield sql
        except duckdb.Error as error:
            broken = isinstance(error, duckdb.FatalException | duckdb.IOException)  # A failed CHECKPOINT is either.
            if not broken and not is_damage(error):
                raise
            log_failure("The store", error)
            if is_damage(error):
                self.damage = str(damage := Damaged(self.path, _summary(error)))
                raise damage from error
            raise Unavailable(f"The store failed and is being reopened: {_summary(error)}") from error
        finally:
            with self._gate:
                self._idle.append(sql)
                self._users -= 1
                self._gate.notify_all()
            if broken:  # After a failed checkpoint even reads fail, until the file is opened again.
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
                if isinstance(error, duckdb.IOException | duckdb.TransactionException | duckdb.OutOfMemoryException):
                    raise Unavailable(f"Could not write to {self.path}: {_summary(error)}") from error
                raise
            self.seq = counters.seq

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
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
                    raise Unavailable(f"Could not copy {self.path}: {_summary(error)}") from error
                raise

    def rewrite(self) -> None:
        """Replace the file with a copy of its live rows, since deleted text lingers in its blocks. Reads go on."""
        draft = self.path.with_name(self.path.name + ".new")
        with self._writing:
            logged = sum(each.stat().st_size for each in self.path.parent.glob(f"{self.path.name}.wal"))
            if shutil.disk_usage(self.path.parent).free < logged + 2**22:  # A failed checkpoint fails the readers too.
                raise Unavailable(f"Could not rewrite {self.path}: No space left on device")
            try:
                with self.released(), _connect(self.path, read_only=False) as sql:  # A reader can make it fail.
                    sql.execute("CHECKPOINT")
                self.copy(draft)
                with self.released():
                    os.replace(draft, self.path)
            except duckdb.Error as error:
                raise Unavailable(f"Could not rewrite {self.path}: {_summary(error)}") from error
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
            self._gate.wait_for(lambda: not self._users)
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
                heap.trim()

    def close(self) -> None:
        with self.released():
            self._closed = True

    def _migrate(self, sql: Sql, migrations: Sequence[str]) -> None:
        found = 0
        if self.path.exists():
            with _attached(sql, self.path, read_only=True):
                (found,) = row(sql, "SELECT format FROM counters")
        if found > len(migrations):
            raise Unavailable(
                f"{self.path} has format {found}, and this memd reads up to {len(migrations)}. "
                "It was left as it is. Upgrade memd."
            )
        if found == len(migrations):
            return
        if self._read_only:
            raise Unavailable(f"{self.path} has the older format {found}. To bring it up to date: memd start")
        # The work is done on a copy, so that a failure or a kill at any point leaves the store as it was.
        draft = self.path.with_name(self.path.name + ".new")
        remove(draft)
        if found:
            with _attached(sql, self.path):
                sql.execute("CHECKPOINT")
            shutil.copyfile(self.path, self.path.with_name(f"{self.path.name}.format{found}.bak"))
            shutil.copyfile(self.path, draft)
        with _attached(sql, draft):
            for script in migrations[found:]:
                sql.execute(script)
            sql.execute(f"UPDATE counters SET format = {len(migrations)}; CHECKPOINT")
        os.replace(draft, self.path)
        log.info("Brought the store from format %d to %d", found, len(migrations))


def remove(path: Path) -> None:
    """Delete a database file that is not open, with its log."""
    for file in (path, path.with_name(path.name + ".wal")):
        file.unlink(missing_ok=True)


def tables(sql: Sql) -> list[str]:
    return [
        name
        for (name,) in sql.execute("SELECT table_name FROM duckdb_tables() WHERE database_name = 'memd'").fetchall()
    ]


def row(sql: Sql, query: str, *parameters: object) -> tuple[Any, ...]:
    return sql.execute(query, parameters).fetchall()[0]


def among(sql: Sql, query: str, numbers: Collection[int]) -> list[tuple[Any, ...]]:
    """Run *query*, in which `{}` stands for a list of keys or ids of any length."""
    if len(numbers) <= 64:
        return sql.execute(query.format(",".join(str(int(n)) for n in numbers))).fetchall() if len(numbers) else []
    with _registered(sql, {"number": np.fromiter(numbers, np.uint64, len(numbers))}):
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
    with _registered(sql, columns):
        sql.execute(f"INSERT INTO {table} BY NAME SELECT * FROM batch")


def columns_of(record: type[Struct]) -> str:
    return ", ".join(f'"{name}"' for name in record.__struct_fields__)


@contextmanager
def _registered(sql: Sql, columns: dict[str, Any]) -> Iterator[None]:
    sql.register("batch", columns)
    yield  # After a failure the transaction is rolled back, and the view goes with it.
    sql.unregister("batch")


def _connect(path: Path, *, read_only: bool) -> Sql:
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
    return isinstance(error, duckdb.SerializationException) or (
        isinstance(error, duckdb.Error) and bool(_DAMAGE.search(str(error)))
    )


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _summary(error: duckdb.Error) -> str:
    return str(error).partition("\n")[0][:300]
