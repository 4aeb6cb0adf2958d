"""Decide whether a memory, or a message of a conversation, is relevant enough to be put into a prompt unasked.

A search always has a best hit. These rules say when to show nothing. They weigh a text's *cosine* with the prompt, and
its *share*: the weight of the prompt's words that it holds, as a share of them all. A text's *strength* adds the two.
A coding agent's history has stricter rules, in `work_relevance`.

A cosine measures how close two texts' vectors, and so their meanings, are. The prompt's subject is *known* if it has
come up before. A query's *units* are what it searches for, mostly single words, each as a tuple of terms.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memd.index import analysis
from memd.index.arrays import Array
from memd.index.keywords import KeywordReader
from memd.recall.memory_search import MemoryScores
from memd.recall.query import Query
from memd.text import prompts
from memd.text.words import text_to_index

_FEW_WORDS = 5
"""A prompt with more words than this is long. It is somewhat like many texts, and so a text must be closer to it."""
_SURE_COSINE = 0.5
"""A text with this cosine is relevant whatever its words."""
_SURE_COSINE_IF_LONG = 0.6
_LIKELY_COSINE = 0.38
"""A text with this cosine is relevant if it also holds some of the prompt's words."""
_SHARE_WEIGHT = 0.8
"""What the share counts for in the strength."""
_ON_TOPIC_STRENGTH = 0.7
_NEAR_STRENGTH = 0.35
_BEST_RANKED = 5
"""How many of the best-ranked texts are pooled to judge whether the subject is known."""
_NEAR_RANKED = 7
"""Once the subject is known, this many of the best-ranked texts need only _NEAR_STRENGTH."""

# Memories need lower cosines, since a question and a one-line answer are never as close as two passages.
_MEMORY_SURE_COSINE = 0.42
_MEMORY_LIKELY_COSINE = 0.27
# The share that a memory needs: alone, without a vector, with the memories' likely cosine, and with the messages'.
_MEMORY_SURE_SHARE = 0.6
_MEMORY_SHARE_WITHOUT_VECTOR = 0.3
_MEMORY_LIKELY_SHARE = 0.25
_MEMORY_SMALL_SHARE = 0.15

# The share that a message needs by its words alone: in general, without a vector, and with most of a few words.
_WHOLE_SHARE = 0.99
_SHARE_WITHOUT_VECTOR = 0.7
_SHARE_OF_FEW_WORDS = 0.35
_LONGEST_IDENTIFIER = 200
"""In characters."""

_SMALL_TALK = frozenset(
    analysis.terms(
        """hi hello hey yo good morning afternoon evening night thanks thank thx cheers ok okay yes yeah yep nope sure
        great nice cool fine perfect awesome excellent lovely sounds looks lgtm bye goodbye see later sorry wow hmm
        oh ah
        lol well right alright go going ahead continue proceed keep carry try retry next done now today lot much very
        really let know help work works worked one more stop wait up got makes sense job day doing"""
    )
)
# As in "loadUser", "E4471", "src/app.py"
_IDENTIFIER = re.compile(r"\w*(?:[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|\w[_./]\w)[\w./]*")
_PERSONAL = re.compile(r"(?i)\b(?:my|our|am i|do i|did i|do we|did we)\b")


def is_small_talk(query: Query) -> bool:
    """Return whether a prompt has no subject. "What is my job?" has one, though "good job" has none."""
    if not query.has_content_words:
        return True
    has_subject = any(unit[0] not in _SMALL_TALK for unit in query.units)
    asks_about_self = _PERSONAL.search(query.text) and query.text.endswith("?")
    return not (has_subject or asks_about_self)


def relevant_memories(scores: MemoryScores, prompt_words: int) -> Array:
    """Return whether each memory is relevant to a prompt of this many words."""
    cosine = scores.cosine
    share = scores.share
    sure_cosine = _MEMORY_SURE_COSINE if prompt_words <= _FEW_WORDS else _SURE_COSINE
    fewest_words = 2 if prompt_words > 2 else 1
    is_sure = (cosine >= sure_cosine) | (share >= _MEMORY_SURE_SHARE)
    is_likely = (cosine >= _MEMORY_LIKELY_COSINE) & (share >= _MEMORY_LIKELY_SHARE)
    is_close_with_some_words = (cosine >= _LIKELY_COSINE) & (share >= _MEMORY_SMALL_SHARE) & (scores.matched >= 2)
    by_words_alone = (cosine == 0) & (share >= _MEMORY_SHARE_WITHOUT_VECTOR) & (scores.matched >= fewest_words)
    is_relevant: Array = is_sure | is_likely | is_close_with_some_words | by_words_alone
    return is_relevant


