"""Read stored messages, and their places: the rows that say which sessions hold them, and in what order.

A message's id is the same on every machine. A key is this store's number for a message or session. A seq is a number
from one rising counter, which a row gets anew whenever it changes.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from memd.errors import Invalid, NotFound
from memd.model.messages import ROLES
from memd.store.database import Database
from memd.store.id_prefixes import id_condition
from memd.store.queries import number_list, query_in, records, records_in, values
from memd.store.rows import Place, StoredMessage

_KEYS_PER_FETCH = 200
"""A thousand scattered keys in one query can exhaust DuckDB's memory."""
_already_read: ContextVar[dict[int, StoredMessage]] = ContextVar("already_read")


class ChangedText(NamedTuple):
    """A new or changed message, as the keyword index needs it."""

    key: int
    seq: int
    role: str
    body: bytes
    """The text, for `rows.unpack`."""


class ChangedNumbers(NamedTuple):
    """The numeric columns of the new or changed messages and places, each column as an array."""

    last_seq: int
    """The seq up to which the changes are given."""
    last_key: int
    """The highest key that any message has."""
    message_columns: dict[str, Any]
    """key, seq, time (microseconds since the epoch), length (characters), and role as an index into ROLES."""
    place_columns: dict[str, Any]
    """seq, the keys of the session and the message, and part. A session's messages are ordered by part, then seq."""


def find_message(db: Database, id_prefix: str, session: int | None = None) -> int:
    """Return the key of the only message whose id starts with *id_prefix*. Raise NotFound, or Invalid for several.

    If the key of a *session* is given, only its messages count.
    """
    condition = id_condition(id_prefix)
    if session:
        condition += f" AND key IN (SELECT message FROM places WHERE session = {session:d})"
    with db.read() as sql:
        keys = values(sql, f"SELECT key FROM messages WHERE {condition} LIMIT 2")
    if not keys:
        where = " in this session" if session else ""
        raise NotFound(f"There is no message {id_prefix!r}{where}.")
    if len(keys) > 1:
        raise Invalid(f"{id_prefix!r} fits several messages. Give more of the id.")
    return int(keys[0])


def keys_of(db: Database, ids: Collection[int]) -> dict[int, int]:
    """Return, by id, the keys of those of these messages that are stored."""
    with db.read() as sql:
        return dict(query_in(sql, "SELECT id, key FROM messages WHERE id IN ({})", ids))


def ids_of(db: Database, keys: Collection[int]) -> dict[int, int]:
    """Return, by key, the ids of those of these messages that are stored."""
    already_read = _already_read.get({})
    if all(key in already_read for key in keys):
        return {key: already_read[key].id for key in keys}
    with db.read() as sql:
        return dict(query_in(sql, "SELECT key, id FROM messages WHERE key IN ({})", keys))


def places(db: Database, session_keys: Collection[int]) -> list[Place]:
    """Return the places of these sessions' messages, session by session and in order."""
    with db.read() as sql:
        return records_in(sql, Place, "places WHERE session IN ({}) ORDER BY session, part, seq", session_keys)


def places_of(db: Database, keys: Collection[int]) -> list[tuple[int, int]]:
    """Return a pair of the session's key and the message's key, for each session that holds one of these messages."""
    with db.read() as sql:
        return query_in(sql, "SELECT session, message FROM places WHERE message IN ({})", keys)


def message_keys(db: Database, session: int) -> list[int]:
    """Return, in order, the keys of the messages of the session whose key is *session*."""
    with db.read() as sql:
        return values(sql, f"SELECT message FROM places WHERE session = {session:d} ORDER BY part, seq")


@contextmanager
def reading_each_once() -> Iterator[None]:
    """Within this block, have `messages` fetch no message twice. This suits one short call."""
    token = _already_read.set({})
    try:
        yield
    finally:
        _already_read.reset(token)


def messages(db: Database, keys: Sequence[int]) -> Iterator[StoredMessage]:
    """Yield the messages with these keys, in that order, fetching them as they are needed. Unknown keys are skipped."""
    for start in range(0, len(keys), _KEYS_PER_FETCH):
        batch = keys[start : start + _KEYS_PER_FETCH]
        by_key = _already_read.get({})
        if missing := [key for key in batch if key not in by_key]:
            with db.read() as sql:
                stored = records(sql, StoredMessage, f"messages WHERE key IN ({number_list(missing)})")
            by_key |= {message.key: message for message in stored}
        yield from (by_key[key] for key in batch if key in by_key)


def changed_texts(db: Database, after: int, up_to: int) -> list[ChangedText]:
    """Return the messages that were added or changed in a range of seqs."""
    query = f"SELECT key, seq, role, body FROM messages WHERE seq > {after:d} AND seq <= {up_to:d}"
    with db.read() as sql:
        return [ChangedText(*row) for row in sql.execute(query).fetchall()]


def texts_of(db: Database, keys: Sequence[int]) -> list[ChangedText]:
    """Return those of many messages that are stored, given their keys in rising order."""
    in_range = f"key BETWEEN {keys[0]:d} AND {keys[-1]:d}"  # This lets DuckDB skip most of the table.
    query = f"SELECT key, seq, role, body FROM messages WHERE {in_range} AND key IN ({{}})"
    with db.read() as sql:
        return [ChangedText(*row) for row in query_in(sql, query, keys)]


def changed_numbers(db: Database, after: int) -> ChangedNumbers:
    """Return the numeric columns of the messages and places that were added or changed after a seq."""
    role_index = f"(list_position({list(ROLES)}, role) - 1)::TINYINT"
    of_messages = f"SELECT key::INT AS key, seq, time, length::INT AS length, {role_index} AS role FROM messages"
    of_places = "SELECT seq, session::INT AS session, message::INT AS message, part FROM places"
    counters = db.counters
    in_range = f"seq > {after:d} AND seq <= {counters.seq:d}"
    with db.read() as sql:
        return ChangedNumbers(
            last_seq=counters.seq,
            last_key=counters.message,
            message_columns=dict(sql.execute(f"{of_messages} WHERE {in_range}").fetchnumpy()),
            place_columns=dict(sql.execute(f"{of_places} WHERE {in_range}").fetchnumpy()),
        )
