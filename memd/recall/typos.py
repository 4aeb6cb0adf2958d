"""Correct typos in a query: a word that no index holds becomes the commonest indexed word that is one edit away.

A *term* is a word as the indexes have it: stemmed, without case or accents. A query's *units* are what it searches for,
mostly single words, each as a tuple of terms. A *vocabulary* is the terms of one index: that of the messages, or that
of the memories.
"""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from string import ascii_lowercase

from msgspec.structs import replace

from memd.index import analysis
from memd.recall.completion import Vocabulary
from memd.recall.query import Query

_WORD = re.compile(r"(?<![\w./-])[A-Za-z][a-z]{5,23}(?![\w/-]|\.\w)")
"""A plain word of 6 to 24 letters. Shorter words are one edit from too many others, and identifiers are left alone."""
_MOST_CORRECTIONS = 3
_TRUSTED_LETTERS = 2
"""How many first letters are taken to be right."""
_MOST_TERMS_READ = 1000
"""How many of the commonest terms with the same first letters are considered."""


def correct_typos(query: Query, *vocabularies: Vocabulary) -> Query:
    """Return the query with its keywords corrected. Its text, and so its meaning, stays as it was typed."""
    if query.phrases:
        return query
    words = {tuple(analysis.terms(word)): word.lower() for word in _WORD.findall(query.text)}
    unknown = (unit for unit in query.units if unit in words and not _is_indexed(unit[0], vocabularies))
    corrections = {}
    for unit in islice(unknown, _MOST_CORRECTIONS):
        if term := _commonest_neighbour(words[unit], vocabularies):
            corrections[unit] = (term,)
    units = [corrections.get(unit, unit) for unit in query.units]
    return replace(query, units=list(dict.fromkeys(units)))


def _is_indexed(term: str, vocabularies: Iterable[Vocabulary]) -> bool:
    return any(vocabulary.frequency(term) for vocabulary in vocabularies)


def _commonest_neighbour(word: str, vocabularies: Iterable[Vocabulary]) -> str | None:
    """Return the most frequent indexed term among those of the words one edit away, if there is any."""
    neighbours = set(analysis.terms(" ".join(_single_edits(word))))
    counts: Counter[str] = Counter()
    for vocabulary in vocabularies:
        indexed = vocabulary.terms_with_prefix(word[:_TRUSTED_LETTERS], _MOST_TERMS_READ)
        counts.update({term: count for term, count in indexed.items() if term in neighbours})
    return max(sorted(counts), key=lambda term: counts[term], default=None)


def _single_edits(word: str) -> list[str]:
    """Return *word* with a letter dropped, swapped with the next, added or changed, in every way."""
    edits = []
    for position in range(_TRUSTED_LETTERS, len(word) + 1):
        head = word[:position]
        tail = word[position:]
        edits.append(head + tail[1:])
        edits.append(head + tail[1:2] + tail[:1] + tail[2:])
        edits += [head + letter + tail for letter in ascii_lowercase]
        edits += [head + letter + tail[1:] for letter in ascii_lowercase]
    return edits
