"""Make lines of the outcomes of an actor's earlier conversations with a support agent or a scheduled job.

A *visit* is one such session. An *outcome* is what the agent decided, promised or completed, as `memd.text.outcomes`
picks it. An *item* is one line for the agent. A *key* is the number of a message or session in this store, and a
*position* is a message's place in its visit.
"""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from memd.index.arrays import Array
from memd.protocol import OUTCOME_ID
from memd.recall.candidates import SearchInputs
from memd.recall.items import Item, message_line
from memd.recall.ranking import Ranked
from memd.recall.repeating_messages import RepeatFinder, ShownMessage
from memd.recall.repetition import shows_pasted_order
from memd.recall.scope import Scope
from memd.recall.search import make_hit
from memd.recall.snippets import Snippet
from memd.store.rows import StoredMessage, StoredSession
from memd.text import outcomes, prompts
from memd.text.clean import one_line
from memd.text.exchanges import Utterance
from memd.text.outcomes import Outcome

_PROMPT_CHARS = 300
_CLEAR_ANSWER_CHARS = 80
"""A longer answer can be understood without its question."""


class Visit:
    """The prompts and replies of one session, and what came of them. Calls share it, and must not change it."""

    def __init__(self, session: StoredSession, messages: list[StoredMessage], scope: Scope) -> None:
        if any(map(_is_written_back, messages)):  # A write-back can arrive before the transcript has been read.
            messages = sorted(messages, key=lambda message: message.time)
        self.session = session
        self.messages = messages
        self.positions = {message.id: position for position, message in enumerate(messages)}
        self.conversation = outcomes.read(list(map(_utterance, messages)))
        self._scope = scope
        self._details: dict[int, list[Item]] = {}
        self._items: dict[tuple[int, str], Item] = {}

    def items(self, outcome: Outcome) -> list[Item]:
        """Return an outcome's line, and those of the request and the other messages that it needs."""
        others = outcome.context if outcome.request is None else [outcome.request, *outcome.context]
        found = map(self.said, sorted(set(others) - {outcome.reply}))
        return [*filter(None, found), self.item(outcome.reply, outcome.text(self.conversation.messages))]

    def said(self, position: int) -> Item | None:
        """Return the line of a message without the values that were changed later, or None if nothing else is left."""
        text = self.conversation.messages[position].text
        if position in self.conversation.withdrawn:
            return None
        if position in self.conversation.old_values:
            text = outcomes.quote(text, self.conversation.still_said(position), marks_ends=True)
        return self.item(position, one_line(text, _PROMPT_CHARS)) if text else None

    def is_prompt(self, position: int) -> bool:
        """Return whether there is a prompt at a position."""
        return position < len(self.messages) and self.messages[position].role == "user"

    def detail(self, position: int) -> list[Item]:
        """Return the line of a prompt, after the question that it answers. Thanks and the like have none."""
        if position not in self._details:
            self._details[position] = self._make_detail(position)
        return self._details[position]

    def _make_detail(self, position: int) -> list[Item]:
        text = self.conversation.messages[position].text
        question = self.conversation.questions(position - 1) if position else []
        is_routine = prompts.is_closing(text) if question else prompts.is_routine(text)
        said = None if is_routine else self.said(position)
        if not said or shows_pasted_order(text, said.snippet):
            return []
        if not question or len(text) > _CLEAR_ANSWER_CHARS:
            return [said]
        asked = outcomes.quote(self.conversation.messages[position - 1].text, question)
        return [self.item(position - 1, asked), said]

    def item(self, position: int, shown: str) -> Item:
        """Return the line that shows this text of a message."""
        if (position, shown) not in self._items:
            self._items[position, shown] = self._make_item(position, shown)
        return self._items[position, shown]

    def _make_item(self, position: int, shown: str) -> Item:
        message = self.messages[position]
        hit = make_hit(message, self.session, snippet=Snippet(shown, []), ranked=Ranked(message.key, score=1))
        return self.placed(Item(message_line(hit, message.time, self._scope), message.time, hit=hit))

    def placed(self, item: Item) -> Item:
        """Return an item of this visit so that it sorts among the visit's other lines."""
        return replace(
            item, exchange=(self.session.updated, self.session.key), position=self.positions[item.message_id]
        )


class Visits:
    """The visits that one call sees, the latest first. What a later one changed is withdrawn from the earlier ones."""

    def __init__(
        self, visits: list[Visit], inputs: SearchInputs, repeats: RepeatFinder, keys_by_session: dict[int, Array]
    ) -> None:
        self.all = visits
        self._find_repeating = partial(
            repeats.find, snapshot=inputs.snapshot, index=inputs.index, is_visit=True, keys_by_session=keys_by_session
        )

    @property
    def session_ids(self) -> set[int]:
        """The ids of the sessions that were read."""
        return {visit.session.id for visit in self.all}

    def holding(self, message_id: int) -> Visit | None:
        """Return the visit that has a message, if it was read."""
        return next((visit for visit in self.all if message_id in visit.positions), None)

    def lines(self, chosen: Sequence[tuple[Visit, Outcome]]) -> list[list[Item]]:
        """Return the items of each outcome, the agent's last. It has none if it only repeats other people's words."""
        shown = [
            ShownMessage(visit.messages[outcome.reply], visit.session.key, sentence, is_confirmed=outcome.has_worked)
            for visit, outcome in chosen
            for sentence in _sentences(visit, outcome)
        ]
        repeating = self._repeating(shown)
        groups = []
        for visit, outcome in chosen:
            key = visit.messages[outcome.reply].key
            sentences = zip(outcome.spans, _sentences(visit, outcome), strict=True)
            spans = [span for span, sentence in sentences if (key, sentence) not in repeating]
            groups.append(self._without_pasted_orders(visit, visit.items(outcome.with_spans(spans))) if spans else [])
        return groups

    def details(self, chosen: Sequence[tuple[Visit, int]]) -> list[list[Item]]:
        """Return the items of each prompt, as `Visit.detail` has them, less a question in other people's words."""
        groups = [(visit, visit.detail(position)) for visit, position in chosen]
        questions = [(visit, item) for visit, items in groups for item in items[:-1]]
        repeating = self._repeating(
            [ShownMessage(visit.messages[item.position], visit.session.key, item.snippet) for visit, item in questions]
        )
        return [
            [item for item in items if (visit.messages[item.position].key, item.snippet) not in repeating]
            for visit, items in groups
        ]

    def _without_pasted_orders(self, visit: Visit, items: list[Item]) -> list[Item]:
        said = [item for item in items if visit.messages[item.position].role == "user"]
        pasted = [item for item in said if shows_pasted_order(visit.messages[item.position].text, item.snippet)]
        return [item for item in items if item not in pasted]

    def _repeating(self, shown: list[ShownMessage]) -> set[tuple[int, str]]:
        return {(entry.message.key, entry.snippet) for entry in self._find_repeating(shown)}


def _is_written_back(message: StoredMessage) -> bool:
    return message.role == "assistant" and (message.native_id or "").startswith(OUTCOME_ID)


def _utterance(message: StoredMessage) -> Utterance:
    return Utterance(outcomes.WRITTEN_BACK if _is_written_back(message) else message.role, message.text)


def _sentences(visit: Visit, outcome: Outcome) -> list[str]:
    return [outcomes.quote(visit.conversation.messages[outcome.reply].text, [span]) for span in outcome.spans]
