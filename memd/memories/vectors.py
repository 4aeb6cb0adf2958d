"""The memories' vectors. They are few enough to be held whole, and are kept in the store by a hash of their text."""

from collections.abc import Callable

import numpy as np

from memd.index.arrays import Array
from memd.index.embedder import Embedder
from memd.memories.index import MemoryIndex
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id
from memd.store import memories
from memd.store.database import Database

_BATCH = 32


class MemoryVectors:
    """The embedding thread calls `catch_up`. Hold the library's lock for the rest."""

    def __init__(
        self, db: Database, repository: MemoryRepository, embedder: Embedder, on_change: Callable[[], None]
    ) -> None:
        self._db, self._repository, self._embedder = db, repository, embedder
        self._on_change = on_change
        self._shelf: MemoryIndex | None = None
        self._matrix = np.zeros((0, 0), np.float32)

    @property
    def usable(self) -> bool:
        return self._embedder.usable

    def backlog(self) -> int:
        return len(self._repository.index.changed)

    def cosines(self, vector: Array) -> Array:
        """Return how close each slot is to *vector*, or NaN where its text has no vector yet."""
        index = self._repository.index
        cosines = np.full(len(index), np.nan, np.float32)
        if index is self._shelf and (rows := min(len(index), len(self._matrix))):
            cosines[:rows] = self._matrix[:rows] @ vector
            cosines[list(index.changed)] = np.nan
        return cosines

    def vector(self, slot: int) -> Array | None:
        index = self._repository.index
        return self._matrix[slot] if index is self._shelf and slot not in index.changed else None

    def catch_up(self, cores: int) -> None:
        """Give a batch of texts their vectors."""
        with self._repository.writing():
            index = self._repository.index
            if index is not self._shelf:
                self._restore(index)
            newest = sorted(index.changed, key=index.times.__getitem__)[-_BATCH:]
            texts = {slot: index.texts[slot] for slot in newest}
        vectors = list(self._embedder.passages(list(texts.values()), cores)) if texts else []
        with self._db.write_lock():  # Nothing changes the library meanwhile, and a search need not wait for the disk.
            made = {
                slot: vector
                for slot, vector in zip(texts, vectors, strict=True)
                if index.texts[slot] == texts[slot] and index is self._repository.index
            }
            stored = {self._id(texts[slot]): vector.astype(np.float16).tobytes() for slot, vector in made.items()}
            memories.change_vectors(self._db, stored, stored)
            with self._repository.lock:
                for slot, vector in made.items():
                    self._set(index, slot, vector)
        self._on_change()

    def prune(self) -> None:
        """Delete the stored vectors of texts that no memory shows, and of other models."""
        wanted = set(map(self._id, self._repository.index.texts))
        memories.change_vectors(self._db, {}, memories.vectors(self._db).keys() - wanted)

    def _restore(self, index: MemoryIndex) -> None:
        self._shelf, self._matrix = index, np.zeros((0, self._embedder.dimensions), np.float32)
        self.prune()
        stored = memories.vectors(self._db)
        for slot in list(index.changed):
            if len(raw := stored.get(self._id(index.texts[slot]), b"")) == 2 * self._embedder.dimensions:
                self._set(index, slot, np.frombuffer(raw, np.float16))

    def _set(self, index: MemoryIndex, slot: int, vector: Array) -> None:
        if len(self._matrix) < len(index):
            self._matrix = np.pad(self._matrix, ((0, len(index) - len(self._matrix) + 256), (0, 0)))
        self._matrix[slot] = vector
        index.changed.discard(slot)

    def _id(self, text: str) -> int:
        return make_id(self._embedder.status["name"], text)
