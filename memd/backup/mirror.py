"""The second copy: a folder of small, compressed files that mirror the store, and from which it can be recovered.

A row gets a new seq, a number from one rising counter, whenever it changes. Each file holds the rows of one range of
seqs, and one more file holds the small tables, whose rows have no seq. Only the files whose rows have changed are
written, each atomically, so saving and forgetting both cost little however long the history is. A file's fingerprint is
a hash of its rows. A file is a series of frames: see `frames`.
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
from memd.store.database import Database
from memd.store.migrations import MIGRATIONS
from memd.store.schema import STAMPED
from memd.store.sql import Sql
from memd.system import times

BACKUPS_FOLDER = "backups"
"""The folder, beside the store's file, that holds the second copies."""
_SEQS_PER_FILE = 4096
_SMALL_TABLES_FILE = "tables.rows"
_STOPPED_FILE = "stopped"
"""A file of this name says that the store has not been opened since the copy was last brought up to date."""
_SUMMARY_BYTES = 4096
"""A file's first frame lies within this many bytes."""
_DAMAGED = ""
"""The fingerprint that a damaged file is taken to have. No rows have it, so the file is written again."""


def folders(data_folder: Path) -> list[Path]:
    """Return the second copies in a data folder, the last written first. There is one for each store that ran there."""

    def last_written(folder: Path) -> float:
        return max(file.stat().st_mtime for file in files(folder))

    copies = [folder for folder in (data_folder / BACKUPS_FOLDER).glob("copy-*") if files(folder)]
    return sorted(copies, key=last_written, reverse=True)


def folder_of(db: Database) -> Path:
    """Return the folder of a store's own second copy, which may not exist yet."""
    return db.path.parent / BACKUPS_FOLDER / f"copy-{db.identity}"


def files(folder: Path) -> list[Path]:
    """Return a copy's files: that of the small tables, and then the newest rows first."""
    return sorted(filter(os.path.isfile, folder.glob("*.rows")), reverse=True)


def read_file(file: Path, max_bytes: int = -1) -> bytes:
    """Return a file's first *max_bytes*, or with -1 all. An unreadable file gives no bytes, so it counts as damaged."""
    try:
        with file.open("rb") as stream:
            return stream.read(max_bytes)
    except OSError:
        return b""


def last_seq(folder: Path) -> int:
    """Return the highest seq that the store had reached when any of a copy's files was written, or 0."""
    summaries = map(_read_summary, files(folder))
    return max((summary.seq for summary in summaries if summary), default=0)


def is_final(folder: Path) -> bool:
    """Whether a copy is known to hold the store's last write."""
    return os.path.exists(folder / _STOPPED_FILE)


def damaged_files(folder: Path) -> list[Path]:
    """Return those of a copy's files that are damaged or cannot be read."""
    return [file for file in files(folder) if not frames.is_intact(read_file(file))]


def holds_more_than(db: Database) -> bool:
    """Whether a store's copy has rows that the store has never seen, as when its file was swapped for an older one."""
    folder = folder_of(db)
    copy_seq = last_seq(folder)
    if copy_seq > db.seq:
        return True
    if not copy_seq or (copy_seq == db.seq and is_final(folder)):
        return False
    fingerprints = _current_fingerprints(db)
    ids: tables.ContentIds = set()
    for file in files(folder):
        summary = _read_summary(file)
        if summary and summary.fingerprint != fingerprints.get(file.name):
            ids |= _content_ids(file)
    return not tables.knows_all(db, ids)


