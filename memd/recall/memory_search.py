"""Score the memories against a query, by words and by meaning.

A *slot* is a memory's position in the arrays of the `MemoryIndex`. Call these functions while the repository is
locked for reading, inside `MemoryRepository.reading`.

A query's *units* are what it searches for, mostly single words, each as a tuple of terms. A *term* is a word as the
indexes have it: stemmed, without case or accents. A *cosine* measures how close two texts' vectors, and so their
meanings, are.
"""

import numpy as np
from msgspec import Struct

from memd.index.arrays import Array
from memd.memories.index import MemoryIndex
from memd.memories.vectors import MemoryVectors
from memd.recall.literals import Literal
from memd.recall.query import Query, Unit
from memd.recall.ranking import CLOSE_COSINE, UNRELATED_COSINE
from memd.text.words import fold

_MEANING_WEIGHT = 1.6
_MOST_LONGER_HASHES = 20
"""How many indexed hashes that start with the query's hash are matched."""
_EXTRA_MEMORIES = 10
"""A word is weighed as if there were this many more memories without it, so that it counts even among a few."""


class MemoryScores(Struct, frozen=True):
    """How well each memory fits a query. Each array is indexed by slot."""

    share: Array
    """How much of the query's weight a memory's words hold, from 0 to 1."""
    matched: Array
    """How many of the query's words it holds."""
    cosine: Array
    """The memory's cosine with the query, or 0 where either has no vector."""

    @property
    def score(self) -> Array:
        """Words and meaning together, for putting the memories in order."""
        score: Array = self.share + _MEANING_WEIGHT * (self.cosine - UNRELATED_COSINE).clip(0)
        return score

    def is_match(self) -> Array:
        """Return whether each memory holds a word of the query, or is close to it in meaning."""
        is_match: Array = (self.matched > 0) | (self.cosine >= CLOSE_COSINE)
        return is_match


def score_memories(
    index: MemoryIndex, vectors: MemoryVectors, query: Query, *, query_vector: Array | None, by_words: bool = True
) -> MemoryScores:
    """Return every memory's scores, whatever its scope and state."""
    held_weight = np.zeros(len(index))
    matched = np.zeros(len(index), np.int32)
    query_weight = 1e-9  # Not 0, since it divides.
    if by_words:
        for unit in query.units:
            slots = _slots_with_unit(index, query, unit)
            weight = np.log1p((len(index) + _EXTRA_MEMORIES) / (len(slots) + 1))
            held_weight[slots] += weight
            matched[slots] += 1
            query_weight += weight
    cosines = np.zeros(len(index)) if query_vector is None else np.nan_to_num(vectors.cosines(index, query_vector))
    return MemoryScores(held_weight / query_weight, matched, cosines)


def best_slots(
    index: MemoryIndex, query: Query, scores: MemoryScores, *, allowed: Array, limit: int | None = None
) -> Array:
    """Return the slots that the mask allows and that hold any quoted phrase, the best first, and then the latest."""
    slots = np.flatnonzero(allowed)
    if query.is_exact:
        slots = np.array([slot for slot in slots if query.is_met_by(index.texts[slot])], np.int64)
    order = np.lexsort((-index.times[slots], -scores.score[slots].round(6)))
    return slots[order][:limit]


def _slots_with_unit(index: MemoryIndex, query: Query, unit: Unit) -> Array:
    slots = _slots_with_literal(index, query.literals[unit]) if unit in query.literals else index.slots_with_terms(unit)
    if query.completions and unit == query.units[-1]:
        with_completions = [index.slots_with_terms((term,)) for term in query.completions]
        slots = np.unique(np.concatenate([slots, *with_completions]))
    return slots


def _slots_with_literal(index: MemoryIndex, literal: Literal) -> Array:
    spellings = list(literal.spellings)
    if literal.hash:
        spellings += [(term,) for term in index.terms_with_prefix(literal.hash, _MOST_LONGER_HASHES)]
    slots = np.unique(np.concatenate([index.slots_with_terms(terms) for terms in spellings]))
    return np.array([slot for slot in slots if literal.pattern.search(fold(index.texts[slot]))], np.int64)
