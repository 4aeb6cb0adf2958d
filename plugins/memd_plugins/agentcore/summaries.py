"""Summarize a session by quoting it, with no language model. An exchange is a user's request and what followed it."""

from memd.errors import NotFound
from memd.protocol import Message
from memd.text import exchanges, prompts, replies
from memd.text.clean import one_line
from memd.web.service import Call

_MAX_EXCHANGES = 6
_MESSAGES_AT_EACH_END = 200
_LINE_CHARS = 300


def summarize(call: Call, actor: str, session_id: str) -> str:
    """Return a session's first and last requests and the longest of those between, each with how it ended."""
    messages = _first_and_last_messages(call, actor, session_id)
    positions = set()
    for exchange in _main_exchanges(messages):
        positions.update(exchange.key_positions())
        positions.update(answer for _, answer in exchange.answers if _has_subject(messages, answer))
    lines = [_line(messages[position]) for position in sorted(positions)]
    return "\n".join(lines) or "Nothing was said."


def _first_and_last_messages(call: Call, actor: str, session_id: str) -> list[Message]:
    by_id: dict[str, Message] = {}  # The two pages of a short session overlap.
    try:
        for start in (0, -_MESSAGES_AT_EACH_END):  # A negative start counts from the end.
            page = call("sessions.get", id=session_id, actor=actor, start=start, limit=_MESSAGES_AT_EACH_END)
            by_id.update((message["id"], message) for message in page["messages"])
    except NotFound:
        return []
    return list(by_id.values())


def _main_exchanges(messages: list[Message]) -> list[exchanges.Exchange]:
    """Return the first, the longest and the last of the exchanges that are more than a greeting or thanks."""

    def length(exchange: exchanges.Exchange) -> int:
        return sum(len(messages[position]["text"]) for position in exchange.key_positions())

    utterances = [exchanges.Utterance(message["role"], message["text"]) for message in messages]
    candidates = [
        exchange
        for exchange in exchanges.split(utterances)
        if exchange.outcome is not None or _has_subject(messages, exchange.request)
    ]
    # Two places go to the first and the last exchange.
    longest_between = sorted(candidates[1:-1], key=length, reverse=True)[: _MAX_EXCHANGES - 2]
    return [*candidates[:1], *longest_between, *candidates[-1:]]


def _has_subject(messages: list[Message], position: int | None) -> bool:
    """Whether there is a message at *position* that is about something, unlike "Thanks!"."""
    return position is not None and not prompts.is_routine(messages[position]["text"])


def _line(message: Message) -> str:
    text = message["text"]
    if message["role"] == "assistant":
        start, end = replies.substance_span(text)
        text = text[start:end]
    return f"{message['role'].title()}: {one_line(text, _LINE_CHARS)}"
