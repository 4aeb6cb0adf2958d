"""Find the sentences of a text that say a forgotten statement again, so that they can be erased too.

`Wording.restatements` is strict, and fit for any message. `Wording.mentions` is generous, and only for the turn that
answered the statement, where a sentence that touches on it is most likely about it.

A term is a word's stem. All words for a person are one term, since a reply says "you" where the statement said "I".
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from memd.forget.scrub import FORGOTTEN
from memd.index import analysis
from memd.text.contractions import expand_contractions
from memd.text.words import STOP_WORDS, UNSPACED, fold

Span = tuple[int, int]
"""The start and the end of a part of a text."""
Evidence = Literal["value", "name", "words"]
"""What shows that a sentence is about a statement, weakest first: its last word, a name in it, or most of it."""

_WORD = rf"[{UNSPACED}]|[^\W_{UNSPACED}]+(?:['’][a-z]{{1,2}}\b|\+\+|#)?"  # As in "buyer", "don't", "C++"
_FULL_STOP = r"[.!?][)\"'”*_`]{0,3}(?=\s|$)|[。！？]"
_BLANK_LINE = r"\n[ \t]*\n"
_PAUSE = r"[:=,;(—]"
_TOKEN = re.compile(rf"(?P<word>{_WORD})|(?P<stop>{_FULL_STOP}|{_BLANK_LINE})|{_PAUSE}")
_SENTENCE_END = re.compile(rf"{_FULL_STOP}|\n")
_LINE_START = re.compile(r"\s*(?:(?:[-*+>#]+ |\d+(?:[.)] |[\t→]))\s*)?")  # A bullet, or a line's number.
_ASIDE = re.compile(r",? \(?(?:because|since (?!\d)|so that|due to|instead of|rather than)\b.*", re.DOTALL)
_ACKNOWLEDGES = re.compile(r"\b(?:noted?|got it|understood|remember\w*|in mind|saved|from now on|going forward)\b")
_ONE_IDENTIFIER = re.compile(r"[\w./-]+", re.ASCII)
_ENDS_IN_SUBJECT = re.compile(r" (?:is|are) (?:the|my|our) [a-z ]{1,200}\.?$")  # Unbounded, it takes quadratic time.
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")

# The terms that stand for any person, any form of "to be", and any end of a sentence.
_PERSON = "you"
_BE = "be"
_STOP = "."
_SAME_TERM = {
    **dict.fromkeys(["i", "we", "you", "my", "our", "your", "me", "us", "user", "owner"], _PERSON),
    **dict.fromkeys(["am", "is", "are", "was", "were", "be", "as", ":", "="], _BE),
    "has": "have",
}
_ARTICLES = ("a", "an", "the", _PERSON)
_NEGATIVE_WORDS = "not no never avoid without dislike hate stop"
_FILLER_WORDS = """always only now still also really usually ever use prefer like love want decided chose picked agreed
    settled went go switched must remember note todo here instead repo repository project codebase team"""
_NEGATIVE = frozenset(analysis.terms(_NEGATIVE_WORDS))
_FILLER = _NEGATIVE | frozenset(analysis.terms(_FILLER_WORDS))
"""They say how a statement is meant, and not what it is about."""
_CLAUSE_STARTS = (_PERSON, _STOP, ":", "=", ",", ";", "(", "—", "and", "that", "they", "he", "she")

_FEW_TERMS = 2
"""So few meaningful words turn up together by chance, so they count only in the statement's own word order."""
_MAX_NAME_TERMS = 3
"""A statement that is one name of up to this many terms, such as "dark mode", counts only if said of the person."""
_SHORT_STATEMENT_TERMS = 4
"""For a statement of up to this many terms, one telling word can be enough to count as a mention."""
_MAX_SENTENCE_CHARS = 300
"""How far a cut reaches to either side in a line that has no end, as minified JSON has."""


class _Word(NamedTuple):
    word: str
    term: str
    meaningful: bool


