"""Get erased text out of the files. It lingers in DuckDB's blocks and tantivy's segments until both are rewritten."""

import time

from memd.forget.claim_names import seal_claims
from memd.index.embedding import EmbeddingWorker
from memd.index.indexer import Indexer
from memd.memories.repository import MemoryRepository
from memd.memories.vectors import MemoryVectors
from memd.runtime.worker import Worker
from memd.store import memories
from memd.store.apply import apply
from memd.store.database import Database
from memd.store.memories import MemoryChanges

REPLACED_SECONDS = 3600
"""Text that a framework redacted in place leaves the files within this time. A rewrite is too dear to do for each."""


class Purge:
    """The store notes what is owed in the same transaction that erases, so a purge that is cut short is done again."""

    def __init__(
        self,
        db: Database,
        indexer: Indexer,
        semantic: EmbeddingWorker,
        repository: MemoryRepository,
        memory_vectors: MemoryVectors,
    ) -> None:
        self.worker = Worker("Erasing from the files", self._step)
        self._db, self._indexer, self._semantic, self._repository, self._memory_vectors = (
            db,
            indexer,
            semantic,
            repository,
            memory_vectors,
        )
        self._purged = memories.marks(db)["purged"]
        self._not_before = 0.0
        self._sealed = -1

    def wait(self) -> None:
        erased = memories.marks(self._db)["erased"]
        self.worker.wait_for(lambda: self._purged >= erased)

    def _step(self) -> float | None:
        marks = memories.marks(self._db)
        if self._sealed < marks["erased"]:  # It comes first, since a full disk may keep the rest from being done.
            seal_claims(self._db)
            self._sealed = marks["erased"]
        # The memories of a replaced prompt go only once the distiller has seen it.
        owed = max(marks["erased"], marks["replaced"] if marks["distilled"] >= marks["replaced"] else 0)
        if owed <= self._purged:
            return None
        if marks["erased"] <= self._purged and (pause := self._not_before - time.monotonic()) > 0:
            return pause
        with self._repository.writing():
            self._memory_vectors.prune()
        self._db.rewrite()
        self._indexer.rebuild()
        self._semantic.scrub()
        apply(self._db, changes=MemoryChanges(marks={"purged": owed}))
        self._purged, self._not_before = owed, time.monotonic() + REPLACED_SECONDS
        return 0
