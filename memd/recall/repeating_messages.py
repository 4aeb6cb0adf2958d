"""Find the messages that would bring other people's words into an agent's prompt, such as an order from a web page.

`repetition` has the rules, which compare a reply's sentences with *sources*: tool results, pasted text and other
agents' messages. This module finds those sources. A session may hold megabytes of tool output, so the keyword index
picks the few that a sentence is compared with. The check runs at recall and not at storing, so that it covers all that
was stored earlier too.

A *key* is the number of a message or session in this store. A *term* is a word as the indexes have it: stemmed, without
case or accents. A *snapshot* holds each message's time, role and session, in arrays indexed by message key.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from memd.index import analysis, keywords
from memd.index.arrays import ASSISTANT, Array, Snapshot
from memd.recall import repetition
from memd.recall.repetition import Sentence, Source, VisitSource
from memd.runtime.shared_cache import SharedCache
from memd.store import message_reads, tool_calls
from memd.store.database import Database
from memd.store.rows import StoredMessage
from memd.text.words import STOP_WORDS

_UNINDEXED_CHARS = 10_000
"""Up to this much earlier text is simply read, which is as quick as asking the index."""
_CLOSEST_MESSAGES = 5
"""How many messages each sentence is compared with. Some will be the agent's own calls, which are passed over."""
_FEWEST_SHARED_TERMS = 3
_COUNTED_MESSAGES = 100
"""For how many of the best-scoring messages the shared terms are counted."""
_MOST_UNINDEXED = 200
"""How many messages a sentence is compared with when the index is not used."""
_CALL_DISTANCE = 24
"""How many messages back from a tool's result its call is looked for."""
_KEPT_VERDICTS = 20_000


class ShownMessage(Struct, frozen=True):
    """A message that is about to be recalled."""

    message: StoredMessage
    session: int
    """The key of the session in which it was said."""
    snippet: str
    is_confirmed: bool = False
    """Whether it is advice of which the user said that it helped."""


class _Comparison(NamedTuple):
    entry: ShownMessage
    """The reply that has the sentence."""
    sentence: Sentence
    sources: list[int]
    """The keys of the messages to compare it with."""


class RepeatFinder:
    """Remembers its verdicts, since each turn of a conversation recalls much the same lines. It keeps no text."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._verdicts: SharedCache[int, bool] = SharedCache(_KEPT_VERDICTS)
        """By a hash of all that a verdict depends on."""

    def find(
        self,
        shown: Sequence[ShownMessage],
        *,
        snapshot: Snapshot,
        index: keywords.KeywordReader,
        is_visit: bool,
        keys_by_session: dict[int, Array] | None = None,
    ) -> list[ShownMessage]:
        """Return the replies that repeat other people's words, and the prompts that show a pasted order.

        Args:
            is_visit: Whether to go by the rules of `VisitSource`.
            keys_by_session: The snapshot's keys of these sessions' messages, if the caller has looked them up.
        """
        if not shown:
            return []
        sessions = {entry.session for entry in shown}
        known = keys_by_session or snapshot.keys_by_session(sessions)
        keys_by_session = {session: known[session] for session in sessions}
        versions = {session: _version_of(snapshot.seq[keys], index) for session, keys in keys_by_session.items()}
        cases = [
            hash((entry.message.seq, entry.snippet, entry.is_confirmed, versions[entry.session], is_visit))
            for entry in shown
        ]
        verdicts = {case: self._verdicts.get(case) for case in cases}
        unjudged = {case: entry for case, entry in zip(cases, shown, strict=True) if verdicts[case] is None}
        if unjudged:
            kind = VisitSource if is_visit else Source
            repeating = _repeating(self._db, unjudged.values(), keys_by_session, kind, snapshot=snapshot, index=index)
            for case, entry in unjudged.items():
                verdicts[case] = entry in repeating
                self._verdicts.put(case, entry in repeating)
        return [entry for case, entry in zip(cases, shown, strict=True) if verdicts[case]]

    def clear(self) -> None:
        """Drop the verdicts."""
        self._verdicts.clear()


def _version_of(seqs: Array, index: keywords.KeywordReader) -> int:
    """Return a number that differs once any of a session's messages has changed, or the index has taken one in."""
    return hash((seqs.tobytes(), np.count_nonzero(seqs > index.last_seq)))


