"""Find the memories that fit a query."""

import numpy as np
from msgspec import Struct

from memd.index.arrays import Array
from memd.memories.index import Shelf
from memd.memories.vectors import Meanings
from memd.recall.literals import Literal
from memd.recall.query import Query
from memd.recall.ranking import CLOSE, UNRELATED
from memd.text.words import fold

_MEANING = 1.6
_LONGER_HASHES = 20


class Fit(Struct, frozen=True):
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


def fit(shelf: Shelf, meanings: Meanings, query: Query, vector: Array | None, *, words: bool = True) -> Fit:
    """Hold the library's lock."""
    held, matched, whole = np.zeros(len(shelf)), np.zeros(len(shelf), np.int32), 1e-9
    for unit in query.units if words else ():
        slots = _holding(shelf, query.literals[unit]) if unit in query.literals else shelf.holding(unit)
        if query.completions and unit == query.units[-1]:
            slots = np.unique(np.concatenate([slots, *(shelf.holding((term,)) for term in query.completions)]))
        weight = np.log1p((len(shelf) + 10) / (len(slots) + 1))
        held[slots] += weight
        matched[slots] += 1
        whole += weight
    cosine = np.zeros(len(shelf)) if vector is None else np.nan_to_num(meanings.cosines(vector))
    return Fit(held / whole, matched, cosine)


def _holding(shelf: Shelf, literal: Literal) -> Array:
    longer = [(term,) for term in shelf.starting(literal.hash, _LONGER_HASHES)] if literal.hash else []
    slots = np.unique(np.concatenate([shelf.holding(terms) for terms in [*literal.spellings, *longer]]))
    return np.array([slot for slot in slots if literal.pattern.search(fold(shelf.texts[slot]))], np.int64)


def best(shelf: Shelf, query: Query, found: Fit, allowed: Array, limit: int | None = None) -> Array:
    """Return the slots that the mask allows and that hold any quoted phrase, the best first."""
    slots = np.flatnonzero(allowed)
    if query.is_exact:
        slots = np.array([slot for slot in slots if query.is_met_by(shelf.texts[slot])], np.int64)
    return slots[np.lexsort((-shelf.times[slots], -found.score[slots].round(6)))][:limit]
