"""Decide whether a coding agent's earlier work is relevant enough to be put into a prompt unasked.

Work is judged by the *exchange*: a request and how it ended. In a project's history every prompt is somewhat like many
others, and an agent's reports hold most of its words. So the thresholds are far higher than for conversations, whose
rules are in `relevance`.

A *cosine* measures how close a message is to the prompt in meaning. The prompt's *subject words* are those that say
what it is about, and each weighs more the rarer it is. A *scripted* run is a session whose prompts came from a program.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from memd.index import analysis
from memd.index.arrays import TOOL, USER, Array, Snapshot
from memd.recall.candidates import SearchInputs
from memd.recall.items import Excerpt
from memd.recall.literals import LITERAL
from memd.recall.query import Query
from memd.recall.ranking import Ranked
from memd.recall.stored_exchanges import StoredExchange
from memd.text import prompts, reversals
from memd.text.words import fold, text_to_index

# A history counts as work if it has this many tool messages, both in all and for each prompt.
_FEWEST_TOOL_MESSAGES = 20
_TOOL_MESSAGES_A_PROMPT = 4
_SUBJECT_CHARS = 600
"""A prompt names its subject early. What follows is detail, or was pasted."""
_MOST_BEHIND_BEST = 0.06
"""A second exchange is shown only if its closeness is within this of the best one's."""
_NEARLY_WHOLE_SHARE = 0.85
_LEAST_UNDONE_SHARE = 0.6
"""This share of what a later request names must be in an excerpt, for the request to be taken to undo that."""
_FEWEST_UNDONE_WORDS = 2
_SAME_REQUEST_COSINE = 0.72
"""An earlier request with this cosine is taken to ask for the same thing."""


class _Thresholds(NamedTuple):
    """The least that an exchange must have in common with the prompt."""

    closeness: float
    """The mean of the request's and the outcome's cosines."""
    outcome: float
    """The outcome's own cosine. A similar request may have ended in something else."""
    words: int
    """How many of the prompt's subject words are in what would be shown."""
    share: float
    """What those must weigh, as a share of them all."""
    share_alone: float
    """The share that is needed when there are no vectors, or when only the request is close."""
    named_words: int
    """How many shared words are enough if they carry nearly all of the prompt's weight, and one is rare."""


_FIRST_PROMPT = _Thresholds(closeness=0.6, outcome=0.5, words=3, share=0.15, share_alone=0.6, named_words=1)
_FOLLOW_UP = _Thresholds(closeness=0.64, outcome=0.55, words=5, share=0.2, share_alone=0.8, named_words=2)
"""A session that is under way has its own context, and its prompts mostly speak of that."""


class Candidate(NamedTuple):
    """An exchange that may be recalled, and what would be shown of it."""

    exchange: StoredExchange
    excerpt: Excerpt

    @property
    def shown(self) -> str:
        """The excerpt's snippets as one text."""
        return " ".join(item.snippet for item in self.excerpt.items)


class _Overlap(NamedTuple):
    """What an exchange has in common with the prompt. The cosines are None without vectors."""

    request_cosine: float | None
    outcome_cosine: float | None
    words: int
    share: float
    has_rare_word: bool
    is_plan: bool

    @property
    def closeness(self) -> float:
        if self.request_cosine is None or self.outcome_cosine is None:
            return self.share
        return (self.request_cosine + self.outcome_cosine) / 2


def is_work(snapshot: Snapshot, allowed: Array) -> bool:
    """Return whether the messages that the mask allows are mostly tool calls, as a coding agent's are."""
    roles = snapshot.role[allowed]
    prompt_count = int(np.count_nonzero(roles == USER))
    tool_count = int(np.count_nonzero(roles == TOOL))
    return tool_count >= max(_FEWEST_TOOL_MESSAGES, _TOOL_MESSAGES_A_PROMPT * prompt_count)


