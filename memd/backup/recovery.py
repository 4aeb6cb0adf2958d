"""Recover a store that is damaged, missing or out of date, and record what was done.

A new store is built from what can be read of the old file, its write-ahead log, and the second copy that memd keeps
by itself. The old file is set aside in the data folder.
"""

import os
import shutil
import time
from contextlib import closing
from pathlib import Path

from memd.backup import mirror
from memd.backup.rebuild import SCRATCH_FOLDER, Rebuilt, rebuild, scratch_folder
from memd.backup.store_states import FrameState
from memd.errors import Unavailable
from memd.runtime.logs import log
from memd.store import recoveries, wal
from memd.store.database import Damaged, Database
from memd.store.database_files import delete_database, log_path, read_log
from memd.store.recoveries import Recovery
from memd.store.upgrade import NewerFormat
from memd.system import times

_INDEX_FOLDERS = ("keywords", "vectors")


def open_store(path: Path) -> Database:
    """Open the store, after recovering it if it is damaged or missing."""
    shutil.rmtree(path.parent / SCRATCH_FOLDER, ignore_errors=True)
    if not path.exists() and mirror.folders(path.parent):
        recover(path, "was missing")
    elif wal.read(read_log(path)).damaged_stretches:
        recover(path, "had a damaged log")
    try:
        db = Database(path)
    except Damaged:
        recover(path, "was damaged")
        db = Database(path)
    try:
        if _lacks_rows_of_its_copy(db):
            _disown_copy(db)
    except Damaged:
        db.close()
        recover(path, "was damaged")
        return Database(path)
    return db


def recover(path: Path, trouble: str, running: Database | None = None) -> bool:
    """Replace a store that is not open with all that can be read of it and its copy. Return whether nothing was lost.

    Args:
        trouble: What was wrong, as the words that follow "the store" in the report, such as "was damaged".
        running: The handle of a daemon that goes on with the new store. Its file must be closed meanwhile.
    """
    try:
        with scratch_folder(path.parent) as scratch:
            aside = _aside_path(path) if path.exists() else None
            rebuilt = _rebuild_from_remains(path, scratch, running)
            report = _describe_recovery(trouble, rebuilt)
            aside_name = aside.name if aside else None
            with closing(Database(rebuilt.path)) as db:
                recoveries.add(db, Recovery(time=times.now(), aside=aside_name, whole=rebuilt.is_whole, report=report))
                db.rewrite()
            if not rebuilt.is_whole and not running:
                _delete_indexes(path.parent)
            _replace_store(path, rebuilt.path, aside)
    except OSError as error:
        raise Unavailable(f"{path} {trouble}, and could not be recovered: {error.strerror}.") from None
    except NewerFormat as error:
        raise NewerFormat(path.parent / mirror.BACKUPS_FOLDER, error.found) from None
    log.warning("%s", report)
    return rebuilt.is_whole


def _lacks_rows_of_its_copy(db: Database) -> bool:
    copy = FrameState.open_folder(mirror.folder_of(db))
    if not copy:
        return False
    # A store of an older format than its copy was put back for an older release, and has diverged since.
    return copy.format > db.found_format or mirror.holds_more_than(db)


def _disown_copy(db: Database) -> None:
    """Rename the store's second copy, so that `keeper` takes it for another store's and adds its rows to this one."""
    _delete_indexes(db.path.parent)
    folder = mirror.folder_of(db)
    folder.rename(f"{folder}-{time.time_ns()}")
    report = f"On {times.day(times.now())} the store lacked some of what its second copy held, and memd added that."
    recoveries.add(db, Recovery(time=times.now(), aside=None, whole=True, report=report))
    log.warning("%s", report)


def _delete_indexes(data_folder: Path) -> None:
    """Delete the search indexes, which may refer to messages by numbers that the store now gives to others."""
    for name in _INDEX_FOLDERS:
        shutil.rmtree(data_folder / name, ignore_errors=True)


def _aside_path(path: Path) -> Path:
    """Return a new name for a damaged store, such as memd.duckdb.damaged-20260301-100000-7f3a."""
    return path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")


def _rebuild_from_remains(path: Path, scratch: Path, running: Database | None) -> Rebuilt:
    is_own_file = path.exists() and not (running and running.is_replaced)
    copies = [FrameState.open_folder(folder) for folder in mirror.folders(path.parent)]
    return rebuild(
        scratch,
        file=_link_into(scratch, path) if is_own_file else None,
        log=read_log(path),
        copies=[copy for copy in copies if copy],
        min_counters=running.counters if running else None,
    )


def _link_into(folder: Path, file: Path) -> Path:
    """Give a file a second name in *folder*, so that it can be opened without its log. Return that path."""
    link = folder / file.name
    try:
        os.link(file, link)
    except OSError:  # The file system has no hard links.
        shutil.copyfile(file, link)
    return link


def _replace_store(path: Path, new: Path, aside: Path | None) -> None:
    """Move the store *aside*, and *new* in its place. A kill can leave no store, which the next start recovers."""
    if aside:
        path.rename(aside)
        if log_path(path).exists():
            log_path(path).rename(log_path(aside))
    delete_database(path)
    new.rename(path)


def _describe_recovery(trouble: str, rebuilt: Rebuilt) -> str:
    opening = f"On {times.day(times.now())} the store {trouble}."
    if not rebuilt.found_any:
        outcome = "It could not be read and had no second copy. A new one has memd's backup and the transcripts."
        return f"{opening} {outcome}"
    source = "its second copy" if rebuilt.copy_time else "what could be read"
    losses = []
    if rebuilt.lost_rows:
        losses.append(f"Rows that could not be read: {rebuilt.lost_rows:,}.")
    if rebuilt.bad_log_records:
        losses.append(f"Records of its log that could not be read: {rebuilt.bad_log_records:,}.")
    if not rebuilt.has_last_write:
        since = "last"
        if rebuilt.copy_time:
            to_the_second = times.iso(rebuilt.copy_time)[: len("2026-03-01T10:00:00")]
            since = f"after {to_the_second} UTC"
        losses.append(f"What was saved {since} may be missing.")
    outcome = f"{' '.join(losses)} The transcripts were read again." if losses else "Nothing was lost."
    return f"{opening} memd recovered it from {source}. {outcome}"
