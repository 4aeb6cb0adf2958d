"""The memories' vectors. They are few enough to be held whole, and are kept in the store by a hash of their text.

A *slot* is a memory's position in the arrays of the `MemoryIndex`.
"""

import numpy as np

from memd.index.arrays import Array
from memd.index.embedder import Embedder
from memd.memories.index import MemoryIndex
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id
from memd.runtime.signal import Signal
from memd.store import vector_rows
from memd.store.database import Database

_BATCH_TEXTS = 32
_SPARE_ROWS = 256
"""How many rows the matrix grows by beyond what is needed, so that it is not copied for each new memory."""
_STORED_TYPE = np.dtype(np.float16)


class MemoryVectors:
    """A matrix with a row for each slot of the memories' index. The embedding thread fills it through `catch_up`."""

    def __init__(self, db: Database, repository: MemoryRepository, embedder: Embedder) -> None:
        self.changed = Signal()
        """Emitted after each batch of new vectors."""
        self._db = db
        self._repository = repository
        self._embedder = embedder
        self._matrix = np.zeros((0, 0), np.float32)
        self._matrix_index: MemoryIndex | None = None
        """The index whose slots the rows follow. Reloading the memories makes a new index, with other slots."""

    @property
    def usable(self) -> bool:
        """Whether there is a model to make vectors with."""
        return self._embedder.is_usable

    def backlog(self) -> int:
        """Return how many memories wait for their vector."""
        return self._repository.count_without_vectors()

    def cosines(self, index: MemoryIndex, vector: Array) -> Array:
        """Return how close each slot is to *vector*, or NaN where its text has no vector yet."""
        cosines = np.full(len(index), np.nan, np.float32)
        rows = min(len(index), len(self._matrix))
        if index is self._matrix_index and rows:
            cosines[:rows] = self._matrix[:rows] @ vector
            cosines[list(index.slots_to_embed)] = np.nan
        return cosines

    def vector(self, index: MemoryIndex, slot: int) -> Array | None:
        """Return a slot's vector, or None if its text has none yet."""
        if index is not self._matrix_index or slot in index.slots_to_embed:
            return None
        vector: Array = self._matrix[slot]
        return vector

    def catch_up(self, cores: int) -> None:
        """Embed and store a batch of the newest texts that have no vector."""
        with self._repository.frozen(), self._repository.reading() as memories:
            index = memories.index
            if index is not self._matrix_index:
                self._load(index, self._prune(index))
            newest = sorted(index.slots_to_embed, key=index.times.__getitem__)[-_BATCH_TEXTS:]
            texts = {slot: index.texts[slot] for slot in newest}
        vectors = list(self._embedder.embed_passages(list(texts.values()), cores)) if texts else []
        with self._repository.frozen() as memories:  # A search need not wait for the disk.
            made = {}
            for (slot, text), vector in zip(texts.items(), vectors, strict=True):
                if index is memories.index and index.texts[slot] == text:  # It may have been edited meanwhile.
                    made[slot] = vector
            rows = {self._id(texts[slot]): vector.astype(_STORED_TYPE).tobytes() for slot, vector in made.items()}
            vector_rows.change_vectors(self._db, added=rows, dropped=rows)
            with self._repository.reading():
                for slot, vector in made.items():
                    self._set(index, slot, vector)
        self.changed.emit()

    def load_stored(self) -> None:
        """Load the stored vectors before the model is back from a sleep, so that the first query meets them."""
        with self._repository.frozen(), self._repository.reading() as memories:
            self._load(memories.index, vector_rows.load_vectors(self._db))

    def prune(self) -> None:
        """Delete the stored vectors of texts that no memory shows, and those of other models."""
        with self._repository.frozen() as memories:
            self._prune(memories.index)

    def _prune(self, index: MemoryIndex) -> dict[int, bytes]:
        """Delete the stored vectors that *index* has no use for. Return all that were stored before, by id."""
        stored = vector_rows.load_vectors(self._db)
        wanted = {self._id(text) for text in index.texts}
        vector_rows.change_vectors(self._db, added={}, dropped=stored.keys() - wanted)
        return stored

    def _load(self, index: MemoryIndex, stored: dict[int, bytes]) -> None:
        """Start a new matrix for *index*, with the *stored* vectors."""
        self._matrix_index = index
        self._matrix = np.zeros((0, self._embedder.dimensions), np.float32)
        for slot in list(index.slots_to_embed):
            raw = stored.get(self._id(index.texts[slot]), b"")
            if len(raw) == _STORED_TYPE.itemsize * self._embedder.dimensions:
                self._set(index, slot, np.frombuffer(raw, _STORED_TYPE))

    def _set(self, index: MemoryIndex, slot: int, vector: Array) -> None:
        missing_rows = len(index) - len(self._matrix)
        if missing_rows > 0:
            self._matrix = np.pad(self._matrix, ((0, missing_rows + _SPARE_ROWS), (0, 0)))
        self._matrix[slot] = vector
        index.slots_to_embed.discard(slot)

    def _id(self, text: str) -> int:
        """Return the id under which this model's vector of a text is stored."""
        return make_id(self._embedder.status["name"], text)
