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
from memd.backup.restore import RestoreEndpoint, restore
from memd.errors import Conflict, Invalid, Unavailable
from memd.memories.repository import MemoryRepository
from memd.runtime.logs import log_failure
from memd.runtime.worker import Worker
from memd.store import feed, memories, recoveries
from memd.store.apply import apply
from memd.store.database import Database, remove
from memd.store.memories import MemoryChanges

_FIRST_SECONDS, _EVERY_SECONDS = 5, 60
_MOST_BEHIND_SECONDS = 240
"""A first index goes before the copy for this long. Its transcripts are still there."""
_CHECK_SECONDS = 86_400


class Backups:
    """`mirror` is the second copy, which follows the store unasked. `whole` is the last `memd backup`."""

    def __init__(self, db: Database, repository: MemoryRepository, busy: Callable[[], bool]) -> None:
        self.worker = Worker("Writing the second copy", self._step)
        self.mirror = Mirror(db)
        self.whole = db.path.parent / "backups/memd.duckdb"
        self._memories = self.whole.with_name("memories.duckdb")  # The only automatic copy of a format 1 store.
        self._draft = db.path.with_name("draft.duckdb")
        self._db, self._repository, self._busy = db, repository, busy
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

    def copy_now(self) -> None:
        """Bring the second copy up to date. A failure is left for the worker to meet again and to report."""
        with suppress(Unavailable):
            self.mirror.update()

    def wait(self) -> None:
        """Return once no copy that memd can rewrite holds anything that has been forgotten."""
        last = self._last_erasure()
        self.worker.wait_for(lambda: memories.marks(self._db)["copied"] >= last)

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

    def take_in_others(self) -> bool:
        """Add the second copies of other stores, and to a new store or one that has lost rows, the backups too.

        Return whether there were any. One that cannot be added now stays, and the worker tries again.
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
        return bool(others)

    def _step(self) -> float:
        now = time.monotonic()
        if (last := self._last_erasure()) > memories.marks(self._db)["copied"]:
            self._rewrite_copies()
            apply(self._db, changes=MemoryChanges(marks={"copied": last}))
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
        marks = memories.marks(self._db)
        replaced = marks["replaced"] if marks["purged"] >= marks["replaced"] else 0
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
                restore(RestoreEndpoint(self._db, self._repository), path)

    def _other_copies(self) -> list[Path]:
        return [folder for folder in mirror.folders(self._db.path.parent) if folder != self.mirror.folder]
