"""Pick what an agent decided, promised or completed in a conversation, and tell what was changed afterwards.

It goes by roles and texts alone, with no language model, and only ever quotes. An *outcome* is what one reply has to
say without its filler. A *change* is a prompt that takes something back, or says that a fix did not help. Messages are
given by their *position* in the list. A *span* is where a part of a text starts and ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

from memd.text import outcome_wording as wording
from memd.text import prompts, replies
from memd.text.exchanges import Utterance

WRITTEN_BACK = "outcome"
"""The role of a text that the agent's program gave as the outcome of a run."""
_READ_CHARS = 4000
"""How much of a message is looked at."""
_OUTCOME_CHARS = 360
_WRITTEN_BACK_CHARS = 1000
_CHOICE_CHARS = 30
"""An answer this short is only a choice, and is taken back with its outcome."""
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


@dataclass(eq=False)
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
    has_worked: bool = False
    """Whether it is advice of which the user said that it helped."""
    changed_by: "Outcome | None" = None
    """Set if only a part of the reply still holds, such as its reference. The spans then have nothing else."""
    answer: int | None = None
    """The prompt that led to it, if that chose among what the agent offered."""

    def text(self, messages: Sequence[Utterance]) -> str:
        """Return its words, on one line."""
        return quote(messages[self.reply].text, self.spans)

    def with_spans(self, spans: list[Span]) -> "Outcome":
        """Return a copy that has only these parts of the reply."""
        return replace(self, spans=spans)

    def final(self) -> "Outcome":
        """Return the outcome of the last change to this one, or itself if there was none."""
        outcome = self
        while outcome.changed_by:
            outcome = outcome.changed_by
        return outcome


@dataclass
class Conversation:
    """One conversation's messages, and what came of them."""

    messages: Sequence[Utterance]
    outcomes: list[Outcome] = field(default_factory=list)
    """Those that still hold, in order."""
    withdrawn: set[int] = field(default_factory=set)
    """The replies and choices that no longer hold as they stand."""
    old_values: dict[int, set[str]] = field(default_factory=dict)
    """By prompt, the days, numbers and the like in it that were changed later."""
    changes_earlier: list[Outcome] = field(default_factory=list)
    """The outcomes that change something of which this conversation has no outcome."""

    def questions(self, reply: int) -> list[Span]:
        """Return the spans in which a message asks the user for something."""
        message = self.messages[reply]
        if message.role != "assistant" or not replies.is_clarifying(message.text):
            return []
        return [
            (low, high)
            for low, high in replies.sentence_spans(message.text)
            if replies.is_question(message.text[low:high])
        ]

    def still_said(self, position: int) -> list[Span]:
        """Return the spans of a prompt without its clauses that hold an old value."""
        text = self.messages[position].text[:_READ_CHARS]
        old = self.old_values.get(position, set())
        spans = [(low, high) for low, high in wording.clause_spans(text) if not old & wording.values(text[low:high])]
        return spans if wording.subject(quote(text, spans)) or wording.values(quote(text, spans)) else []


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
            asked = " ".join(later.messages[position].text[:_READ_CHARS] for position in change.context)
            told = change.text(later.messages)
            if not wording.reports_change(told) and not wording.may_change(asked):
                continue
            words = _words_of(later, change)
            for earlier in reversed(conversations[:number]):
                if old := _same_subject(earlier, words, asked=asked, told=told):
                    _withdraw(earlier, old, change, asked=asked, told=told)
                    break


