"""Decide what forgetting does to the messages that several sessions hold, as a fork and its original do.

A fork is a session that began as a copy of another, whose messages it inherits. An inherited message usually has the
original's id, and is then stored once for both sessions. In a fork of a fork it has an id of its own. Such a twin is
known by its time and its digest, the checksum of its text. A key is this store's number for a session or message.

An actor is the person whose session it is. Times are microseconds since the epoch.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from msgspec import Struct

from memd.store.database import Database
from memd.store.queries import query_in
from memd.store.rows import StoredSession, length_in_digest
from memd.store.sql import Sql

_MIN_DISTINCTIVE_BYTES = 40
"""A shorter text, such as "yes", is often said again, so its digest alone does not show a copy."""


class HeldMessage(Struct):
    """A stored message, and the sessions that hold it."""

    key: int
    id: int
    digest: int
    time: int
    holders: dict[int, bool]
    """By the key of each session that holds the message, whether that session only inherited it."""

    @property
    def is_copy(self) -> bool:
        """Whether every session that holds the message only inherited it."""
        return all(self.holders.values())


class Sharing(Struct):
    """A session that is not forgotten itself, and how many of the messages in question it keeps and loses."""

    session: StoredSession
    kept: int
    lost: int


class Division(Struct):
    """The messages of the forgotten sessions, by what becomes of them."""

    originals: list[HeldMessage] = []
    """What was said in the forgotten sessions. It is deleted from every session."""
    copies: list[HeldMessage] = []
    """What they only inherited, and no other session holds. It is deleted, but its original is not forgotten."""
    spared: list[HeldMessage] = []
    """What is removed from the forgotten sessions, but stays in the other sessions that hold it."""


def divide(sql: Sql, sessions: Mapping[int, StoredSession], until: Mapping[int, int], *, guess: bool) -> Division:
    """Sort the messages of the forgotten sessions by what becomes of them.

    Args:
        sessions: Every session, by key.
        until: By the key of each forgotten session, the time up to which it is forgotten.
        guess: Some forks do not mark what they copied. If true, a session that holds all the messages of a forgotten
            one is taken for its fork. Any other message whose origin is in doubt is spared.
    """
    messages = _load(sql, "key IN (SELECT message FROM places WHERE session IN ({}))", until)
    keys_by_session: dict[int, set[int]] = defaultdict(set)
    for message in messages:
        for holder in message.holders:
            keys_by_session[holder].add(message.key)

    def seems_fork_of(other: int, forgotten: list[int]) -> bool:
        return guess and any(keys_by_session[session] <= keys_by_session[other] for session in forgotten)

    division = Division()
    for message in messages:
        forgotten = forgotten_holders(message, until)
        if not forgotten:
            continue
        conversations = {_conversation(sessions[holder]) for holder in forgotten}
        others = [holder for holder in message.holders if _conversation(sessions[holder]) not in conversations]
        was_said_there = any(not inherited and holder not in others for holder, inherited in message.holders.items())
        if was_said_there and all(message.holders[other] or seems_fork_of(other, forgotten) for other in others):
            division.originals.append(message)
        elif others:
            division.spared.append(message)
        else:
            division.copies.append(message)
    return division


def forgotten_holders(message: HeldMessage, until: Mapping[int, int]) -> list[int]:
    """Return the keys of the sessions that hold a message and, by *until*, are forgotten as far as its time."""
    return [holder for holder in message.holders if holder in until and message.time <= until[holder]]


def with_ids(sql: Sql, ids: Collection[int]) -> list[HeldMessage]:
    """Return the stored messages that have these ids."""
    return _load(sql, "id IN ({})", ids)


def with_digests(sql: Sql, digests: Collection[int]) -> list[HeldMessage]:
    """Return the stored messages that have these digests."""
    return _load(sql, "digest IN ({})", digests)


def twins(
    alike: Collection[HeldMessage],
    erased: Collection[HeldMessage],
    absent_digests: Collection[int],
    sessions: Mapping[int, StoredSession],
) -> list[HeldMessage]:
    """Return those of *alike* that are copies of the *erased* messages, or of forgotten ones that are not stored.

    *alike* are stored messages with the same text as any of those. *absent_digests* are the digests of the forgotten
    messages that are not stored, and *sessions* is every session, by key.
    """
    erased_times: dict[tuple[int, str], set[int]] = defaultdict(set)  # By digest and actor
    for message in erased:
        for holder in message.holders:
            erased_times[message.digest, sessions[holder].actor].add(message.time)
    staying_originals = {(message.digest, message.time) for message in alike if not message.is_copy}

    certain = []
    doubtful = []
    for message in alike:
        if not message.is_copy or (message.digest, message.time) in staying_originals:
            continue
        said_at: set[int] = set()
        for holder in message.holders:
            said_at |= erased_times[message.digest, sessions[holder].actor]
        if not said_at and message.digest not in absent_digests:
            continue
        if message.time in said_at or length_in_digest(message.digest) >= _MIN_DISTINCTIVE_BYTES:
            certain.append(message)
        else:
            doubtful.append(message)

    # The Agent SDK gives a fork's last copied message a new time. So a short text with another time still counts as a
    # copy if every session that holds it loses other messages too.
    losing_sessions = {holder for message in [*erased, *certain] for holder in message.holders}
    return certain + [message for message in doubtful if losing_sessions.issuperset(message.holders)]


def originals_of(db: Database, id: int) -> list[HeldMessage]:
    """Return the messages of which the message with *id* is a twin. There are none unless it is inherited."""
    with db.read() as sql:
        copies = [message for message in with_ids(sql, [id]) if message.is_copy]
        alike = with_digests(sql, [copy.digest for copy in copies])
        actors = dict(sql.execute("SELECT key, actor FROM sessions").fetchall())

    def time_and_actor(message: HeldMessage) -> tuple[int, str]:
        return message.time, min(actors[holder] for holder in message.holders)

    wanted = set(map(time_and_actor, copies))
    return [message for message in alike if not message.is_copy and time_and_actor(message) in wanted]


def sharing(
    sessions: Mapping[int, StoredSession],
    until: Mapping[int, int],
    *,
    kept: Collection[HeldMessage],
    lost: Collection[HeldMessage],
) -> list[Sharing]:
    """Return the sessions, other than the forgotten ones in *until*, that hold any of the *kept* or *lost* messages."""
    kept_counts = Counter(holder for message in kept for holder in message.holders)
    lost_counts = Counter(holder for message in lost for holder in message.holders)
    others = sorted((kept_counts.keys() | lost_counts.keys()) - until.keys())
    return [Sharing(sessions[key], kept=kept_counts[key], lost=lost_counts[key]) for key in others]


def _conversation(session: StoredSession) -> tuple[str, ...]:
    """Return what identifies a conversation, which can be two sessions: one saved by a framework, one from a file."""
    return session.agent, session.actor, session.native_id


def _load(sql: Sql, condition: str, numbers: Collection[int]) -> list[HeldMessage]:
    """Return the messages that meet an SQL condition, in which `{}` stands for *numbers*."""
    query = f"""SELECT key, id, digest, time, session, inherited FROM messages JOIN places ON message = key
                WHERE {condition}"""
    by_key: dict[int, HeldMessage] = {}
    for key, id, digest, time, session, inherited in query_in(sql, query, numbers):
        if key not in by_key:
            by_key[key] = HeldMessage(key=key, id=id, digest=digest, time=time, holders={})
        by_key[key].holders[session] = inherited
    return list(by_key.values())
