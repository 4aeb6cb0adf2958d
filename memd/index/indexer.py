"""Keep the catalog and the keyword index level with the store."""

import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from memd.index import keywords
from memd.index.arrays import MessageArrays, Snapshot
from memd.index.keywords import KeywordIndex, KeywordReader
from memd.index.tokenizer_process import TokenizerProcess
from memd.runtime import malloc
from memd.runtime.logs import log, log_failure
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker, floor
from memd.store import message_reads
from memd.store.database import Database

_BATCH_CHARS = 6_000_000
_COMMIT_SECONDS = 2
"""How far apart commits are during a backfill that nobody waits for. Each one adds a segment to merge and to search."""
_POLL_SECONDS, _IDLE_SECONDS = 0.1, 3
_TRIM_MESSAGES = 500


class Indexer(WorkerPart):
    """The store commits first. The index knows its own last seq, and after a crash goes on from there."""

    def __init__(
        self,
        db: Database,
        folder: Path,
        env: Mapping[str, str],
        busy: Callable[[], bool],
    ) -> None:
        self.advanced = Signal()
        """Emitted when the arrays have taken in new messages, or have been built anew."""
        self._db, self._folder, self._busy = db, folder, busy
        self._prefix = keywords.folder_prefix(db.identity)
        self._catalog = MessageArrays(db)
        self._catalog.catch_up()
        self._live = self._open()
        self._next: KeywordIndex | None = None
        self._rebuilds_asked = self._rebuilds_begun = self._rebuilds_done = 0
        self._checks_asked = self._checked = self._untrimmed = 0
        self._analyst, self._committed_at, self._awaited = TokenizerProcess(env), 0.0, 0
        self._check()
        self.worker = Worker("Indexing keywords", self._step)

    @property
    def view(self) -> Snapshot:
        return self._catalog.view

    @property
    def through(self) -> int:
        """The store's last seq that can be found."""
        return self._live.through

    @property
    def stored_seq(self) -> int:
        """The store's last seq, which the index will reach."""
        return self._db.seq

    def snapshot(self) -> tuple[KeywordReader, Snapshot]:
        """The catalog is taken second, so it knows every key in the index."""
        return self._live.reader(), self._catalog.view

    def backlog(self) -> int:
        """Roughly how many messages are stored but cannot be found yet."""
        view = self._catalog.view
        if self._live.through >= self._db.seq:
            return 0
        return max(1, int(np.count_nonzero(view.seq > self._live.through)) + (self._db.seq - view.through) // 2)

    def wait_for(self, seq: int, timeout: float | None = None) -> bool:
        self._awaited = max(self._awaited, seq)
        return self.worker.wait_for(lambda: self._live.through >= seq, timeout)

    def rebuild(self) -> None:
        """Index everything anew. The old index serves until the new one is whole, and is then deleted."""
        self._rebuilds_asked = asked = self._rebuilds_asked + 1
        self.worker.wait_for(lambda: self._rebuilds_done >= asked)

    def check(self) -> None:
        """Return once the index is known to be intact, or has been replaced by an empty one that is being filled."""
        self._checks_asked = asked = self._checks_asked + 1
        self.worker.wait_for(lambda: self._checked >= asked)

    def finish(self) -> None:
        """Wait for the worker, close the index, and end the tokenizer's process."""
        if self.worker.join():
            self._live.close()
        self._analyst.rest()

    def _step(self) -> float | None:
        if self.worker.failure:  # A failed commit leaves tantivy's writer unusable.
            self._reopen()
        if self._checked < self._checks_asked or self.worker.failure:
            self._check()
        if self._rebuilds_begun < self._rebuilds_asked:
            self._rebuilds_begun = self._rebuilds_asked
            if self._next:
                self._next.destroy()
            self._next = self._create()
            catalog = MessageArrays(self._db)  # Following the store shows what is added, but not what was erased.
            catalog.catch_up()
            self._catalog = catalog
            self.advanced.emit()
        if self._catalog.view.through < self._db.seq:
            self._catalog.catch_up()
            self.advanced.emit()
        behind = self._advance(self._live)
        due = self._committed_at + _COMMIT_SECONDS - time.monotonic()
        if due <= 0 or self._live.through < self._awaited <= self._live.added or not (behind or self._busy()):
            self._commit(self._live)
        if self._next and not self._advance(self._next):
            self._commit(self._next)
            old, self._live, self._next = self._live, self._next, None
            old.destroy()
            self._rebuilds_done = self._rebuilds_begun
        if behind or self._next:
            return 0
        if self._live.through < self._live.added:
            return min(due, _POLL_SECONDS)
        if self._analyst.awake and (left := self._committed_at + _IDLE_SECONDS - time.monotonic()) > 0:
            return left
        self._analyst.rest()
        return None

    def _check(self) -> None:
        asked = self._checks_asked
        if not keywords.is_intact(self._live.folder):
            log.warning("The keyword index is damaged, and is being rebuilt")
            old, self._live = self._live, self._create()
            old.destroy()
        self._checked = asked

    def _advance(self, index: KeywordIndex) -> bool:
        """Add one batch, and return whether more is waiting."""
        view = self._catalog.view
        if index.added >= view.through:
            return False
        waiting = np.flatnonzero(view.seq > index.added)
        waiting = waiting[np.argsort(view.seq[waiting], kind="stable")]
        full = int(np.searchsorted(np.cumsum(view.length[waiting] + 200, dtype=np.int64), _BATCH_CHARS))
        through = int(view.seq[waiting[full]]) if full < len(waiting) else view.through
        if len(waiting):
            changed = sorted(message_reads.changed_texts(self._db, index.added, through))
            analysed = self._analyst.analyse([(role == "tool", body) for *_, role, body in changed])
            with floor():
                for (key, seq, _, _), (speaker, passages) in zip(changed, analysed, strict=True):
                    index.add(key, seq, speaker, passages)
        index.added = through
        return through < view.through

    def _commit(self, index: KeywordIndex) -> None:
        count = index.uncommitted
        index.commit()
        if count:
            self._committed_at = time.monotonic()
        self._untrimmed += count
        if self._untrimmed > _TRIM_MESSAGES and not self._busy():
            self._untrimmed = 0
            malloc.trim()

    def _create(self) -> KeywordIndex:
        return KeywordIndex(self._folder / f"{self._prefix}{time.time_ns()}")

    def _reopen(self) -> None:
        for index in filter(None, (self._live, self._next)):
            index.close()
        self._next, self._rebuilds_begun = None, self._rebuilds_done
        self._live = self._open()

    def _open(self) -> KeywordIndex:
        """Open the oldest index that suits this store, since a newer one is an unfinished rebuild. Delete the rest."""
        index = None
        for folder in sorted(self._folder.glob("*")):
            try:
                if not index and folder.name.startswith(self._prefix):
                    index = KeywordIndex(folder)
                    if index.through <= self._db.seq:
                        continue
                    index.close()
                    index = None
            except BaseException as error:  # A damaged index can make tantivy panic.
                log_failure("Opening the keyword index", error)
            log.info("Removing the keyword index %s", folder.name)
            shutil.rmtree(folder, ignore_errors=True)
        return index or self._create()
