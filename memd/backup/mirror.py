"""The second copy: every row of truth, compressed, in a folder of small files that follow the store.

Each file holds the rows of one range of seqs, and one more holds the small tables. Only the files whose rows have
changed are written, each in one step, so new work and a forget both cost little however long the history is.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from memd.backup import frames
from memd.backup.frames import End, Rows, Summary
from memd.errors import Unavailable
from memd.model.ids import make_id, show_id
from memd.runtime.logs import log
from memd.store import tables
from memd.store.database import Database, Sql
from memd.store.migrations import MIGRATIONS
from memd.system import times

SEQS_PER_FILE = 4096
_SMALL_TABLES = "tables.rows"
_STOPPED = "stopped"
"""A file of this name says that the store has not been opened since the copy was last brought up to date."""
_SUMMARY_BYTES = 4096


def folders(data: Path) -> list[Path]:
    """Return the second copies in a data folder, the last written first. There is one for each store that ran there."""
    found = [folder for folder in data.glob("backups/copy-*") if files(folder)]
    return sorted(found, key=lambda folder: max(file.stat().st_mtime for file in files(folder)), reverse=True)


def folder_of(db: Database) -> Path:
    return db.path.parent / f"backups/copy-{db.identity}"


def files(folder: Path) -> list[Path]:
    """Return a copy's files: that of the small tables, and then the newest rows first."""
    return sorted(filter(os.path.isfile, folder.glob("*.rows")), reverse=True)


def contents(file: Path, size: int = -1) -> bytes:
    """A file that cannot be read is as good as a damaged one."""
    try:
        with file.open("rb") as stream:
            return stream.read(size)
    except OSError:
        return b""


def summary_of(file: Path) -> Summary | None:
    """Return None if the file's start is damaged."""
    payload = next(frames.payloads(contents(file, _SUMMARY_BYTES)), None)
    frame = frames.decode(payload) if payload else None
    return frame if isinstance(frame, Summary) else None


def last_seq(folder: Path) -> int:
    """Return how far the store had got when any of the copy's files was written."""
    summaries = map(summary_of, files(folder))
    return max((summary.seq for summary in summaries if summary), default=0)


def is_final(folder: Path) -> bool:
    """Whether the copy is known to hold the store's last write."""
    return os.path.exists(folder / _STOPPED)


def holds_more_than(db: Database) -> bool:
    """Whether a store's copy has rows that the store has never seen, as when another state of it was put in place."""
    folder = folder_of(db)
    seq = last_seq(folder)
    if seq > db.seq:
        return True
    if not seq or (seq == db.seq and is_final(folder)):
        return False
    wanted, found = _wanted(db), set[tuple[str, int]]()
    for file in files(folder):
        summary = summary_of(file)
        if summary and summary.fingerprint != wanted.get(file.name):
            for frame in map(frames.decode, frames.payloads(contents(file))):
                found |= tables.ids_in(frame.table, frame.columns, frame.rows) if isinstance(frame, Rows) else set()
    return not tables.knows_all(db, found)


def damaged_files(folder: Path) -> list[Path]:
    return [file for file in files(folder) if not frames.is_intact(contents(file))]


