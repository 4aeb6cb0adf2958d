"""Read messages, and their places in sessions."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from memd.errors import Invalid, NotFound
from memd.model.messages import ROLES
from memd.store.database import Database, Sql, columns_of, query_in, row
from memd.store.id_prefixes import id_test
from memd.store.rows import Place, StoredMessage

_FETCH_ROWS = 200  # A thousand scattered keys in one query can exhaust DuckDB's memory.
_MESSAGES = f"SELECT {columns_of(StoredMessage)} FROM messages"


def find_message(db: Database, name: str, session: int | None = None) -> int:
    """Return the key of the only message whose id starts with *name*, in one session or in all."""
    held = f"AND key IN (SELECT message FROM places WHERE session = {session:d})" if session else ""
    with db.read() as sql:
        found = sql.execute(f"SELECT key FROM messages WHERE {id_test(name)} {held} LIMIT 2").fetchall()
    if not found:
        raise NotFound(f"There is no message {name!r}{' in this session' if session else ''}.")
    if len(found) > 1:
        raise Invalid(f"{name!r} fits several messages. Give more of the id.")
    return int(found[0][0])


def keys_of(db: Database, ids: Collection[int]) -> dict[int, int]:
    """Return the keys of those messages that are stored, by id."""
    with db.read() as sql:
        return dict(query_in(sql, "SELECT id, key FROM messages WHERE id IN ({})", ids))


def ids_of(db: Database, keys: Collection[int]) -> dict[int, int]:
    """Return the ids of those messages that are stored, by key."""
    if not keys:
        return {}
    with db.read() as sql:
        return dict(query_in(sql, "SELECT key, id FROM messages WHERE key IN ({})", keys))


def places(db: Database, sessions: Collection[int]) -> list[Place]:
    """Return the places of these sessions' messages, in order."""
    query = f"SELECT {columns_of(Place)} FROM places WHERE session IN ({{}}) ORDER BY session, part, seq"
    with db.read() as sql:
        return [Place(*found) for found in query_in(sql, query, sessions)]


def places_of(db: Database, messages: Collection[int]) -> list[tuple[int, int]]:
    """Return the session and message of each place that holds one of these."""
    with db.read() as sql:
        return query_in(sql, "SELECT session, message FROM places WHERE message IN ({})", messages)


def message_keys(db: Database, session: int) -> list[int]:
    """Return the keys of a session's messages, in order."""
    with db.read() as sql:
        found = sql.execute(f"SELECT message FROM places WHERE session = {session:d} ORDER BY part, seq").fetchall()
    return [key for (key,) in found]


def messages(db: Database, keys: Sequence[int]) -> Iterator[StoredMessage]:
    """Yield the messages with these keys, in that order, fetching them as they are needed."""
    for start in range(0, len(keys), _FETCH_ROWS):
        some = keys[start : start + _FETCH_ROWS]
        with db.read() as sql:
            found = sql.execute(f"{_MESSAGES} WHERE key IN ({','.join(str(int(key)) for key in some)})").fetchall()
        by_key = {each[0]: StoredMessage(*each) for each in found}
        yield from (by_key[key] for key in some if key in by_key)


def changed_texts(db: Database, after: int, up_to: int) -> list[tuple[int, int, str, bytes]]:
    """Return the key, seq, role and body of the messages stamped in a range."""
    with db.read() as sql:
        query = f"SELECT key, seq, role, body FROM messages WHERE seq > {after:d} AND seq <= {up_to:d}"
        return sql.execute(query).fetchall()


def changed_numbers(db: Database, after: int) -> tuple[int, int, dict[str, Any], dict[str, Any]]:
    """Return the last seq and message key, and the numbers of the messages and places stamped after *after*."""
    with db.read() as sql:
        last, last_key = row(sql, "SELECT seq, message FROM counters")
        role = f"(list_position({list(ROLES)}, role) - 1)::TINYINT AS role"
        return (
            last,
            last_key,
            _arrays(sql, f"key::INT AS key, seq, time, length::INT AS length, {role} FROM messages", after, last),
            _arrays(sql, "seq, session::INT AS session, message::INT AS message, part FROM places", after, last),
        )


def _arrays(sql: Sql, select: str, after: int, last: int) -> dict[str, Any]:
    return dict(sql.execute(f"SELECT {select} WHERE seq > {after:d} AND seq <= {last:d}").fetchnumpy())
