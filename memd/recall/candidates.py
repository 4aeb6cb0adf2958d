"""Collect the messages that a search will rank, each with its keyword score and its closeness in meaning.

The keyword index and the vectors each give their best matches. The first of those are *seeds*: the messages just before
and after them are added, and then every candidate gets the score that it still lacks. A *mask* is an array of booleans,
indexed by message key.

A *key* is the number of a message or session in this store. A *passage* is one of the overlapping pieces into which a
long message is cut. A *scripted* run is a session whose prompts came from a program. A *snapshot* holds each message's
time, role and session, in arrays indexed by message key.
"""

from concurrent.futures import Future
from itertools import islice
from typing import NamedTuple

import numpy as np
import tantivy
from msgspec import Struct

from memd.index.arrays import Array, Snapshot
from memd.index.keywords import KeywordReader
from memd.index.vectors import VectorMatches, Vectors
from memd.recall import dates, signals
from memd.runtime.worker import run_in_thread, run_now

_FEWEST_CANDIDATES = 100
_SEEDS = 40
"""How many of the best candidates of each search, by keywords or by vectors, have their neighbours scored."""
_DATED_CANDIDATES = 20
"""How many more candidates, by keywords and by vectors each, are taken from the days that the query names."""
_UNSCRIPTED_CANDIDATES = 20
"""How many more are taken from the person's own sessions, since scripted runs may crowd those out."""
_FEW_MESSAGES = 2000
"""Comparing the vectors of this few takes less time than handing the keyword search to another thread."""


class EmbeddedQuery(NamedTuple):
    """A query's vector, and the passages' vectors with which it is compared."""

    vector: Array
    passages: Vectors


class SearchInputs(Struct, frozen=True):
    """What one search reads: the indexes as they were when it began, and its scope."""

    snapshot: Snapshot
    allowed: Array
    """A mask of the messages in scope."""
    index: KeywordReader
    scripted: Array
    """A mask of the messages that only scripted runs hold."""
    embedding: Future[EmbeddedQuery | None] | None = None
    """The query is embedded on another thread, while the keywords are searched."""

    def embedded_query(self) -> EmbeddedQuery | None:
        """Wait for the query to be embedded. Return None without the model, and in keyword mode."""
        return self.embedding.result() if self.embedding else None

    def query_vector(self) -> Array | None:
        """Wait for the query's vector. Return None without the model, and in keyword mode."""
        embedded = self.embedded_query()
        return embedded.vector if embedded else None

    def similarity(self, keys: list[int]) -> dict[int, VectorMatches]:
        """Return how close each message is to the query, as far as there are vectors."""
        embedded = self.embedded_query()
        if not embedded:
            return {}
        return embedded.passages.similarity(embedded.vector, self.snapshot.seq, keys)


class Candidates(NamedTuple):
    """The messages to rank."""

    keys: Array
    """The messages' keys, sorted."""
    bm25: dict[int, float]
    """The keyword scores of those that hold a word of the query."""
    matches: dict[int, VectorMatches]
    """The closest passages of those that have vectors."""


def find_candidates(
    inputs: SearchInputs, terms: tantivy.Query | None, *, periods: list[dates.Period], wanted: int, by_meaning: bool
) -> Candidates:
    """Return the candidates for the *wanted* best hits. In a large scope, keywords and vectors go side by side.

    Args:
        terms: The query for the keyword index, or None to search by meaning alone.
        periods: The days that the query names.
        by_meaning: Whether the vectors may name candidates. They score the others in any case.
    """
    searches = _searches(inputs, periods, max(wanted, _FEWEST_CANDIDATES))

    start = run_in_thread if np.count_nonzero(inputs.allowed) > _FEW_MESSAGES else run_now

    def search_keywords() -> list[dict[int, float]]:
        if terms is None:
            return []
        return [inputs.index.best(terms, mask, count) for mask, count in searches]

    keyword_search = start(search_keywords)
    by_vectors = []
    embedded = inputs.embedded_query()
    if embedded and by_meaning:
        seqs = inputs.snapshot.seq
        by_vectors = [embedded.passages.nearest(embedded.vector, seqs, mask, count) for mask, count in searches]
    by_keywords = keyword_search.result()

    bm25: dict[int, float] = {}
    matches: dict[int, VectorMatches] = {}
    seeds: list[int] = []
    for scores in by_keywords:
        bm25 |= scores
        seeds += islice(scores, _SEEDS)
    for nearest in by_vectors:
        matches |= nearest
        seeds += islice(nearest, _SEEDS)
    keys = _with_neighbours(inputs, [*bm25, *matches], seeds)

    def score_the_rest() -> dict[int, float]:
        if terms is None:
            return {}
        return inputs.index.score(terms, [key for key in keys.tolist() if key not in bm25])

    keyword_scoring = start(score_the_rest)
    if embedded:
        matches |= inputs.similarity([key for key in keys.tolist() if key not in matches])
    return Candidates(keys, bm25 | keyword_scoring.result(), matches)


def _searches(inputs: SearchInputs, periods: list[dates.Period], wanted: int) -> list[tuple[Array, int]]:
    """Return each mask within which to search, and how many candidates to take from it."""
    allowed = inputs.allowed
    searches = [(allowed, wanted)]
    if periods:
        dated = allowed & dates.is_during(inputs.snapshot.time, periods)
        if dated.any():
            searches.append((dated, _DATED_CANDIDATES))
    if (allowed & inputs.scripted).any():
        unscripted = allowed & ~inputs.scripted
        if unscripted.any():
            searches.append((unscripted, _UNSCRIPTED_CANDIDATES))
    return searches


def _with_neighbours(inputs: SearchInputs, found: list[int], seeds: list[int]) -> Array:
    """Return the sorted keys in scope among those *found*, the seeds' neighbours, and the ends of the seeds' turns."""
    snapshot = inputs.snapshot
    seed_keys = np.array(seeds, np.int64)
    neighbours = [snapshot.before[seed_keys], snapshot.after[seed_keys], signals.last_replies(snapshot, seed_keys)]
    keys = np.unique(np.concatenate([np.array(found, np.int64), *neighbours]))
    in_scope: Array = keys[inputs.allowed.take(keys, mode="clip") & (keys < len(inputs.allowed))]
    return in_scope
