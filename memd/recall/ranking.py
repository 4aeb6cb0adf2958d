"""Score a search's candidates, and put them in order.

A score is the sum of some *parts* (words, meaning, and shares of the neighbours' scores) times some *factors* (role,
length, speaker, date, scripted). Since factors multiply, none of them lifts a message that does not match.

A *cosine* measures how close two texts' vectors, and so their meanings, are. A *passage* is one of the overlapping
pieces into which a long message is cut. A *key* is the number of a message or session in this store. A *speaker* is a
name with which messages start, as in "Ada: hello". A *scripted* run is a session whose prompts came from a program.
"""

from datetime import date

import numpy as np
from msgspec import Struct

from memd.index.arrays import ASSISTANT, USER, Array, Snapshot
from memd.index.keywords import KeywordReader
from memd.protocol import Explanation, Mode
from memd.recall import dates, signals
from memd.recall.candidates import Candidates, SearchInputs, find_candidates
from memd.recall.query import Query

UNRELATED_COSINE = 0.15
"""The cosine of two texts with nothing in common."""
CLOSE_COSINE = 0.3
"""The least cosine at which a message is a hit without holding a word of the query."""
_FAIR_SHARE = 0.7
"""The best keyword match counts in full only if it holds this share of the weight of the query's words."""
_MEANING_WEIGHT = 0.8
# A message without a vector gets its word score times a ratio as its meaning score. The ratio's cap and default:
_MOST_MEANING_A_POINT = 0.8
_DEFAULT_MEANING_A_POINT = 0.5
_MEAN_DAMPING = 10
"""The candidates' mean vector includes this many zero vectors, since the mean of a few says little."""
_SCORE_SCALE = 3
"""A total is divided by this before `tanh` brings it under 1."""
_TINY = 1e-9
"""Keeps a divisor above 0."""


class Ranked(Struct, frozen=True):
    """A message's result in a search."""

    key: int
    score: float
    """From 0 to 1."""
    passage: int | None = None
    """The number of the passage that is closest in meaning, if the message has vectors."""
    cosine: float | None = None
    explanation: Explanation | None = None


def rank(query: Query, mode: Mode, inputs: SearchInputs, *, wanted: int, explain: bool = False) -> list[Ranked]:
    """Return at least the *wanted* best messages, if there are that many. Equal scores put the later one first."""
    snapshot = inputs.snapshot
    speakers = signals.named_speakers(query, inputs.index, inputs.allowed)
    periods = dates.find_periods(query.text, date.today())
    terms = query.index_query(speakers) if mode != "semantic" or query.is_exact else None
    candidates = find_candidates(inputs, terms, periods=periods, wanted=wanted, by_meaning=not query.is_exact)
    keys = candidates.keys
    if not len(keys):
        return []

    words = _word_scores(candidates, _query_weight(query, speakers, inputs.index))
    cosines = _cosines(candidates)
    parts = {"words": np.zeros(len(keys)) if mode == "semantic" else words}
    parts["meaning"] = _meaning_scores(candidates, inputs.query_vector(), words=parts["words"], cosines=cosines)
    parts |= signals.neighbour_scores(snapshot, keys, parts["words"] + parts["meaning"])
    factors = {
        "role": signals.role_factor(snapshot, keys),
        "length": signals.length_factor(snapshot, keys),
        "speaker": signals.speaker_factor(snapshot, keys, query=query, speakers=speakers, index=inputs.index),
        "date": signals.date_factor(snapshot, keys, periods),
        "scripted": signals.scripted_factor(inputs.scripted[keys]),
    }
    totals = np.sum(list(parts.values()), axis=0) * np.prod(list(factors.values()), axis=0)

    is_hit = words > 0
    if not query.is_exact:
        is_hit |= cosines >= CLOSE_COSINE
        if mode == "hybrid":
            is_hit |= _answers_a_hit(snapshot, keys, is_hit)
    order = np.lexsort((-keys, -snapshot.time[keys], -totals.round(6)))
    order = order[is_hit[order]]
    scores = np.tanh(totals[order] / _SCORE_SCALE).round(4)

    ranked = []
    for position, key, score in zip(order.tolist(), keys[order].tolist(), scores.tolist(), strict=True):
        match = candidates.matches.get(key)
        ranked.append(
            Ranked(
                key,
                score,
                passage=match.passage if match else None,
                cosine=match.cosine if match else None,
                explanation=_explain(parts, factors, position) if explain else None,
            )
        )
    return ranked


