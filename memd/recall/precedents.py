"""Whether earlier work is worth showing for a prompt.

In a project's history every prompt is somewhat like many others, and an agent's reports hold most of its words.
So the bar is far higher than for conversations, whose rules are in `relevance`.
"""

from typing import NamedTuple

import numpy as np

from memd.index import analysis
from memd.index.arrays import ASSISTANT, TOOL, USER, Array, Snapshot
from memd.recall.following import StoredExchange
from memd.recall.items import Excerpt
from memd.recall.literals import LITERAL
from memd.recall.query import Query
from memd.recall.ranking import SearchInputs
from memd.text import prompts
from memd.text.words import fold, searchable

_FEWEST_TOOL_MESSAGES = 20
_TOOL_MESSAGES_A_PROMPT = 4
_SUBJECT_CHARS = 600
"""A prompt names its subject early. What follows is detail, or was pasted."""
_BEHIND_THE_BEST = 0.06
"""How much less close a second exchange may be."""
_NEARLY_ALL = 0.85
_SAME_REQUEST = 0.72


class _Bar(NamedTuple):
    closeness: float
    """The mean of the request's and the outcome's cosines."""
    outcome: float
    """The outcome's own cosine. A like request may have ended in something else."""
    words: int
    """How many of the prompt's subject words are in what would be shown."""
    share: float
    """What those must weigh, as a share of them all."""
    share_alone: float
    """The same when there are no vectors."""
    named_words: int
    """How many are enough if they are nearly all that the prompt has, and one is rare."""


_FIRST = _Bar(closeness=0.6, outcome=0.5, words=3, share=0.15, share_alone=0.6, named_words=1)
_FOLLOW_UP = _Bar(closeness=0.64, outcome=0.55, words=5, share=0.2, share_alone=0.8, named_words=2)
"""A session that is under way has its own context, and its prompts mostly speak of that."""


class _Likeness(NamedTuple):
    request: float | None
    """The cosines are None without vectors."""
    outcome: float | None
    words: int
    share: float
    has_rare_word: bool
    is_plan: bool

    @property
    def closeness(self) -> float:
        return self.share if self.request is None or self.outcome is None else (self.request + self.outcome) / 2


class _Passed(NamedTuple):
    closeness: float
    exchange: StoredExchange
    excerpt: Excerpt


def is_work(view: Snapshot, allowed: Array) -> bool:
    """Whether a history is mostly of tool calls, as a coding agent's is."""
    roles = view.role[allowed]
    asked, tool_messages = (int(np.count_nonzero(roles == role)) for role in (USER, TOOL))
    return tool_messages >= max(_FEWEST_TOOL_MESSAGES, _TOOL_MESSAGES_A_PROMPT * asked)


def has_replies(view: Snapshot, session: Array) -> bool:
    """Whether the agent has spoken in the messages that *session* masks."""
    return bool((view.role[session] == ASSISTANT).any())


class Judge:
    """Judges exchanges by their request and outcome together."""

    def __init__(self, query: Query, evidence: SearchInputs, *, is_follow_up: bool) -> None:
        self._evidence = evidence
        self._bar = _FOLLOW_UP if is_follow_up else _FIRST
        self._literals = query.literals
        subject = prompts.subject_words(LITERAL.sub(" ", query.text[:_SUBJECT_CHARS]))
        units = [*((term,) for term in analysis.terms(" ".join(subject))), *query.literals]
        self._weights = {unit: max(map(evidence.words.rarity, unit)) for unit in units}
        self._rare = {unit for unit in units if all(map(evidence.words.is_rare, unit))}

    @property
    def has_subject(self) -> bool:
        """Whether the prompt says enough for any exchange to pass."""
        return len(self._weights) >= self._bar.words or bool(self._rare)

    def may_pass(self, exchange: StoredExchange) -> bool:
        """Whether an exchange is close enough in meaning for its words to be worth reading."""
        return any(cosine is None or cosine >= self._bar.outcome for cosine in self._cosines(exchange))

    def chosen(self, found: list[tuple[StoredExchange, Excerpt]]) -> list[tuple[StoredExchange, Excerpt]]:
        """Return the exchange that is closest to the prompt's subject, and a later one if that is nearly as close."""
        passing = []
        for exchange, excerpt in found:
            likeness = self._likeness(exchange, excerpt)
            if self._passes(likeness):
                passing.append(_Passed(likeness.closeness, exchange, excerpt))
        typed = [each for each in passing if not each.exchange.is_scripted]
        if not (ordered := sorted(typed or passing, key=lambda each: -each.closeness)):
            return []
        best, *others = ordered
        # Later work on the same thing may have undone it. Earlier work would only be out of date.
        close = [each for each in others if each.closeness >= best.closeness - _BEHIND_THE_BEST]
        later = [each for each in close if each.exchange.time > best.exchange.time]
        return [(each.exchange, each.excerpt) for each in [best, *later[:1]]]

    def _passes(self, likeness: _Likeness) -> bool:
        bar = self._bar
        is_named = likeness.has_rare_word and likeness.share >= _NEARLY_ALL and likeness.words >= bar.named_words
        if likeness.request is None or likeness.outcome is None:
            has_most_words = likeness.words > bar.words and likeness.share >= bar.share_alone
            return has_most_words or (is_named and likeness.words > 1)
        if is_named:
            # A chore is asked for in the same words each time, and ends differently. A plan holds its own answer.
            return max(likeness.outcome, likeness.request if likeness.is_plan else 0) >= bar.outcome
        if likeness.request >= _SAME_REQUEST and likeness.words >= bar.words and likeness.share >= bar.share_alone:
            return True  # A fix may be in none of the words of its complaint.
        has_words = likeness.words >= bar.words and likeness.share >= bar.share
        return has_words and likeness.outcome >= bar.outcome and likeness.closeness >= bar.closeness

    def _likeness(self, exchange: StoredExchange, excerpt: Excerpt) -> _Likeness:
        shown = " ".join(item.hit["snippet"] for item in excerpt.items if item.hit)
        terms = set(analysis.terms(searchable(shown)))
        held = {unit for unit in self._weights if unit not in self._literals and unit[0] in terms}
        held |= {unit for unit, literal in self._literals.items() if literal.pattern.search(fold(shown))}
        share = sum(self._weights[unit] for unit in held) / (sum(self._weights.values()) or 1)
        request, outcome = self._cosines(exchange)
        is_plan = exchange.messages[exchange.parts.span.start].role == "other"
        return _Likeness(request, outcome, len(held), share, bool(held & self._rare), is_plan)

    def _cosines(self, exchange: StoredExchange) -> list[float | None]:
        """Return the cosines of the request and of the outcome. One stands for both if the other is missing."""
        gist = exchange.parts.gist()
        keys = [exchange.messages[position].key for position in (gist[0], gist[-1])]
        meaning = self._evidence.meaning and self._evidence.meaning.result()
        similar = meaning[0].similarity(meaning[1], self._evidence.view.seq, list(set(keys))) if meaning else {}
        return [similar[key].cosine if key in similar else None for key in keys]
