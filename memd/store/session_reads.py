"""Read sessions."""

from collections.abc import Collection
from typing import Any

from msgspec import Struct

from memd.errors import Invalid, NotFound
from memd.model.ids import show_id
from memd.model.messages import CONFINED_SPEAKERS
from memd.store.database import Database, columns_of, query_in, row
from memd.store.id_prefixes import MIN_PREFIX, id_test
from memd.store.rows import StoredSession

_TITLE_WORDS = 16
_SESSIONS = f"SELECT {columns_of(StoredSession)} FROM sessions"
_BRIEF_SESSIONS = f"SELECT * REPLACE ('' AS native_id, NULL AS cwd, NULL AS path) FROM ({_SESSIONS})"


class SessionFilter(Struct, frozen=True):
    """A field that is None lets every session through."""

    agent: str | None = None
    actor: str | None = None
    project: str | None = None
    key: int | None = None
    include_no_project: bool = False
    """Whether sessions with no project pass as being in any."""
    with_confined: bool = True
    """Whether sessions pass whose words count only in their own project, when that is not the one asked for."""
    hidden: frozenset[int] = frozenset()
    """The keys of sessions that never pass."""

    def where(self) -> tuple[str, list[object]]:
        given = self._given()
        tests = ["messages > 0", *(f"({name} = ? OR {name} IS NULL AND {self.include_no_project})" for name in given)]
        values = list(given.values())
        if not self.with_confined:
            tests.append(f"(speaker NOT IN {CONFINED_SPEAKERS} OR project = ?)")
            values.append(self.project)
        if self.hidden:
            tests.append("key NOT IN (SELECT unnest(?))")
            values.append(list(self.hidden))
        return " AND ".join(tests), values

    def admits(self, session: StoredSession) -> bool:
        is_own_project = self.project is not None and session.project == self.project
        if session.key in self.hidden or (
            session.speaker in CONFINED_SPEAKERS and not (self.with_confined or is_own_project)
        ):
            return False
        found = ((getattr(session, name), value) for name, value in self._given().items())
        return all(has == value or (has is None and self.include_no_project) for has, value in found)

    def _given(self) -> dict[str, object]:
        return {
            name: value for name in ("agent", "actor", "project", "key") if (value := getattr(self, name)) is not None
        }


def counts(db: Database) -> tuple[int, int]:
    """Return the numbers of sessions and messages."""
    with db.read() as sql:
        return row(sql, "SELECT (SELECT count(*) FROM sessions WHERE messages > 0), (SELECT count(*) FROM messages)")


def distinct(db: Database, column: str) -> list[str]:
    """Return the values that a column of the sessions has."""
    with db.read() as sql:
        return [value for (value,) in sql.execute(f"SELECT DISTINCT {column} FROM sessions").fetchall() if value]


def by_recency(db: Database, column: str) -> list[str]:
    """Return the values that a column of the sessions has, the most recently active first."""
    query = f"SELECT {column} FROM sessions WHERE messages > 0 GROUP BY 1 ORDER BY max(updated) DESC, 1"
    with db.read() as sql:
        return [value for (value,) in sql.execute(query).fetchall() if value]


def changed_sessions(db: Database, after: int, keys: Collection[int], limit: int) -> list[int]:
    """Return the ids of the sessions that were stamped after a seq, and of those with these keys."""
    query = f"SELECT id FROM sessions WHERE seq > {after:d} OR key IN ({{}}) LIMIT {limit:d}"
    with db.read() as sql:
        return [id for (id,) in query_in(sql, query, [0, *keys])]


def project_of(db: Database, cwd: str) -> str | None:
    """Return the project of the sessions that ran in *cwd*, which may be gone by now."""
    with db.read() as sql:
        project: str | None = row(sql, "SELECT arg_max(project, updated) FROM sessions WHERE cwd = ?", cwd)[0]
    return project


def session_keys(db: Database, only: SessionFilter) -> Any:
    """Return an array of the keys of the sessions that pass."""
    where, values = only.where()
    with db.read() as sql:
        return sql.execute(f"SELECT key FROM sessions WHERE {where}", values).fetchnumpy()["key"]


def unattended_sessions(db: Database) -> tuple[Any, Any]:
    """Return arrays of the keys of the scripted runs with their subagents, and of all subagents' sessions."""
    scripted = "speaker = 'unknown' OR parent IN (SELECT id FROM sessions WHERE speaker = 'unknown')"
    with db.read() as sql:
        found = sql.execute(f"SELECT key, {scripted} AS scripted, parent != 0 AS delegated FROM sessions").fetchnumpy()
    return found["key"][found["scripted"]], found["key"][found["delegated"]]


def sessions(db: Database, keys: Collection[int], *, brief: bool = False) -> dict[int, StoredSession]:
    """*brief* leaves the native id, folder and file empty, which halves the time."""
    query = f"{_BRIEF_SESSIONS if brief else _SESSIONS} WHERE key IN ({{}})"
    with db.read() as sql:
        return {found[0]: StoredSession(*found) for found in query_in(sql, query, keys)}


def sessions_by_id(db: Database, ids: Collection[int]) -> list[StoredSession]:
    with db.read() as sql:
        return [StoredSession(*found) for found in query_in(sql, _SESSIONS + " WHERE id IN ({})", ids)]


