"""Make the tables of a store agree with each other, after it was put together with rows missing."""

import zstandard

from memd.model.ids import make_id
from memd.store import raw_entries
from memd.store.database import Counters, Database, Sql, insert, row
from memd.store.rows import Place, StoredSession
from memd.store.tables import STAMPED

UNKNOWN = "unknown"
"""The agent and the actor of a session whose own row was lost. Its words may be anyone's."""


def raise_counters(db: Database, least: Counters | None) -> None:
    """Put the counters past every number that is in use, and at *least* at these."""
    least = least or Counters(0, 0, 0)
    seqs = ", ".join(f"(SELECT max(seq) FROM {table})" for table in STAMPED)
    with db.write() as (sql, _):
        sql.execute(
            f"""UPDATE counters SET seq = greatest(seq, ?, {seqs}),
                message = greatest(message, ?, (SELECT max(key) FROM messages), (SELECT max(message) FROM places)),
                session = greatest(session, ?, (SELECT max(key) FROM sessions), (SELECT max(session) FROM places))""",
            [least.seq, least.message, least.session],
        )
    db.read_counters()


def drop_forgotten_strays(db: Database) -> None:
    """Delete the forgotten messages that an older part gave back without their places."""
    with db.write() as (sql, _):
        sql.execute(
            """DELETE FROM messages WHERE key NOT IN (SELECT message FROM places)
                   AND id IN (SELECT target FROM tombstones WHERE kind IN ('message', 'copy')
                              AND (tombstones.digest = messages.digest OR messages.time <= until))"""
        )


def tie_loose_ends(db: Database) -> None:
    """Drop what points at a lost row, give messages whose session is lost a stand-in, and have the indexes rebuilt."""
    _drop_broken_entries(db)
    with db.write() as (sql, counters):
        sql.execute("DELETE FROM places WHERE message NOT IN (SELECT key FROM messages)")
        _place_strays(sql, counters)
        _add_lost_sessions(sql, counters, db.identity)
        sql.execute(
            """UPDATE sessions SET messages = 0;
               UPDATE sessions SET started = held.first, updated = held.last, messages = held.count
               FROM (SELECT session, min(time) AS first, max(time) AS last, count(*) AS count
                     FROM places JOIN messages ON message = key GROUP BY session) AS held
               WHERE held.session = key"""
        )
        counters.seq += 1
        sql.execute(f"UPDATE marks SET seq = {counters.seq:d} WHERE name = 'erased'")


def drop_deleted_entries(db: Database, after: int) -> None:
    """Delete again the raw entries that were deleted after a seq, and the keys that have none."""
    with db.write() as (sql, _):
        sql.execute(
            f"""DELETE FROM records USING voids WHERE voids.seq > {after:d} AND records.seq < voids.seq
                    AND records.holding = voids.holding AND position BETWEEN first AND last;
                DELETE FROM holdings WHERE id NOT IN (SELECT holding FROM records)"""
        )


def _drop_broken_entries(db: Database) -> None:
    """An entry is of no use without its key, or with a piece missing."""
    with db.write() as (sql, _):
        sql.execute("DELETE FROM records WHERE holding NOT IN (SELECT id FROM holdings)")
        has_pieces = f"piece > 0 OR octet_length(body) = {raw_entries.PIECE_BYTES}"
        pieced = f"SELECT DISTINCT holding, position FROM records WHERE {has_pieces}"
        for holding, position in sql.execute(pieced).fetchall():
            entry = f"FROM records WHERE holding = {holding:d} AND position = {position:d}"
            pieces = sql.execute(f"SELECT body {entry} ORDER BY piece").fetchall()
            try:
                zstandard.decompress(b"".join(body for (body,) in pieces))
            except zstandard.ZstdError:
                sql.execute(f"DELETE {entry}")


def _place_strays(sql: Sql, counters: Counters) -> None:
    """Put the messages that no session holds into a new one."""
    strays = sql.execute(
        "SELECT key FROM messages WHERE key NOT IN (SELECT message FROM places) ORDER BY key"
    ).fetchall()
    if strays:
        counters.session += 1
        insert(sql, "places", [Place(0, counters.session, key, 0, inherited=True) for (key,) in strays], counters)


def _add_lost_sessions(sql: Sql, counters: Counters, store: str) -> None:
    """Their places count as inherited, so that the real session owns the messages once its transcript is read again."""
    is_lost = "session NOT IN (SELECT key FROM sessions)"
    (keys,) = row(sql, f"SELECT coalesce(list(DISTINCT session), []) FROM places WHERE {is_lost}")
    sql.execute(f"UPDATE places SET inherited = true WHERE {is_lost}")
    stand_ins = [
        StoredSession(
            key,
            0,
            make_id("recovered", store, str(key)),
            f"recovered-{key}",
            UNKNOWN,
            UNKNOWN,
            title="Recovered messages",
            speaker="named",
        )
        for key in keys
    ]
    insert(sql, "sessions", stand_ins, counters)
