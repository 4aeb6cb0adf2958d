"""Read an agent's SQLite database without changing it, making a file beside it, or holding up its writer.

A database is read in short passes. Each pass leaves hashes of what it saw, so that the next gets only what has changed.
"""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from memd.ingest import jsonl
from memd.ingest.file_signature import short_hash, signature_of
from memd.ingest.jsonl import Record

T = TypeVar("T")

SMALL_BYTES = 64 * 2**20
"""Up to this size, every pass looks for changes everywhere."""
SESSIONS_ALWAYS_CHECKED = 20
"""In a larger database, a pass checks this many of the latest sessions, and as many others in rotation."""
PASS_BYTES = 4 * 2**20
_PASS_SECONDS = 1
_MAX_COPY_BYTES = 512 * 2**20
_WAL_HEADER_BYTES = 32
_LOCK_WAIT_SECONDS = 0.2


class Unreadable(Exception):
    """A file cannot be read at all. The message says why, and quotes nothing of the file."""


class Busy(Unreadable):
    """A database cannot be read just now. Another try may work, even if the file does not change."""


class Database:
    """One pass over a database."""

    def __init__(self, connection: sqlite3.Connection, tables: Collection[str], *, size: int, seen: dict[str, Any]):
        """Limit the connection to reading *tables*. *seen* holds the earlier passes' hashes, and is updated."""
        existing = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        self.tables = {name for (name,) in existing if name in tables}
        """Those of the named tables that exist. No other can be read."""
        self.is_empty = not existing
        self.more = False
        """The pass has used up its time or its bytes, and changes are left for the next."""
        self._connection = connection
        self._size = size
        self._seen = seen
        self._bytes_read = 0
        self._deadline: float | None = None
        connection.set_authorizer(self._authorise)

    def rows(self, query: str, *values: object) -> sqlite3.Cursor:
        """Run a query with *values* for its placeholders, and return its rows."""
        return self._connection.execute(query, values)

    def value(self, query: str, *values: object) -> Any:
        """Return the first column of a query's first row, or None if there is no row."""
        row = self.rows(query, *values).fetchone()
        return None if row is None else row[0]

    def record(self, text: str | bytes | None) -> Record:
        """Return the JSON object in a column. Its size counts towards the bytes that a pass may read."""
        self._bytes_read += len(text or "")
        if isinstance(text, str):
            return jsonl.parse_object(text.encode())
        return jsonl.parse_object(text or b"{}")

    def changed(self, name: str, rows: Iterable[T], *, together: int = 16) -> Iterator[T]:
        """Yield those of a list of rows that are new or differ from the last pass, and some of their neighbours.

        Args:
            name: Tells this list from the database's other lists.
            rows: In a stable order, each with its id and whatever shows a change.
            together: How many rows share a hash, and so are yielded together.
        """
        hashes = self._seen.setdefault("rows", {}).setdefault(name, [])
        remaining = iter(rows)
        number = 0
        while not self.more:
            group = list(islice(remaining, together))
            if not group:
                return
            digest = short_hash([tuple(row) if isinstance(row, sqlite3.Row) else row for row in group])
            if number >= len(hashes) or hashes[number] != digest:
                if self._is_pass_used_up():
                    self.more = True
                    return
                yield from group
                if self.more:  # A list inside one of these rows was left unfinished.
                    return
                hashes[number : number + 1] = [digest]
                if self._deadline is None:  # The clock starts after the first change, so every pass gets somewhere.
                    self._deadline = time.monotonic() + _PASS_SECONDS
            number += 1

    def active(self, stamps: Mapping[str, object]) -> Iterator[str]:
        """Yield the ids of the sessions that are worth checking for changes.

        Args:
            stamps: For each session, the latest first, a value that is cheap to get and shows most changes. A stamp
                can miss a row that is updated in place. So besides the sessions whose stamp has changed, the latest
                few are yielded and, in rotation, a few of the rest.
        """
        known = self._seen.setdefault("stamps", {})
        first_in_turn = self._seen.get("turn", 0) % max(len(stamps), 1)
        self._seen["turn"] = first_in_turn + SESSIONS_ALWAYS_CHECKED
        in_turn = range(first_in_turn, first_in_turn + SESSIONS_ALWAYS_CHECKED)
        for position, (session, stamp) in enumerate(stamps.items()):
            is_due = self._size <= SMALL_BYTES or position < SESSIONS_ALWAYS_CHECKED or position in in_turn
            digest = short_hash(stamp)
            if is_due or known.get(session) != digest:
                known.pop(session, None)
                yield session
                if self.more:
                    return
                known[session] = digest

    def _is_pass_used_up(self) -> bool:
        return self._deadline is not None and (self._bytes_read >= PASS_BYTES or time.monotonic() > self._deadline)

    def _authorise(self, action: int, table: str | None, *_: str | None) -> int:
        is_query = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
        is_allowed = is_query or (action == sqlite3.SQLITE_READ and table in self.tables)
        return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


@contextmanager
def open_database(path: Path, tables: Collection[str], seen: dict[str, Any]) -> Iterator[Database]:
    """Open a database for one pass. *tables* and *seen* are as for `Database`.

    Raises:
        Unreadable: For any fault of the database, also while it is in use.
        Busy: It is locked, or it was read without a lock and changed meanwhile.
    """
    real_path = os.path.realpath(path)
    before = signature_of(real_path, os.stat(real_path))
    has_wal = _size(f"{real_path}-wal") > _WAL_HEADER_BYTES
    takes_lock = os.path.exists(f"{real_path}-shm") if has_wal else _size(f"{real_path}-journal") > 0

    def check_unchanged() -> None:
        if not takes_lock and signature_of(real_path, os.stat(real_path)) != before:
            raise Busy("it kept changing while it was read")

    try:
        with ExitStack() as stack:
            # Even with `mode=ro`, SQLite makes the `-wal` and `-shm` files that it misses, and writes to the latter.
            if takes_lock:
                uri = f"{Path(real_path).as_uri()}?mode=ro&readonly_shm=1"
            elif not has_wal:
                uri = f"{Path(real_path).as_uri()}?mode=ro&immutable=1"
            elif before.size <= _MAX_COPY_BYTES:  # SQLite reads a log only with an index, which it must make elsewhere.
                copy = stack.enter_context(_temporary_copy(real_path))
                uri = f"{copy.as_uri()}?mode=ro"
            else:
                raise Unreadable("it has a -wal file but no -shm file, so it waits until its agent opens it")
            connection = stack.enter_context(_read_transaction(uri))
            yield Database(connection, tables, size=before.size, seen=seen)
    except sqlite3.Error as error:
        check_unchanged()
        raise _as_unreadable(error) from None
    check_unchanged()


@contextmanager
def _temporary_copy(path: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="memd-") as folder:
        copy = Path(folder, "copy")
        for suffix in ("", "-wal"):
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        yield copy


@contextmanager
def _read_transaction(uri: str) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(uri, uri=True, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)) as connection:
        connection.row_factory = sqlite3.Row
        connection.text_factory = lambda raw: raw.decode("utf-8-sig", "replace")
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("BEGIN")
        yield connection


def _as_unreadable(error: sqlite3.Error) -> Unreadable:
    primary_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF  # Of an extended code.
    if primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return Unreadable("it is damaged, or not a SQLite database")
    if primary_code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_AUTH):
        return Unreadable("its tables are not as expected. The format may be newer than this memd")
    return Busy(f"it is locked or half-written ({error.sqlite_errorname}), and will be tried again")


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0
