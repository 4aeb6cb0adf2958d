"""Put the candidates in order. Keywords and vectors each name some, and every candidate gets both scores."""

import numpy as np
from msgspec import Struct

from memd.index.catalog import ASSISTANT, OTHER, TOOL, USER, Array, View
from memd.index.keywords import Reader
from memd.index.vectors import Similar, Vectors
from memd.protocol import Mode
from memd.recall.query import Query

CANDIDATES = 100
SEEDS = 40
"""How many of the best candidates of each kind have their neighbours scored."""
UNRELATED = 0.15
"""The cosine of two texts with nothing in common."""
CLOSE = 0.3
"""The least cosine at which a message is a hit without holding a word of the query."""
FAIR_SHARE = 0.7
MEANING = 1.6
BEFORE, AFTER = 0.25, 0.2
SESSION = 0.4
ROLE = {USER: 1.2, ASSISTANT: 1.0, OTHER: 0.85, TOOL: 0.7}


class Ranked(Struct, frozen=True):
    key: int
    score: float
    """From 0 to 1."""
    passage: int | None
    """The one that is closest in meaning."""
    cosine: float | None


class Evidence(Struct, frozen=True):
    """What one search has to go on."""

    view: View
    allowed: Array
    words: Reader
    vectors: Vectors | None = None
    vector: Array | None = None
    """The query's. None without the model, and in keyword mode."""


def rank(query: Query, mode: Mode, evidence: Evidence, wanted: int) -> list[Ranked]:
    """Return at least the *wanted* best, if there are that many. Equal scores put the later message first."""
    bm25, similar, keys = _candidates(query, mode, evidence, max(wanted, CANDIDATES))
    if not len(keys):
        return []
    view = evidence.view
    # The best match counts in full only if it holds a fair share of what the query is about.
    whole = sum(evidence.words.rarity(term) for unit in query.units for term in unit)
    words = np.array([bm25.get(key, 0) for key in keys.tolist()]) / max([*bm25.values(), FAIR_SHARE * whole, 1e-9])
    cosine = np.array([similar[key].cosine if key in similar else np.nan for key in keys.tolist()])
    own = _own_scores(words * (mode != "semantic"), cosine)

    def of(others: Array) -> Array:
        places = np.searchsorted(keys, others).clip(max=len(keys) - 1)
        return np.where(keys[places] == others, own[places], 0)

    sessions = np.unique(view.session[keys], return_inverse=True)[1]
    best_in_session = np.zeros(len(keys))
    np.maximum.at(best_in_session, sessions, own)
    total = own + BEFORE * of(view.before[keys]) + AFTER * of(view.after[keys]) + SESSION * best_in_session[sessions]
    total *= np.array([ROLE[role] for role in view.role[keys].tolist()])

    matches = (words > 0) | (cosine >= CLOSE)
    if query.required:
        matches = words > 0
    elif mode == "hybrid":
        asked = keys[matches & (view.role[keys] == USER)]
        matches |= np.isin(keys, view.after[asked]) & (view.role[keys] == ASSISTANT)
    order = np.lexsort((-keys, -view.time[keys], -total.round(6)))
    order = order[matches[order]]
    scores = np.tanh(total[order] / 1.5).round(4).tolist()
    return [
        Ranked(key, score, close.passage, close.cosine)
        if (close := similar.get(key))
        else Ranked(key, score, None, None)
        for key, score in zip(keys[order].tolist(), scores, strict=True)
    ]


def _candidates(
    query: Query, mode: Mode, evidence: Evidence, wanted: int
) -> tuple[dict[int, float], dict[int, Similar], Array]:
    """Return the keyword scores, the similarities, and the sorted keys of all that has either."""
    view, allowed, vectors, vector = evidence.view, evidence.allowed, evidence.vectors, evidence.vector
    terms, by_words = query.keywords(), mode != "semantic" or bool(query.required)
    bm25 = evidence.words.best(terms, allowed, wanted) if by_words else {}
    similar = {}
    if vectors and vector is not None and not query.required:
        similar = vectors.nearest(vector, view.seq, allowed, wanted)
    seeds = [*list(bm25)[:SEEDS], *list(similar)[:SEEDS]]
    keys = np.unique(np.array([*bm25, *similar, *view.before[seeds], *view.after[seeds]], np.int64))
    keys = keys[allowed.take(keys, mode="clip") & (keys < len(allowed))]
    if by_words:
        bm25 |= evidence.words.score(terms, [key for key in keys.tolist() if key not in bm25])
    if vectors and vector is not None:
        similar |= vectors.similarity(vector, view.seq, [key for key in keys.tolist() if key not in similar])
    return bm25, similar, keys


def _own_scores(words: Array, cosine: Array) -> Array:
    meaning = MEANING * (cosine - UNRELATED).clip(0)
    known = ~np.isnan(meaning)
    # Tool output has no vector, and a new message has none yet. It is taken to be as close in meaning as the others
    # are for their words, so that a half-filled index favours neither kind.
    both = known & (words > 0)
    usual = min(float(meaning[both].sum() / words[both].sum()), 0.8) if both.any() else 0.5 * known.any()
    return words + np.where(known, meaning, usual * words)
