"""Decide what forgetting does to the messages that several sessions hold, as a fork and its original do.

A fork's copy of a message usually has the original's id, and is then only another place of that message. In a fork of
a fork it has an id of its own. Such a twin is known by its digest and time.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from msgspec import Struct

from memd.store.database import Database, Sql, query_in
from memd.store.rows import StoredSession

_TELLING_BYTES = 40
"""A shorter text, such as "yes", is often said again, so its digest alone does not show a copy."""
_LENGTH_BITS = 2**31 - 1
_SELECT = "SELECT key, id, digest, time, session, inherited FROM messages JOIN places ON message = key"


class Placed(Struct):
    """A stored message, and the sessions that hold it."""

    key: int
    id: int
    digest: int
    time: int
    holders: dict[int, bool]
    """By the key of each session, whether its place is inherited."""

    @property
    def is_copy(self) -> bool:
        return all(self.holders.values())


class Sharing(Struct):
    """A session that is not forgotten itself, and how many of the messages in question it keeps and loses."""

    session: StoredSession
    kept: int
    lost: int


class Division(Struct):
    originals: list[Placed] = []
    """What was said in the forgotten sessions. It goes from every session."""
    copies: list[Placed] = []
    """What they only inherited, and no other session holds. It goes, and its original is not forgotten."""
    spared: list[Placed] = []
    """What only loses its places in them."""


def divide(sql: Sql, sessions: Mapping[int, StoredSession], until: Mapping[int, int], *, guess: bool) -> Division:
    """Sort the messages of the forgotten sessions. *until* gives, by key, the time up to which each is forgotten.

    Some forks do not mark what they copied. With *guess*, a session is taken for the original of those that hold all
    of its messages. In any other doubt the message is spared.
    """
    messages = _load(sql, "key IN (SELECT message FROM places WHERE session IN ({}))", until)
    contents: dict[int, set[int]] = defaultdict(set)
    for message in messages:
        for holder in message.holders:
            contents[holder].add(message.key)

    def is_continued_by(forgotten: list[int], other: int) -> bool:
        return guess and any(contents[session] <= contents[other] for session in forgotten)

    division = Division()
    for message in messages:
        forgotten = forgotten_holders(message, until)
        if not forgotten:
            continue
        names = {_name(sessions[holder]) for holder in forgotten}
        others = [holder for holder in message.holders if _name(sessions[holder]) not in names]
        authors = [holder for holder in message.holders if holder not in others and not message.holders[holder]]
        if not authors:
            (division.spared if others else division.copies).append(message)
        elif all(message.holders[other] or is_continued_by(forgotten, other) for other in others):
            division.originals.append(message)
        else:
            division.spared.append(message)
    return division


def forgotten_holders(message: Placed, until: Mapping[int, int]) -> list[int]:
    return [holder for holder in message.holders if message.time <= until.get(holder, -1)]


def with_ids(sql: Sql, ids: Collection[int]) -> list[Placed]:
    return _load(sql, "id IN ({})", ids)


def with_digests(sql: Sql, digests: Collection[int]) -> list[Placed]:
    return _load(sql, "digest IN ({})", digests)


def twins(
    alike: Collection[Placed],
    erased: Collection[Placed],
    absent_digests: Collection[int],
    sessions: Mapping[int, StoredSession],
) -> list[Placed]:
    """Return those of *alike* that are copies of the *erased* messages, or of forgotten ones that are not stored."""
    times: dict[tuple[int, str], set[int]] = defaultdict(set)
    for message in erased:
        for holder in message.holders:
            times[message.digest, sessions[holder].actor].add(message.time)
    staying = {(message.digest, message.time) for message in alike if not message.is_copy}
    sure, doubtful = [], []
    for message in alike:
        if not message.is_copy or (message.digest, message.time) in staying:
            continue
        said_at = {time for holder in message.holders for time in times[message.digest, sessions[holder].actor]}
        if not said_at and message.digest not in absent_digests:
            continue
        if message.time in said_at or message.digest & _LENGTH_BITS >= _TELLING_BYTES:
            sure.append(message)
        else:
            doubtful.append(message)
    # The Agent SDK gives a fork's last line a new time. The lines before it show where it came from.
    losing = {holder for message in [*erased, *sure] for holder in message.holders}
    return sure + [message for message in doubtful if losing.issuperset(message.holders)]


def originals_of(db: Database, id: int) -> list[Placed]:
    """Return the messages of which the one with *id* is a twin."""
    with db.read() as sql:
        copies = [message for message in with_ids(sql, [id]) if message.is_copy]
        alike = with_digests(sql, [copy.digest for copy in copies])
        actors = dict(sql.execute("SELECT key, actor FROM sessions").fetchall())

    def moment(message: Placed) -> tuple[int, str]:
        return message.time, min(actors[holder] for holder in message.holders)

    return [message for message in alike if not message.is_copy and moment(message) in map(moment, copies)]


def sharing(
    sessions: Mapping[int, StoredSession], until: Mapping[int, int], kept: Collection[Placed], lost: Collection[Placed]
) -> list[Sharing]:
    """Return the sessions, other than the forgotten ones, that hold any of the *kept* or *lost* messages."""
    keeps = Counter(holder for message in kept for holder in message.holders)
    loses = Counter(holder for message in lost for holder in message.holders)
    others = sorted((keeps.keys() | loses.keys()) - until.keys())
    return [Sharing(sessions[key], keeps[key], loses[key]) for key in others]


def _name(session: StoredSession) -> tuple[str, str, str]:
    """One conversation can be two sessions with the same name, if an adapter and a file both tell of it."""
    return session.agent, session.actor, session.native_id


def _load(sql: Sql, where: str, numbers: Collection[int]) -> list[Placed]:
    found: dict[int, Placed] = {}
    for key, id, digest, time, session, inherited in query_in(sql, f"{_SELECT} WHERE {where}", numbers):
        if key not in found:
            found[key] = Placed(key, id, digest, time, {})
        found[key].holders[session] = inherited
    return list(found.values())
