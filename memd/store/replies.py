"""The reads by which a forget finds the messages that repeat a statement."""

from collections.abc import Collection, Iterator

from memd.store.database import Database, columns_of, query_in
from memd.store.rows import StoredSession, unpack

_SCAN_KEYS = 4096


def sessions(db: Database) -> dict[int, StoredSession]:
    """Return every session, by key."""
    with db.read() as sql:
        found = sql.execute(f"SELECT {columns_of(StoredSession)} FROM sessions").fetchall()
    return {fields[0]: StoredSession(*fields) for fields in found}


def answering(db: Database, message: int) -> list[list[int]]:
    """Return, for each session that holds *message*, the keys of what followed it up to the next prompt."""
    query = f"""SELECT list(key ORDER BY part, places.seq), list(role ORDER BY part, places.seq)
                FROM places JOIN messages ON message = key
                WHERE session IN (SELECT session FROM places WHERE message = {message:d}) GROUP BY session"""
    with db.read() as sql:
        found = sql.execute(query).fetchall()
    turns = []
    for keys, roles in found:
        turn: list[int] = []
        start = keys.index(message) + 1
        for key, role in zip(keys[start:], roles[start:], strict=True):
            if role != "user":
                turn.append(key)
            elif turn:  # Several prompts in a row get one answer.
                break
        turns.append(turn)
    return turns


def said_until(db: Database, sessions: Collection[int], until: int) -> set[int]:
    """Return the keys of these sessions' messages up to a time."""
    query = f"SELECT key FROM places JOIN messages ON message = key WHERE time <= {until:d} AND session IN ({{}})"
    with db.read() as sql:
        return {key for (key,) in query_in(sql, query, sessions)}


def texts(db: Database, keys: Collection[int]) -> Iterator[tuple[int, str]]:
    """Yield the key and text of these messages. For many keys it is faster than `reads.messages`."""
    for start in sorted({key - key % _SCAN_KEYS for key in keys}):
        with db.read() as sql:
            where = f"key >= {start:d} AND key < {start + _SCAN_KEYS:d}"
            found = sql.execute(f"SELECT key, body FROM messages WHERE {where}").fetchall()
        for key, body in found:
            if key in keys:
                yield key, unpack(body)


def twins(db: Database, keys: Collection[int]) -> dict[int, int]:
    """Return the messages that are these under another id, as in a fork of a fork. Each key gives its original's."""
    placed = """SELECT messages.key, digest, time, actor, inherited FROM messages
                JOIN places ON message = messages.key JOIN sessions ON session = sessions.key"""
    query = f"""SELECT twin.key, given.key FROM ({placed}) twin JOIN ({placed}) given USING (digest, time, actor)
                WHERE given.key IN ({{}}) AND twin.key != given.key AND (twin.inherited OR given.inherited)"""
    with db.read() as sql:
        return dict(query_in(sql, query, keys))


def quotes_of(db: Database, message_id: int) -> set[str]:
    """Return the parts of a message that memories cite."""
    with db.read() as sql:
        return {quote for (quote,) in query_in(sql, "SELECT quote FROM citations WHERE message IN ({})", [message_id])}
