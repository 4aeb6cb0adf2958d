"""Recover a store that is damaged, missing or out of date, and record what was done.

A new store is built from what can be read of the old file, its write-ahead log, and the second copy that memd keeps
by itself. The old file is set aside in the data folder.
"""

import os
import shlex
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from memd.backup import mirror
from memd.backup.rebuild import SCRATCH_FOLDER, Rebuilt, rebuild, scratch_folder
from memd.backup.store_states import FrameState
from memd.errors import Unavailable
from memd.memories.repository import MemoryRepository
from memd.protocol import Problem
from memd.runtime.logs import log
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker
from memd.store import recoveries, wal
from memd.store.database import Damaged, Database, read_through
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
    elif wal.read(read_log(path)).bad_places:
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
        trouble: What was wrong, for the report: "the store ..." goes on with it, as in "was damaged".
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
    # A store of an older format than its copy was put back for an older release, and has gone its own way.
    return copy.format > db.found_format or mirror.holds_more_than(db)


def _disown_copy(db: Database) -> None:
    """Rename the store's second copy, so that it is taken for another store's, whose rows get added to the store."""
    _delete_indexes(db.path.parent)
    folder = mirror.folder_of(db)
    folder.rename(f"{folder}-{time.time_ns()}")
    report = f"On {times.day(times.now())} the store lacked some of what its second copy held, and memd added that."
    recoveries.add(db, Recovery(time=times.now(), aside=None, whole=True, report=report))
    log.warning("%s", report)


def _delete_indexes(data_folder: Path) -> None:
    """Delete the search indexes, which may know numbers that the store gives, or will give, to other messages."""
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


_REPORTED_FOR = times.WEEK
"""How long a recovery that set no file aside is reported."""


def set_aside_files(store_path: Path) -> list[Path]:
    """Return the damaged files that recoveries have set aside beside a store, without their logs."""
    files = store_path.parent.glob(f"{store_path.name}.damaged*")
    return sorted(file for file in files if file.suffix != ".wal")


def delete_recovered_files(db: Database) -> None:
    """Delete the files that were set aside and that the store is certain to hold all of."""
    for recovery in recoveries.load(db):
        if recovery.whole and recovery.aside:
            delete_database(db.path.with_name(recovery.aside))


def recovery_reports(db: Database) -> list[Problem]:
    """Return a report for each recent recovery, and for each file that is still set aside.

    A report's path is the file that was set aside, or else the store.
    """
    unreported = {file.name: file for file in set_aside_files(db.path)}
    reports = []
    for recovery in recoveries.load(db):
        if recovery.aside in unreported:
            file = unreported.pop(recovery.aside)
            advice = "" if recovery.whole else " If you have a backup of your own, add it with `memd restore FILE`."
            kept = f"The old file, which `forget` cannot rewrite, is kept until you run: {removal(file)}"
            reports.append(Problem(path=str(file), reason=f"{recovery.report}{advice} {kept}"))
        elif not recovery.aside and times.now() - recovery.time < _REPORTED_FOR:
            reports.append(Problem(path=str(db.path), reason=recovery.report))
    for file in unreported.values():
        advice = f"Get back what can be read with `memd restore` and this file. Then delete it: {removal(file)}"
        reports.append(Problem(path=str(file), reason=f"A damaged store was set aside here. {advice}"))
    return reports


def removal(file: Path) -> str:
    """Return the shell command that deletes a store's file with its log."""
    return f"rm {shlex.quote(str(file))}*"


T = TypeVar("T")
_FIRST_CHECK_SECONDS = 600
_CHECK_SECONDS = 24 * 3600


class Repairer(WorkerPart):
    """Recovers the open store as soon as a read finds damage. Each day it reads every block, to find damage early."""

    def __init__(self, db: Database, repository: MemoryRepository) -> None:
        self.worker = Worker("Repairing the store", self._step)
        self.lost_rows = Signal()
        """Emitted after a repair that could not bring everything back."""
        self.losses = 0
        """How many repairs could not bring everything back."""
        self._db = db
        self._repository = repository
        self._repair_count = 0
        self._next_check = time.monotonic() + _FIRST_CHECK_SECONDS
        db.damaged.subscribe(self.worker.wake)

    def retrying(self, action: Callable[[], T]) -> T:
        """Call *action* and return its result. If it fails on a damaged store, repair that and call it once more."""
        repairs_before = self._repair_count
        try:
            return action()
        except Unavailable:
            self._repair_if_damaged()
            if self._repair_count == repairs_before:  # Neither this thread nor another has repaired anything.
                raise
        return action()

    def check_now(self) -> None:
        """Read every block, and repair any damage. Raise Unavailable if that fails."""
        self.retrying(lambda: read_through(self._db))

    def problems(self) -> list[Problem]:
        """Return a report of each recent recovery, for `memd status`."""
        return recovery_reports(self._db)

    def _step(self) -> float:
        """Do what is due, and return the seconds until the next check."""
        self._repair_if_damaged()
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + _CHECK_SECONDS
            self.check_now()
            self._db.shed()
        return max(0, self._next_check - time.monotonic())

    def _repair_if_damaged(self) -> None:
        db = self._db
        if not db.damage:
            return
        with db.write_lock():
            if not db.damage:  # Another thread has repaired it meanwhile.
                return
            with db.closed():
                trouble = "was deleted or replaced" if db.is_replaced else "was damaged"
                is_whole = recover(db.path, trouble, running=db)
                db.adopt_file()
                self._repair_count += 1
                if not is_whole:
                    self.losses += 1
                db.damage = None
            db.read_counters()
            db.commits += 1  # So that the second copy is brought up to date with the new file.
            if not is_whole:
                self._repository.reload()
        if not is_whole:
            self.lost_rows.emit()
