"""Parse a query that is still being typed, whose last word may be the start of many.

A *term* is a word as the indexes have it: stemmed, without case or accents.

A query's *units* are what it searches for, mostly single words, each as a tuple of terms.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Protocol

from msgspec.structs import replace

from memd.index import analysis
from memd.recall.query import Query, parse
from memd.text.clean import clean
from memd.text.words import UNSPACED, fold, separate_words

MIN_CHARS = 2
"""How many characters of a word must be typed before it is completed."""
_MOST_COMPLETIONS = 24
_COMPLETION_WEIGHT = 0.8
"""The most that a completion weighs, where the likeliest term weighs 1."""
_LETTER = rf"[^\W_{UNSPACED}]"
_LAST_WORD = re.compile(rf"(?<!{_LETTER}){_LETTER}{{{MIN_CHARS},64}}\Z")
_ENDINGS = """ing ied ies ed ers ly ations ions izing ized ization ments ness ities ity able ible ance ence ency ent ant
ful ive ous ally ate ating ated ator ical"""
_SPLIT_ENDINGS = [(ending[:cut], ending[cut:]) for ending in _ENDINGS.split() for cut in range(1, len(ending))]
"""Each way to be in the middle of an ending that stemming removes: what is typed, and what is still to come."""


class Vocabulary(Protocol):
    """The terms of an index, of messages or of memories."""

    def __len__(self) -> int:
        """Return how many texts are indexed."""

    def terms_with_prefix(self, prefix: str, limit: int) -> dict[str, int]:
        """Return the most frequent terms that start with *prefix*, and how many texts hold each."""

    def frequency(self, term: str) -> int:
        """Return how many texts hold a term."""


def parse_unfinished(text: str, *vocabularies: Vocabulary) -> Query:
    """Return the query, with the terms that its last word may become. A space or punctuation ends a word."""
    text = clean(text)
    query = parse(text)
    last_word = _LAST_WORD.search(text)
    if not last_word:
        return query
    stems = analysis.terms(last_word[0])
    if len(stems) != 1 or _ends_in_literal(query, text):
        return query
    typed_term = stems[0]
    counts = _count_completions(fold(separate_words(last_word[0])), typed_term, vocabularies)
    if not counts:
        return query

    likeliest = typed_term if counts[typed_term] else counts.most_common(1)[0][0]
    other_units = [unit for unit in query.units if unit not in ((typed_term,), (likeliest,))]
    texts = sum(map(len, vocabularies))
    # A rare term scores higher, which must not put the rarest guess first.
    completions = {
        term: _COMPLETION_WEIGHT * min(1.0, _rarity(counts[likeliest], texts) / _rarity(count, texts))
        for term, count in counts.items()
        if term != likeliest and (term,) not in other_units
    }
    return replace(query, units=[*other_units, (likeliest,)], completions=completions, has_content_words=True)


def _ends_in_literal(query: Query, text: str) -> bool:
    """Return whether the text ends in a version, an IP or email address, or a hash. Those are not completed."""
    last_piece = fold(text.split()[-1])
    return any(literal.pattern.search(last_piece) for literal in query.literals.values())


def _count_completions(prefix: str, typed_term: str, vocabularies: Iterable[Vocabulary]) -> Counter[str]:
    """Return the indexed terms that a word which starts with *prefix* may have, and how many texts hold each."""
    # The terms are stems, and "runni" is already longer than "run", the stem of "running".
    finished_words = [prefix + to_come for typed, to_come in _SPLIT_ENDINGS if prefix.endswith(typed)]
    guessed_terms = {typed_term, *analysis.terms(" ".join(finished_words))}
    counts: Counter[str] = Counter()
    for vocabulary in vocabularies:
        found = {term: vocabulary.frequency(term) for term in guessed_terms}
        found |= vocabulary.terms_with_prefix(prefix, _MOST_COMPLETIONS)
        counts += Counter(found)  # This drops the terms that no text holds.
    return counts


def _rarity(frequency: int, texts: int) -> float:
    """Return BM25's weight for a term that occurs in *frequency* of so many *texts*."""
    return math.log1p((max(texts - frequency, 0) + 0.5) / (frequency + 0.5))