class WorkRelevance:
    """Judges exchanges against one prompt, by their request and outcome together.

    Args:
        is_follow_up: Whether the agent has already replied in the session that the prompt belongs to.
    """

    def __init__(self, query: Query, inputs: SearchInputs, *, is_follow_up: bool) -> None:
        self._inputs = inputs
        self._needed = _FOLLOW_UP if is_follow_up else _FIRST_PROMPT
        self._literals = query.literals
        subject = prompts.subject_words(LITERAL.sub(" ", query.text[:_SUBJECT_CHARS]))
        units = [*((term,) for term in analysis.terms(" ".join(subject))), *query.literals]
        self._weights = {unit: max(map(inputs.index.rarity, unit)) for unit in units}
        self._rare_units = {unit for unit in units if all(map(inputs.index.is_rare, unit))}

    @property
    def has_subject(self) -> bool:
        """Whether the prompt says enough for any exchange to pass."""
        return len(self._weights) >= self._needed.words or bool(self._rare_units)

    def worth_reading(self, keys: Iterable[int], ranked: list[Ranked]) -> list[int]:
        """Return the *keys* less those in a session whose *ranked* messages are all too far in meaning to pass.

        Most prompts are close to no session at all, and reading the exchanges is half of a recall's time.
        """
        session_of = self._inputs.snapshot.session
        closest: dict[int, float] = {}
        for result in ranked:
            if result.cosine is not None:
                session = session_of[result.key]
                closest[session] = max(result.cosine, closest.get(session, -1))
        return [key for key in keys if closest.get(session_of[key], 1) >= self._needed.outcome]

    def may_pass(self, exchange: StoredExchange) -> bool:
        """Return whether an exchange is close enough in meaning for its words to be worth reading."""
        return any(cosine is None or cosine >= self._needed.outcome for cosine in self._cosines(exchange))

    def choose(self, candidates: list[Candidate]) -> list[Candidate]:
        """Return the closest of the relevant candidates, and a later one if that is nearly as close.

        A scripted run is chosen only if none of the person's own work is relevant.
        """
        relevant = []
        for candidate in candidates:
            overlap = self._measure(candidate)
            if self._is_relevant(overlap):
                relevant.append((overlap.closeness, candidate))
        if not relevant:
            return []
        unscripted = [(closeness, candidate) for closeness, candidate in relevant if not candidate.exchange.is_scripted]
        (best_closeness, best), *others = sorted(unscripted or relevant, key=lambda pair: -pair[0])
        for closeness, other in others:
            # Later work on the same thing may have undone it. Earlier work would only be out of date.
            is_later = other.exchange.first_message.time > best.exchange.first_message.time
            if is_later and closeness >= best_closeness - _MOST_BEHIND_BEST:
                return [best, other]
        return [best]

    def find_undoing(self, chosen: Candidate, others: Iterable[StoredExchange]) -> StoredExchange | None:
        """Return the last of the *others* that undid what a candidate's lines tell of, if any came after it."""
        shown = _terms_of(chosen.shown)
        earlier = chosen.exchange
        undoings = []
        for other in others:
            is_later = other.first_message.time > earlier.first_message.time
            is_same_work = other.session.project == earlier.session.project and not other.is_scripted
            if is_later and is_same_work and other.request and self._undoes(other.request.text, shown):
                undoings.append(other)
        return max(undoings, key=lambda other: other.first_message.time, default=None)

    def _undoes(self, request: str, shown: set[str]) -> bool:
        """Whether a request asks to undo something that the *shown* terms name, by two words or by a rare one."""
        index = self._inputs.index
        named = set(analysis.terms(" ".join(reversals.undone_words(request))))
        held = named & shown
        if len(held) < _FEWEST_UNDONE_WORDS and not any(map(index.is_rare, held)):
            return False
        return sum(map(index.rarity, held)) >= _LEAST_UNDONE_SHARE * sum(map(index.rarity, named))

    def _is_relevant(self, overlap: _Overlap) -> bool:
        needed = self._needed
        is_named = (
            overlap.has_rare_word and overlap.share >= _NEARLY_WHOLE_SHARE and overlap.words >= needed.named_words
        )
        if overlap.request_cosine is None or overlap.outcome_cosine is None:
            has_most_words = overlap.words > needed.words and overlap.share >= needed.share_alone
            return has_most_words or (is_named and overlap.words > 1)
        has_close_outcome = overlap.outcome_cosine >= needed.outcome
        if is_named:
            # A chore is asked for in the same words each time, and ends differently. A plan holds its own answer.
            return has_close_outcome or (overlap.is_plan and overlap.request_cosine >= needed.outcome)
        if overlap.words < needed.words:
            return False
        if overlap.request_cosine >= _SAME_REQUEST_COSINE and overlap.share >= needed.share_alone:
            return True  # The report of a fix may share no words with the request for it.
        return has_close_outcome and overlap.share >= needed.share and overlap.closeness >= needed.closeness

    def _measure(self, candidate: Candidate) -> _Overlap:
        shown = candidate.shown
        terms = _terms_of(shown)
        held = {unit for unit in self._weights if unit not in self._literals and unit[0] in terms}
        held |= {unit for unit, literal in self._literals.items() if literal.pattern.search(fold(shown))}
        request_cosine, outcome_cosine = self._cosines(candidate.exchange)
        return _Overlap(
            request_cosine=request_cosine,
            outcome_cosine=outcome_cosine,
            words=len(held),
            share=sum(self._weights[unit] for unit in held) / (sum(self._weights.values()) or 1),
            has_rare_word=bool(held & self._rare_units),
            is_plan=candidate.exchange.first_message.role == "other",
        )

    def _cosines(self, exchange: StoredExchange) -> list[float | None]:
        """Return the cosines of the request and of the outcome. One stands for both if the other is missing."""
        key_positions = exchange.parts.key_positions()
        keys = [exchange.messages[position].key for position in (key_positions[0], key_positions[-1])]
        matches = self._inputs.similarity(list(set(keys)))
        return [matches[key].cosine if key in matches else None for key in keys]


def _terms_of(text: str) -> set[str]:
    return set(analysis.terms(text_to_index(text)))
