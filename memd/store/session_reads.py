"""Read stored sessions.

A session has three names: its id, which is the same on every machine; its key, a number in this store only; and its
native id, which the agent gave it. A subagent's session has the id of the session that started it as its `parent`.
Any other session has 0 there.

The agent is the AI tool, and the actor is the person whose session it is. The `speaker` says how sure memd is of that:
"unknown" marks a session that a program ran. Times are microseconds since the epoch.
"""

from collections.abc import Collection
from typing import Any

from msgspec import Struct

from memd.errors import Invalid, NotFound
from memd.model.ids import show_id
from memd.model.messages import CONFINED_SPEAKERS
from memd.protocol import OWNER
from memd.store.database import Database
from memd.store.id_prefixes import MIN_PREFIX, id_condition
from memd.store.queries import one_row, query_in, records, records_in, values, values_in
from memd.store.rows import StoredSession
from memd.store.sql import Sql

_MAX_TITLE_WORDS = 16
_MAX_MATCHES_NAMED = 6
_BRIEF_SESSIONS = "(SELECT * REPLACE ('' AS native_id, NULL AS cwd, NULL AS path) FROM sessions)"
_SEARCHED_NAMES = "strip_accents(lower(concat_ws(' ', title, opening, native_id)))"


class SessionFilter(Struct, frozen=True):
    """Which sessions are wanted. A field that is None lets every session through."""

    agent: str | None = None
    actor: str | None = None
    project: str | None = None
    key: int | None = None
    include_no_project: bool = False
    """Whether sessions with no project pass, whichever `project` is asked for."""
    with_confined: bool = True
    """If false, a confined session (whose prompts count only in its own project) passes only if that is `project`."""
    hidden: frozenset[int] = frozenset()
    """The keys of sessions that never pass."""

    def as_sql(self) -> tuple[str, list[object]]:
        """Return the filter as an SQL condition and its parameters. Sessions without messages do not meet it."""
        conditions = ["messages > 0"]
        parameters: list[object] = []
        for column, wanted in self._wanted_values().items():
            conditions.append(f"({column} = ? OR {column} IS NULL AND {self.include_no_project})")
            parameters.append(wanted)
        if not self.with_confined:
            conditions.append(f"(speaker NOT IN {CONFINED_SPEAKERS} OR project = ?)")
            parameters.append(self.project)
        if self.hidden:
            conditions.append("key NOT IN (SELECT unnest(?))")
            parameters.append(list(self.hidden))
        return " AND ".join(conditions), parameters

    def admits(self, session: StoredSession) -> bool:
        """Whether a session passes the filter."""
        if session.key in self.hidden:
            return False
        is_wanted_project = self.project is not None and session.project == self.project
        if session.speaker in CONFINED_SPEAKERS and not self.with_confined and not is_wanted_project:
            return False
        if not (self.project is None or is_wanted_project or (session.project is None and self.include_no_project)):
            return False
        return (
            self.agent in (None, session.agent)
            and self.actor in (None, session.actor)
            and self.key in (None, session.key)
        )

    def _wanted_values(self) -> dict[str, object]:
        fields = {"agent": self.agent, "actor": self.actor, "project": self.project, "key": self.key}
        return {column: value for column, value in fields.items() if value is not None}


def counts(db: Database) -> tuple[int, int]:
    """Return the number of sessions that have messages, and the number of messages."""
    [(session_count,)] = db.cached_rows("sessions", "SELECT count(*) FROM sessions WHERE messages > 0")
    [(message_count,)] = db.cached_rows("messages", "SELECT count(*) FROM messages")
    return session_count, message_count


def distinct_values(db: Database, column: str) -> list[str]:
    """Return the values, other than empty ones, that a column of the sessions has."""
    return [value for (value,) in db.cached_rows("sessions", f"SELECT DISTINCT {column} FROM sessions") if value]


def values_by_recency(db: Database, column: str) -> list[str]:
    """Return the values, other than empty ones, that a column of the sessions has, the most recently active first."""
    query = f"SELECT {column} FROM sessions WHERE messages > 0 GROUP BY {column} ORDER BY max(updated) DESC, {column}"
    with db.read() as sql:
        return [value for value in values(sql, query) if value]


def changed_sessions(db: Database, after: int, keys: Collection[int], limit: int) -> list[int]:
    """Return up to *limit* ids: of the sessions that changed after the seq *after*, and of those with these keys.

    A seq is a number from one rising counter, which a row gets whenever it changes.
    """
    query = f"SELECT id FROM sessions WHERE seq > {after:d} OR key IN ({{}}) LIMIT {limit:d}"
    with db.read() as sql:
        return values_in(sql, query, [0, *keys])  # No session has the key 0. An empty list would skip the query.


