"""Pick what an agent decided, promised or completed in a conversation, and tell what was changed afterwards.

It goes by roles and texts alone, with no language model, and only ever quotes. An *outcome* is what one reply has to
say without its filler. A *change* is a prompt that takes something back, or says that a fix did not help. Messages are
given by their *position* in the list. A *span* is where a part of a text starts and ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from memd.text import outcome_wording as wording
from memd.text import prompts, replies
from memd.text.exchanges import Utterance

WRITTEN_BACK = "outcome"
"""The role of a text that the agent's program gave as the outcome of a run."""
_READ_CHARS = 4000
"""How much of a message is looked at."""
_OUTCOME_CHARS = 360
_SHARED_WORDS = 3
"""A change shares this many words with the earlier conversation's outcome that it is about. With a new value, one."""

Span = tuple[int, int]


class Weight(IntEnum):
    """How much it would be missed."""

    ANSWER = 1
    """The agent only told something."""
    DEED = 2
    """It did something."""
    LASTING = 3
    """It gave a reference, made a promise or a decision, or found the fix that worked."""


@dataclass
class Outcome:
    """What came of a request."""

    reply: int
    spans: list[Span]
    """The parts of the reply that tell it."""
    weight: Weight
    request: int | None
    """The prompt that brought the subject up."""
    context: list[int] = field(default_factory=list)
    """The prompts without which it would be misread: the change that led to it, or the word that it worked."""
    changed_by: "Outcome | None" = None
    """Set if only the reply's reference still holds. The spans then have nothing else."""

    def text(self, messages: Sequence[Utterance]) -> str:
        """Return its words, on one line."""
        return quote(messages[self.reply].text, self.spans)


@dataclass
class Conversation:
    """One conversation's messages, and what came of them."""

    messages: Sequence[Utterance]
    outcomes: list[Outcome] = field(default_factory=list)
    """Those that still hold, in order."""
    withdrawn: set[int] = field(default_factory=set)
    """The replies that no longer hold as they stand."""
    old_values: dict[int, set[str]] = field(default_factory=dict)
    """By prompt, the days, numbers and the like in it that were changed later."""
    changes_earlier: list[Outcome] = field(default_factory=list)
    """The outcomes that change something of which this conversation has no outcome."""

    def still_said(self, position: int) -> list[Span]:
        """Return the spans of a prompt without its clauses that hold an old value."""
        text = self.messages[position].text[:_READ_CHARS]
        old = self.old_values.get(position, set())
        return [(low, high) for low, high in wording.clause_spans(text) if not old & wording.values(text[low:high])]


def pick(messages: Sequence[Utterance]) -> list[Outcome]:
    """Return the outcomes that hold at the end of one conversation, in order. Tools' messages are passed over."""
    return read(messages).outcomes


def read(messages: Sequence[Utterance]) -> Conversation:
    """Return what came of one conversation."""
    reader = _Reader(Conversation(messages))
    prompt = None
    said: list[int] = []
    for position, message in enumerate(messages):
        if message.role == "user":
            reader.take_turn(prompt, said)
            prompt, said = position, []
        elif message.role in ("assistant", WRITTEN_BACK):
            said.append(position)
    reader.take_turn(prompt, said)
    reader.finish()
    return reader.conversation


def apply_later_changes(conversations: Sequence[Conversation]) -> None:
    """Withdraw the outcomes that a later one of these conversations changed. They are given oldest first."""
    for number, later in enumerate(conversations):
        for change in later.changes_earlier:
            words = _words_of(later, change)
            for earlier in reversed(conversations[:number]):
                if old := _same_subject(earlier, words, change.text(later.messages)):
                    _withdraw(earlier, old, change, change.text(later.messages))
                    break


def quote(text: str, spans: Sequence[Span]) -> str:
    """Return the spans of a text on one line, with "…" where words between them are left out."""
    pieces = []
    end = None
    for low, high in spans:
        if end is not None and any(map(str.isalnum, text[end:low])):
            pieces.append(" … ")
        elif end is not None:
            pieces.append(text[end:low])
        pieces.append(text[low:high])
        end = high
    return " ".join("".join(pieces).split())


