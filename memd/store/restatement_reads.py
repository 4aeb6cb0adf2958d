"""Queries that find the messages in which a forgotten statement is repeated, such as the replies to it.

A key is this store's number for a session or message. A fork is a session that began as a copy of another. The
table `places` says which sessions hold which messages. Times are microseconds since the epoch.
"""

from collections.abc import Collection, Iterator

from memd.store.database import Database
from memd.store.queries import query_in, records, values_in
from memd.store.rows import StoredSession, unpack

_KEYS_PER_SCAN = 4096


def all_sessions(db: Database) -> dict[int, StoredSession]:
    """Return every session, by key."""
    with db.read() as sql:
        return {session.key: session for session in records(sql, StoredSession, "sessions")}


def answers_to(db: Database, message_key: int) -> list[list[int]]:
    """Return, for each session that holds a message, the keys of what followed the message up to the next prompt."""
    query = f"""SELECT list(key ORDER BY part, places.seq), list(role ORDER BY part, places.seq)
                FROM places JOIN messages ON message = key
                WHERE session IN (SELECT session FROM places WHERE message = {message_key:d}) GROUP BY session"""
    with db.read() as sql:
        rows = sql.execute(query).fetchall()
    answers = []
    for keys, roles in rows:
        answer: list[int] = []
        start = keys.index(message_key) + 1
        for key, role in zip(keys[start:], roles[start:], strict=True):
            if role != "user":
                answer.append(key)
            elif answer:  # Several prompts in a row get one answer.
                break
        answers.append(answer)
    return answers


def message_keys_until(db: Database, session_keys: Collection[int], until: int) -> set[int]:
    """Return the keys of these sessions' messages up to a time."""
    query = f"SELECT key FROM places JOIN messages ON message = key WHERE time <= {until:d} AND session IN ({{}})"
    with db.read() as sql:
        return set(values_in(sql, query, session_keys))


def texts(db: Database, keys: Collection[int]) -> Iterator[tuple[int, str]]:
    """Yield the key and text of these messages. It scans ranges of keys, which for many keys beats looking them up."""
    for start in sorted({key - key % _KEYS_PER_SCAN for key in keys}):
        query = f"SELECT key, body FROM messages WHERE key >= {start:d} AND key < {start + _KEYS_PER_SCAN:d}"
        with db.read() as sql:
            rows = sql.execute(query).fetchall()
        for key, body in rows:
            if key in keys:
                yield key, unpack(body)


def twins(db: Database, keys: Collection[int]) -> dict[int, int]:
    """Find the twins of these messages: the same messages stored under other ids, as happens in a fork of a fork.

    Twins have the same text, time and actor (the person whose session it is), and a fork copied at least one of them.
    Return a dict from the key of each such twin to the one of *keys* that it repeats.
    """
    with_actor = """SELECT messages.key, digest, time, actor, inherited FROM messages
                    JOIN places ON message = messages.key JOIN sessions ON session = sessions.key"""
    query = f"""SELECT twin.key, given.key
                FROM ({with_actor}) twin JOIN ({with_actor}) given USING (digest, time, actor)
                WHERE given.key IN ({{}}) AND twin.key != given.key AND (twin.inherited OR given.inherited)"""
    with db.read() as sql:
        return dict(query_in(sql, query, keys))


def quotes_of(db: Database, message_id: int) -> set[str]:
    """Return the parts of a message that memories cite."""
    with db.read() as sql:
        return set(values_in(sql, "SELECT quote FROM citations WHERE message IN ({})", [message_id]))