def project_of(db: Database, cwd: str) -> str | None:
    """Return the latest project that a session in the folder *cwd* had. The folder need not exist any more."""
    # An adapter can file a session under a label, which says nothing of its folder.
    query = "SELECT arg_max(project, updated) FROM sessions WHERE cwd = ? AND (speaker != 'named' OR project LIKE '/%')"
    with db.read() as sql:
        project: str | None = one_row(sql, query, [cwd])[0]
    return project


def projects_of(db: Database, actor: str) -> list[str]:
    """Return the projects in which an actor has a session."""
    query = "SELECT DISTINCT project FROM sessions WHERE actor = ? AND project IS NOT NULL"
    with db.read() as sql:
        return [project for (project,) in sql.execute(query, [actor]).fetchall()]


def sessions_if_few(db: Database, actor: str, most: int) -> list[StoredSession] | None:
    """Return all of an actor's sessions in the order of `list_sessions`, or None if there are more than *most*."""
    with db.read() as sql:
        found = records(sql, StoredSession, f"sessions WHERE actor = ? LIMIT {most + 1:d}", [actor])
    found.sort(key=lambda session: (session.updated, session.key), reverse=True)
    return found if len(found) <= most else None


def session_keys(db: Database, only: SessionFilter) -> Any:
    """Return a numpy array of the keys of the sessions that pass a filter."""
    condition, parameters = only.as_sql()
    with db.read() as sql:
        return sql.execute(f"SELECT key FROM sessions WHERE {condition}", parameters).fetchnumpy()["key"]


def last_attended_start(db: Database, agent: str, folders: Collection[str], *, before: int) -> int | None:
    """Return when the owner last began a session of an agent, of those read from files under some folders."""
    query = """SELECT max(started) FROM sessions
               WHERE agent = ? AND actor = ? AND machine IS NULL AND parent = 0 AND speaker != 'unknown'
                 AND starts_with(path, ?) AND started < ?"""
    with db.read() as sql:
        starts = [one_row(sql, query, [agent, OWNER, folder, before])[0] for folder in folders]
    return max(filter(None, starts), default=None)


def unattended_sessions(db: Database) -> tuple[Any, Any]:
    """Return two numpy arrays of keys: the sessions that a program ran, with their subagents; and all subagents."""
    is_scripted = "speaker = 'unknown' OR parent IN (SELECT id FROM sessions WHERE speaker = 'unknown')"
    query = f"SELECT key, {is_scripted} AS is_scripted, parent != 0 AS is_subagent FROM sessions"
    with db.read() as sql:
        columns = sql.execute(query).fetchnumpy()
    keys = columns["key"]
    return keys[columns["is_scripted"]], keys[columns["is_subagent"]]


def sessions(db: Database, keys: Collection[int], *, brief: bool = False) -> dict[int, StoredSession]:
    """Return, by key, those of these sessions that are stored.

    *brief* leaves `native_id`, `cwd` and `path` empty, which halves the time.
    """
    table = _BRIEF_SESSIONS if brief else "sessions"
    with db.read() as sql:
        found = records_in(sql, StoredSession, f"{table} WHERE key IN ({{}})", keys)
    return {session.key: session for session in found}


def sessions_by_id(db: Database, ids: Collection[int]) -> list[StoredSession]:
    """Return the stored sessions that have these ids."""
    with db.read() as sql:
        return records_in(sql, StoredSession, "sessions WHERE id IN ({})", ids)


def session_by_id(db: Database, id: int) -> StoredSession | None:
    """Return the session with this id, or None if it is not stored."""
    found = sessions_by_id(db, [id])
    return found[0] if found else None


def list_sessions(
    db: Database,
    only: SessionFilter,
    *,
    limit: int,
    after: tuple[int, int] | None = None,
    since: int | None = None,
    until: int | None = None,
    subagents: bool = True,
    roots: bool = False,
    scripted: bool = True,
    title: str | None = None,
    parent: int | None = None,
) -> list[StoredSession]:
    """Return one page of the sessions that pass a filter, by their last message, newest first.

    Args:
        after: The `updated` and `key` of the last session of the page before.
        since: Only sessions with a message at or after this time.
        until: Only sessions with a message at or before this time.
        subagents: False leaves out all subagents.
        roots: True leaves out the subagents whose parent is stored.
        scripted: False leaves out the sessions that a program ran.
        title: Words that must each be in the title or native id, or be the start of the id.
        parent: Only the subagents of the session with this id.
    """
    filter_condition, parameters = only.as_sql()
    conditions = [filter_condition]
    if after:
        updated, key = after
        conditions.append(f"(updated < {updated:d} OR updated = {updated:d} AND key < {key:d})")
    if since is not None:
        conditions.append(f"updated >= {since:d}")
    if until is not None:
        conditions.append(f"started <= {until:d}")
    if not subagents:
        conditions.append("parent = 0")
    if not scripted:
        conditions.append("speaker != 'unknown'")
    if roots:
        conditions.append("parent NOT IN (SELECT id FROM sessions WHERE messages > 0)")
    if parent:
        conditions.append(f"parent = {parent:d}")
    for word in (title or "").split()[:_MAX_TITLE_WORDS]:
        conditions.append(f"(contains({_SEARCHED_NAMES}, strip_accents(lower(?))) OR {id_condition(word)})")
        parameters.append(word)
    source = f"sessions WHERE {' AND '.join(conditions)} ORDER BY updated DESC, key DESC LIMIT {limit:d}"
    with db.read() as sql:
        return records(sql, StoredSession, source, parameters)


