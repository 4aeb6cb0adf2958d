"""Whether something bears on a prompt enough to be put in it unasked. Search ranks; this says when to keep quiet."""

import re
from typing import NamedTuple

from memd.index import analysis
from memd.index.arrays import Array
from memd.index.keywords import KeywordReader
from memd.recall.memory_search import MemoryScores
from memd.recall.query import Query
from memd.text import prompts
from memd.text.words import searchable

SURE = 0.5
"""A cosine that is enough alone."""
LIKELY = 0.38
"""A cosine that is enough with some of the prompt's words."""
SHORT_SURE, SHORT_LIKELY = 0.42, 0.27
"""The same for a memory, since a question and a one-line answer are never as close as two passages."""
_FEW_WORDS, _LONG_SURE = 5, 0.6
"""A prompt with more words is somewhat like many texts, and needs this cosine."""
_WORDS = 0.8
"""A text's strength is its cosine, plus this much of the share of the prompt's words that it holds."""
_ON_TOPIC, _NEAR = 0.7, 0.35
_BEST_RANKED, _NEAR_RANKED = 5, 7
"""How many texts may show that the subject is known, and how many are then shown for being merely near."""

_SMALL_TALK = frozenset(
    analysis.terms(
        """hi hello hey yo good morning afternoon evening night thanks thank thx cheers ok okay yes yeah yep nope sure
        great nice cool fine perfect awesome excellent lovely sounds looks lgtm bye goodbye see later sorry wow hmm
        oh ah
        lol well right alright go going ahead continue proceed keep carry try retry next done now today lot much very
        really let know help work works worked one more stop wait up got makes sense job day doing"""
    )
)
_IDENTIFIER = re.compile(r"\w*(?:[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|\w[_./]\w)[\w./]*")
_PERSONAL = re.compile(r"(?i)\b(?:my|our|am i|do i|did i|do we|did we)\b")


def is_small_talk(query: Query) -> bool:
    """Whether a prompt has no subject. "What is my job?" has one, though "good job" has none."""
    subjects = [unit for unit in query.units if unit[0] not in _SMALL_TALK]
    asks_about_self = _PERSONAL.search(query.text) and query.text.endswith("?")
    return not query.telling or not (subjects or asks_about_self)


def bearing_memories(found: MemoryScores, units: int) -> Array:
    """Return a mask of the slots. *units* counts the prompt's words, and a long prompt must be closer."""
    by_words_alone = (found.cosine == 0) & (found.share >= 0.3) & (found.matched >= max(1, min(2, units - 1)))
    sure = (found.cosine >= (SHORT_SURE if units <= _FEW_WORDS else SURE)) | (found.share >= 0.6)
    likely = (found.cosine >= SHORT_LIKELY) & (found.share >= 0.25)
    mask: Array = (
        sure | likely | by_words_alone | ((found.cosine >= LIKELY) & (found.share >= 0.15) & (found.matched >= 2))
    )
    return mask


def convincing_memories(found: MemoryScores, units: int) -> Array:
    """Return a mask of the slots that, if they bear on a prompt, show by themselves that its subject is known."""
    strong = (found.cosine + _WORDS * found.share >= _ON_TOPIC) | (found.cosine >= _LONG_SURE)
    mask: Array = strong | (found.cosine == 0) | (units <= _FEW_WORDS)
    return mask


class _Text(NamedTuple):
    cosine: float | None
    held: int
    """How many of the prompt's words it holds."""
    share: float
    """What those weigh, as a share of them all."""
    named: bool
    """Whether it holds a rare identifier of the prompt."""
    has_subject: bool
    """Whether it holds all the words that say what the prompt is about, and those are several."""

    @property
    def strength(self) -> float:
        return 0 if self.cosine is None else self.cosine + _WORDS * self.share


class Judge:
    """Judges messages by the text that would be shown of them."""

    def __init__(self, query: Query, words: KeywordReader) -> None:
        self._weights = {unit: sum(map(words.rarity, unit)) for unit in query.units}
        self._subject = analysis.terms(" ".join(prompts.subject_words(query.text)))
        names = (tuple(analysis.terms(name)) for word in query.text.split() for name in _IDENTIFIER.findall(word[:200]))
        self._names = [name for name in names if any(map(words.is_rare, name))]

    def chosen(self, ranked: list[tuple[str, float | None]]) -> list[bool]:
        """Return which texts bear on the prompt. They come with their cosines, the best-ranked first.

        The best-ranked must show that the subject has come up before: one may be close in meaning, and another hold the
        words. Each then needs far less, since the answer to a question is often not the text that is most like it.
        """
        texts = [self._text(shown, cosine) for shown, cosine in ranked]
        best = [text for text in texts if text.cosine is not None][:_BEST_RANKED]
        closest = max((text.cosine or 0 for text in best), default=0)
        together = any(self._is_close(text._replace(cosine=closest)) for text in best)
        if not together and not any(self._has_its_words(text) or (text.cosine or 0) >= _LONG_SURE for text in texts):
            return [False] * len(texts)
        return [
            self._has_its_words(text) or self._is_close(text) or (place < _NEAR_RANKED and text.strength >= _NEAR)
            for place, text in enumerate(texts)
        ]

    def _text(self, shown: str, cosine: float | None) -> _Text:
        terms = f" {' '.join(analysis.terms(searchable(shown)))} "
        held = [weight for unit, weight in self._weights.items() if f" {' '.join(unit)} " in terms]
        named = any(f" {' '.join(name)} " in terms for name in self._names)
        has_subject = len(self._subject) >= 2 and all(f" {term} " in terms for term in self._subject)
        return _Text(cosine, len(held), sum(held) / (sum(self._weights.values()) or 1), named, has_subject)

    def _has_its_words(self, text: _Text) -> bool:
        """Whether words alone show that a text bears on the prompt. One that has no vector needs fewer."""
        if text.named or (text.share > 0.99 and text.held <= 3) or (text.has_subject and text.cosine is None):
            return True
        most_of_few = len(self._weights) <= 4 and 3 * text.held >= 2 * len(self._weights)
        return text.cosine is None and text.held >= 2 and (text.share >= 0.7 or (most_of_few and text.share >= 0.35))

    def _is_close(self, text: _Text) -> bool:
        cosine, alone = text.cosine or 0, SURE if len(self._weights) <= _FEW_WORDS else _LONG_SURE
        return cosine >= alone or (text.strength >= _ON_TOPIC and (cosine >= LIKELY or text.held >= 2))