def session_by_id(db: Database, id: int) -> StoredSession | None:
    return next(iter(sessions_by_id(db, [id])), None)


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
    """Return sessions by their last message, newest first. *after* is the time and key at which a page ended.

    *roots* leaves out the subagents whose parent is stored. Each word of *title* must be in the title or native id.
    """
    where, values = only.where()
    if after:
        where += f" AND (updated < {after[0]:d} OR updated = {after[0]:d} AND key < {after[1]:d})"
    where += f" AND updated >= {since:d}" if since is not None else ""
    where += f" AND started <= {until:d}" if until is not None else ""
    where += "" if subagents else " AND parent = 0"
    where += "" if scripted else " AND speaker != 'unknown'"
    where += " AND parent NOT IN (SELECT id FROM sessions WHERE messages > 0)" if roots else ""
    where += f" AND parent = {parent:d}" if parent else ""
    for word in (title or "").split()[:_TITLE_WORDS]:
        named = "strip_accents(lower(concat_ws(' ', coalesce(title, opening), native_id)))"
        where += f" AND (contains({named}, strip_accents(lower(?))) OR {id_test(word)})"
        values.append(word)
    with db.read() as sql:
        found = sql.execute(f"{_SESSIONS} WHERE {where} ORDER BY updated DESC, key DESC LIMIT {limit:d}", values)
        return [StoredSession(*each) for each in found.fetchall()]


def find_session(db: Database, name: str, only: SessionFilter | None = None) -> StoredSession:
    """Return the session with this id or native id, or the only one whose id or native id starts so."""
    where, values = (only or SessionFilter()).where()
    tests = [f"{id_test(name, whole=True)} OR native_id = ?"]
    if len(name) >= MIN_PREFIX:
        tests.append(f"{id_test(name)} OR starts_with(native_id, ?)")
    for test in tests:
        with db.read() as sql:
            query = f"{_SESSIONS} WHERE {where} AND ({test}) ORDER BY key LIMIT 6"
            found = [StoredSession(*each) for each in sql.execute(query, [*values, name]).fetchall()]
        if len(found) == 1:
            return found[0]
        if found:
            raise Invalid(f"{name!r} fits several sessions: {', '.join(show_id(each.id) for each in found)}.")
    hint = "" if len(name) >= MIN_PREFIX else f" Give at least {MIN_PREFIX} characters of its id."
    raise NotFound(f"There is no session {name!r}.{hint}")


def home_of(db: Database, message: int) -> StoredSession | None:
    """Return the session in which a message was first said."""
    held = f"key IN (SELECT session FROM places WHERE message = {message:d})"
    with db.read() as sql:
        found = sql.execute(f"{_SESSIONS} WHERE {held}").fetchall()
    return min((StoredSession(*each) for each in found), key=StoredSession.seniority, default=None)


def sessions_after(db: Database, key: int, limit: int) -> list[StoredSession]:
    """Return the sessions from *key* on, in the order of their keys."""
    with db.read() as sql:
        found = sql.execute(
            f"{_SESSIONS} WHERE key >= {key:d} AND messages > 0 ORDER BY key LIMIT {limit:d}"
        ).fetchall()
    return [StoredSession(*each) for each in found]


def sessions_under(db: Database, path: str) -> list[StoredSession]:
    """Return the sessions whose file is, or was, in or under a folder or an S3 prefix."""
    with db.read() as sql:
        found = sql.execute(f"{_SESSIONS} WHERE starts_with(path, ?)", [path.rstrip("/") + "/"]).fetchall()
    return [StoredSession(*each) for each in found]


def named_sessions(db: Database, name: str) -> list[int]:
    """Return the keys of the sessions with this id or native id, and of their subagents."""
    named = f"SELECT id FROM sessions WHERE native_id = $1 OR {id_test(name, whole=True)}"
    with db.read() as sql:
        found = sql.execute(f"SELECT key FROM sessions WHERE id IN ({named}) OR parent IN ({named})", [name]).fetchall()
    return [key for (key,) in found]


def titled_with(db: Database, texts: Collection[str]) -> list[int]:
    """Return the keys of the sessions whose title holds any of *texts*, in any case."""
    with db.read() as sql:
        query = "SELECT key FROM sessions WHERE contains(lower(title), lower(?))"
        return [key for text in texts for (key,) in sql.execute(query, [text]).fetchall()]


def children(db: Database, ids: Collection[int]) -> list[StoredSession]:
    with db.read() as sql:
        return [StoredSession(*each) for each in query_in(sql, _SESSIONS + " WHERE parent IN ({})", ids)]


def descendants(db: Database, ids: Collection[int]) -> list[StoredSession]:
    """Return the sessions of these sessions' subagents, of those subagents' own subagents, and so on."""
    found: dict[int, StoredSession] = {}
    parents = list(ids)
    while parents:
        # A transcript can name any parent, so the parents may form a circle.
        level = [session for session in children(db, parents) if session.id not in found and session.id not in ids]
        found |= {session.id: session for session in level}
        parents = [session.id for session in level]
    return list(found.values())