class _Token(NamedTuple):
    """A word or a punctuation mark, and where it is in its text."""

    start: int
    end: int
    word: str
    """In lower case."""
    term: str
    """What the word's forms have in common."""
    meaningful: bool
    """Whether it says what a statement is about, unlike a stop word, a filler word or punctuation."""
    named: bool
    """Whether it is written as a name or a number."""


class _Phrasing:
    """One form of a statement to search for: all of it, one of its sentences, or its main part without the reason."""

    def __init__(self, text: str) -> None:
        self.tokens = _tokenize(text.strip().rstrip(".!"))
        positions = [number for number, token in enumerate(self.tokens) if token.meaningful]
        self.terms = {self.tokens[position].term for position in positions}
        self.negative = any(token.term in _NEGATIVE for token in self.tokens)
        is_one_name = all(after == before + 1 for before, after in pairwise(positions))  # "dark mode"
        self.is_brief = is_one_name or len(self.terms) <= _FEW_TERMS
        first, last = (positions[0], positions[-1]) if positions else (0, len(self.tokens) - 1)
        # A name alone states nothing, so the words that lead up to it count too: "I prefer dark mode".
        self._sequence = [
            token.term for token in self.tokens[0 if is_one_name else first : last + 1] if _is_structural(token)
        ]
        self.is_personal = bool(self.tokens) and self.tokens[0].word in ("i", "my")
        self._needs_subject = self.is_personal or (is_one_name and len(self.terms) <= _MAX_NAME_TERMS)
        self._width = len(positions) + 1 + len(positions) // 4  # A restatement may put in a few words of its own.
        self._stops = sum(token.term == _STOP for token in self.tokens)
        self._reach = 3 * len(text) + _MAX_SENTENCE_CHARS
        self._prefixes = sorted({_prefix_of(term) for term in self.terms or self._sequence}, key=len, reverse=True)

    def find_in(self, text: str, lower: str) -> Iterator[Span]:
        """Yield where *text* says this. *lower* is the text without case and accents."""
        if len(self._sequence) < 2 or not all(prefix in lower for prefix in self._prefixes):
            return
        # Tokenizing is slow, so only the stretches around the longest prefix are tokenized.
        hit = lower.find(self._prefixes[0])
        while hit >= 0:
            start = max(0, hit - self._reach)
            end = hit + 2 * self._reach
            nearby = lower[start:end]
            if all(prefix in nearby for prefix in self._prefixes):
                yield from self._find_in_tokens(_tokenize(text, start, end))
            hit = lower.find(self._prefixes[0], hit + self._reach)

    def _find_in_tokens(self, tokens: list[_Token]) -> Iterator[Span]:
        matches = self._find_literally(tokens) if self.is_brief else self._find_in_any_order(tokens)
        for first, last in matches:
            if not self.negative or _is_negated(tokens, first, last):
                yield tokens[first].start, tokens[last].end

    def _find_literally(self, tokens: list[_Token]) -> Iterator[Span]:
        """Yield the first and last token of each place that has the statement's terms in sequence."""
        positions = [number for number, token in enumerate(tokens) if _is_structural(token)]
        terms = [tokens[position].term for position in positions]
        is_reversible = len(self._sequence) == 3 and self._sequence[1] == _BE  # "Helix is your editor"
        for number in range(len(terms) - len(self._sequence) + 1):
            found = terms[number : number + len(self._sequence)]
            first = positions[number]
            last = positions[number + len(self._sequence) - 1]
            is_same = found == self._sequence or (is_reversible and found[::-1] == self._sequence)
            if is_same and (not self._needs_subject or _has_no_other_subject(tokens, first)):
                yield first, last

    def _find_in_any_order(self, tokens: list[_Token]) -> Iterator[Span]:
        """Yield the first and last token of each short stretch that has all the meaningful terms."""
        positions = [number for number, token in enumerate(tokens) if token.meaningful]
        for number, first in enumerate(positions):
            if tokens[first].term not in self.terms:
                continue
            missing = set(self.terms)
            for last in positions[number : number + self._width]:
                missing.discard(tokens[last].term)
                if not missing:
                    if sum(token.term == _STOP for token in tokens[first:last]) <= self._stops:
                        yield first, last
                    break


