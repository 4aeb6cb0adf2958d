"""Find the memories that fit a query."""

import numpy as np
from msgspec import Struct

from memd.index.arrays import Array
from memd.memories.index import MemoryIndex
from memd.memories.vectors import MemoryVectors
from memd.recall.literals import Literal
from memd.recall.query import Query
from memd.recall.ranking import CLOSE, UNRELATED
from memd.text.words import fold

_MEANING = 1.6
_LONGER_HASHES = 20


class MemoryScores(Struct, frozen=True):
    """Each array has a value for each slot of the shelf."""

    share: Array
    """How much of the query's weight a memory's words hold, from 0 to 1."""
    matched: Array
    """How many of the query's words it holds."""
    cosine: Array
    """0 where it is not known."""

    @property
    def score(self) -> Array:
        score: Array = self.share + _MEANING * (self.cosine - UNRELATED).clip(0)
        return score

    def is_match(self) -> Array:
        found: Array = (self.matched > 0) | (self.cosine >= CLOSE)
        return found


def fit(
    index: MemoryIndex, memory_vectors: MemoryVectors, query: Query, vector: Array | None, *, words: bool = True
) -> MemoryScores:
    """Hold the library's lock."""
    held, matched, whole = np.zeros(len(index)), np.zeros(len(index), np.int32), 1e-9
    for unit in query.units if words else ():
        slots = _holding(index, query.literals[unit]) if unit in query.literals else index.holding(unit)
        if query.completions and unit == query.units[-1]:
            slots = np.unique(np.concatenate([slots, *(index.holding((term,)) for term in query.completions)]))
        weight = np.log1p((len(index) + 10) / (len(slots) + 1))
        held[slots] += weight
        matched[slots] += 1
        whole += weight
    cosine = np.zeros(len(index)) if vector is None else np.nan_to_num(memory_vectors.cosines(index, vector))
    return MemoryScores(held / whole, matched, cosine)


def _holding(index: MemoryIndex, literal: Literal) -> Array:
    longer = [(term,) for term in index.starting(literal.hash, _LONGER_HASHES)] if literal.hash else []
    slots = np.unique(np.concatenate([index.holding(terms) for terms in [*literal.spellings, *longer]]))
    return np.array([slot for slot in slots if literal.pattern.search(fold(index.texts[slot]))], np.int64)


def best(index: MemoryIndex, query: Query, found: MemoryScores, allowed: Array, limit: int | None = None) -> Array:
    """Return the slots that the mask allows and that hold any quoted phrase, the best first."""
    slots = np.flatnonzero(allowed)
    if query.is_exact:
        slots = np.array([slot for slot in slots if query.is_met_by(index.texts[slot])], np.int64)
    return slots[np.lexsort((-index.times[slots], -found.score[slots].round(6)))][:limit]