def centred_cosines(matrix: Array, query: Array) -> Array:
    """Return the cosine of each row with *query*, once the rows' mean is taken out of both.

    The mean is the candidates' common topic, which cannot order them.
    """
    matrix = matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(_TINY)
    mean = matrix.sum(axis=0) / (len(matrix) + _MEAN_DAMPING)
    matrix = matrix - mean
    query = query - mean
    cosines: Array = matrix @ query / (np.linalg.norm(matrix, axis=1) * np.linalg.norm(query)).clip(_TINY)
    return cosines


def _query_weight(query: Query, speakers: list[str], index: KeywordReader) -> float:
    """Return about the keyword score of a text that holds each of the query's terms once."""
    weights = []
    for unit in query.units:
        weights += [query.weight(unit, speakers) * index.rarity(term) for term in unit]
    return sum(weights)


def _word_scores(candidates: Candidates, query_weight: float) -> Array:
    """Return the keyword scores, scaled to lie between 0 and 1."""
    scores = np.array([candidates.bm25.get(key, 0) for key in candidates.keys.tolist()])
    scaled: Array = scores / max([*candidates.bm25.values(), _FAIR_SHARE * query_weight, _TINY])
    return scaled


def _cosines(candidates: Candidates) -> Array:
    """Return the cosines, with NaN for a candidate that has no vectors."""
    matches = candidates.matches
    return np.array([matches[key].cosine if key in matches else np.nan for key in candidates.keys.tolist()])


def _meaning_scores(candidates: Candidates, query_vector: Array | None, *, words: Array, cosines: Array) -> Array:
    """Return each candidate's score for closeness in meaning, which is estimated where it has no vector."""
    scores = _MEANING_WEIGHT * (cosines - UNRELATED_COSINE).clip(0)
    has_vector = ~np.isnan(scores)
    if query_vector is not None and has_vector.any():
        matrix = np.array([candidates.matches[key].values for key in candidates.keys[has_vector].tolist()])
        scores[has_vector] += centred_cosines(matrix, query_vector).clip(0)

    # Tool output and narration have no vector, and a new message has none yet. Each is taken to be as close in meaning
    # as the others are for their words, so that the index favours neither those with vectors nor those without.
    has_both = has_vector & (words > 0)
    if has_both.any():
        meaning_a_point = min(float(scores[has_both].sum() / words[has_both].sum()), _MOST_MEANING_A_POINT)
    elif has_vector.any():
        meaning_a_point = _DEFAULT_MEANING_A_POINT
    else:
        meaning_a_point = 0.0
    return np.where(has_vector, scores, meaning_a_point * words)


def _answers_a_hit(snapshot: Snapshot, keys: Array, is_hit: Array) -> Array:
    """Return which of *keys* are the first or the last reply to a prompt that is a hit."""
    roles = snapshot.role[keys]
    prompts = keys[is_hit & (roles == USER)]
    replies = np.concatenate([snapshot.after[prompts], signals.last_replies(snapshot, prompts)])
    answers: Array = np.isin(keys, replies) & (roles == ASSISTANT)
    return answers


def _explain(parts: dict[str, Array], factors: dict[str, Array], position: int) -> Explanation:
    """Return the parts and factors of one candidate, without those that change nothing."""

    def values_other_than(neutral: float, arrays: dict[str, Array]) -> dict[str, float]:
        rounded = {name: round(float(array[position]), 3) for name, array in arrays.items()}
        return {name: value for name, value in rounded.items() if value != neutral}

    return Explanation(parts=values_other_than(0, parts), factors=values_other_than(1, factors))
