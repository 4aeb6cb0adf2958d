"""The copies that memd keeps in its own folder, and which a forget therefore has to reach."""

import os
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from memd.errors import Conflict, Unavailable
from memd.logs import log_failure
from memd.server.restoring import SCRATCH, Side
from memd.store import feed, memories
from memd.store.apply import apply
from memd.store.database import Damaged, Database, remove
from memd.store.memories import MemoryChanges
from memd.worker import Worker

_BULK = ("sessions", "messages", "places", "holdings", "records", "injections", "memory_vectors", "cursors", "objects")
_SECRET = ("tokens",)
_FIRST_SECONDS, _EVERY_SECONDS = 5, 60


class Backups:
    """`memories` is renewed unasked, and has all but the sessions. `whole` is the last `memd backup`."""

    def __init__(self, db: Database, live: Callable[[], Side]) -> None:
        self.worker = Worker("Copying the memories", self._step)
        self.memories, self.whole = paths(db.path.parent)
        self._db, self._live, self._draft = db, live, self.whole.with_name("draft.duckdb")
        self._buried = memories.marks(db)["copied"]
        self._copied: object = None
        self._whole_lock = threading.RLock()
        self._due = time.monotonic() + _FIRST_SECONDS
        remove(self._draft)
        shutil.rmtree(db.path.parent / SCRATCH, ignore_errors=True)

    def make(self, target: Path | None) -> Path:
        """Without a *target*, the last backup is replaced."""
        with self._whole_lock, self._db.sole_writer():
            if target and os.path.lexists(target):
                raise Conflict(f"{target} exists already, and was left as it is.")
            self._write(target or self.whole, _SECRET)
        return target or self.whole

    def wait(self) -> None:
        """Return once neither copy holds anything that has been forgotten."""
        last = feed.last_stone(self._db)
        self.worker.wait_for(lambda: self._buried >= last)

    def renew(self) -> None:
        with self._db.sole_writer():
            if (state := memories.fingerprint(self._db)) != self._copied and (any(state) or self.memories.exists()):
                self._write(self.memories, _BULK + _SECRET)
            self._copied, self._due = state, time.monotonic() + _EVERY_SECONDS

    def _step(self) -> float:
        if (last := feed.last_stone(self._db)) > self._buried:
            self.renew()
            self._scrub()
            apply(self._db, changes=MemoryChanges(marks={"copied": last}))
            self._buried = last
        elif time.monotonic() >= self._due:
            self.renew()
        return max(0, self._due - time.monotonic())

    def _scrub(self) -> None:
        with self._whole_lock:
            try:
                if self.whole.exists():
                    with closing(Database(self.whole)) as db:
                        self._live().pass_tombstones(Side(db))
                        db.rewrite()
            except Damaged as error:
                log_failure("Erasing from the backup", error)
                remove(self.whole)
                self.make(None)

    def _write(self, target: Path, without: tuple[str, ...]) -> None:
        try:
            self._draft.parent.mkdir(exist_ok=True)
            self._db.copy(self._draft, without)
            self._draft.chmod(0o600)
            if target.parent == self._draft.parent:
                Path(f"{target}.wal").unlink(missing_ok=True)
                self._draft.replace(target)
            else:  # It gets its name only once it is whole, also on another disk.
                shutil.move(self._draft, partial := target.with_name(f"{target.name}.part"))
                partial.replace(target)
        except OSError as error:
            raise Unavailable(f"Could not write {target}: {error.strerror}.") from None
        finally:
            remove(self._draft)


def paths(data: Path) -> tuple[Path, Path]:
    return data / "backups/memories.duckdb", data / "backups/memd.duckdb"