class Wording:
    """The words of a statement, to search other texts for.

    *said_beside* is the rest of the message that made the statement, whose words a reply may repeat freely.
    """

    def __init__(self, text: str, said_beside: str = "") -> None:
        whole = _Phrasing(text)
        main = _ASIDE.sub("", text)
        sentences = [_Phrasing(text[start:end]) for start, end in _sentence_spans(text) if text[start:end] != text]
        self._phrasings = [whole, *(phrasing for phrasing in sentences if len(phrasing.terms) >= _FEW_TERMS)]
        if main != text:
            self._phrasings.append(_Phrasing(main))
        beside = {token.term for token in _tokenize(said_beside.replace(FORGOTTEN, "")) if token.meaningful}
        own = [token for token in whole.tokens if token.meaningful and token.term not in beside]
        self._terms = whole.terms
        self._own_words = {token.word for token in own}
        self._names = {token.word for token in own if token.named}
        if own and own[0].start == 0 and _ENDS_IN_SUBJECT.search(text):
            self._names.add(own[0].word)
        # The value usually comes last, as in "I am allergic to sesame". It does not in "Kestrel is the buyer".
        last = next((token for token in reversed(own) if token.end <= len(main)), None)
        self._value = last.term if last and not last.named and not _ENDS_IN_SUBJECT.search(text) else None
        self._was_said_alone = len(beside) < _FEW_TERMS
        self._is_personal = whole.is_personal

    def restatements(self, text: str) -> list[Span]:
        """Return the spans of the sentences in *text* that make the whole statement."""
        lower = _lower(text)
        found = []
        for phrasing in self._phrasings:
            found += [_sentence_around(text, span) for span in phrasing.find_in(text, lower)]
        return found

    def mentions(self, text: str, sign: Evidence = "value") -> list[Span]:
        """Return the spans of the sentences that touch on the statement. *sign* is the weakest evidence to accept."""
        lower = _lower(text)
        prefixes = [_prefix_of(term) for term in self._terms]
        found = []
        for start, end in _sentence_spans(text):
            sentence = lower[start:end]
            if not any(prefix in sentence for prefix in prefixes):
                continue
            shared = [token for token in _tokenize(text, start, end) if token.meaningful and token.term in self._terms]
            own = [token for token in shared if token.word in self._own_words or token.term == self._value]
            if own and (self._shares_enough(text, shared, sign) or self._has_decisive_word(sentence, own, sign)):
                found.append(_sentence_around(text, (shared[0].start, shared[-1].end)))
        return found

    def _shares_enough(self, text: str, shared: list[_Token], sign: Evidence) -> bool:
        """Whether a sentence's *shared* words are enough. One path or identifier is not, however many parts it has."""
        if _ONE_IDENTIFIER.fullmatch(text, shared[0].start, shared[-1].end):
            return False
        has_name = any(token.word in self._names for token in shared)
        share = 1 / 2 if has_name or sign == "value" else 3 / 4
        return len({token.term for token in shared}) >= max(_FEW_TERMS, share * len(self._terms))

    def _has_decisive_word(self, sentence: str, own: list[_Token], sign: Evidence) -> bool:
        """Whether one word of a sentence is enough. It says less of a long statement, or beside another request."""
        acknowledges = bool(_ACKNOWLEDGES.search(sentence))
        is_short = len(self._terms) <= _SHORT_STATEMENT_TERMS
        if any(token.word in self._names for token in own):
            return sign != "words" and (acknowledges or is_short or self._was_said_alone)
        if sign != "value":
            return False
        if not self._names and any(token.named for token in own):  # The statement was typed in lower case.
            return acknowledges or is_short
        stands_out = is_short and (self._was_said_alone or self._is_personal)
        return any(token.term == self._value for token in own) and (acknowledges or stands_out)


