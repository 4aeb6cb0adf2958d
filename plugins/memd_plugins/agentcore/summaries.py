"""Summarize a session by quoting it, with no language model: what the user wanted, and what came of it in the end.

An *outcome* is what one reply decided, promised, completed or told, without its filler. Messages are given by their
*position* in the session. A *span* is where a part of a text starts and ends.
"""

from memd.errors import NotFound
from memd.protocol import Message
from memd.text import outcomes, prompts
from memd.text.clean import one_line
from memd.text.exchanges import Utterance
from memd.text.outcomes import Conversation, Outcome
from memd.web.service import Call

_MAX_OUTCOMES = 6
_MAX_OTHER_PROMPTS = 6
"""How many prompts are quoted besides those that belong to an outcome."""
_MESSAGES_AT_EACH_END = 200
_LINE_CHARS = 400


def summarize(call: Call, actor: str, session_id: str) -> str:
    """Return the summary of a stored session."""
    messages = _first_and_last_messages(call, actor, session_id)
    return summary_of([Utterance(message["role"], message["text"]) for message in messages])


def summary_of(messages: list[Utterance]) -> str:
    """Return a conversation's requests and the outcomes that still hold, a line each, without values that changed."""
    conversation = outcomes.read(messages)
    texts = {position: _still_said(conversation, position) for position in _other_prompts(conversation)}
    for outcome in _main_outcomes(conversation):
        texts[outcome.reply] = outcome.text(messages)
        for position in (outcome.request, *outcome.context):
            if position is not None:
                texts.setdefault(position, _still_said(conversation, position))
    lines = [
        f"{messages[position].role.title()}: {one_line(text, _LINE_CHARS)}"
        for position, text in sorted(texts.items())
        if text
    ]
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


def _main_outcomes(conversation: Conversation) -> list[Outcome]:
    """Return the outcomes that would be missed most, and of equal ones the latest."""
    by_weight = sorted(conversation.outcomes, key=lambda outcome: (outcome.weight, outcome.reply), reverse=True)
    return by_weight[:_MAX_OUTCOMES]


def _other_prompts(conversation: Conversation) -> list[int]:
    """Return the positions of the first and the latest prompts that are about something, unlike "Thanks!"."""
    positions = [
        position
        for position, message in enumerate(conversation.messages)
        if message.role == "user" and not prompts.is_routine(message.text)
    ]
    return positions[:1] + positions[1:][-(_MAX_OTHER_PROMPTS - 1) :]


def _still_said(conversation: Conversation, position: int) -> str:
    """Return a message without its clauses that hold a value which was changed later."""
    return outcomes.quote(conversation.messages[position].text, conversation.still_said(position))
