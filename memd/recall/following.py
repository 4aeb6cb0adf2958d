"""Follow stored messages through their exchanges, reading only what is in scope."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from memd.index.arrays import ASSISTANT, TOOL, USER, Array, Snapshot
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage, StoredSession
from memd.text import exchanges
from memd.text.exchanges import Exchange, Said

_PROMPTS_BEFORE, _PROMPTS_AFTER = 6, 10
"""How far an exchange is followed from a message."""
_MOST_EACH_WAY = 60
"""The same in messages, for a session in which programs send far more than the person does."""


class StoredExchange(Struct, frozen=True):
    session: StoredSession
    messages: list[StoredMessage]
    """What the positions in *parts* refer to."""
    parts: Exchange

    @property
    def is_scripted(self) -> bool:
        return self.session.speaker == "unknown"

    @property
    def time(self) -> int:
        return self.messages[self.parts.span.start].time

    def at(self, position: int | None) -> StoredMessage | None:
        return None if position is None else self.messages[position]


def around(
    db: Database, view: Snapshot, allowed: Array, homes: dict[int, StoredSession]
) -> dict[int, tuple[StoredExchange, int]]:
    """Return the exchange of each message in *homes*, which gives its session, and the message's position in it."""
    sessions = {session.key: session for session in homes.values()}
    stretches = []
    for session_key, keys in view.keys_in(sessions).items():
        wanted = [key for key, home in homes.items() if home.key == session_key]
        stretches += [(sessions[session_key], stretch) for stretch in _stretches(view, allowed, keys, wanted)]
    needed = sorted({key for _, stretch in stretches for key in stretch})
    stored = {message.key: message for message in message_reads.messages(db, needed)}

    found = {}
    for session, stretch in stretches:
        for exchange in _split(session, [stored[key] for key in stretch if key in stored]):
            for position in exchange.parts.span:
                key = exchange.messages[position].key
                if key in homes and homes[key].key == session.key:
                    found[key] = exchange, position
    return found


def latest(db: Database, view: Snapshot, allowed: Array, session: StoredSession) -> list[StoredExchange]:
    """Return the last few exchanges of a session, in order."""
    keys = view.keys_in([session.key])[session.key]
    last = keys[allowed[keys] & (view.role[keys] != TOOL)][-1:].tolist()
    stretches = _stretches(view, allowed, keys, last, prompts_before=2 * _PROMPTS_BEFORE)
    return [
        exchange for stretch in stretches for exchange in _split(session, list(message_reads.messages(db, stretch)))
    ]


def _split(session: StoredSession, messages: list[StoredMessage]) -> list[StoredExchange]:
    said = [Said(message.role, message.text) for message in messages]
    return [StoredExchange(session, messages, parts) for parts in exchanges.split(said)]


def _stretches(
    view: Snapshot, allowed: Array, keys: Array, wanted: Sequence[int], prompts_before: int = _PROMPTS_BEFORE
) -> Iterator[list[int]]:
    """Yield the unbroken parts of a session that lie around the *wanted* messages.

    A message that is out of scope breaks them, so that a reply is never taken for the outcome of another request.
    """
    keys = keys[view.role[keys] != TOOL]
    is_wanted = np.isin(keys, wanted)
    telling = is_wanted | ~_is_mid_turn(view.role[keys]) | ~allowed[keys]
    keys, is_wanted = keys[telling], is_wanted[telling]

    turn = np.cumsum(view.role[keys] == USER)
    near = np.zeros(len(keys), bool)
    for position in np.flatnonzero(is_wanted):
        within = (turn >= turn[position] - prompts_before) & (turn <= turn[position] + _PROMPTS_AFTER)
        near |= within & (abs(np.arange(len(keys)) - position) <= _MOST_EACH_WAY)
    positions = np.flatnonzero(near & allowed[keys])
    for run in np.split(positions, np.flatnonzero(np.diff(positions) > 1) + 1):
        if is_wanted[run].any():
            yield keys[run].tolist()


def _is_mid_turn(roles: Array) -> Array:
    """Return a mask of the replies that are neither the first of a turn nor among its last two. They are not read."""
    is_reply = np.pad(roles == ASSISTANT, (1, 2))
    mask: Array = is_reply[:-3] & is_reply[1:-2] & is_reply[2:-1] & is_reply[3:]
    return mask