class Mirror:
    """Keeps one store's copy up to date. The store must hold all that the copy does, which `recovery` sees to."""

    def __init__(self, db: Database) -> None:
        self.folder = folder_of(db)
        self._db = db
        self._lock = threading.Lock()
        self._commits: int | None = None
        self._written: dict[str, str] = {}
        """The fingerprint of each file, by name."""
        with suppress(OSError):  # The first update meets it again, and reports it.
            for leftover in (self.folder / _STOPPED, *self.folder.glob("*.new")):
                leftover.unlink(missing_ok=True)
        for file in files(self.folder):
            summary = summary_of(file)
            self._written[file.name] = summary.fingerprint if summary else ""

    def update(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Bring the copy level with the store. If the store cannot be read, the copy keeps what it has."""
        if self._commits == self._db.commits:
            return
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            # New files take nothing away, so most of a backlog is written while the store's writers go on.
            for name, fingerprint in _wanted(self._db).items():
                if should_stop():
                    return
                with self._lock:
                    if name not in self._written and name != _SMALL_TABLES:
                        self._write(name, fingerprint)
            with self._db.write_lock(), self._lock:
                self._level()
        except OSError as error:
            raise Unavailable(f"Could not write the second copy in {self.folder}: {error.strerror}.") from None

    def check(self) -> None:
        """Have the next update write every file again that is damaged or gone."""
        with self._lock:
            damaged = damaged_files(self.folder)
            if damaged:
                log.warning("%d files of the second copy are damaged, and are being written again", len(damaged))
            present = {file.name for file in files(self.folder)}
            self._written = {name: each for name, each in self._written.items() if name in present}
            self._written |= {file.name: "" for file in damaged}
            self._commits = None

    def finish(self) -> None:
        """Update the copy for the last time. Be the store's sole writer until it is closed."""
        self.check()
        self.update()
        with suppress(OSError):  # Without it, a recovery only says that the last writes may be missing.
            (self.folder / _STOPPED).touch()

    def frames_without(self, table: str) -> Iterator[bytes]:
        """Yield the whole copy but for one of the small tables. Be the store's sole writer."""
        self.check()
        self.update()
        small, *others = files(self.folder)
        for frame in map(frames.decode, frames.payloads(small.read_bytes())):
            if isinstance(frame, Summary):
                frame.counts[table] = 0
            if not isinstance(frame, Rows) or frame.table != table:
                yield frames.encode(frame)
        yield from map(Path.read_bytes, others)

    def _level(self) -> None:
        """A changed row moves to the newest file. That is written first, so a kill leaves the row in one or both."""
        wanted = _wanted(self._db)
        for name, fingerprint in wanted.items():
            if self._written.get(name) != fingerprint or not (self.folder / name).exists():
                self._write(name, fingerprint)
        for name in self._written.keys() - wanted.keys():
            (self.folder / name).unlink(missing_ok=True)
            del self._written[name]
        _sync(self.folder)
        self._commits = self._db.commits

    def _write(self, name: str, fingerprint: str) -> None:
        draft = self.folder / f"{name}.new"
        try:
            with draft.open("wb") as stream, self._db.read() as sql:
                stream.writelines(_encoded(self._db, sql, name, fingerprint))
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)
        self._written[name] = fingerprint


def _wanted(db: Database) -> dict[str, str]:
    """Return the fingerprint that each file should have, in the order of writing."""
    with db.read() as sql:
        ranges = tables.range_fingerprints(sql, SEQS_PER_FILE)
        small = tables.unstamped_fingerprint(sql)
    newest_first = sorted(ranges.items(), reverse=True)
    texts = {f"{number:09d}.rows": text for number, text in newest_first}
    texts[_SMALL_TABLES] = f"{small} {newest_first}"  # It holds the counts of all tables.
    return {name: show_id(make_id(str(len(MIGRATIONS)), text)) for name, text in texts.items()}


def _encoded(db: Database, sql: Sql, name: str, fingerprint: str) -> Iterator[bytes]:
    """Yield the frames of one file."""
    summary = Summary(db.identity, len(MIGRATIONS), db.seq, times.now(), fingerprint)
    if name == _SMALL_TABLES:
        summary.counts = tables.counts(sql)
        names, where = tables.unstamped(sql), "true"
    else:
        first = int(name.removesuffix(".rows")) * SEQS_PER_FILE
        names, where = list(tables.STAMPED), f"seq >= {first} AND seq < {first + SEQS_PER_FILE}"
    yield frames.encode(summary)
    for table in names:
        for batch in tables.select(sql, table, where):
            yield frames.encode(Rows(table, list(batch.columns), list(batch.rows)))
    yield frames.encode(End())


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
