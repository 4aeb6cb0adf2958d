"""Parse a query. It is plain text, in which only double quotes mean anything, so it cannot be a syntax error.

A *term* is a word as the keyword index has it: stemmed, without case or accents. A *unit* is one of the things that the
query searches for, as a tuple of terms: a single word, a *literal* (a version, an IP or email address, or a hash), or
two adjacent characters of a script that is written without spaces. A *speaker* is a name with which messages start, as
in "Ada: hello".
"""

import re
import unicodedata
from collections.abc import Collection
from itertools import islice, pairwise

import tantivy
from msgspec import Struct

from memd.index import analysis, keywords
from memd.recall.literals import LITERAL, Literal, literal_of
from memd.text.clean import clean
from memd.text.passages import OVERLAP_CHARS
from memd.text.words import STOP_WORDS, UNSPACED, fold, hidden_words

MAX_TERMS = 64
"""The most units, and the most quoted phrases, that a query keeps."""
_MOST_LITERALS = 8
_MOST_RUNS = 16
_LONGEST_RUN = 6
"""In terms. See `Query.runs`."""
_RUN_WEIGHT = 0.5
"""The weight of the bonus for a text that has a run's terms next to each other. A plain word weighs 1."""
_SPEAKER_NAME_WEIGHT = 0.1

_QUOTED = re.compile(r'["“”„]([^"“”„]*)["“”]')  # As in "cache fails"
_QUOTE_MARK = re.compile('["“”„]')
_LETTER = rf"[^\W_{UNSPACED}]"
_TOKEN = re.compile(rf"{_LETTER}+|[{UNSPACED}]")  # A word, or one character of an unspaced script.
_PIECE = re.compile(rf"(?P<unspaced>[{UNSPACED}]+)|[^\s{UNSPACED}]+")  # As in "迁移失败", "token_store.py"
# Not \W, which would split a word at a combining vowel, as in Hindi, where the index keeps the word whole.
_WORD_BREAK = re.compile(r"[^0-9A-Za-z\x80-\U0010ffff]+|[‘’“”]")
_CONTRACTION = re.compile(r"\w['’]\w")  # As in "don't"

Unit = tuple[str, ...]


class Query(Struct, frozen=True):
    """A parsed query."""

    text: str
    """What was typed, without its quotation marks."""
    units: list[Unit]
    """Stop words are among them only if there is nothing else."""
    has_content_words: bool
    """Whether any unit is more than a stop word."""
    runs: list[tuple[str, ...]]
    """Sequences of terms, such as those of `token_store.py`. A text scores more if it has them consecutively."""
    required: list[tuple[str, ...]]
    """For each quoted phrase, the terms that a text must have consecutively."""
    phrases: list[re.Pattern[str]]
    """Patterns that find the quoted phrases in text without case or accents. The index alone matches only stems."""
    completions: dict[str, float] = {}
    """While the last word is still being typed, the other terms that it may become, with their weights."""
    literals: dict[Unit, Literal] = {}
    """The units that are literals, each with the means to match it whole."""

    @property
    def is_literal(self) -> bool:
        """Whether the query asks for nothing but literals."""
        return bool(self.literals) and all(unit in self.literals for unit in self.units)

    @property
    def is_exact(self) -> bool:
        """Whether a text can match only by its exact words, which `is_met_by` checks."""
        return bool(self.phrases) or self.is_literal

    def index_query(self, speakers: Collection[str] = ()) -> tantivy.Query:
        """Return the query for the keyword index. *speakers* are those of its terms that name a speaker."""
        unit_queries = [self._unit_query(unit, speakers) for unit in self.units]
        if self.completions:
            completions = (keywords.sequence([term], weight) for term, weight in self.completions.items())
            unit_queries[-1] = keywords.best_of([unit_queries[-1], *completions])
        run_queries = [keywords.sequence(run, _RUN_WEIGHT) for run in self.runs]
        return keywords.combined(should=unit_queries + run_queries, must=map(keywords.sequence, self.required))

    def weight(self, unit: Unit, speakers: Collection[str]) -> float:
        """Return a unit's weight. A speaker's name says whose messages are wanted, and little about which of them."""
        has_other_units = len(speakers) < len(self.units)
        return _SPEAKER_NAME_WEIGHT if unit[0] in speakers and has_other_units else 1

    def is_met_by(self, text: str) -> bool:
        """Return whether *text* holds every quoted phrase and, if the query is only literals, one of those."""
        if not self.is_exact:
            return True
        folded = fold(text)
        if self.is_literal and not any(literal.pattern.search(folded) for literal in self.literals.values()):
            return False
        return all(phrase.search(folded) for phrase in self.phrases)

    def _unit_query(self, unit: Unit, speakers: Collection[str]) -> tantivy.Query:
        if unit in self.literals:
            return self.literals[unit].index_query()
        return keywords.sequence(unit, self.weight(unit, speakers))


