"""Recover a store that is damaged, missing or out of date, at a start or while it is in use, and say what was done."""

import os
import shlex
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from memd.backup import mirror
from memd.backup.parts import FramePart
from memd.backup.rebuild import SCRATCH, Rebuilt, rebuild, scratch_folder
from memd.errors import Unavailable
from memd.memories.repository import MemoryRepository
from memd.protocol import Problem
from memd.runtime.logs import log
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker
from memd.store import recoveries, wal
from memd.store.database import Damaged, Database, NewerFormat, log_of, read_log, read_through, remove
from memd.store.recoveries import Recovery
from memd.system import times

T = TypeVar("T")
_INDEXES = ("keywords", "vectors")
_REPORTED_MICROSECONDS = 7 * 86_400 * 10**6
_FIRST_CHECK_SECONDS, _CHECK_SECONDS = 600, 86_400


def open_store(path: Path) -> Database:
    """Open the store, after recovering it if it needs that."""
    shutil.rmtree(path.parent / SCRATCH, ignore_errors=True)
    if not path.exists() and mirror.folders(path.parent):
        recover(path, "was missing")
    elif wal.read(read_log(path)).bad_places:
        recover(path, "had a damaged log")
    try:
        db = Database(path)
    except Damaged:
        recover(path, "was damaged")
        db = Database(path)
    folder = mirror.folder_of(db)
    copy = FramePart.of_folder(folder)
    try:
        # A store of an older format than its copy was put back for an older release, and has gone its own way.
        if copy and (copy.format > db.found_format or mirror.holds_more_than(db)):
            _part_from_copy(db, folder)
    except Damaged:
        db.close()
        recover(path, "was damaged")
        return Database(path)
    return db


def _part_from_copy(db: Database, folder: Path) -> None:
    """Have a copy that the store does not cover added to the store, as any other store's copy is."""
    _delete_indexes(db.path.parent)
    folder.rename(f"{folder}-{time.time_ns()}")
    report = f"On {times.day(times.now())} the store lacked some of what its second copy held, and memd added that."
    recoveries.add(db, Recovery(times.now(), None, True, report))
    log.warning("%s", report)


def _delete_indexes(data: Path) -> None:
    """They may know keys that the store gives, or will give, to other rows."""
    for name in _INDEXES:
        shutil.rmtree(data / name, ignore_errors=True)


def recover(path: Path, trouble: str, running: Database | None = None) -> bool:
    """Replace a store that is not open with all that can be read of it and its copy. Return whether nothing was lost.

    The old file is set aside. *running* is the store of a daemon that goes on with the new one.
    """
    data = path.parent
    try:
        with scratch_folder(data) as scratch:
            exists, is_replaced = path.exists(), bool(running and running.is_replaced)
            file = _twin(path, scratch) if exists and not is_replaced else None
            copies = [copy for copy in map(FramePart.of_folder, mirror.folders(data)) if copy]
            rebuilt = rebuild(scratch, file, read_log(path), copies, running.counters if running else None)
            aside = path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}")
            report = _report(trouble, rebuilt)
            with closing(Database(rebuilt.path)) as db:
                recoveries.add(db, Recovery(times.now(), aside.name if exists else None, rebuilt.whole, report))
                db.rewrite()
            if not rebuilt.whole and not running:
                _delete_indexes(data)
            _swap(path, rebuilt.path, aside if exists else None)
    except OSError as error:
        raise Unavailable(f"{path} {trouble}, and could not be recovered: {error.strerror}.") from None
    except NewerFormat as error:
        raise NewerFormat(data / "backups", error.found) from None
    log.warning("%s", report)
    return rebuilt.whole


def set_aside_files(path: Path) -> list[Path]:
    return sorted(each for each in path.parent.glob(f"{path.name}.damaged*") if each.suffix != ".wal")


def discard_recovered(db: Database) -> None:
    """Delete the files that were set aside and that the store is certain to hold all of."""
    for recovery in recoveries.load(db):
        if recovery.whole and recovery.aside:
            remove(db.path.with_name(recovery.aside))


