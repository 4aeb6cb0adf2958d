"""Find what was stored before `[exclude]` covered it."""

from msgspec import Struct

from memd.runtime.config import Exclude
from memd.store.database import Database, Sql, columns_of, query_in
from memd.store.rows import StoredSession


class Hidden(Struct, frozen=True):
    """What is stored and excluded. No search, listing or recall shows it."""

    sessions: frozenset[int] = frozenset()
    """Keys."""
    messages: frozenset[int] = frozenset()
    """The keys of the messages of turns that other sessions spent in an excluded folder."""
    memories: frozenset[int] = frozenset()
    """Ids."""
    titles: frozenset[int] = frozenset()
    """The keys of the sessions that hold those messages, whose titles may sum them up."""


def sessions(sql: Sql, exclude: Exclude) -> frozenset[int]:
    """Return the keys of the excluded sessions and of their subagents."""
    alike = "SELECT any_value(key), list(key) FROM sessions GROUP BY agent, cwd, project, folder_hint"
    groups = dict(sql.execute(alike).fetchall())
    samples = query_in(sql, f"SELECT {columns_of(StoredSession)} FROM sessions WHERE key IN ({{}})", groups)
    covered = (session for session in (StoredSession(*each) for each in samples) if exclude.covers_session(session))
    found = {key for session in covered for key in groups[session.key]}
    children = "SELECT key FROM sessions WHERE parent IN (SELECT id FROM sessions WHERE key IN ({}))"
    level = set(found)
    while level := {key for (key,) in query_in(sql, children, level)} - found:
        found |= level
    return frozenset(found)


def folder_lists(sql: Sql) -> list[str]:
    """Return each value of the messages' `folders`."""
    return [
        each for (each,) in sql.execute("SELECT DISTINCT folders FROM messages WHERE folders IS NOT NULL").fetchall()
    ]


def messages(sql: Sql, exclude: Exclude) -> frozenset[int]:
    """Return the keys of the messages of the turns that were spent in an excluded folder."""
    return _with_folders(sql, [folders for folders in folder_lists(sql) if exclude.covers_turn(folders)])


def messages_outside(sql: Sql, project: str) -> frozenset[int]:
    """Return the keys of the messages of the turns that have been in any folder outside a project."""

    def is_outside(folders: str) -> bool:
        return not all(f"{folder}/".startswith(f"{project}/") for folder in folders.split("\n"))

    return _with_folders(sql, list(filter(is_outside, folder_lists(sql))))


def _with_folders(sql: Sql, covered: list[str]) -> frozenset[int]:
    if not covered:
        return frozenset()
    found = sql.execute("SELECT key FROM messages WHERE folders IN (SELECT unnest(?))", [covered])
    return frozenset(found.fetchnumpy()["key"].tolist())


def cited(db: Database, hidden: Hidden) -> set[int]:
    """Return the ids of the cited messages that are hidden, or that only hidden sessions hold."""
    if not hidden.sessions and not hidden.messages:
        return set()
    query = """SELECT id, key, list(session) FROM messages JOIN places ON message = key
               WHERE id IN (SELECT message FROM citations) GROUP BY id, key"""
    with db.read() as sql:
        found = sql.execute(query).fetchall()
    return {id for id, key, holders in found if key in hidden.messages or hidden.sessions.issuperset(holders)}