def find_session(db: Database, name: str, only: SessionFilter | None = None) -> StoredSession:
    """Return the session whose id or native id is *name*, or else the only one where either starts with *name*.

    Raise NotFound if there is none, and Invalid if there are several.
    """
    filter_condition, parameters = (only or SessionFilter()).as_sql()
    name_conditions = [f"{id_condition(name, whole=True)} OR native_id = ?"]
    if len(name) >= MIN_PREFIX:
        name_conditions.append(f"{id_condition(name)} OR starts_with(native_id, ?)")
    for name_condition in name_conditions:
        source = f"sessions WHERE {filter_condition} AND ({name_condition}) ORDER BY key LIMIT {_MAX_MATCHES_NAMED}"
        with db.read() as sql:
            matches = records(sql, StoredSession, source, [*parameters, name])
        if len(matches) == 1:
            return matches[0]
        if matches:
            ids = ", ".join(show_id(session.id) for session in matches)
            raise Invalid(f"{name!r} fits several sessions: {ids}.")
    hint = "" if len(name) >= MIN_PREFIX else f" Give at least {MIN_PREFIX} characters of its id."
    raise NotFound(f"There is no session {name!r}.{hint}")


def first_session_of(db: Database, message_key: int) -> StoredSession | None:
    """Return the session in which a message was first said, or None if no session holds the message."""
    source = f"sessions WHERE key IN (SELECT session FROM places WHERE message = {message_key:d})"
    with db.read() as sql:
        return min(records(sql, StoredSession, source), key=StoredSession.seniority, default=None)


def sessions_from_key(db: Database, key: int, limit: int) -> list[StoredSession]:
    """Return, in the order of their keys, the first *limit* sessions with messages whose key is *key* or higher."""
    source = f"sessions WHERE key >= {key:d} AND messages > 0 ORDER BY key LIMIT {limit:d}"
    with db.read() as sql:
        return records(sql, StoredSession, source)


def sessions_under(db: Database, path: str) -> list[StoredSession]:
    """Return the sessions whose transcript is, or was, in or under a folder or an S3 prefix."""
    with db.read() as sql:
        return records(sql, StoredSession, "sessions WHERE starts_with(path, ?)", [path.rstrip("/") + "/"])


def named_sessions(db: Database, name: str) -> list[int]:
    """Return the keys of the sessions whose id or native id is *name*, and of their direct subagents."""
    query = f"SELECT id, key FROM sessions WHERE native_id = ? OR {id_condition(name, whole=True)}"
    with db.read() as sql:  # Two plain queries take half the time of one with a join.
        key_by_id = dict(sql.execute(query, [name]).fetchall())
        subagents = values_in(sql, "SELECT key FROM sessions WHERE parent IN ({})", key_by_id)
    return sorted({*key_by_id.values(), *subagents})


def descendants(db: Database, ids: Collection[int]) -> list[StoredSession]:
    """Return the sessions of these sessions' subagents, then of those subagents' own subagents, and so on."""
    with db.read() as sql:
        keys = descendant_keys(sql, ids)
    by_key = sessions(db, keys)
    return [by_key[key] for key in keys if key in by_key]


def descendant_keys(sql: Sql, ids: Collection[int]) -> list[int]:
    """Return only the keys of the sessions that `descendants` returns, using a cursor that the caller holds."""
    keys = []
    seen_ids = set(ids)  # A transcript can name any parent, so the parents may form a cycle.
    parent_ids = list(ids)
    while parent_ids:
        children = query_in(sql, "SELECT id, key FROM sessions WHERE parent IN ({})", parent_ids)
        parent_ids = []
        for id, key in children:
            if id not in seen_ids:
                seen_ids.add(id)
                parent_ids.append(id)
                keys.append(key)
    return keys


def updated_since(db: Database, only: SessionFilter, time: int) -> list[StoredSession]:
    """Return the sessions that pass a filter and have a message from *time* on, in the order of their last messages."""
    condition, parameters = only.as_sql()
    with db.read() as sql:
        source = f"sessions WHERE {condition} AND updated >= ? ORDER BY updated"
        return records(sql, StoredSession, source, [*parameters, time])