def parse(text: str) -> Query:
    """Return the query that *text* stands for. Any text is valid."""
    text = clean(text)
    phrases = [phrase.strip() for phrase in _QUOTED.findall(text) if analysis.terms(phrase)][:MAX_TERMS]
    normalized = unicodedata.normalize("NFKC", text)
    literals = _find_literals(normalized)

    units: list[Unit] = list(literals)
    stop_words: list[Unit] = []
    runs = [tuple(analysis.terms(text))]
    for piece in _PIECE.finditer(LITERAL.sub(" ", normalized, count=_MOST_LITERALS)):
        if piece["unspaced"]:
            units += _character_pairs(piece[0])
            continue
        # The piece as typed, and the words inside it: "parse HTTP" for parseHTTP, and a word for a name such as C++.
        spellings = [piece[0], *hidden_words(piece[0])]
        for word in _WORD_BREAK.split(" ".join(spellings)):
            target = stop_words if word.lower() in STOP_WORDS else units
            target.extend((term,) for term in analysis.terms(word))
        runs += [tuple(analysis.terms(spelling)) for spelling in spellings if not _CONTRACTION.search(spelling)]

    useful_runs = [run for run in dict.fromkeys(runs) if 2 <= len(run) <= _LONGEST_RUN and run not in units]
    return Query(
        text=_QUOTE_MARK.sub("", text).strip(),
        units=list(dict.fromkeys(units or stop_words))[:MAX_TERMS],
        has_content_words=bool(units),
        runs=useful_runs[:_MOST_RUNS],
        required=[_required_terms(phrase) for phrase in phrases],
        phrases=[_phrase_pattern(phrase) for phrase in phrases],
        literals=literals,
    )


def _find_literals(text: str) -> dict[Unit, Literal]:
    literals = map(literal_of, islice(LITERAL.finditer(text), _MOST_LITERALS))
    return {literal.spellings[0]: literal for literal in literals if literal.spellings}


def _character_pairs(text: str) -> list[Unit]:
    """Return the units of text in an unspaced script: each two neighbouring characters, or the only one."""
    characters = analysis.terms(text)
    if len(characters) == 1:
        return [tuple(characters)]
    return list(pairwise(characters))


def _required_terms(phrase: str) -> tuple[str, ...]:
    """Return a phrase's terms, or only the first ones of a long phrase.

    A long message is indexed as passages that overlap by OVERLAP_CHARS, so only a short stretch is sure to lie whole in
    one. A phrase is cut to half the overlap.
    """
    terms = analysis.terms(phrase)
    safe_chars = OVERLAP_CHARS // 2
    if len(phrase) <= safe_chars:
        return tuple(terms)
    whole_terms = len(analysis.terms(phrase[:safe_chars])) - 1  # The last may have been cut.
    return tuple(terms[: max(1, whole_terms)])


def _phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Return the pattern that finds a phrase in text that `fold` has put in lower case and stripped of accents.

    Any spaces or punctuation may stand between the words. Symbols at either end, as in `C++` and `--force`, must match.
    """
    phrase = fold(phrase)
    words = _TOKEN.findall(phrase) or [phrase]
    first = words[0]
    last = words[-1]

    pattern = re.escape(first)
    if _is_spaced(first):  # Looking behind after the first word lets the search skip ahead to it.
        pattern += f"(?<!{_LETTER}{re.escape(first)})"
    for previous, word in pairwise(words):
        separator = r"[\W_]+" if _is_spaced(previous) and _is_spaced(word) else r"[\W_]*"
        pattern += separator + re.escape(word)
    if _is_spaced(last):
        pattern += f"(?!{_LETTER})"

    leading = phrase[: phrase.find(first)]
    if not leading.strip("-@$#"):
        pattern = re.escape(leading) + pattern
    trailing = phrase[phrase.rfind(last) + len(last) :]
    if not trailing.strip("+#"):
        pattern += re.escape(trailing)
    return re.compile(pattern)


def _is_spaced(word: str) -> bool:
    """Return whether a word is of a script that puts spaces between words."""
    return bool(re.match(_LETTER, word))
