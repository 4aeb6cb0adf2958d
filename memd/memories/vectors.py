"""The memories' vectors. They are few enough to be held whole, and are kept in the store by a hash of their text."""

from collections.abc import Callable

import numpy as np

from memd.index.arrays import Array
from memd.index.embedder import Embedder
from memd.memories.index import Shelf
from memd.memories.repository import Library
from memd.model.ids import make_id
from memd.store import memories
from memd.store.database import Database

_BATCH = 32


class Meanings:
    """The embedding thread calls `catch_up`. Hold the library's lock for the rest."""

    def __init__(self, db: Database, library: Library, embedder: Embedder, on_change: Callable[[], None]) -> None:
        self._db, self._library, self._embedder = db, library, embedder
        self._on_change = on_change
        self._shelf: Shelf | None = None
        self._matrix = np.zeros((0, 0), np.float32)

    @property
    def usable(self) -> bool:
        return self._embedder.usable

    def backlog(self) -> int:
        return len(self._library.shelf.changed)

    def cosines(self, vector: Array) -> Array:
        """Return how close each slot is to *vector*, or NaN where its text has no vector yet."""
        shelf = self._library.shelf
        cosines = np.full(len(shelf), np.nan, np.float32)
        if shelf is self._shelf and (rows := min(len(shelf), len(self._matrix))):
            cosines[:rows] = self._matrix[:rows] @ vector
            cosines[list(shelf.changed)] = np.nan
        return cosines

    def vector(self, slot: int) -> Array | None:
        shelf = self._library.shelf
        return self._matrix[slot] if shelf is self._shelf and slot not in shelf.changed else None

    def catch_up(self, cores: int) -> None:
        """Give a batch of texts their vectors."""
        with self._library.writing():
            shelf = self._library.shelf
            if shelf is not self._shelf:
                self._restore(shelf)
            newest = sorted(shelf.changed, key=shelf.times.__getitem__)[-_BATCH:]
            texts = {slot: shelf.texts[slot] for slot in newest}
        vectors = list(self._embedder.passages(list(texts.values()), cores)) if texts else []
        with self._db.sole_writer():  # Nothing changes the library meanwhile, and a search need not wait for the disk.
            made = {
                slot: vector
                for slot, vector in zip(texts, vectors, strict=True)
                if shelf.texts[slot] == texts[slot] and shelf is self._library.shelf
            }
            stored = {self._id(texts[slot]): vector.astype(np.float16).tobytes() for slot, vector in made.items()}
            memories.change_vectors(self._db, stored, stored)
            with self._library.lock:
                for slot, vector in made.items():
                    self._set(shelf, slot, vector)
        self._on_change()

    def prune(self) -> None:
        """Delete the stored vectors of texts that no memory shows, and of other models."""
        wanted = set(map(self._id, self._library.shelf.texts))
        memories.change_vectors(self._db, {}, memories.vectors(self._db).keys() - wanted)

    def _restore(self, shelf: Shelf) -> None:
        self._shelf, self._matrix = shelf, np.zeros((0, self._embedder.dimensions), np.float32)
        self.prune()
        stored = memories.vectors(self._db)
        for slot in list(shelf.changed):
            if len(raw := stored.get(self._id(shelf.texts[slot]), b"")) == 2 * self._embedder.dimensions:
                self._set(shelf, slot, np.frombuffer(raw, np.float16))

    def _set(self, shelf: Shelf, slot: int, vector: Array) -> None:
        if len(self._matrix) < len(shelf):
            self._matrix = np.pad(self._matrix, ((0, len(shelf) - len(self._matrix) + 256), (0, 0)))
        self._matrix[slot] = vector
        shelf.changed.discard(slot)

    def _id(self, text: str) -> int:
        return make_id(self._embedder.status["name"], text)
