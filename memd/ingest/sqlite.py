"""Read an agent's SQLite database without changing it, making a file beside it, or holding up its writer."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from hashlib import blake2b
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from memd.ingest import jsonl
from memd.ingest.jsonl import Record
from memd.system import files

Signature = tuple[int, int, int, int]
T = TypeVar("T")

SMALL_BYTES = 64 * 2**20
"""Up to this size, every pass looks for changes everywhere."""
_COPY_BYTES = 512 * 2**20
_PASS_BYTES = 4 * 2**20
_PASS_SECONDS = 1
_LOG_HEADER_BYTES = 32
_ALWAYS_LOOKED_AT = 20
_TEXT_FILES = (".json", ".jsonl", ".md", ".zst")


class Unreadable(Exception):
    """The message says why, and quotes nothing."""


class Busy(Unreadable):
    """Another try may work, even if the file does not change."""


def may_have_log(path: str) -> bool:
    return not path.endswith(_TEXT_FILES)


def signature(path: str, info: os.stat_result) -> Signature:
    """Return a file's inode, size, time of change and a number that tells other changes. Its `-wal` is part of it."""
    try:
        log = os.stat(f"{path}-wal") if may_have_log(path) else None
    except OSError:
        log = None
    if not log:
        return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns
    try:  # A commit is in the log a moment before the log's index lets readers see it.
        with files.open_regular(f"{path}-shm") as index:
            commit = index.read(48)
    except OSError:
        commit = b""
    rest = _digest((info.st_ctime_ns, info.st_mtime_ns, log.st_mtime_ns, commit))
    return info.st_ino, info.st_size + log.st_size, max(info.st_mtime_ns, log.st_mtime_ns), rest


class Database:
    """One short look at a database. It keeps hashes in *seen*, so that the next gets only what has changed."""

    def __init__(self, connection: sqlite3.Connection, tables: Collection[str], size: int, seen: dict[str, Any]):
        listed = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        self.tables = {name for (name,) in listed if name in tables}
        """Those of the named tables that exist. No other can be read."""
        self.is_empty = not listed
        self.more = False
        """The pass has had its share, and changes are left for the next."""
        self._connection, self._size, self._seen = connection, size, seen
        self._read, self._deadline = 0, 0.0
        connection.set_authorizer(self._authorise)

    def rows(self, query: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(query, values)

    def value(self, query: str, *values: object) -> Any:
        """Return the first column of the first row, or None."""
        return next((row[0] for row in self.rows(query, *values)), None)

    def record(self, text: str | bytes | None) -> Record:
        """Return the JSON object in a column. Its size counts towards the pass's share."""
        self._read += len(text or "")
        return jsonl.parse_object(text.encode() if isinstance(text, str) else text or b"{}")

    def changed(self, name: str, rows: Iterable[T], *, together: int = 16) -> Iterator[T]:
        """Yield those of a list of *rows* that are new or differ from the last pass, and some of their neighbours.

        Give them in a lasting order, each with its id and whatever shows a change. One hash is kept for so many
        *together*.
        """
        hashes, number, rest = self._seen.setdefault("rows", {}).setdefault(name, []), 0, iter(rows)
        while not self.more and (group := list(islice(rest, together))):
            digest = _digest([tuple(row) if isinstance(row, sqlite3.Row) else row for row in group])
            if hashes[number : number + 1] != [digest]:
                # The clock starts after the first change, so that every pass gets somewhere.
                if self._deadline and (self._read >= _PASS_BYTES or time.monotonic() > self._deadline):
                    self.more = True
                    return
                yield from group
                if self.more:  # A list inside one of these rows was left unfinished.
                    return
                hashes[number : number + 1] = [digest]
                self._deadline = self._deadline or time.monotonic() + _PASS_SECONDS
            number += 1

    def active(self, stamps: Mapping[str, object]) -> Iterator[str]:
        """Yield the sessions that are worth a look, given a cheap stamp for each, the latest first.

        A stamp can miss a row that is updated in place. So besides those whose stamp has changed, these are the
        latest few and, in turn, a few of the rest.
        """
        known, turn = self._seen.setdefault("stamps", {}), self._seen.get("turn", 0) % max(len(stamps), 1)
        self._seen["turn"] = turn + _ALWAYS_LOOKED_AT
        for place, (name, stamp) in enumerate(stamps.items()):
            due = self._size <= SMALL_BYTES or place < _ALWAYS_LOOKED_AT or 0 <= place - turn < _ALWAYS_LOOKED_AT
            if known.get(name) != (digest := _digest(stamp)) or due:
                known.pop(name, None)
                yield name
                if self.more:
                    return
                known[name] = digest

    def _authorise(self, action: int, table: str | None, *_: str | None) -> int:
        reads = action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
        allowed = reads or (action == sqlite3.SQLITE_READ and table in self.tables)
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


@contextmanager
def opened(path: Path, tables: Collection[str], seen: dict[str, Any]) -> Iterator[Database]:
    """Raise Unreadable for any fault of the database, also while it is in use, and at the end if it was torn.

    Even with `mode=ro`, SQLite makes the `-wal` and `-shm` files that it misses, and writes to the latter.
    """
    real = os.path.realpath(path)
    before = signature(real, os.stat(real))
    logged = _size(f"{real}-wal") > _LOG_HEADER_BYTES
    locked = os.path.exists(f"{real}-shm") if logged else _size(f"{real}-journal") > 0

    def check_whole() -> None:
        if not locked and signature(real, os.stat(real)) != before:
            raise Busy("it kept changing while it was read")

    try:
        with ExitStack() as stack:
            if locked:
                uri = f"{Path(real).as_uri()}?mode=ro&readonly_shm=1"
            elif not logged:
                uri = f"{Path(real).as_uri()}?mode=ro&immutable=1"
            elif before[1] <= _COPY_BYTES:  # SQLite reads a log only with an index, which it has to make elsewhere.
                copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="memd-")), "copy")
                for suffix in ("", "-wal"):
                    shutil.copyfile(f"{real}{suffix}", f"{copy}{suffix}")
                uri = f"{copy.as_uri()}?mode=ro"
            else:
                raise Unreadable("it has a -wal file but no -shm file, so it waits until its agent opens it")
            connection = stack.enter_context(closing(sqlite3.connect(uri, uri=True, timeout=0.2, isolation_level=None)))
            connection.row_factory, connection.text_factory = (
                sqlite3.Row,
                lambda raw: raw.decode("utf-8-sig", "replace"),
            )
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.execute("BEGIN")
            yield Database(connection, tables, before[1], seen)
    except sqlite3.Error as error:
        check_whole()
        raise _explained(error) from None
    check_whole()


def _explained(error: sqlite3.Error) -> Unreadable:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return Unreadable("it is damaged, or not a SQLite database")
    if code in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_AUTH):
        return Unreadable("its tables are not as expected. The format may be newer than this memd")
    return Busy(f"it is locked or half-written ({error.sqlite_errorname}), and will be tried again")


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def _digest(value: object) -> int:
    return int.from_bytes(blake2b(repr(value).encode(), digest_size=6).digest())
