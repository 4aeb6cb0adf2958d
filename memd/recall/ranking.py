"""Put the candidates in order. Keywords and vectors each name some, and every candidate gets both scores."""

from concurrent.futures import Future
from datetime import date

import numpy as np
from msgspec import Struct

from memd.index.arrays import ASSISTANT, USER, Array, Snapshot
from memd.index.keywords import KeywordReader
from memd.index.vectors import VectorMatches, Vectors
from memd.protocol import Explanation, Mode
from memd.recall import dates, signals
from memd.recall.query import Query
from memd.runtime.worker import run_in_thread

CANDIDATES = 100
SEEDS = 40
"""How many of the best candidates of each kind have their neighbours scored."""
DATED = 20
"""How many more candidates of each kind are taken from the days that the query names."""
TYPED = 20
"""How many more are taken from the person's own sessions, since scripted runs may fill all the other places."""
UNRELATED = 0.15
"""The cosine of two texts with nothing in common."""
CLOSE = 0.3
"""The least cosine at which a message is a hit without holding a word of the query."""
FAIR_SHARE = 0.7
MEANING = 0.8
_FEW = 10
_SCALE = 3


class Ranked(Struct, frozen=True):
    key: int
    score: float
    """From 0 to 1."""
    passage: int | None
    """The one that is closest in meaning."""
    cosine: float | None
    explanation: Explanation | None = None


class SearchInputs(Struct, frozen=True):
    """What one search has to go on."""

    view: Snapshot
    allowed: Array
    words: KeywordReader
    scripted: Array
    """A mask of the messages that only scripted runs hold."""
    meaning: Future[tuple[Vectors, Array] | None] | None = None
    """The passages' vectors and the query's, which is made while the keywords are searched."""

    @property
    def vector(self) -> Array | None:
        """The query's. None without the model, and in keyword mode."""
        return made[1] if (made := self.meaning and self.meaning.result()) else None


def rank(query: Query, mode: Mode, evidence: SearchInputs, wanted: int, *, explain: bool = False) -> list[Ranked]:
    """Return at least the *wanted* best, if there are that many. Equal scores put the later message first."""
    view, reader = evidence.view, evidence.words
    names = signals.named_speakers(query, reader, evidence.allowed)
    days = dates.periods(query.text, date.today())
    bm25, similar, keys = _candidates(query, names, days, mode, evidence, max(wanted, CANDIDATES))
    if not len(keys):
        return []
    # The best match counts in full only if it holds a fair share of what the query is about.
    whole = sum(query.weight(unit, names) * reader.rarity(term) for unit in query.units for term in unit)
    words = np.array([bm25.get(key, 0) for key in keys.tolist()]) / max([*bm25.values(), FAIR_SHARE * whole, 1e-9])
    cosine = np.array([similar[key].cosine if key in similar else np.nan for key in keys.tolist()])

    parts = {"words": words * (mode != "semantic")}
    parts["meaning"] = _meaning(parts["words"], cosine, [similar.get(key) for key in keys.tolist()], evidence.vector)
    parts |= signals.borrowed(view, keys, parts["words"] + parts["meaning"])
    factors = signals.factors(query, names, days, view, reader, keys)
    factors["scripted"] = signals.scripted(evidence.scripted[keys])
    total = np.sum(list(parts.values()), axis=0) * np.prod(list(factors.values()), axis=0)

    matches = (words > 0) | (cosine >= CLOSE)
    if query.is_exact:
        matches = words > 0
    elif mode == "hybrid":
        asked = keys[matches & (view.role[keys] == USER)]
        replies = np.concatenate([view.after[asked], signals.last_replies(view, asked)])
        matches |= np.isin(keys, replies) & (view.role[keys] == ASSISTANT)
    order = np.lexsort((-keys, -view.time[keys], -total.round(6)))
    order = order[matches[order]]
    scores = np.tanh(total[order] / _SCALE).round(4).tolist()
    return [
        Ranked(
            key,
            score,
            close.passage if (close := similar.get(key)) else None,
            close.cosine if close else None,
            Explanation(parts=_told(parts, place, 0), factors=_told(factors, place, 1)) if explain else None,
        )
        for place, key, score in zip(order.tolist(), keys[order].tolist(), scores, strict=True)
    ]


def _told(signals: dict[str, Array], place: int, neutral: float) -> dict[str, float]:
    return {name: value for name, values in signals.items() if (value := round(float(values[place]), 3)) != neutral}


def _candidates(
    query: Query, names: list[str], days: list[dates.Period], mode: Mode, evidence: SearchInputs, wanted: int
) -> tuple[dict[int, float], dict[int, VectorMatches], Array]:
    """Return the keyword scores, the similarities, and the sorted keys of all that has either."""
    view, allowed, words = evidence.view, evidence.allowed, evidence.words
    terms, by_words = query.keywords(names), mode != "semantic" or query.is_exact
    searches = [(allowed, wanted)]
    if days and (dated := allowed & dates.during(view.time, days)).any():
        searches.append((dated, DATED))
    if (allowed & evidence.scripted).any() and (typed := allowed & ~evidence.scripted).any():
        searches.append((typed, TYPED))
    matching = run_in_thread(lambda: [words.best(terms, *search) for search in searches] if by_words else [])
    meaning, nearest = evidence.meaning and evidence.meaning.result(), []
    if meaning and not query.is_exact:
        nearest = [meaning[0].nearest(meaning[1], view.seq, *search) for search in searches]
    matched = matching.result()
    bm25 = {key: score for found in matched for key, score in found.items()}
    similar = {key: close for found in nearest for key, close in found.items()}
    seeds = np.array([key for found in [*map(list, matched), *map(list, nearest)] for key in found[:SEEDS]], np.int64)
    around = [view.before[seeds], view.after[seeds], signals.last_replies(view, seeds)]
    keys = np.unique(np.concatenate([np.array([*bm25, *similar], np.int64), *around]))
    keys = keys[allowed.take(keys, mode="clip") & (keys < len(allowed))]
    scored = run_in_thread(
        lambda: words.score(terms, [key for key in keys.tolist() if key not in bm25]) if by_words else {}
    )
    if meaning:
        similar |= meaning[0].similarity(meaning[1], view.seq, [key for key in keys.tolist() if key not in similar])
    return bm25 | scored.result(), similar, keys


def _meaning(words: Array, cosine: Array, similar: list[VectorMatches | None], vector: Array | None) -> Array:
    meaning = MEANING * (cosine - UNRELATED).clip(0)
    known = ~np.isnan(meaning)
    if vector is not None and known.any():
        meaning[known] += _contrast(np.array([each.values for each in similar if each]), vector).clip(0)
    # Tool output has no vector, and a new message has none yet. It is taken to be as close in meaning as the others
    # are for their words, so that a half-filled index favours neither kind.
    both = known & (words > 0)
    usual = min(float(meaning[both].sum() / words[both].sum()), 0.8) if both.any() else 0.5 * known.any()
    return np.where(known, meaning, usual * words)


def _contrast(matrix: Array, query: Array) -> Array:
    """Return the cosines once what the candidates share is taken out, since their common topic cannot order them."""
    matrix = matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
    shared = matrix.sum(axis=0) / (len(matrix) + _FEW)  # The mean of a few says little.
    matrix, query = matrix - shared, query - shared
    cosines: Array = matrix @ query / (np.linalg.norm(matrix, axis=1) * np.linalg.norm(query)).clip(1e-9)
    return cosines
