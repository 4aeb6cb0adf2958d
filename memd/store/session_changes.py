"""Tell which sessions have changed, and read whole sessions in bulk.

A *key* is the number of a message or session in this store. A *seq* is the number that a row gets whenever it changes.
"""

from collections import defaultdict
from collections.abc import Collection

from memd.store import message_reads
from memd.store.database import Database
from memd.store.queries import records_in
from memd.store.rows import StoredMessage


def checksums(db: Database, changed_after: int | None = None) -> dict[int, int]:
    """Return, by key, a number for each session that changes whenever the session or any of its messages does.

    The latest session comes first. With *changed_after*, only the sessions with a change after that seq are given. An
    erasure leaves no such trace.
    """
    condition = "true"
    if changed_after is not None:
        changed = f"SELECT key FROM messages WHERE seq > {changed_after:d}"
        holders = f"SELECT session FROM places WHERE message IN ({changed})"
        condition = f"sessions.seq > {changed_after:d} OR sessions.key IN ({holders})"
    query = f"""
        SELECT chosen.key, hash(any_value(chosen.seq), count(*), bit_xor(hash(messages.seq, messages.digest)))
        FROM (SELECT key, seq, updated FROM sessions WHERE {condition}) AS chosen
        JOIN places ON places.session = chosen.key JOIN messages ON messages.key = places.message
        GROUP BY chosen.key ORDER BY any_value(chosen.updated) DESC"""
    with db.read() as sql:
        return dict(sql.execute(query).fetchall())


def messages_by_session(db: Database, session_keys: Collection[int]) -> dict[int, list[StoredMessage]]:
    """Return each session's messages in order, by the session's key."""
    places = message_reads.places(db, session_keys)
    keys = sorted({place.message for place in places})
    if not keys:
        return {}
    in_range = f"key BETWEEN {keys[0]:d} AND {keys[-1]:d}"  # This lets DuckDB skip most of the table.
    with db.read() as sql:
        stored = records_in(sql, StoredMessage, f"messages WHERE {in_range} AND key IN ({{}})", keys)
    by_key = {message.key: message for message in stored}
    by_session = defaultdict(list)
    for place in places:
        if place.message in by_key:
            by_session[place.session].append(by_key[place.message])
    return by_session
