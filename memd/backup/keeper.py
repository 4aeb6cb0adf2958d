"""The copies in memd's own folder: keep them up to date, and never replace one with something that holds less."""

import os
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memd.backup import backup_file, mirror, recovery
from memd.backup.mirror import Mirror
from memd.backup.recovery import Repairer
from memd.backup.restore import restore
from memd.errors import Conflict, Invalid, NotFound, Unavailable
from memd.ingest.intake import Route
from memd.protocol import Restored
from memd.runtime.logs import log_failure
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker
from memd.store import feed, marks, recoveries, session_reads
from memd.store.database import remove
from memd.store.marks import Mark
from memd.sync.local_store import LocalStore

_FIRST_SECONDS, _EVERY_SECONDS = 5, 60
_MOST_BEHIND_SECONDS = 240
"""A first index goes before the copy for this long. Its transcripts are still there."""
_CHECK_SECONDS = 86_400


class Backups(WorkerPart):
    """`mirror` is the second copy, which follows the store unasked. `whole` is the last `memd backup`."""

    def __init__(self, store: LocalStore, repairer: Repairer, busy: Callable[[], bool]) -> None:
        db = store.db
        self.worker = Worker("Writing the second copy", self._step)
        self.mirror = Mirror(db)
        self.whole = db.path.parent / "backups/memd.duckdb"
        self._memories = self.whole.with_name("memories.duckdb")  # The only automatic copy of a format 1 store.
        self._draft = db.path.with_name("draft.duckdb")
        self.restored = Signal()
        """Emitted after a restore or a recovery, which may have brought back pauses and watched S3 prefixes."""
        self._db = db
        self._store = store
        self._repairer = repairer
        self._busy = busy
        self._whole_lock = threading.RLock()
        self._due = time.monotonic() + _FIRST_SECONDS
        self._check_at = self._due + _EVERY_SECONDS
        with suppress(OSError):  # What a kill has left of a backup.
            remove(self._draft)
            for partial in self.whole.parent.glob("*.part"):
                partial.unlink()

    def make(self, target: Path | None) -> Path:
        """Write a backup. Without a *target*, the last one is replaced."""
        with self._whole_lock:
            if not target:
                self._replace_whole()
                return self.whole
            if os.path.lexists(target):
                raise Conflict(f"{target} exists already, and was left as it is.")
            backup_file.write(self._db, self.mirror, self._draft, target)
            return target

    def restore(self, path: Path | None) -> Restored:
        """Add what a backup holds to the store. Without a *path*, memd's own last backup or second copy is used."""
        if not path:
            own = [candidate for candidate in (self.whole, self.mirror.folder) if candidate.exists()]
            if not own:
                raise NotFound("memd has no backup of its own. Name the file: memd restore FILE")
            path = own[0]
        _, messages_before = session_reads.counts(self._db)
        memories_before = self._store.repository.count(None)
        try:
            unreadable = restore(self._store, path, Route.BACKUP)
        finally:
            self.restored.emit()
        _, messages = session_reads.counts(self._db)
        return Restored(
            path=str(path),
            messages=max(0, messages - messages_before),
            memories=max(0, self._store.repository.count(None) - memories_before),
            unreadable=unreadable,
        )

    def copy_last_writes(self) -> None:
        """Bring the second copy up to date for the last time, before the store is closed."""
        try:
            self._repairer.retrying(self.mirror.finish)
        except Unavailable as error:
            log_failure("Finishing the second copy", error)

    def copy_now(self) -> None:
        """Bring the second copy up to date. A failure is left for the worker to meet again and to report."""
        with suppress(Unavailable):
            self.mirror.update()

    def wait(self) -> None:
        """Return once no copy that memd can rewrite holds anything that has been forgotten."""
        last = self._last_erasure()
        self.worker.wait_for(lambda: marks.load(self._db)[Mark.COPIED_SEQ] >= last)

    def _out_of_reach(self) -> list[Path]:
        """Return the stores in memd's folder that it cannot rewrite."""
        own = {self.whole}
        others = [
            file
            for file in self.whole.parent.glob("*.duckdb*")
            if file not in own and file.suffix not in (".wal", ".part")
        ]
        return [*recovery.set_aside_files(self._db.path), *sorted(others)]

    def unreached(self) -> str | None:
        """Say which files may still hold what is forgotten, if there are any."""
        removals = "; ".join(map(recovery.removal, self._out_of_reach()))
        advice = f"Once you have restored what you need, delete it: {removals}"
        return f"A damaged or foreign store that memd cannot rewrite may still hold it. {advice}" if removals else None

    def take_in_others(self) -> None:
        """Add the second copies of other stores, and to a new store or one that has lost rows, the backups too.

        One that cannot be added now stays, and the worker tries again.
        """
        latest = recoveries.load(self._db)[-1:]
        has_lost = not self._db.found_format or any(not each.whole for each in latest)
        files = [file for file in (self._memories, self.whole) if has_lost and os.path.exists(file)]
        others = [*self._other_copies(), *files]
        for path in others:
            try:
                self._take_in(path)
            except Unavailable as error:
                log_failure("Restoring one of memd's own copies", error)
        if others:
            self.restored.emit()

    def _step(self) -> float:
        now = time.monotonic()
        if (last := self._last_erasure()) > marks.load(self._db)[Mark.COPIED_SEQ]:
            self._rewrite_copies()
            marks.save(self._db, Mark.COPIED_SEQ, last)
        elif now >= self._due:
            if self._busy() and now < self._due + _MOST_BEHIND_SECONDS:
                return _FIRST_SECONDS
            if now >= self._check_at:
                self.mirror.check()
                self._check_at = now + _CHECK_SECONDS
            self.mirror.update(should_stop=lambda: self.worker.stopping)
            self._due = time.monotonic() + _EVERY_SECONDS
            self._retire_others()
        return max(0, self._due - time.monotonic())

    def _last_erasure(self) -> int:
        """Return the seq of the last tombstone, or of the last prompt that was replaced and has been purged."""
        values = marks.load(self._db)
        replaced = values[Mark.REPLACED_SEQ] if values[Mark.PURGED_SEQ] >= values[Mark.REPLACED_SEQ] else 0
        return max(feed.last_stone(self._db), replaced)

    def _rewrite_copies(self) -> None:
        """Get what has been forgotten or redacted out of every copy."""
        self.mirror.update()
        self._retire_others()
        recovery.discard_recovered(self._db)
        with self._whole_lock:
            if self.whole.exists():
                self._replace_whole()

    def _replace_whole(self) -> None:
        if self.whole.exists():
            self._take_in(self.whole)
        backup_file.write(self._db, self.mirror, self._draft, self.whole)

    def _retire_others(self) -> None:
        """Delete the automatic copies besides this store's own, once that holds all of them."""
        for path in [*self._other_copies(), *filter(os.path.exists, [self._memories])]:
            self._take_in(path)
            self.mirror.update()
            if path.is_dir():
                shutil.rmtree(path)
            else:
                remove(path)

    def _take_in(self, path: Path) -> None:
        """Add to the store whatever one of memd's own copies has and the store lacks."""
        with self._whole_lock, suppress(Invalid):  # Nothing of it can be read.
            if path.is_dir() or not backup_file.is_covered_by(path, self._db):
                restore(self._store, path, Route.OWN)

    def _other_copies(self) -> list[Path]:
        return [folder for folder in mirror.folders(self._db.path.parent) if folder != self.mirror.folder]