def convincing_memories(scores: MemoryScores, prompt_words: int) -> Array:
    """Return whether each memory, if it is relevant, shows by itself that the prompt's subject is known."""
    strength = scores.cosine + _SHARE_WEIGHT * scores.share
    is_strong = (strength >= _ON_TOPIC_STRENGTH) | (scores.cosine >= _SURE_COSINE_IF_LONG)
    is_convincing: Array = is_strong | (scores.cosine == 0) | (prompt_words <= _FEW_WORDS)
    return is_convincing


class _Overlap(NamedTuple):
    """What a text has in common with the prompt."""

    cosine: float | None
    """None without a vector."""
    words: int
    """How many of the prompt's words it holds."""
    share: float
    has_identifier: bool
    """Whether it holds a rare identifier of the prompt."""
    has_subject: bool
    """Whether it holds all the words that say what the prompt is about, and those are several."""

    @property
    def strength(self) -> float:
        return 0 if self.cosine is None else self.cosine + _SHARE_WEIGHT * self.share


class MessageRelevance:
    """Judges messages against one prompt, by the text that would be shown of them."""

    def __init__(self, query: Query, index: KeywordReader) -> None:
        self._weights = {unit: sum(map(index.rarity, unit)) for unit in query.units}
        self._subject = analysis.terms(" ".join(prompts.subject_words(query.text)))
        self._rare_identifiers: list[list[str]] = []
        for word in query.text.split():
            for identifier in _IDENTIFIER.findall(word[:_LONGEST_IDENTIFIER]):
                terms = analysis.terms(identifier)
                if any(map(index.is_rare, terms)):
                    self._rare_identifiers.append(terms)

    def are_relevant(self, ranked: list[tuple[str, float | None]]) -> list[bool]:
        """Return whether each text is relevant. The texts come with their cosines, the best-ranked first.

        None is relevant unless they show that the subject has come up before. Each then needs far less, since the
        answer to a question is often not the text that is most like it.
        """
        overlaps = [self._measure(text, cosine) for text, cosine in ranked]
        if not self._is_subject_known(overlaps):
            return [False] * len(overlaps)
        verdicts = []
        for position, overlap in enumerate(overlaps):
            is_near = position < _NEAR_RANKED and overlap.strength >= _NEAR_STRENGTH
            verdicts.append(is_near or self._has_enough_words(overlap) or self._is_close(overlap))
        return verdicts

    def _is_subject_known(self, overlaps: list[_Overlap]) -> bool:
        # Of the best-ranked, one may be close in meaning and another hold the words.
        best = [overlap for overlap in overlaps if overlap.cosine is not None][:_BEST_RANKED]
        best_cosine = max((overlap.cosine or 0 for overlap in best), default=0)
        if any(self._is_close(overlap._replace(cosine=best_cosine)) for overlap in best):
            return True
        return any(
            self._has_enough_words(overlap) or (overlap.cosine or 0) >= _SURE_COSINE_IF_LONG for overlap in overlaps
        )

    def _measure(self, text: str, cosine: float | None) -> _Overlap:
        text_terms = f" {' '.join(analysis.terms(text_to_index(text)))} "

        def holds(terms: Sequence[str]) -> bool:
            return f" {' '.join(terms)} " in text_terms

        held_weights = [weight for unit, weight in self._weights.items() if holds(unit)]
        return _Overlap(
            cosine=cosine,
            words=len(held_weights),
            share=sum(held_weights) / (sum(self._weights.values()) or 1),
            has_identifier=any(map(holds, self._rare_identifiers)),
            has_subject=len(self._subject) >= 2 and all(holds([term]) for term in self._subject),
        )

    def _has_enough_words(self, overlap: _Overlap) -> bool:
        """Return whether words alone show that a text is relevant. A text that has no vector needs fewer."""
        has_all_of_up_to_three = overlap.share > _WHOLE_SHARE and overlap.words <= 3
        if overlap.has_identifier or has_all_of_up_to_three:
            return True
        if overlap.cosine is not None:
            return False
        if overlap.has_subject:
            return True
        prompt_words = len(self._weights)
        has_two_thirds_of_few = prompt_words < _FEW_WORDS and 3 * overlap.words >= 2 * prompt_words
        needed_share = _SHARE_OF_FEW_WORDS if has_two_thirds_of_few else _SHARE_WITHOUT_VECTOR
        return overlap.words >= 2 and overlap.share >= needed_share

    def _is_close(self, overlap: _Overlap) -> bool:
        cosine = overlap.cosine or 0
        sure_cosine = _SURE_COSINE if len(self._weights) <= _FEW_WORDS else _SURE_COSINE_IF_LONG
        if cosine >= sure_cosine:
            return True
        return overlap.strength >= _ON_TOPIC_STRENGTH and (cosine >= _LIKELY_COSINE or overlap.words >= 2)
