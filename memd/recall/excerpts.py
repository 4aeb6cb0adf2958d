"""Choose which messages of an exchange are put into an agent's prompt, and which part of each.

An *exchange* is a request and all that came of it. Its *gist* is the request, the last correction and the outcome.
Messages are given by their *position* in the exchange's list. The role "other" is that of an approved plan.

A *key* is the number of a message or session in this store. A *passage* is one of the overlapping pieces into which a
long message is cut.
"""

import re
from collections.abc import Mapping

from msgspec import Struct

from memd.recall.items import Excerpt, Item, message_line
from memd.recall.ranking import Ranked
from memd.recall.scope import Scope
from memd.recall.search import make_hit
from memd.recall.snippets import Snippet, SnippetCutter
from memd.recall.stored_exchanges import StoredExchange
from memd.store.rows import StoredMessage
from memd.text import prompts, replies

_SEARCHED_REPORT_CHARS = 8000
"""How much of a report, which is an agent's reply about its work, is searched for the prompt's words."""
_CLEARLY_MORE = 1.5
"""A later part of a report is shown only if the prompt's words weigh this many times as much there as at its start."""
_SENTENCE_END = re.compile(r"[.!?](?<!\d\.)\s|\n")  # As in "Done. ", but not the "1. " of a list
_ONLY_A_QUESTION = re.compile(r"[^.!?\n]{0,200}\?")


class ExcerptStyle(Struct, frozen=True):
    """How much is shown of each kind of message."""

    prompt_chars: int
    plan_chars: int
    reply_chars: int
    is_work: bool
    """Whether this is coding work. Then a message's start is preferred to its best match, and no request goes alone."""


WORK_STYLE = ExcerptStyle(prompt_chars=220, plan_chars=480, reply_chars=480, is_work=True)
"""For a coding agent's history: a plan starts with its reasons, and a report with what was found or done."""
CONVERSATION_STYLE = ExcerptStyle(prompt_chars=200, plan_chars=400, reply_chars=240, is_work=False)


