"""Look after the copies of the store in memd's own folder, and make and restore backups.

There are two kinds of copy. The second copy is updated automatically. A backup is one file, written by `memd backup`.
Neither is ever replaced by something that holds less, and those in memd's own folder are rewritten after a forget.
A first index is the initial reading of the user's transcripts.
"""

import os
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memd.backup import backup_file, mirror, set_aside
from memd.backup.mirror import Mirror
from memd.backup.repairer import Repairer
from memd.backup.restore import restore
from memd.errors import Conflict, Invalid, NotFound, Unavailable
from memd.ingest.intake import Route
from memd.protocol import Restored
from memd.runtime.logs import log_failure
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker
from memd.store import feed, marks, recoveries, session_reads
from memd.store.database_files import delete_database
from memd.store.marks import Mark
from memd.sync.local_store import LocalStore

_FIRST_SECONDS = 5
"""How long after the start the second copy is first updated, and how soon an update that was put off is tried again."""
_EVERY_SECONDS = 60
"""How often the second copy is updated."""
_MAX_DELAY_SECONDS = 240
"""How long an update is put off for a first index, whose transcripts are still there to be read again."""
_CHECK_SECONDS = 24 * 3600
"""How often the second copy is checked for damage."""


class Backups(WorkerPart):
    """Keeps the second copy, `mirror`, up to date on a worker thread, and makes and restores backups on request.

    *busy* tells whether a first index is under way.
    """

    def __init__(self, store: LocalStore, repairer: Repairer, busy: Callable[[], bool]) -> None:
        self.worker = Worker("Writing the second copy", self._step)
        self.mirror = Mirror(store.db)
        self.rewriting = Signal()
        """Emitted before the copies are rewritten after a forget, so that what rests on the forgotten can go first."""
        self.restored = Signal()
        """Emitted after a restore or a recovery, which may have brought back `memd pause` times and S3 prefixes."""
        self._db = store.db
        self._store = store
        self._repairer = repairer
        self._is_busy = busy
        self._folder = self.mirror.folder.parent
        self._own_backup = self._folder / "memd.duckdb"
        """Where `memd backup` writes if it is given no file."""
        self._format_1_copy = self._folder / "memories.duckdb"
        """The only automatic copy that the first release made."""
        self._draft = store.db.path.with_name("draft.duckdb")
        self._backup_lock = threading.RLock()
        self._next_update = time.monotonic() + _FIRST_SECONDS
        self.next_check = self._next_update + _EVERY_SECONDS
        """When the second copy is next checked for damage, by `time.monotonic`."""
        self._delete_unfinished_backups()

    def make(self, target: Path | None) -> Path:
        """Write a backup, and return its path. Raise Conflict if *target* exists.

        Without a *target*, memd's own backup is replaced.
        """
        with self._backup_lock:
            if not target:
                self._replace_own_backup()
                return self._own_backup
            if os.path.lexists(target):
                raise Conflict(f"{target} exists already, and was left as it is.")
            backup_file.write(self._db, self.mirror, draft=self._draft, target=target)
            return target

    def restore(self, path: Path | None) -> Restored:
        """Add what a backup holds to the store. Without a *path*, memd's own backup or else its second copy is used."""
        if not path:
            own_copies = [copy for copy in (self._own_backup, self.mirror.folder) if copy.exists()]
            if not own_copies:
                raise NotFound("memd has no backup of its own. Name the file: memd restore FILE")
            path = own_copies[0]
        _, messages_before = session_reads.counts(self._db)
        memories_before = self._store.repository.count(None)
        try:
            unreadable = restore(self._store, path, Route.BACKUP)
        finally:
            self.restored.emit()
        _, messages_after = session_reads.counts(self._db)
        memories_after = self._store.repository.count(None)
        return Restored(
            path=str(path),
            messages=max(0, messages_after - messages_before),
            memories=max(0, memories_after - memories_before),
            unreadable=unreadable,
        )

    def copy_last_writes(self) -> None:
        """Bring the second copy up to date for the last time, before the store is closed. A failure is only logged."""
        try:
            self._repairer.call_with_repair(self.mirror.finish)
        except Unavailable as error:
            log_failure("Finishing the second copy", error)

    def copy_now(self) -> None:
        """Bring the second copy up to date. A failure is left for the worker to meet again and to report."""
        with suppress(Unavailable):
            self.mirror.update()

    def wait(self) -> None:
        """Return once no copy that memd can rewrite holds anything that has been forgotten."""
        last_erasure = self._last_erasure_seq()
        self.worker.wait_for(lambda: marks.load(self._db)[Mark.COPIED_SEQ] >= last_erasure)

    def leftovers_warning(self) -> str | None:
        """Return a warning about the files that memd cannot rewrite after a forget, or None if there are none."""
        files = [*set_aside.set_aside_files(self._db.path), *self._foreign_backups()]
        if not files:
            return None
        commands = "; ".join(set_aside.removal_command(file) for file in files)
        advice = f"Once you have restored what you need, delete it: {commands}"
        return f"A damaged or foreign store that memd cannot rewrite may still hold it. {advice}"

    def restore_own_copies(self) -> None:
        """Add to the store what the second copies of earlier stores in this folder hold.

        A store that is new, or that lost rows in its last recovery, also gets what memd's own backups hold. A copy that
        cannot be added now stays, and the worker tries again.
        """
        paths = self._other_second_copies()
        past_recoveries = recoveries.load(self._db)
        is_new = not self._db.found_format
        if is_new or (past_recoveries and not past_recoveries[-1].whole):
            paths += [file for file in (self._format_1_copy, self._own_backup) if os.path.exists(file)]
        for path in paths:
            try:
                self._add_missing_rows(path)
            except Unavailable as error:
                log_failure("Restoring one of memd's own copies", error)
        if paths:
            self.restored.emit()

    def _step(self) -> float:
        """Do what is due, and return the seconds until the next update."""
        now = time.monotonic()
        last_erasure = self._last_erasure_seq()
        if last_erasure > marks.load(self._db)[Mark.COPIED_SEQ]:
            self._rewrite_copies()
            marks.save(self._db, Mark.COPIED_SEQ, last_erasure)
        elif now >= self._next_update:
            if self._is_busy() and now < self._next_update + _MAX_DELAY_SECONDS:
                return _FIRST_SECONDS
            if now >= self.next_check:
                self.mirror.check()
                self.next_check = now + _CHECK_SECONDS
            self.mirror.update(should_stop=lambda: self.worker.stopping)
            self._next_update = time.monotonic() + _EVERY_SECONDS
            self._absorb_other_copies()
        return max(0, self._next_update - time.monotonic())

    def _last_erasure_seq(self) -> int:
        """Return the seq (a change's number) of the last forget, or of the last replaced prompt if that is later.

        A replaced prompt counts only once its old text has been purged from the store's own file.
        """
        values = marks.load(self._db)
        last_forget = feed.last_tombstone_seq(self._db)
        if values[Mark.PURGED_SEQ] < values[Mark.REPLACED_SEQ]:
            return last_forget
        return max(last_forget, values[Mark.REPLACED_SEQ])

    def _rewrite_copies(self) -> None:
        """Get what has been forgotten or redacted out of every copy."""
        with suppress(Unavailable):  # A listener's failure must not keep forgotten text in the copies.
            self.rewriting.emit()
        self.mirror.update()
        self._absorb_other_copies()
        set_aside.delete_recovered_files(self._db)
        with self._backup_lock:
            if self._own_backup.exists():
                self._replace_own_backup()

    def _replace_own_backup(self) -> None:
        if self._own_backup.exists():
            self._add_missing_rows(self._own_backup)
        backup_file.write(self._db, self.mirror, draft=self._draft, target=self._own_backup)

    def _absorb_other_copies(self) -> None:
        """Add the rows of all other automatic copies to the store and its second copy, and then delete those copies."""
        paths = self._other_second_copies()
        if os.path.exists(self._format_1_copy):
            paths.append(self._format_1_copy)
        for path in paths:
            self._add_missing_rows(path)
            self.mirror.update()
            if path.is_dir():
                shutil.rmtree(path)
            else:
                delete_database(path)

    def _add_missing_rows(self, path: Path) -> None:
        """Add to the store whatever one of memd's own copies has and the store lacks."""
        with self._backup_lock, suppress(Invalid):  # Invalid means that nothing of the copy can be read.
            if path.is_dir() or not backup_file.is_covered_by(path, self._db):
                restore(self._store, path, Route.OWN)

    def _other_second_copies(self) -> list[Path]:
        return [folder for folder in mirror.folders(self._db.path.parent) if folder != self.mirror.folder]

    def _foreign_backups(self) -> list[Path]:
        """Return the stores in the folder of backups, other than memd's own backup."""
        files = sorted(self._folder.glob("*.duckdb*"))
        return [file for file in files if file != self._own_backup and file.suffix not in (".wal", ".part")]

    def _delete_unfinished_backups(self) -> None:
        """Delete the partial files of a backup during which the daemon was killed."""
        with suppress(OSError):
            delete_database(self._draft)
            for partial in self._folder.glob("*.part"):
                partial.unlink()
