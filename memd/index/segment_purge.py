"""Get the terms of erased and replaced texts out of the keyword index's files, without indexing everything again.

The index is a set of segments, which never change: a deleted passage is only marked. So the other messages of such a
segment are indexed again, and tantivy then drops it. A key is a message's number in this store.
"""

from collections.abc import Callable

import numpy as np

from memd.index.arrays import Snapshot
from memd.index.keywords import KeywordIndex
from memd.store import message_reads
from memd.store.database import Database
from memd.store.message_reads import ChangedText

_BATCH_MESSAGES = 5000
_MOST_ROUNDS = 4
"""A round can leave deleted passages in further segments, as when a message lies in two."""
_LARGEST_SHARE = 0.6
"""If more than this share of the messages would be indexed again, a rebuild is faster."""


class SegmentPurge:
    """One purge, done a step at a time until it `is_done` or `needs_rebuild`.

    Args:
        ticket: The number of the last request that it serves.
        add: Indexes texts, in place of what the index has for their keys.
    """

    def __init__(self, ticket: int, db: Database, add: Callable[[KeywordIndex, list[ChangedText]], None]) -> None:
        self.ticket = ticket
        self.is_done = False
        self.needs_rebuild = False
        self._db = db
        self._add = add
        self._rounds = 0
        self._waiting: list[int] = []
        """The keys that this round has still to index again."""

    def step(self, index: KeywordIndex, snapshot: Snapshot) -> None:
        """Index a batch again, or begin a round. The *index* must have all that the *snapshot* has."""
        if self._waiting:
            self._index_again(index, self._waiting[:_BATCH_MESSAGES], snapshot)
            del self._waiting[:_BATCH_MESSAGES]
        else:
            self._begin_round(index, snapshot)

    def _begin_round(self, index: KeywordIndex, snapshot: Snapshot) -> None:
        index.delete(np.flatnonzero(snapshot.seq == 0).tolist())
        index.commit()
        keys = index.keys_beside_deleted()
        if keys is None:
            self.is_done = True
            return
        self._rounds += 1
        self._waiting = keys[snapshot.seq[keys] > 0].tolist()
        is_most = len(self._waiting) > _LARGEST_SHARE * np.count_nonzero(snapshot.seq)
        self.needs_rebuild = bool(is_most) or self._rounds > _MOST_ROUNDS

    def _index_again(self, index: KeywordIndex, keys: list[int], snapshot: Snapshot) -> None:
        texts = message_reads.texts_of(self._db, keys)
        index.delete(list(set(keys) - {text.key for text in texts}))
        # A text that has changed meanwhile keeps its old seq, or after a crash the index would skip what lies between.
        self._add(index, [text._replace(seq=int(snapshot.seq[text.key])) for text in texts])
