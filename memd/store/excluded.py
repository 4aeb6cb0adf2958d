"""Find the sessions and messages that the `[exclude]` settings cover, and that were stored before those were set.

A key is this store's number for a session or message. A turn is a prompt and all that answers it. Each message lists,
in `folders`, the folders besides its session's that the agent has been in during the message's turn.
"""

from msgspec import Struct

from memd.runtime.config import Exclude
from memd.store import session_reads
from memd.store.database import Database
from memd.store.queries import records_in, values, values_in
from memd.store.rows import StoredSession
from memd.store.sql import Sql


class Hidden(Struct, frozen=True):
    """What is stored and excluded. No search, listing or recall shows it."""

    sessions: frozenset[int] = frozenset()
    """The keys of the excluded sessions."""
    messages: frozenset[int] = frozenset()
    """The keys of the messages, in sessions that are not excluded, whose turn has been in an excluded folder."""
    memories: frozenset[int] = frozenset()
    """The ids of the excluded memories."""
    titles: frozenset[int] = frozenset()
    """The keys of the sessions that hold those messages, whose titles may sum them up."""


def sessions(sql: Sql, exclude: Exclude) -> frozenset[int]:
    """Return the keys of the excluded sessions and of their subagents."""
    # The settings go by these columns alone, so one session is tested for its whole group.
    query = "SELECT any_value(key), list(key) FROM sessions GROUP BY agent, cwd, project, folder_hint"
    groups = dict(sql.execute(query).fetchall())
    keys: set[int] = set()
    for sample in records_in(sql, StoredSession, "sessions WHERE key IN ({})", groups):
        if exclude.covers_session(sample):
            keys.update(groups[sample.key])
    ids = values_in(sql, "SELECT id FROM sessions WHERE key IN ({})", keys)
    return frozenset(keys.union(session_reads.descendant_keys(sql, ids)))


def messages(sql: Sql, exclude: Exclude) -> frozenset[int]:
    """Return the keys of the messages of the turns that have been in an excluded folder."""
    return _keys_with_folders(sql, [folders for folders in _folder_lists(sql) if exclude.covers_turn(folders)])


def messages_outside(sql: Sql, project: str) -> frozenset[int]:
    """Return the keys of the messages of the turns that have been in any folder outside a project."""

    def is_inside(folders: str) -> bool:
        return all(f"{folder}/".startswith(f"{project}/") for folder in folders.split("\n"))

    return _keys_with_folders(sql, [folders for folders in _folder_lists(sql) if not is_inside(folders)])


def hidden_evidence(db: Database, hidden: Hidden) -> set[int]:
    """Return the ids of the messages that memories cite and that are hidden, or that only hidden sessions hold."""
    if not hidden.sessions and not hidden.messages:
        return set()
    query = """SELECT id, key, list(session) FROM messages JOIN places ON message = key
               WHERE id IN (SELECT message FROM citations) GROUP BY id, key"""
    with db.read() as sql:
        rows = sql.execute(query).fetchall()
    return {id for id, key, holders in rows if key in hidden.messages or hidden.sessions.issuperset(holders)}


def _folder_lists(sql: Sql) -> list[str]:
    """Return each distinct value of the messages' `folders`, which has one folder to a line."""
    return values(sql, "SELECT DISTINCT folders FROM messages WHERE folders IS NOT NULL")


def _keys_with_folders(sql: Sql, folder_lists: list[str]) -> frozenset[int]:
    if not folder_lists:
        return frozenset()
    result = sql.execute("SELECT key FROM messages WHERE folders IN (SELECT unnest(?))", [folder_lists])
    return frozenset(result.fetchnumpy()["key"].tolist())
