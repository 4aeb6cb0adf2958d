"""Find the messages that would bring other people's words into unasked recall.

It is decided at recall, so that it holds for all that is stored. A session may hold megabytes of tool output, so the
keyword index picks the few messages that a reply is compared with.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from tantivy import Occur, Query

from memd.index import analysis, keywords
from memd.index.arrays import ASSISTANT, Array, Snapshot
from memd.recall import repetition
from memd.recall.repetition import Sentence, Source
from memd.store import message_reads, tool_calls
from memd.store.database import Database
from memd.store.rows import StoredMessage
from memd.text.words import STOP_WORDS

_FEW_CHARS = 10_000
"""Reading this much is as quick as asking the index."""
_CLOSEST = 5
"""How many messages each sentence is compared with. Some will be the agent's own calls, which are passed over."""
_SHARED_TERMS = 3
_MOST_UNINDEXED = 200
_CALLS_AT_ONCE = 24
"""How far before its result a call may be."""


class Shown(Struct, frozen=True):
    """A message that is about to be recalled."""

    message: StoredMessage
    session: int
    """The key of the session in which it was said."""
    snippet: str


def borrowing(db: Database, view: Snapshot, index: keywords.KeywordReader, candidates: Sequence[Shown]) -> set[int]:
    """Return the keys of the replies that repeat outside words, and of the prompts that show a pasted order."""
    found = set()
    comparisons: list[tuple[int, Sentence, list[int]]] = []
    sessions = view.keys_in({shown.session for shown in candidates})
    for shown in candidates:
        message = shown.message
        if message.role != "assistant":
            if repetition.shows_pasted_order(message.text, shown.snippet):
                found.add(message.key)
            continue
        earlier = _earlier(view, sessions[shown.session], message)
        use_index = view.length[earlier].sum() > _FEW_CHARS and _is_indexed(index, message.key)
        for sentence in repetition.shown_sentences(message.text, shown.snippet):
            keys = _closest(index, sentence, earlier) if use_index else earlier[-_MOST_UNINDEXED:]
            comparisons.append((message.key, sentence, keys))

    sources = _read_sources(db, {key for _, _, keys in comparisons for key in keys}, sessions.values())
    for reply, sentence, keys in comparisons:
        if reply not in found and repetition.repeats(sentence, (sources[key] for key in keys if key in sources)):
            found.add(reply)
    return found


def _earlier(view: Snapshot, keys: Array, reply: StoredMessage) -> list[int]:
    """Return those of a session's *keys* that came before the reply and are no replies themselves."""
    # Some agents record a message's text ahead of its tool calls, all with one time.
    came_before = (view.time[keys] <= reply.time) | (keys < reply.key)
    earlier: list[int] = keys[came_before & (view.role[keys] != ASSISTANT)].tolist()
    return earlier


def _is_indexed(index: keywords.KeywordReader, key: int) -> bool:
    """Messages are indexed in order, so all that came before an indexed one can be found."""
    return bool(index.score(Query.all_query(), [key]))


def _closest(index: keywords.KeywordReader, sentence: Sentence, keys: list[int]) -> list[int]:
    """Return the *keys* of the messages that are most like the sentence."""
    telling = " ".join(word for word in sentence.words if word not in STOP_WORDS)
    terms = sorted(set(analysis.terms(telling)))
    if len(terms) < _SHARED_TERMS:
        return []
    clauses = [(Occur.Should, keywords.sequence([term])) for term in terms]
    return list(index.score(Query.boolean_query(clauses, _SHARED_TERMS), keys, _CLOSEST))


def _read_sources(db: Database, keys: set[int], sessions: Iterable[Array]) -> dict[int, Source]:
    """Read those of the messages that are sources, each with the call that gave it."""
    messages = {
        message.key: message for message in message_reads.messages(db, sorted(keys)) if repetition.is_source(message)
    }
    results = [key for key, message in messages.items() if message.role == "tool"]
    nearby: dict[int, list[int]] = {}
    for session in sessions:
        for position in np.flatnonzero(np.isin(session, results)):
            nearby[int(session[position])] = session[max(0, position - _CALLS_AT_ONCE) : position].tolist()
    call_ids = tool_calls.ids(db, {key for before in nearby.values() for key in before})
    call_keys = {}
    for result, before in nearby.items():
        for key in before:
            if key in call_ids and call_ids[key] == messages[result].call:
                call_keys[result] = key
    found = {call.key: call for call in message_reads.messages(db, sorted(set(call_keys.values())))}
    return {key: Source(message, found.get(call_keys.get(key, 0))) for key, message in messages.items()}