def reports(db: Database) -> list[tuple[str, str]]:
    """Return a path and a report for each recent recovery, and for each file that is set aside."""
    files = {file.name: file for file in set_aside_files(db.path)}
    found = []
    for recovery in recoveries.load(db):
        if file := files.pop(recovery.aside or "", None):
            advice = "" if recovery.whole else " If you have a backup of your own, add it with `memd restore FILE`."
            kept = f"The old file, which `forget` cannot rewrite, is kept until you run: {removal(file)}"
            found.append((str(file), f"{recovery.report}{advice} {kept}"))
        elif not recovery.aside and times.now() - recovery.time < _REPORTED_MICROSECONDS:
            found.append((str(db.path), recovery.report))
    for file in files.values():
        advice = f"Get back what can be read with `memd restore` and this file. Then delete it: {removal(file)}"
        found.append((str(file), f"A damaged store was set aside here. {advice}"))
    return found


def removal(file: Path) -> str:
    """Return the command that deletes a store with its log."""
    return f"rm {shlex.quote(str(file))}*"


class Repairer(WorkerPart):
    """Recovers the open store as soon as a read finds damage. Each day it reads every block, to find damage early."""

    def __init__(self, db: Database, repository: MemoryRepository) -> None:
        self.worker = Worker("Repairing the store", self._step)
        self._db = db
        self._repository = repository
        self.lost_rows = Signal()
        """Emitted after a repair that could not bring everything back."""
        self.losses = 0
        """How many repairs could not bring everything back."""
        self._repairs = 0
        self._check_at = time.monotonic() + _FIRST_CHECK_SECONDS
        db.damaged.subscribe(self.worker.wake)

    def retrying(self, action: Callable[[], T]) -> T:
        """Return what *action* returns. If it fails on a damaged store, repair that and try once more."""
        repairs = self._repairs
        try:
            return action()
        except Unavailable:
            self._repair()
            if self._repairs == repairs:
                raise
        return action()

    def check_now(self) -> None:
        """Read every block, and repair any damage. Raise Unavailable if that fails."""
        self.retrying(lambda: read_through(self._db))

    def problems(self) -> list[Problem]:
        """Return a report of each recent recovery."""
        return [Problem(path=path, reason=report) for path, report in reports(self._db)]

    def _step(self) -> float:
        self._repair()
        if time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + _CHECK_SECONDS
            self.check_now()
            self._db.shed()
        return max(0, self._check_at - time.monotonic())

    def _repair(self) -> None:
        db = self._db
        if not db.damage:
            return
        with db.write_lock():
            if not db.damage:
                return
            with db.released():
                whole = recover(db.path, "was deleted or replaced" if db.is_replaced else "was damaged", db)
                db.adopt_file()
                self._repairs += 1
                self.losses += not whole
                db.damage = None
            db.read_counters()
            db.commits += 1
            if not whole:
                self._repository.reload()
        if not whole:
            self.lost_rows.emit()


def _report(trouble: str, rebuilt: Rebuilt) -> str:
    opening = f"On {times.day(times.now())} the store {trouble}."
    if not rebuilt.found_any:
        return (
            f"{opening} It could not be read and had no second copy. A new one has memd's backup and the transcripts."
        )
    source = "its second copy" if rebuilt.copy_time else "what could be read"
    losses = []
    if rebuilt.lost_rows:
        losses.append(f"Rows that could not be read: {rebuilt.lost_rows:,}.")
    if rebuilt.bad_log_records:
        losses.append(f"Records of its log that could not be read: {rebuilt.bad_log_records:,}.")
    if not rebuilt.has_last_write:
        since = f"after {times.iso(rebuilt.copy_time)[:19]} UTC" if rebuilt.copy_time else "last"
        losses.append(f"What was saved {since} may be missing.")
    outcome = f"{' '.join(losses)} The transcripts were read again." if losses else "Nothing was lost."
    return f"{opening} memd recovered it from {source}. {outcome}"


def _twin(path: Path, scratch: Path) -> Path:
    """Return the same file under another name, so that it can be opened without its log."""
    twin = scratch / path.name
    try:
        os.link(path, twin)
    except OSError:  # The file system has no hard links.
        shutil.copyfile(path, twin)
    return twin


def _swap(path: Path, new: Path, aside: Path | None) -> None:
    """A kill part of the way leaves the store missing, which the next start recovers from."""
    if aside:
        path.rename(aside)
        if log_of(path).exists():
            log_of(path).rename(log_of(aside))
    remove(path)
    new.rename(path)
