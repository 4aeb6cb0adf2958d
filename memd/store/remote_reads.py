"""Read the tool calls that may show a git remote. A seq is the number that a row gets when it is written."""

from collections.abc import Collection
from typing import NamedTuple

from memd.store.checkouts import IS_TRUSTED
from memd.store.database import Database
from memd.store.queries import query_in


class CallInSession(NamedTuple):
    """A tool call, by the keys of its messages, and the session that made it."""

    call: int
    result: int | None
    session_id: int
    cwd: str


def call_bodies(db: Database, after: int, up_to: int) -> list[tuple[int, bytes]]:
    """Return the key and packed text of each call in a range of seqs, if its turn stayed in the session's folder."""
    query = f"""SELECT key, body FROM messages
                WHERE seq > {after:d} AND seq <= {up_to:d} AND tool IS NOT NULL AND folders IS NULL"""
    with db.read() as sql:
        return sql.execute(query).fetchall()


def in_own_folder(db: Database, call_keys: Collection[int]) -> list[CallInSession]:
    """Return those of the calls that a trusted session surely made in its own folder, with their results.

    A call that sessions in several folders share is left out. So is one after a visit to a folder outside, since a
    shell may have stayed there without the agent recording it.
    """
    query = f"""
        WITH calls AS (
            SELECT messages.key AS call_key, call, places.seq AS position, session, sessions.id, cwd
            FROM messages JOIN places ON message = messages.key JOIN sessions ON sessions.key = session
            WHERE messages.key IN ({{}}) AND NOT inherited AND {IS_TRUSTED} AND cwd IS NOT NULL
            QUALIFY count(DISTINCT cwd) OVER (PARTITION BY messages.key) = 1
        ), others AS (
            SELECT key, call, tool, folders, session, places.seq AS position
            FROM places JOIN messages ON message = key WHERE session IN (SELECT session FROM calls)
        ), visits AS (
            SELECT session, unnest(string_split(folders, chr(10))) AS folder, min(position) AS position
            FROM others WHERE folders IS NOT NULL GROUP BY session, folders
        )
        SELECT call_key, result.key, id, cwd FROM calls LEFT JOIN others AS result
            ON result.session = calls.session AND result.call = calls.call AND result.tool IS NULL
        WHERE NOT EXISTS (
            FROM visits WHERE visits.session = calls.session AND visits.position < calls.position
            AND NOT starts_with(cwd || '/', folder || '/') AND NOT starts_with(folder, cwd || '/')
        )
        QUALIFY count(*) OVER (PARTITION BY call_key, id) = 1"""
    with db.read() as sql:
        return [CallInSession(*row) for row in query_in(sql, query, call_keys)]