class _Reader:
    """Goes through a conversation a turn at a time. A turn is a prompt and the replies to it."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._request: int | None = None
        self._question: int | None = None
        """The last reply, if it waits for an answer."""
        self._last_reply: int | None = None
        self._change: int | None = None
        """The prompt that may be a change, until an outcome follows it."""

    def take_turn(self, prompt: int | None, said: list[int]) -> None:
        """Take account of a prompt, if the turn has one, and of the replies to it."""
        question = self._question
        if prompt is not None:
            self._take_prompt(prompt)
        spoken = [position for position in said if self._role(position) == "assistant"]
        last = spoken[-1] if spoken else None
        found = list(filter(None, (self._outcome_of(position, is_last=position == last) for position in said)))
        is_asking = last is not None and replies.is_clarifying(self._text(last))
        if not found and not is_asking and prompt is not None and last is not None:
            found = self._agreed(question, prompt, last)
        if found and self._change is not None:
            self._apply_change(self._change, found[-1])
            self._change = None
        self.conversation.outcomes += found
        self._question = last if is_asking else None
        self._last_reply = last

    def finish(self) -> None:
        """Keep an offer that the conversation ended on."""
        told = {outcome.reply for outcome in self.conversation.outcomes}
        if self._question is not None and self._question not in told:
            offer = self._outcome(self._question, self._statements(self._question))
            self.conversation.outcomes += filter(None, [offer])

    def _take_prompt(self, prompt: int) -> None:
        text = self._text(prompt)
        if self._last_reply is not None and wording.says_it_failed(text) and self._has_advised(self._last_reply):
            self._withdraw_advice(self._last_reply)
        elif self._last_reply is not None and wording.says_it_worked(text) and not self._is_offer(self._last_reply):
            self._confirm(self._last_reply, prompt)
        elif wording.may_change(text) and (self._question is None or wording.surely_changes(text)):
            self._change = prompt
            if not self.conversation.outcomes and self._question is None:
                self._request = prompt
            self._note_old_values(text, before=prompt)
        elif self._request is None or (self._question is None and not prompts.is_routine(text)):
            self._request = None if prompts.is_routine(text) else prompt
            self._change = None

    def _has_advised(self, reply: int) -> bool:
        """Whether a reply tried a remedy. After any other, "It still has not come" is only a complaint."""
        text = self._text(reply)
        return wording.has_advice(text) or not (wording.is_lasting(text) or wording.values(text))

    def _is_offer(self, reply: int) -> bool:
        """Whether a reply proposes something, so that "That works" agrees to it and reports on no fix."""
        return reply == self._question and not wording.has_advice(self._text(reply))

    def _withdraw_advice(self, reply: int) -> None:
        """Drop the advice that did not help. What the agent did or promised still stands."""
        outcomes = self.conversation.outcomes
        for outcome in [outcome for outcome in outcomes[-1:] if outcome.reply == reply]:
            if not wording.references(outcome.text(self.conversation.messages)):
                outcomes.remove(outcome)
        if all(outcome.reply != reply for outcome in outcomes):
            self.conversation.withdrawn.add(reply)

    def _confirm(self, reply: int, prompt: int) -> None:
        """Note that the last advice worked, even if it was put as a question."""
        outcomes = self.conversation.outcomes
        if not outcomes or (outcomes[-1].reply != reply and self._question is not None):
            outcomes += filter(None, [self._outcome(reply, self._sentences(reply))])
        if outcomes:
            outcomes[-1].weight = Weight.LASTING
            outcomes[-1].context.append(prompt)

    def _outcome_of(self, reply: int, *, is_last: bool) -> Outcome | None:
        """Return a reply's outcome. What is said on the way, or ahead of a question, counts only if it is a deed."""
        text = self._text(reply)
        if self._role(reply) == WRITTEN_BACK:
            return Outcome(reply, [(0, len(text))], Weight.LASTING, self._request)
        spans = self._statements(reply)
        if not is_last:
            spans = [span for span in spans if wording.tells_on_the_way(text[slice(*span)])]
        is_asking = is_last and replies.is_clarifying(text)
        if is_asking and not any(wording.stands_before_question(text[low:high]) for low, high in spans):
            return None
        return self._outcome(reply, spans)

    def _agreed(self, question: int | None, prompt: int, reply: int) -> list[Outcome]:
        """Return the outcome of a turn whose reply is a bare "Done.": the offer that was taken up, or the request."""
        if not wording.says_done(self._text(reply)):
            return []
        if question is not None and wording.agrees(self._text(prompt)):
            offer = self._outcome(question, self._sentences(question))
            if offer:
                offer.weight = Weight.LASTING
                offer.context += [prompt, reply]
                self.conversation.outcomes = [each for each in self.conversation.outcomes if each.reply != question]
                return [offer]
        if prompts.is_routine(self._text(prompt)):
            return []
        return [Outcome(reply, replies.sentence_spans(self._text(reply))[:1], Weight.DEED, self._request, [prompt])]

    def _outcome(self, reply: int, spans: list[Span]) -> Outcome | None:
        """Return the outcome made of as many of these sentences as fit, the weightiest first."""
        text = self._text(reply)
        weights = {span: _weigh(text[slice(*span)]) for span in spans}
        kept: list[Span] = []
        room = _OUTCOME_CHARS
        for low, high in sorted(spans, key=lambda span: -weights[span]):
            if high - low <= room or not kept:
                kept.append((low, min(high, low + _OUTCOME_CHARS)))
                room -= high - low
        return Outcome(reply, sorted(kept), max(weights.values()), self._request) if kept else None

    def _apply_change(self, prompt: int, new: Outcome) -> None:
        """Withdraw the outcome that a prompt and its outcome have changed, if they have."""
        conversation = self.conversation
        asked = self._text(prompt)
        told = new.text(conversation.messages)
        if not conversation.outcomes:
            conversation.changes_earlier.append(new)
            new.context.append(prompt)
            return
        words = wording.subject(f"{asked} {told}")
        old = max(reversed(conversation.outcomes), key=lambda outcome: len(words & _words_of(conversation, outcome)))
        earlier = old.text(conversation.messages)
        if wording.is_change(asked, told, earlier=earlier, earlier_subject=_words_of(conversation, old)):
            _withdraw(conversation, old, new, f"{asked} {told}")
            new.request = old.request
            new.weight = max(new.weight, Weight.DEED)
        else:
            new.request = prompt
            conversation.changes_earlier.append(new)
        if prompt not in new.context:
            new.context.append(prompt)

    def _note_old_values(self, change: str, *, before: int) -> None:
        """Note the values that a change replaces, in the prompts since the request."""
        if wording.surely_changes(change):
            _note_old_values(self.conversation, range(self._request or 0, before), change)

    def _statements(self, reply: int) -> list[Span]:
        text = self._text(reply)
        return [span for span in replies.sentence_spans(text) if wording.is_statement(text[slice(*span)])]

    def _sentences(self, reply: int) -> list[Span]:
        """Return a reply's statements and its questions."""
        text = self._text(reply)
        statements = self._statements(reply)
        return [span for span in replies.sentence_spans(text) if span in statements or text[span[1] - 1] == "?"]

    def _text(self, position: int) -> str:
        return self.conversation.messages[position].text[:_READ_CHARS]

    def _role(self, position: int) -> str:
        return self.conversation.messages[position].role


