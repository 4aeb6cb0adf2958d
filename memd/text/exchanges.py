"""Split a conversation into exchanges: a request, the turns that carry it on, and how it ended.

It goes by roles and texts alone, so it serves stored messages and those that a client has fetched.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from memd.text import prompts, replies

_MAX_ANSWER_CHARS = 300
"""A longer prompt after a question is taken to be a new request."""
_MIN_REPORT_CHARS = 400
"""A shorter reply to another program's notice only acknowledges it."""


class Utterance(NamedTuple):
    """One message of a conversation. Its role is "user", "assistant", "other" (another program's) or that of a tool."""

    role: str
    text: str


@dataclass(frozen=True)
class Exchange:
    """One request and all that came of it. Each field holds positions in the messages that were split."""

    span: range
    request: int | None
    """The prompt or approved plan that began it. None if the messages start with a reply."""
    correction: int | None
    """The last prompt that said that a reply was wrong. No reply before it is to be trusted."""
    results: tuple[int, ...]
    """The replies that told of a result, and were not corrected."""
    answers: tuple[tuple[int, int], ...]
    """Each clarifying question, with the prompt that answered it."""

    @property
    def outcome(self) -> int | None:
        """The reply that tells how it ended."""
        return self.results[-1] if self.results else None

    def key_positions(self) -> list[int]:
        """Return the positions of the request, the last correction and the outcome, as far as there are any."""
        return [position for position in (self.request, self.correction, self.outcome) if position is not None]


@dataclass
class _Turn:
    """A prompt and the replies to it, as positions in the messages."""

    start: int
    prompt: int | None
    """None if the turn began with a program's message, such as a report that a task has finished."""
    replies: list[int]


def split(messages: Sequence[Utterance]) -> list[Exchange]:
    """Return the exchanges of one session's messages, which are in order. Every message is in the span of one."""
    groups: list[list[_Turn]] = []
    for turn in _split_turns(messages):
        if groups and _continues_exchange(messages, groups[-1][-1], turn):
            groups[-1].append(turn)
        else:
            groups.append([turn])
    ends = [*(turns[0].start for turns in groups[1:]), len(messages)]
    return [_build_exchange(messages, turns, end) for turns, end in zip(groups, ends, strict=False)]


def is_request(message: Utterance) -> bool:
    """Whether a message is a person's prompt, or a plan that a person approved."""
    return message.role == "user" or (message.role == "other" and prompts.plan_start(message.text) > 0)


def _split_turns(messages: Sequence[Utterance]) -> list[_Turn]:
    turns: list[_Turn] = []
    for position, message in enumerate(messages):
        if is_request(message):
            turns.append(_Turn(position, position, []))
        elif message.role == "other" or not turns:
            turns.append(_Turn(position, None, []))
        if message.role == "assistant":
            turns[-1].replies.append(position)
    return turns


def _continues_exchange(messages: Sequence[Utterance], previous: _Turn, turn: _Turn) -> bool:
    """Whether a turn belongs to the request before it."""
    if turn.prompt is None:
        return True
    prompt = messages[turn.prompt].text
    if prompts.plan_start(prompt):
        return False
    if previous.prompt is None and previous.start == 0 and not _find_result(messages, previous):
        return False  # A greeting or a summary opened the session.
    if prompts.is_wrap_up(prompt):
        return True
    if previous.prompt is not None and not previous.replies:
        return prompts.is_routine(prompt) and not prompts.is_routine(messages[previous.prompt].text)
    return prompts.points_back(prompt) or _is_correction(messages, turn) or _is_answer(messages, previous, turn)


def _is_correction(messages: Sequence[Utterance], turn: _Turn) -> bool:
    """Whether a turn's prompt says that the last reply was wrong, or its first reply admits as much."""
    if turn.prompt is None:
        return False
    conceded = bool(turn.replies) and replies.concedes(messages[turn.replies[0]].text)
    return conceded or prompts.is_correction(messages[turn.prompt].text)


def _is_answer(messages: Sequence[Utterance], previous: _Turn, turn: _Turn) -> bool:
    """Whether a turn's prompt answers a question, or steers work that is under way."""
    if turn.prompt is None or not previous.replies:
        return False
    prompt = messages[turn.prompt].text
    reply = messages[previous.replies[-1]].text
    if len(prompt) > _MAX_ANSWER_CHARS:
        return False
    if replies.is_clarifying(reply):
        return not (prompt.endswith("?") and replies.is_outcome(reply))
    return replies.is_under_way(reply)


def _find_result(messages: Sequence[Utterance], turn: _Turn) -> list[int]:
    """Return the position of the reply that tells what came of a turn, in a list that is empty if none does.

    Only the last two replies count, since what the agent said on the way was a guess.
    """
    for position in reversed(turn.replies[-2:]):
        reply = messages[position].text
        if replies.is_under_way(reply):
            return []
        if replies.is_outcome(reply):
            return [position]
    return []


def _build_exchange(messages: Sequence[Utterance], turns: list[_Turn], end: int) -> Exchange:
    correction = None
    results = _find_result(messages, turns[0])
    answers = []
    is_closed = False  # After thanks or a chore such as "commit", replies add nothing to the outcome.
    for previous, turn in pairwise(turns):
        if turn.prompt is None:
            if not is_closed:
                reports = _find_result(messages, turn)
                results += [report for report in reports if len(messages[report].text) >= _MIN_REPORT_CHARS]
            continue
        question = messages[previous.replies[-1]].text if previous.replies else ""
        if replies.is_clarifying(question) and not replies.is_outcome(question):
            answers.append((previous.replies[-1], turn.prompt))  # Here, "no" corrects nothing.
        elif prompts.is_closing(messages[turn.prompt].text) or prompts.is_wrap_up(messages[turn.prompt].text):
            is_closed = is_closed or bool(results)
        elif _is_correction(messages, turn):
            correction = turn.prompt
            results = []
            is_closed = False
        if not is_closed:
            results += _find_result(messages, turn)
    return Exchange(
        span=range(turns[0].start, end),
        request=turns[0].prompt,
        correction=correction,
        results=tuple(results),
        answers=tuple(answers),
    )
