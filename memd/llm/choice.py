"""Choose the parts of a session that are likely to hold something lasting, and cut them to a budget.

An episode is a request with its follow-ups. A prompt is chosen if it corrects the agent, has a sign of a rule or a
reason, or is not in English, whose signs are the only ones known here. So is the request of a hard-won fix. Each goes
with the reply before it and the one that ended its turn. Tool calls and their output are never chosen.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from memd.llm.request import Excerpt
from memd.model.messages import TAKEN_BACK
from memd.store.rows import StoredMessage
from memd.store.typed_calls import result_of
from memd.text import exchanges, prompts, replies
from memd.text.exchanges import Exchange, Utterance
from memd.text.wording import Wording
from memd.text.words import STOP_WORDS

_REQUEST_CHARS = 6000
"""With the instructions and the answer, this fits the 4,096 tokens that Ollama allows by default."""
_PROMPT_CHARS = 1500
_REPLY_BEFORE_CHARS = 400
_OUTCOME_CHARS = 500
_CUT_MARK = " […] "
_FEWEST_WORDS = 3
_ROUTINE_WORDS = 4
"""A longer prompt can be a rule although its words are all routine, as in "do not commit to main"."""
_ENGLISH_SHARE = 0.15
"""English has more stop words than this."""
_FAILURES_OF_A_HARD_FIX = 2

_NORM = (
    r"always|never|must|should\w*|ought|supposed to|ha(?:ve|s) to|prefer\w*|rather|instead|avoid|only|ever|every|each"
)
_BAN = r"not?|\w+n['’]t|dont|stop|without|but|better"  # As in "don't mock the database", or "ok, but use the cache"
_REASON = r"because|since|reason|on purpose|intentional\w*|deliberate\w*|by design|that['’]?s why|otherwise"
_OWN_WAYS = r"we|our|my|i (?:use|am|work|live|like|love|hate|want|told)|i['’]m"  # As in "we deploy on Fridays"
_TO_KEEP = r"remember|from now on|next time|in (?:the )?future|later|todo|fyi|btw|(?:claude|agents|gemini)\.md|memory"
_SETTLED = r"decided?|settled|agreed|switched|moved|convention|policy|rule|is now|are now|finished|is done"
_SIGNS = Wording(words=rf"(?:{_NORM}|{_BAN}|{_REASON}|{_OWN_WAYS}|{_TO_KEEP}|{_SETTLED})\b")
_CAUSE = Wording(
    words=r"root cause|the (?:\w+ )?(?:cause|culprit|problem|issue|bug) (?:was|is)|turn(?:s|ed) out|caused by"
)
_WORD = re.compile(r"[^\W\d_]+")


class Turn(NamedTuple):
    """A chosen prompt, with the excerpts that are sent for it, each by its position in the session."""

    prompt: int
    """Its id."""
    excerpts: dict[int, Excerpt]


def choose_turns(messages: list[StoredMessage], *, read: Collection[int], since: int) -> list[Turn]:
    """Return the turns to send of a session's *messages*, without the prompts that are *read* or before *since*."""
    utterances = [Utterance(message.role, "" if message.role == "tool" else message.text) for message in messages]
    turns = []
    for episode in exchanges.split(utterances):
        for position in episode.span:
            prompt = messages[position]
            if not _is_typed(prompt) or prompt.id in read or prompt.time < since:
                continue
            is_hard_fix = position == episode.request and _is_hard_won(episode, messages)
            if is_hard_fix or _may_hold_something(utterances[position].text):
                outcome = episode.outcome if is_hard_fix else _last_reply_after(position, messages)
                turns.append(Turn(prompt.id, dict(_excerpts(messages, position, outcome))))
    return turns


def batches(turns: list[Turn]) -> Iterator[tuple[list[int], list[Excerpt]]]:
    """Yield the prompts' ids and the excerpts of each request. A reply that two turns share is sent once."""
    ids: list[int] = []
    excerpts: dict[int, Excerpt] = {}
    for turn in turns:
        if ids and sum(len(excerpt.text) for excerpt in (excerpts | turn.excerpts).values()) > _REQUEST_CHARS:
            yield ids, _in_order(excerpts)
            ids = []
            excerpts = {}
        ids.append(turn.prompt)
        excerpts |= turn.excerpts
    if ids:
        yield ids, _in_order(excerpts)


def _in_order(excerpts: dict[int, Excerpt]) -> list[Excerpt]:
    return [excerpts[position] for position in sorted(excerpts)]


def _is_typed(message: StoredMessage) -> bool:
    """Whether a message is a prompt that stands, and whose memories are not made elsewhere, as a peer's are."""
    return message.role == "user" and not message.settled and message.detail != TAKEN_BACK


def _may_hold_something(prompt: str) -> bool:
    sent = _both_ends(prompt, _PROMPT_CHARS)
    if prompts.is_routine(sent) and len(sent.split()) <= _ROUTINE_WORDS:
        return False
    return prompts.is_correction(sent) or _SIGNS.is_in(sent) or _is_foreign(sent)


def _is_foreign(prompt: str) -> bool:
    words = _WORD.findall(prompt.lower())
    is_long_enough = len(words) > _FEWEST_WORDS or not "".join(words).isascii()  # Some scripts have no spaces.
    return is_long_enough and sum(word in STOP_WORDS for word in words) < _ENGLISH_SHARE * len(words)


def _is_hard_won(episode: Exchange, messages: list[StoredMessage]) -> bool:
    """Whether an episode ended by naming a cause, after a correction or after several calls had failed."""
    if episode.outcome is None or not _CAUSE.is_in(_substance(messages[episode.outcome].text)):
        return False
    results = [messages[position] for position in episode.span if messages[position].role == "tool"]
    failures = sum(result_of(result).status == "failed" for result in results if not result.tool)
    return episode.correction is not None or failures >= _FAILURES_OF_A_HARD_FIX


def _last_reply_after(prompt: int, messages: list[StoredMessage]) -> int | None:
    last = None
    for position in range(prompt + 1, len(messages)):
        if messages[position].role == "user":
            break
        if messages[position].role == "assistant":
            last = position
    return last


def _excerpts(messages: list[StoredMessage], prompt: int, outcome: int | None) -> Iterator[tuple[int, Excerpt]]:
    before = next((position for position in reversed(range(prompt)) if messages[position].role == "assistant"), None)
    if before is not None:
        yield before, Excerpt(messages[before], _both_ends(messages[before].text, _REPLY_BEFORE_CHARS))
    yield prompt, Excerpt(messages[prompt], _both_ends(messages[prompt].text, _PROMPT_CHARS))
    if outcome is not None and (substance := _substance(messages[outcome].text)):
        yield outcome, Excerpt(messages[outcome], substance)


def _substance(reply: str) -> str:
    start, end = replies.substance_span(reply)
    return _both_ends(reply[start:end], _OUTCOME_CHARS)


def _both_ends(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[: limit * 2 // 3] + _CUT_MARK + text[-(limit // 3) :]
