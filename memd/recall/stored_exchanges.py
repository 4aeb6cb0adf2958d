"""Read from the store the exchanges that some messages belong to.

An *exchange* is a request and all that came of it, as `memd.text.exchanges` splits them. Only the messages that the
mask *allowed* lets through are read, and no tool calls.

A *key* is the number of a message or session in this store. A *snapshot* holds each message's time, role and session,
in arrays indexed by message key. A *turn* is a prompt and the replies to it.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from msgspec import Struct

from memd.index.arrays import ASSISTANT, TOOL, USER, Array, Snapshot
from memd.model.messages import TAKEN_BACK
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage, StoredSession
from memd.text import exchanges
from memd.text.exchanges import Exchange, Utterance

# How many prompts are read before and after a wanted message, and before the end of a session.
_PROMPTS_BEFORE = 6
_PROMPTS_AFTER = 10
_PROMPTS_BEFORE_END = 12
_MESSAGES_EACH_WAY = 60
"""A further limit, for a session in which programs send far more than the person does."""


class StoredExchange(Struct, frozen=True):
    """An exchange, with its messages and its session."""

    session: StoredSession
    messages: list[StoredMessage]
    """What the positions in *parts* refer to. Some belong to neighbouring exchanges."""
    parts: Exchange
    """Which of the messages are its request, its outcome and so on, by position."""

    @property
    def is_scripted(self) -> bool:
        """Whether a script, and not a person, wrote the session's prompts."""
        return self.session.is_scripted

    @property
    def first_message(self) -> StoredMessage:
        """The message with which the exchange begins."""
        return self.messages[self.parts.span.start]

    @property
    def request(self) -> StoredMessage | None:
        """The prompt or approved plan that began it, if that was read."""
        return None if self.parts.request is None else self.messages[self.parts.request]


class ExchangeReader:
    """Reads exchanges as of one snapshot, within one scope."""

    def __init__(self, db: Database, snapshot: Snapshot, allowed: Array) -> None:
        self._db = db
        self._snapshot = snapshot
        self._allowed = allowed

    def around(self, homes: dict[int, StoredSession]) -> dict[int, tuple[StoredExchange, int]]:
        """Return by key each message's exchange and position in it. *homes* gives the keys, with their sessions."""
        sessions = {session.key: session for session in homes.values()}
        stretches = []
        for session_key, keys in self._snapshot.keys_by_session(sessions).items():
            wanted = [key for key, home in homes.items() if home.key == session_key]
            stretches += [(sessions[session_key], stretch) for stretch in self._stretches(keys, wanted)]
        needed = set(chain.from_iterable(stretch for _, stretch in stretches))
        stored = {message.key: message for message in message_reads.messages(self._db, sorted(needed))}

        found = {}
        for session, stretch in stretches:
            for exchange in _split(session, [stored[key] for key in stretch if key in stored]):
                for position in exchange.parts.span:
                    key = exchange.messages[position].key
                    if key in homes and homes[key].key == session.key:
                        found[key] = exchange, position
        return found

    def latest(self, session: StoredSession) -> list[StoredExchange]:
        """Return the last few exchanges of a session, in order."""
        keys = self._snapshot.keys_by_session([session.key])[session.key]
        readable = keys[self._allowed[keys] & (self._snapshot.role[keys] != TOOL)]
        found = []
        for stretch in self._stretches(keys, readable[-1:].tolist(), _PROMPTS_BEFORE_END):
            found += _split(session, list(message_reads.messages(self._db, stretch)))
        return found

    def _stretches(
        self, keys: Array, wanted: Sequence[int], prompts_before: int = _PROMPTS_BEFORE
    ) -> Iterator[list[int]]:
        """Yield the unbroken runs of a session's *keys* that lie around the *wanted* ones.

        A message that is out of scope breaks a run, so that a reply is never taken for the outcome of another request.
        """
        roles = self._snapshot.role
        keys = keys[roles[keys] != TOOL]
        is_wanted = np.isin(keys, wanted)
        is_kept = is_wanted | ~_is_mid_turn(roles[keys]) | ~self._allowed[keys]
        keys = keys[is_kept]
        is_wanted = is_wanted[is_kept]

        turns = np.cumsum(roles[keys] == USER)
        is_near = np.zeros(len(keys), bool)
        for position in np.flatnonzero(is_wanted):
            in_near_turn = (turns >= turns[position] - prompts_before) & (turns <= turns[position] + _PROMPTS_AFTER)
            is_near |= in_near_turn & (abs(np.arange(len(keys)) - position) <= _MESSAGES_EACH_WAY)
        positions = np.flatnonzero(is_near & self._allowed[keys])
        gaps = np.flatnonzero(np.diff(positions) > 1) + 1
        for run in np.split(positions, gaps):
            if is_wanted[run].any():
                yield keys[run].tolist()


def _split(session: StoredSession, messages: list[StoredMessage]) -> list[StoredExchange]:
    messages = _without_undone_turns(messages)
    utterances = [Utterance(message.role, message.text) for message in messages]
    return [StoredExchange(session, messages, parts) for parts in exchanges.split(utterances)]


def _without_undone_turns(messages: list[StoredMessage]) -> list[StoredMessage]:
    """Leave out each prompt that the person took back, and the replies to it."""
    kept = []
    is_undone = False
    for message in messages:
        if message.role == "user":
            is_undone = message.detail == TAKEN_BACK
        if not is_undone:
            kept.append(message)
    return kept


def _is_mid_turn(roles: Array) -> Array:
    """Return a mask of the replies that are neither the first of a turn nor among its last two. They are not read."""
    is_reply = np.pad(roles == ASSISTANT, (1, 2))
    mask: Array = is_reply[:-3] & is_reply[1:-2] & is_reply[2:-1] & is_reply[3:]
    return mask