def merge_spans(spans: Sequence[Span]) -> list[Span]:
    """Return *spans* in order, with those that overlap made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            last_start, last_end = result[-1]
            result[-1] = last_start, max(last_end, end)
        else:
            result.append((start, end))
    return result


def erase_spans(text: str, spans: Sequence[Span]) -> str:
    """Return *text* with the marker for forgotten text in place of each span."""
    for start, end in reversed(merge_spans(spans)):
        text = text[:start] + FORGOTTEN + text[end:]
    return text


def _tokenize(text: str, start: int = 0, end: int | None = None) -> list[_Token]:
    tokens: list[_Token] = []
    for match in _TOKEN.finditer(_with_real_breaks(text[start:end])):
        span = start + match.start(), start + match.end()
        if not match["word"]:
            sign = _STOP if match["stop"] else match[0]
            tokens.append(_Token(*span, sign, _SAME_TERM.get(sign, sign), meaningful=False, named=False))
            continue
        starts_sentence = not tokens or tokens[-1].word in (_STOP, ":") or text[span[0] - 1] == "\n"
        capitals = match[0][1:] if starts_sentence else match[0]
        named = capitals != capitals.lower() or any(map(str.isdigit, match[0]))
        for word, term, meaningful in _analyse_word(match[0]):
            tokens.append(_Token(*span, word, term, meaningful, named))
    return tokens


@lru_cache(4096)
def _analyse_word(written: str) -> tuple[_Word, ...]:
    """Return each word of a contraction, or the only word, with its term and whether it is meaningful."""
    found = []
    for spelled in expand_contractions(fold(written)).split():
        word = spelled.partition("'")[0]
        stem = "".join(analysis.terms(word)) if word.isalpha() else ""
        term = _SAME_TERM.get(word) or stem or word
        meaningful = word not in STOP_WORDS and word not in _SAME_TERM and term not in _FILLER
        found.append(_Word(word, term, meaningful))
    return tuple(found)


def _is_structural(token: _Token) -> bool:
    """Whether a token counts in a word sequence. Pronouns and articles do not, as they change with who is speaking."""
    return token.term not in _ARTICLES


def _prefix_of(term: str) -> str:
    """Return what every word with this term starts with. A stem may end in a letter of its own, as "happi" does."""
    return term[:-1] if len(term) > 3 and term.isalpha() else term


def _is_negated(tokens: list[_Token], first: int, last: int) -> bool:
    """Whether the sentences around the tokens from *first* to *last* hold a negation."""
    while first > 0 and tokens[first - 1].term != _STOP:
        first -= 1
    while last + 1 < len(tokens) and tokens[last + 1].term != _STOP:
        last += 1
    return any(token.term in _NEGATIVE for token in tokens[first : last + 1])


def _has_no_other_subject(tokens: list[_Token], first: int) -> bool:
    """Whether the words from *first* on are said of the person: "you live in Bern", not "your sister lives in Bern"."""
    for token in reversed(tokens[:first]):
        if token.word in _CLAUSE_STARTS or token.term in _CLAUSE_STARTS:
            return True
        if token.term not in _FILLER and token.term not in (*_ARTICLES, _BE, "do"):
            return False
    return True


def _sentence_spans(text: str) -> Iterator[Span]:
    start = 0
    for ending in _SENTENCE_END.finditer(_with_real_breaks(text)):
        yield start, ending.end()
        start = ending.end()
    yield start, len(text)


def _sentence_around(text: str, span: Span) -> Span:
    """Widen *span* to the ends of its sentence or line."""
    floor = max(0, span[0] - _MAX_SENTENCE_CHARS)
    ceiling = span[1] + _MAX_SENTENCE_CHARS
    before = _with_real_breaks(text[floor : span[0] + 1])
    after = _with_real_breaks(text[span[1] : ceiling])
    endings = [ending.end() for ending in _SENTENCE_END.finditer(before) if ending.end() < len(before)]
    start = floor + max(endings, default=0)
    if lead := _LINE_START.match(text, start, span[0]):
        start = lead.end()
    if ending := _SENTENCE_END.search(after):
        after = after[: ending.end()]
    return start, span[1] + len(after.rstrip())


def _with_real_breaks(text: str) -> str:
    """Turn the escaped line breaks of quoted JSON into real ones, with every character in its place."""
    return text.replace("\\n", " \n")


def _lower(text: str) -> str:
    """Do as `fold` does, but faster for a text that is mostly ASCII."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: fold(run[0]), text)
    return text.lower()