def quote(text: str, spans: Sequence[Span], *, marks_ends: bool = False) -> str:
    """Return the spans of a text on one line, with "…" where words between them, or also around them, are left out."""
    if marks_ends and spans:
        spans = [(0, 0), *spans, (len(text), len(text))]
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
        """The prompt that may turn out to be a change, until an outcome follows it."""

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
        if prompt is not None and question is None and prompts.is_closing(self._text(prompt)):
            found = [outcome for outcome in found if outcome.weight > Weight.ANSWER]  # The reply to thanks.
        if found and question is not None and prompt is not None and wording.offers_choice(self._text(question)):
            found[-1].answer = None if wording.values(self._text(prompt)) else prompt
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
        elif self._question is not None and self._request is not None:
            if wording.surely_changes(text):  # Any other answer only carries the request on.
                self._change = prompt
                self._note_old_values(text, before=prompt)
        elif wording.may_change(text) or not prompts.is_routine(text):
            self._note_old_values(text, before=prompt)
            self._change = self._request = prompt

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
            outcomes[-1].has_worked = True
            outcomes[-1].context.append(prompt)

    def _outcome_of(self, reply: int, *, is_last: bool) -> Outcome | None:
        """Return a reply's outcome. What is said on the way, or ahead of a question, counts only if it is a deed."""
        text = self._text(reply)
        if self._role(reply) == WRITTEN_BACK:
            return Outcome(reply, replies.sentence_spans(text[:_WRITTEN_BACK_CHARS]), Weight.LASTING, self._request)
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
        standing = [outcome for outcome in reversed(conversation.outcomes) if not outcome.changed_by]
        if not standing:
            conversation.changes_earlier.append(new)
            new.context.append(prompt)
            return
        words = wording.subject(f"{asked} {told}")
        old = max(standing, key=lambda outcome: len(words & _words_of(conversation, outcome)))
        earlier = old.text(conversation.messages)
        if wording.is_change(asked, told, earlier=earlier, earlier_subject=_words_of(conversation, old)):
            _withdraw(conversation, old, new, asked=asked, told=told)
            new.request = old.request if old.request is not None else new.request
            new.weight = max(new.weight, Weight.DEED)
        else:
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
    return Weight.DEED if wording.is_deed(sentence) or wording.has_advice(sentence) else Weight.ANSWER


def _words_of(conversation: Conversation, outcome: Outcome) -> set[str]:
    """Return the words that say what an outcome and its request are about."""
    request = "" if outcome.request is None else conversation.messages[outcome.request].text[:_READ_CHARS]
    return wording.subject(f"{request} {outcome.text(conversation.messages)}")


def _same_subject(conversation: Conversation, words: set[str], *, asked: str, told: str) -> Outcome | None:
    """Return the last deed of a conversation that a later prompt and its reply, with these words, have changed."""
    new_references = wording.reference_names(told)
    for outcome in reversed(conversation.outcomes):
        text = outcome.text(conversation.messages)
        request = "" if outcome.request is None else conversation.messages[outcome.request].text[:_READ_CHARS]
        if outcome.changed_by or outcome.weight == Weight.ANSWER or wording.is_same_job(asked, request):
            continue
        old_references = wording.reference_names(text)
        if new_references and old_references and not new_references & old_references:
            continue  # Another order, claim or ticket.
        subject = _words_of(conversation, outcome)
        needed = 1 if wording.replaced_values(text, told) else _SHARED_WORDS
        is_about_it = bool(new_references & old_references) or len(words & subject) >= needed
        if is_about_it and wording.is_change(asked, told, earlier=text, earlier_subject=subject):
            return outcome
    return None


def _withdraw(conversation: Conversation, old: Outcome, new: Outcome, *, asked: str, told: str) -> None:
    """Take back what an outcome says, as far as the change that was *asked* for and *told* of may have touched it."""
    messages = conversation.messages
    text = messages[old.reply].text[:_READ_CHARS]
    change = f"{asked} {told}"
    conversation.withdrawn.add(old.reply)
    _note_old_values(conversation, range(old.request or 0, old.reply), change, among=wording.values(text))
    is_only_a_value = bool(wording.replaced_values(text, asked))
    if not is_only_a_value and old.answer is not None and len(messages[old.answer].text) <= _CHOICE_CHARS:
        conversation.withdrawn.add(old.answer)
    is_reference_void = bool(wording.reference_names(change) - wording.reference_names(text))
    is_reference_void = is_reference_void or wording.voids_reference(told)
    if is_reference_void:
        others = [outcome for outcome in conversation.outcomes if outcome is old or outcome.final() is not old]
        conversation.outcomes = others
    kept = []
    for low, high in old.spans:
        sentence = text[low:high]
        if wording.is_another_matter(sentence, change):
            kept.append((low, high))
        elif not is_reference_void:
            spans = wording.untouched_clauses(sentence, change) if is_only_a_value else wording.references(sentence)
            kept += [(low + start, low + end) for start, end in spans]
    old.spans, old.context, old.changed_by = kept, [], new
    if not kept:
        conversation.outcomes = [outcome for outcome in conversation.outcomes if outcome is not old]


def _note_old_values(conversation: Conversation, positions: range, change: str, among: set[str] | None = None) -> None:
    """Note the values in these prompts that a change replaces, or only those *among* the values that were acted on."""
    for position in positions:
        message = conversation.messages[position]
        old = wording.replaced_values(message.text[:_READ_CHARS], change) if message.role == "user" else set()
        if among is not None:
            old &= among
        if old:
            conversation.old_values.setdefault(position, set()).update(old)
