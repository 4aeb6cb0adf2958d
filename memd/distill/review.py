"""Use the memories' vectors to find a new memory and an old one that are about one subject, in different words.

This review is automatic, and has nothing to do with a person's review of a suggested memory.
"""

import time
from collections import deque

import numpy as np

from memd.memories import consolidate
from memd.memories.repository import MemoryRepository
from memd.memories.transaction import MemoryTransaction
from memd.memories.vectors import MemoryVectors
from memd.store import marks, memory_rows
from memd.store.database import Database
from memd.store.marks import Mark

SAME_SUBJECT = 0.42
"""The lowest cosine similarity between an announced change and the statement that it is taken to replace."""
_NEIGHBOURS = 3
_SLICE_SECONDS = 0.005
"""How long one transaction goes on, and so how long a search may have to wait for it."""


class Reviewer:
    """Compares each newly distilled memory with its closest, and joins the two where one replaces the other."""

    def __init__(self, db: Database, repository: MemoryRepository, vectors: MemoryVectors) -> None:
        self._db = db
        self._repository = repository
        self._vectors = vectors
        self._reviewed_seq = marks.load(db)[Mark.REVIEWED_SEQ]

    def has_reached(self, seq: int) -> bool:
        """Whether the memories up to *seq* (a change number of the store) have been reviewed, or there is no model."""
        return self._reviewed_seq >= seq or not self._vectors.usable

    def review_new(self) -> None:
        """Review the memories that were revised since the last review, unless some still wait for their vectors."""
        seq = self._db.seq
        if self.has_reached(seq) or self._vectors.backlog():
            return
        waiting = deque(memory_rows.revised_since(self._db, self._reviewed_seq, seq))
        while waiting:
            with self._repository.transaction() as transaction:
                deadline = time.monotonic() + _SLICE_SECONDS
                self._link(transaction, waiting.popleft())
                while waiting and time.monotonic() < deadline:
                    self._link(transaction, waiting.popleft())
                if not waiting:
                    transaction.changes.marks[Mark.REVIEWED_SEQ] = seq
            # Python's locks are not fair: one that is taken again at once never gets to a waiting search.
            time.sleep(_SLICE_SECONDS)
        self._reviewed_seq = seq

    def _link(self, transaction: MemoryTransaction, memory_id: int) -> None:
        index = transaction.index
        memory = transaction.by_id.get(memory_id)
        if not memory or memory.is_suggestion:
            return
        vector = self._vectors.vector(index, memory.slot)
        if vector is None:
            return
        candidates = index.where(actor=memory.current.actor, state="active")
        cosines = np.where(candidates, self._vectors.cosines(index, vector), 0)
        close = np.flatnonzero(cosines >= SAME_SUBJECT)
        closest_first = close[np.argsort(-cosines[close])]
        for other in index.memories_at(closest_first[: _NEIGHBOURS + 1]):  # The memory itself is among them.
            older, newer = sorted((memory, other), key=lambda candidate: candidate.time)
            if other is not memory and consolidate.join_if_replaced(transaction, older, newer):
                return
