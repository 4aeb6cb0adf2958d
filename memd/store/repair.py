"""Make the tables of a store agree with each other, after it was recovered from copies of different ages or with gaps.

A place is a row that says that a session holds a message, both by key. A stray is a message that has no place. A seq is
a number from one rising counter, which a row gets whenever it changes. A key is this store's number for a session or
message, except that a raw entry (data that a framework keeps in memd) has a key that the framework chose.
"""

import zstandard

from memd.model.ids import make_id
from memd.store import marks, raw_entries
from memd.store.counters import Counters
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.queries import insert, values
from memd.store.rows import Place, StoredSession
from memd.store.schema import STAMPED
from memd.store.sql import Sql

_UNKNOWN = "unknown"
"""The agent and the actor (person) of a session whose own row was lost, since anyone may have said its messages."""


def raise_counters(db: Database, minimum: Counters | None) -> None:
    """Raise the store's counters to the highest numbers that are in use, and at least to *minimum*."""
    minimum = minimum or Counters(seq=0, message=0, session=0)
    seqs = ", ".join(f"(SELECT max(seq) FROM {table})" for table in STAMPED)
    with db.write() as (sql, _):
        sql.execute(
            f"""UPDATE counters SET seq = greatest(seq, ?, {seqs}),
                message = greatest(message, ?, (SELECT max(key) FROM messages), (SELECT max(message) FROM places)),
                session = greatest(session, ?, (SELECT max(key) FROM sessions), (SELECT max(session) FROM places))""",
            [minimum.seq, minimum.message, minimum.session],
        )
    db.read_counters()


def drop_forgotten_strays(db: Database) -> None:
    """Delete the forgotten messages that an older copy gave back without their places."""
    with db.write() as (sql, _):
        sql.execute(
            """DELETE FROM messages WHERE key NOT IN (SELECT message FROM places)
                   AND id IN (SELECT target FROM tombstones WHERE kind IN ('message', 'copy')
                              AND (tombstones.digest = messages.digest OR messages.time <= until))"""
        )


def fix_broken_references(db: Database) -> None:
    """Drop what points at a lost row, give messages whose session is lost a stand-in, and have the indexes rebuilt."""
    _drop_broken_entries(db)
    with db.write() as (sql, counters):
        sql.execute("DELETE FROM places WHERE message NOT IN (SELECT key FROM messages)")
        _place_strays(sql, counters)
        _add_stand_in_sessions(sql, counters, db.identity)
        _recount_sessions(sql)
        marks.update(sql, {Mark.ERASED_SEQ: counters.next_seq()})  # This starts a purge, which rebuilds the indexes.


def drop_deleted_entries(db: Database, after: int) -> None:
    """Delete again the frameworks' raw entries that were deleted after a seq, and the keys that have no entries."""
    with db.write() as (sql, _):
        sql.execute(
            f"""DELETE FROM records USING voids WHERE voids.seq > {after:d} AND records.seq < voids.seq
                    AND records.holding = voids.holding AND position BETWEEN first AND last;
                DELETE FROM holdings WHERE id NOT IN (SELECT holding FROM records)"""
        )


def _drop_broken_entries(db: Database) -> None:
    """Delete the raw entries that have lost their key or one of their pieces, and so are of no use."""
    may_have_several_pieces = f"piece > 0 OR octet_length(body) = {raw_entries.PIECE_BYTES}"
    with db.write() as (sql, _):
        sql.execute("DELETE FROM records WHERE holding NOT IN (SELECT id FROM holdings)")
        query = f"SELECT DISTINCT holding, position FROM records WHERE {may_have_several_pieces}"
        for key_id, position in sql.execute(query).fetchall():
            of_entry = f"holding = {key_id:d} AND position = {position:d}"
            pieces = values(sql, f"SELECT body FROM records WHERE {of_entry} ORDER BY piece")
            try:
                zstandard.decompress(b"".join(pieces))
            except zstandard.ZstdError:
                sql.execute(f"DELETE FROM records WHERE {of_entry}")


def _place_strays(sql: Sql, counters: Counters) -> None:
    """Put the messages that no session holds into a new session, which has no row yet."""
    keys = values(sql, "SELECT key FROM messages WHERE key NOT IN (SELECT message FROM places) ORDER BY key")
    if keys:
        counters.session += 1
        places = [Place(seq=0, session=counters.session, message=key, part=0, inherited=True) for key in keys]
        insert(sql, "places", places, counters)


def _add_stand_in_sessions(sql: Sql, counters: Counters, store_identity: str) -> None:
    """Add a row for each session that has places and no row.

    Its places are marked as inherited (copied from another session), so that the real session owns the messages once
    its transcript is read again.
    """
    is_lost = "session NOT IN (SELECT key FROM sessions)"
    keys = values(sql, f"SELECT DISTINCT session FROM places WHERE {is_lost}")
    sql.execute(f"UPDATE places SET inherited = true WHERE {is_lost}")
    stand_ins = [
        StoredSession(
            key=key,
            seq=0,
            id=make_id("recovered", store_identity, str(key)),
            native_id=f"recovered-{key}",
            agent=_UNKNOWN,
            actor=_UNKNOWN,
            title="Recovered messages",
            speaker="named",
        )
        for key in keys
    ]
    insert(sql, "sessions", stand_ins, counters)


def _recount_sessions(sql: Sql) -> None:
    """Set each session's number of messages, and its first and last time, from the messages that it has."""
    sql.execute(
        """UPDATE sessions SET messages = 0;
           UPDATE sessions SET started = totals.first, updated = totals.last, messages = totals.count
           FROM (SELECT session, min(time) AS first, max(time) AS last, count(*) AS count
                 FROM places JOIN messages ON message = key GROUP BY session) AS totals
           WHERE totals.session = key"""
    )