class Excerpter:
    """Makes the excerpts for one prompt.

    Args:
        ranked: The results of the prompt's search, by message key. It is empty if there was no search.
    """

    def __init__(
        self, cutter: SnippetCutter, style: ExcerptStyle, *, ranked: Mapping[int, Ranked], scope: Scope
    ) -> None:
        self._cutter = cutter
        self._style = style
        self._ranked = ranked
        self._scope = scope
        self._snippets: dict[int, Snippet] = {}

    def excerpt(self, exchange: StoredExchange, matched: int | None = None) -> Excerpt:
        """Return the exchange's gist, with the message at the position *matched* if that adds something."""
        positions = set(exchange.parts.key_positions())
        if matched is not None:
            positions.update(_positions_for_match(exchange, matched))
            if not self._style.is_work and _is_part_of_answer(exchange, matched):
                positions.add(matched)
        items = {position: self._make_item(exchange, position) for position in sorted(positions)}
        excerpt = Excerpt(list(items.values()))
        if matched in items and items[matched].stands_alone and _is_plain_prompt(exchange, matched):
            excerpt.essential_id = exchange.messages[matched].id
        return excerpt

    def snippet(self, message: StoredMessage) -> Snippet:
        """Return the part of a message that an excerpt would show."""
        if message.key not in self._snippets:
            self._snippets[message.key] = self._cut(message)
        return self._snippets[message.key]

    def _make_item(self, exchange: StoredExchange, position: int) -> Item:
        message = exchange.messages[position]
        ranked = self._ranked.get(message.key) or Ranked(message.key, score=0 if self._ranked else 1)
        hit = make_hit(message, exchange.session, snippet=self.snippet(message), ranked=ranked)
        return Item(
            message_line(hit, message.time, self._scope),
            message.time,
            hit=hit,
            prompt_id=_last_prompt_id(exchange.messages[:position]) if message.role == "assistant" else 0,
            exchange=(exchange.first_message.time, exchange.first_message.key),
            position=position,
            stands_alone=self._stands_alone(message),
        )

    def _stands_alone(self, message: StoredMessage) -> bool:
        """Return whether a message is worth showing without the rest of its exchange."""
        if message.role == "assistant":
            return replies.is_outcome(message.text)
        if self._style.is_work:
            return False  # Without a report, a request or a plan may never have been carried out.
        if message.role == "user":
            return not (prompts.is_routine(message.text) or _ONLY_A_QUESTION.fullmatch(message.text))
        return True

    def _cut(self, message: StoredMessage) -> Snippet:
        body, size = self._body_and_size(message)
        if self._style.is_work or message.role == "other":
            start = self._start_of_point(body, size) if message.role == "assistant" else 0
            return self._cutter.cut_at(body, start, start + _end_near(body[start:], size))
        # Passages are counted from the start of the whole message, which is only a sentence or two before.
        passage = self._ranked[message.key].passage if message.key in self._ranked else None
        return self._cutter.cut(body, passage, size)

    def _body_and_size(self, message: StoredMessage) -> tuple[str, int]:
        """Return a message's text without its preamble and closing words, and how many characters to show of it."""
        text = message.text
        if message.role == "assistant":
            start, end = replies.substance_span(text)
            return text[start:end] or text, self._style.reply_chars
        if message.role == "other":
            return text[prompts.plan_start(text) :], self._style.plan_chars
        return text, self._style.prompt_chars

    def _start_of_point(self, report: str, size: int) -> int:
        """Return 0, or where a later line starts if the report turns to the prompt's subject only there."""
        if len(report) <= size:
            return 0
        best_start, _ = self._cutter.best_span(report[:_SEARCHED_REPORT_CHARS], None, size // 2)
        line_start = report.rfind("\n", max(0, best_start - size // 3), best_start + 1) + 1
        opening_weight = self._cutter.weigh(report[:size])
        later_weight = self._cutter.weigh(report[line_start : line_start + size])
        return line_start if later_weight > _CLEARLY_MORE * opening_weight else 0


def _last_prompt_id(messages: list[StoredMessage]) -> int:
    for message in reversed(messages):
        if message.role == "user":
            return message.id
    return 0


def _positions_for_match(exchange: StoredExchange, matched: int) -> list[int]:
    """Return the positions to show for a match. A progress note or a corrected claim adds none to the gist."""
    parts = exchange.parts
    if matched in parts.results:
        return [matched]
    if _is_before_correction(exchange, matched):
        return []
    for question, answer in parts.answers:
        if matched in (question, answer):
            return [question, answer]
    message = exchange.messages[matched]
    return [matched] if message.role == "user" and not prompts.points_back(message.text) else []


def _is_before_correction(exchange: StoredExchange, position: int) -> bool:
    return exchange.parts.correction is not None and position < exchange.parts.correction


def _is_plain_prompt(exchange: StoredExchange, position: int) -> bool:
    """Return whether a message is a prompt that answers no question, in an exchange that had no correction."""
    parts = exchange.parts
    is_answer = any(position == answer for _, answer in parts.answers)
    return exchange.messages[position].role == "user" and parts.correction is None and not is_answer


def _is_part_of_answer(exchange: StoredExchange, position: int) -> bool:
    """Return whether a reply tells of something on the way to the outcome, as when an answer takes several messages."""
    parts = exchange.parts
    message = exchange.messages[position]
    if message.role != "assistant" or _is_before_correction(exchange, position):
        return False
    is_before_end = parts.request is None if parts.outcome is None else position < parts.outcome
    return is_before_end and replies.is_outcome(message.text)


def _end_near(text: str, size: int) -> int:
    """Return where to cut *text* to at most *size* characters: after a sentence if one ends near, else after a word."""
    if len(text) <= size:
        return len(text)
    earliest = size * 2 // 3
    sentence_ends = [found.end() for found in _SENTENCE_END.finditer(text, earliest, size)]
    if sentence_ends:
        return sentence_ends[-1]
    return max(text.rfind(" ", 0, size), earliest)