class Mirror:
    """Keeps one store's second copy up to date. The store must hold all that the copy does: recovery ensures it."""

    def __init__(self, db: Database) -> None:
        self.folder = folder_of(db)
        self._db = db
        self._lock = threading.Lock()
        self._copied_commits: int | None = None
        """The store's count of commits when the copy was last up to date."""
        self._written: dict[str, str] = {}
        """The fingerprint of each file, by name."""
        with suppress(OSError):  # The first update meets the failure again, and reports it.
            for leftover in (self.folder / _STOPPED_FILE, *self.folder.glob("*.new")):
                leftover.unlink(missing_ok=True)
        for file in files(self.folder):
            summary = _read_summary(file)
            self._written[file.name] = summary.fingerprint if summary else _DAMAGED

    def update(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        """Bring the copy up to date, unless *should_stop* turns true on the way. Raise Unavailable if that fails.

        If the store cannot be read, the copy keeps what it has.
        """
        if self._copied_commits == self._db.commits:
            return
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            # Adding a file cannot lose a row, so new files, most of a backlog, are written without the write lock.
            commits_before = self._db.commits
            fingerprints = _current_fingerprints(self._db)
            for name, fingerprint in fingerprints.items():
                if should_stop():
                    return
                with self._lock:
                    if name not in self._written and name != _SMALL_TABLES_FILE:
                        self._write_file(name, fingerprint)
            with self._db.write_lock(), self._lock:
                if self._db.commits != commits_before:
                    fingerprints = _current_fingerprints(self._db)
                self._replace_outdated_files(fingerprints)
        except OSError as error:
            raise Unavailable(f"Could not write the second copy in {self.folder}: {error.strerror}.") from None

    def check(self) -> None:
        """Read every file, and have the next update write again those that are damaged or gone."""
        with self._lock:
            damaged = damaged_files(self.folder)
            if damaged:
                log.warning("%d files of the second copy are damaged, and are being written again", len(damaged))
            present = {file.name for file in files(self.folder)}
            self._written = {name: fingerprint for name, fingerprint in self._written.items() if name in present}
            self._written |= {file.name: _DAMAGED for file in damaged}
            self._copied_commits = None

    def finish(self) -> None:
        """Update the copy for the last time, and mark it as final. Nothing may be written to the store afterwards."""
        self.check()
        self.update()
        with suppress(OSError):  # Without the mark, a recovery only says that the last writes may be missing.
            (self.folder / _STOPPED_FILE).touch()

    def frames_without(self, table: str) -> Iterator[bytes]:
        """Update the copy, and yield its bytes without one small *table*'s rows. The caller holds the write lock."""
        self.check()
        self.update()
        small_tables_file, *other_files = files(self.folder)
        for frame in frames.decode_all(small_tables_file.read_bytes()):
            if isinstance(frame, Summary):
                frame.counts[table] = 0
            if not isinstance(frame, Rows) or frame.table != table:
                yield frames.encode(frame)
        for file in other_files:
            yield file.read_bytes()

    def _replace_outdated_files(self, fingerprints: dict[str, str]) -> None:
        """Write the files whose rows have changed, and delete those that have no rows left.

        A changed row moves to the newest file. That is written first, so a kill leaves the row in one file or in both.
        """
        for name, fingerprint in fingerprints.items():
            if self._written.get(name) != fingerprint or not (self.folder / name).exists():
                self._write_file(name, fingerprint)
        for name in self._written.keys() - fingerprints.keys():
            (self.folder / name).unlink(missing_ok=True)
            del self._written[name]
        _fsync_folder(self.folder)
        self._copied_commits = self._db.commits

    def _write_file(self, name: str, fingerprint: str) -> None:
        """Replace a file atomically. Its frames are streamed, since thousands of messages can be large."""
        draft = self.folder / f"{name}.new"
        try:
            with draft.open("wb") as stream, self._db.read() as sql:
                stream.writelines(map(frames.encode, self._frames_of(sql, name, fingerprint)))
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(self.folder / name)
        finally:
            draft.unlink(missing_ok=True)
        self._written[name] = fingerprint

    def _frames_of(self, sql: Sql, name: str, fingerprint: str) -> Iterator[frames.Frame]:
        """Yield the frames that the file of this name is to hold."""
        summary = Summary(
            store=self._db.identity, format=len(MIGRATIONS), seq=self._db.seq, time=times.now(), fingerprint=fingerprint
        )
        if name == _SMALL_TABLES_FILE:
            summary.counts = tables.row_counts(sql)
            table_names = [table for table, count in summary.counts.items() if count and table not in STAMPED]
            condition = "true"
        else:
            first_seq = int(name.removesuffix(".rows")) * _SEQS_PER_FILE
            table_names = list(STAMPED)
            condition = f"seq >= {first_seq} AND seq < {first_seq + _SEQS_PER_FILE}"
        yield summary
        for table in table_names:
            for batch in tables.select_batches(sql, table, condition):
                yield Rows(table, list(batch.columns), list(batch.rows))
        yield End()


def _read_summary(file: Path) -> Summary | None:
    """Return the first frame of a copy's file, or None if the file's start is damaged."""
    first_frame = next(frames.decode_all(read_file(file, _SUMMARY_BYTES)), None)
    return first_frame if isinstance(first_frame, Summary) else None


def _content_ids(file: Path) -> tables.ContentIds:
    ids: tables.ContentIds = set()
    for frame in frames.decode_all(read_file(file)):
        if isinstance(frame, Rows):
            ids |= tables.content_ids_in(tables.Batch(frame.table, frame.columns, frame.rows))
    return ids


def _current_fingerprints(db: Database) -> dict[str, str]:
    """Return, by name and in the order of writing, the fingerprint of each file that an up-to-date copy has."""
    with db.read() as sql:
        of_ranges = tables.range_fingerprints(sql, _SEQS_PER_FILE)
        of_small_tables = tables.small_tables_fingerprint(sql)
    newest_first = sorted(of_ranges.items(), reverse=True)
    texts = {f"{number:09d}.rows": text for number, text in newest_first}
    texts[_SMALL_TABLES_FILE] = f"{of_small_tables} {newest_first}"  # That file holds the counts of all tables.
    return {name: show_id(make_id(str(len(MIGRATIONS)), text)) for name, text in texts.items()}


def _fsync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