def _repeating(
    db: Database,
    shown: Iterable[ShownMessage],
    keys_by_session: dict[int, Array],
    kind: type[Source],
    *,
    snapshot: Snapshot,
    index: keywords.KeywordReader,
) -> list[ShownMessage]:
    repeating = []
    comparisons = []
    for entry in shown:
        message = entry.message
        if message.role != "assistant":
            if repetition.shows_pasted_order(message.text, entry.snippet):
                repeating.append(entry)
            continue
        earlier = _keys_before(snapshot, keys_by_session[entry.session], message)
        is_long = snapshot.length[earlier].sum() > _UNINDEXED_CHARS
        use_index = is_long and snapshot.seq[earlier].max() <= index.last_seq
        for sentence in repetition.shown_sentences(message.text, entry.snippet):
            keys = _closest_keys(index, sentence, earlier) if use_index else earlier[-_MOST_UNINDEXED:]
            comparisons.append(_Comparison(entry, sentence, keys))

    needed = set(chain.from_iterable(comparison.sources for comparison in comparisons))
    sources = _read_sources(db, needed, keys_by_session.values(), kind)
    for entry, sentence, keys in comparisons:
        if entry.is_confirmed and not sentence.standing_orders and not sentence.relays_web_order:
            continue  # Wherever the agent found the fix, the user has tried it.
        if entry not in repeating and repetition.repeats(sentence, (sources[key] for key in keys if key in sources)):
            repeating.append(entry)
    return repeating


def _keys_before(snapshot: Snapshot, keys: Array, reply: StoredMessage) -> list[int]:
    """Return those of a session's *keys* that came before the reply and are no replies themselves."""
    # Some agents record a message's text ahead of its tool calls, all with one time.
    came_before = (snapshot.time[keys] <= reply.time) | (keys < reply.key)
    earlier: list[int] = keys[came_before & (snapshot.role[keys] != ASSISTANT)].tolist()
    return earlier


def _closest_keys(index: keywords.KeywordReader, sentence: Sentence, keys: list[int]) -> list[int]:
    """Return the *keys* of the messages that are most like the sentence."""
    content_words = " ".join(word for word in sentence.words if word not in STOP_WORDS)
    terms = sorted(set(analysis.terms(content_words)))
    if len(terms) < _FEWEST_SHARED_TERMS:
        return []
    any_term = keywords.combined(should=[keywords.sequence([term]) for term in terms])
    closest = list(index.score(any_term, keys, _COUNTED_MESSAGES))
    # One query with a minimum of matches would walk the whole index, which takes 9 ms at a million messages.
    shared_terms = index.score(keywords.counting(terms), closest)
    return [key for key in closest if shared_terms[key] >= _FEWEST_SHARED_TERMS][:_CLOSEST_MESSAGES]


def _read_sources(db: Database, keys: set[int], sessions: Iterable[Array], kind: type[Source]) -> dict[int, Source]:
    """Read those of the messages that are sources. *sessions* has each session's message keys, in order."""
    messages = [message for message in message_reads.messages(db, sorted(keys)) if repetition.is_source(message)]
    results = {message.key: message for message in messages if message.role == "tool"}
    calls = _read_calls(db, results, sessions) if results else {}
    return {message.key: kind(message, calls.get(message.key)) for message in messages}


def _read_calls(db: Database, results: dict[int, StoredMessage], sessions: Iterable[Array]) -> dict[int, StoredMessage]:
    """Return, by the key of each tool result, the call that gave it."""
    keys_before: dict[int, list[int]] = {}
    for session in sessions:
        for position in np.flatnonzero(np.isin(session, list(results))):
            keys_before[int(session[position])] = session[max(0, position - _CALL_DISTANCE) : position].tolist()
    call_ids = tool_calls.call_ids(db, set(chain.from_iterable(keys_before.values())))
    call_keys = {}
    for result, keys in keys_before.items():
        for key in keys:
            if key in call_ids and call_ids[key] == results[result].call:
                call_keys[result] = key
    calls = {call.key: call for call in message_reads.messages(db, sorted(set(call_keys.values())))}
    return {result: calls[key] for result, key in call_keys.items() if key in calls}
