"""The sessions that sync does not send to other machines, as they may belong to a project that must stay on this one.

Sessions are given by key, this store's own number for them.
"""

from memd.store import marks
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.queries import query_in, values


def orphaned_subagents(db: Database) -> list[int]:
    """Return the keys of this machine's subagent sessions that have no folder, and whose parent is not stored.

    Only the parent can tell which project such a session belongs to.
    """
    query = """SELECT key FROM sessions WHERE cwd IS NULL AND project IS NULL AND machine IS NULL
               AND parent != 0 AND parent NOT IN (SELECT id FROM sessions)"""
    with db.read() as sql:
        return values(sql, query)


def withhold(db: Database, session_keys: set[int]) -> int:
    """Record that these sessions, and no others, are withheld from other machines.

    Return a count that rises whenever a session that was withheld may now be sent.
    """
    with db.read() as sql:
        before = set(values(sql, "SELECT session FROM withheld JOIN sessions ON session = key"))
        release_count = marks.read(sql)[Mark.RELEASE_COUNT]
    released = before - session_keys
    if released:
        release_count += 1
    if before != session_keys:
        with db.write() as (sql, _):
            query_in(sql, "DELETE FROM withheld WHERE session IN ({})", released)
            query_in(sql, "INSERT INTO withheld SELECT key FROM sessions WHERE key IN ({})", session_keys - before)
            marks.update(sql, {Mark.RELEASE_COUNT: release_count})
    return release_count
