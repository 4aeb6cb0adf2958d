"""Recognise the *literals* in a query: versions, IP and email addresses, and hashes.

Their parts mean nothing alone, so a literal matches whole or not at all. A *term* is a word as the keyword index has
it.
"""

import re

import tantivy
from msgspec import Struct

from memd.index import analysis, keywords

_SHORTEST_HASH = 7
"""In hex digits, as git abbreviates a commit."""
_LONGER_HASH_WEIGHT = 10
"""The fixed score of a longer hash that starts with the typed one. It is about what BM25 gives a rare term."""

_EMAIL = r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"  # As in "sam@new.example"
_NUMBER = r"v?\d+(?:\.\d+)+"  # As in "v2.1.4", "10.0.0.12"
_HASH = rf"(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{{{_SHORTEST_HASH},64}}"  # As in "4f2a9c1"
LITERAL = re.compile(rf"(?i)(?<![\w.])(?:(?P<email>{_EMAIL})|(?P<number>{_NUMBER})|(?P<hash>{_HASH}))(?!\w|\.\d)")


class Literal(Struct, frozen=True):
    """One literal, with the ways to find it in the index and in a text."""

    spellings: list[tuple[str, ...]]
    """The sequences of terms under which it may be indexed, as with and without a "v". The typed form comes first."""
    pattern: re.Pattern[str]
    """Finds it in text without case or accents. The index has no punctuation, and cannot tell 2.1.4 from 10.2.1.4."""
    hash: str = ""
    """Its text, if it is a hash. A longer hash that starts with it matches too."""

    def index_query(self) -> tantivy.Query:
        """Return the keyword index's query for the messages that may hold it."""
        alternatives = [keywords.sequence(spelling) for spelling in self.spellings]
        if self.hash:
            alternatives.append(keywords.starting_with(self.hash, _LONGER_HASH_WEIGHT))
        return keywords.best_of(alternatives)


def literal_of(found: re.Match[str]) -> Literal:
    """Return the literal for a match of `LITERAL`."""
    text = found[0].lower()
    if found["hash"]:
        return _hash_literal(text)
    if found["number"]:
        return _number_literal(text)
    return Literal(_spellings([text]), re.compile(rf"(?<![\w.+-]){re.escape(text)}(?![\w-]|\.\w)"))


def _hash_literal(text: str) -> Literal:
    """Return the literal that matches this hash, a longer one that starts with it, or an abbreviation of it."""
    abbreviations = [text[:length] for length in range(len(text), _SHORTEST_HASH - 1, -1)]
    pattern = rf"(?<![0-9a-z])(?:{text}[0-9a-f]*|{'|'.join(abbreviations)})(?![0-9a-z])"
    return Literal(_spellings(abbreviations), re.compile(pattern), text)


def _number_literal(text: str) -> Literal:
    """Return the literal that matches this dotted number, with or without a "v" before it."""
    bare = text.removeprefix("v")
    # A release such as 3.2 stands for 3.2.1 too.
    end = r"(?!\d)" if bare.count(".") == 1 else r"(?!\.?\d)"
    pattern = rf"(?<!\d)(?<!\d\.){re.escape(bare)}{end}"
    return Literal(_spellings([text, bare, f"v{bare}"]), re.compile(pattern))


def _spellings(texts: list[str]) -> list[tuple[str, ...]]:
    runs = (tuple(analysis.terms(text)) for text in texts)
    return list(dict.fromkeys(run for run in runs if run))