def _weigh(sentence: str) -> Weight:
    if wording.is_lasting(sentence) or wording.references(sentence):
        return Weight.LASTING
    return Weight.DEED if wording.is_deed(sentence) else Weight.ANSWER


def _words_of(conversation: Conversation, outcome: Outcome) -> set[str]:
    """Return the words that say what an outcome and its request are about."""
    request = "" if outcome.request is None else conversation.messages[outcome.request].text[:_READ_CHARS]
    return wording.subject(f"{request} {outcome.text(conversation.messages)}")


def _same_subject(conversation: Conversation, words: set[str], told: str) -> Outcome | None:
    """Return the last deed of a conversation that a later change, with these words and this reply, is about."""
    new_references = wording.reference_names(told)
    for outcome in reversed(conversation.outcomes):
        text = outcome.text(conversation.messages)
        if outcome.changed_by or outcome.weight == Weight.ANSWER or not wording.reports_change(told):
            continue
        if new_references & wording.reference_names(text):
            return outcome
        if new_references and wording.references(text):
            continue  # Another order, claim or ticket.
        needed = 1 if wording.replaced_values(text, told) else _SHARED_WORDS
        if len(words & _words_of(conversation, outcome)) >= needed:
            return outcome
    return None


def _withdraw(conversation: Conversation, old: Outcome, new: Outcome, change: str) -> None:
    """Take an outcome back. Its reference is kept unless the *change*, which is the new wording, has one."""
    text = conversation.messages[old.reply].text
    conversation.withdrawn.add(old.reply)
    _note_old_values(conversation, range(old.request or 0, old.reply), change, among=wording.values(text[:_READ_CHARS]))
    kept = [(low + start, low + end) for low, high in old.spans for start, end in wording.references(text[low:high])]
    if wording.references(change):
        kept = []
        conversation.outcomes = [outcome for outcome in conversation.outcomes if outcome.changed_by is not old]
    if kept:
        old.spans, old.context, old.changed_by = kept, [], new
    else:
        conversation.outcomes.remove(old)


def _note_old_values(conversation: Conversation, positions: range, change: str, among: set[str] | None = None) -> None:
    """Note the values in these prompts that a change replaces, or only those *among* the values that were acted on."""
    for position in positions:
        message = conversation.messages[position]
        old = wording.replaced_values(message.text[:_READ_CHARS], change) if message.role == "user" else set()
        if among is not None:
            old &= among
        if old:
            conversation.old_values.setdefault(position, set()).update(old)
