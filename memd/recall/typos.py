"""Read a word that the history does not hold as the commonest one that is a slip of the finger away."""

import re
from collections import Counter
from itertools import islice
from string import ascii_lowercase

from msgspec.structs import replace

from memd.index import analysis
from memd.recall.prefix import Vocabulary
from memd.recall.query import Query

_WORD = re.compile(r"(?<![\w./-])[A-Za-z][a-z]{5,23}(?![\w/-]|\.\w)")
"""Short words have too many neighbours, and an identifier is meant as it is written."""
_MOST = 3
_TRUSTED = 2
"""How many first letters are taken to be right."""
_TERMS = 1000


def corrected(query: Query, *vocabularies: Vocabulary) -> Query:
    """Return the query with its keywords mended. Its text, and so its meaning, stays as it was typed."""
    if query.phrases:
        return query
    words = {unit: word.lower() for word in _WORD.findall(query.text) if (unit := tuple(analysis.terms(word)))}
    unknown = (u for u in query.units if u in words and not any(each.frequency(u[0]) for each in vocabularies))
    meant = {}
    for unit in islice(unknown, _MOST):
        word, counts = words[unit], Counter[str]()
        near = set(analysis.terms(" ".join(_slips(word))))
        for vocabulary in vocabularies:
            counts.update({t: n for t, n in vocabulary.starting(word[:_TRUSTED], _TERMS).items() if t in near})
        meant[unit] = (max(sorted(counts), key=counts.__getitem__),) if counts else unit
    return replace(query, units=list(dict.fromkeys(meant.get(unit, unit) for unit in query.units)))


def _slips(word: str) -> list[str]:
    """Return *word* with a letter dropped, swapped with the next, added or changed."""
    cuts = [(word[:at], word[at:]) for at in range(_TRUSTED, len(word) + 1)]
    return [
        *(head + tail[1:] for head, tail in cuts),
        *(head + tail[1:2] + tail[:1] + tail[2:] for head, tail in cuts),
        *(head + letter + tail[skip:] for head, tail in cuts for letter in ascii_lowercase for skip in (0, 1)),
    ]
