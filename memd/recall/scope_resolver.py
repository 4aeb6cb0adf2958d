"""Turn a call's parameters into its scope: the sessions, messages and memories that it may see.

An *actor* is the person whom a session or memory concerns, and the *owner* is the actor who uses this machine. A
*confined* call, such as one with a token for one project, sees only what was said in that project.
"""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from memd.errors import Invalid
from memd.memories.project_names import ProjectNames
from memd.model.ids import make_id
from memd.protocol import OWNER, Filters
from memd.recall.exclusions import Exclusions
from memd.recall.scope import Scope
from memd.recall.session_lookup import lookup_for
from memd.store import excluded, memory_rows, message_reads, mutes, session_reads
from memd.store.database import Database
from memd.store.session_reads import SessionFilter
from memd.system import times


class ScopeResolver:
    """Every scope that it makes leaves out what `[exclude]` hides.

    *loaded_by* takes an agent, and returns the ids of the memories that the agent loads from its own files of notes.
    """

    def __init__(
        self, db: Database, projects: ProjectNames, exclusions: Exclusions, loaded_by: Callable[[str], frozenset[int]]
    ) -> None:
        self._db = db
        self._projects = projects
        self._exclusions = exclusions
        self._loaded_by = loaded_by

    def resolve(self, filters: Filters) -> Scope:
        """Return the scope that a caller's filters ask for. With `confined`, it has nothing said in another project."""
        agent = filters.get("agent")
        actor = filters.get("actor")
        project = filters.get("project")
        scope = Scope(hidden=self._exclusions.hidden())
        if filters.get("confined"):
            if not project:
                raise Invalid("confined needs a project.")
            project = self._projects.find_exactly(project)
            scope = self._confined(scope, project, actor or OWNER)
        elif project:
            project = self._projects.find(project)

        of_actor = SessionFilter(actor=actor, hidden=scope.hidden.sessions)
        sessions = replace(of_actor, agent=agent.lower() if agent else None, project=project)
        if name := filters.get("session"):
            sessions = replace(sessions, key=session_reads.find_session(self._db, name, of_actor).key)
        return replace(
            scope,
            sessions=sessions,
            role=filters.get("role"),
            since=_parse_time(filters, "since"),
            until=_parse_time(filters, "until"),
            muted=self._muted(actor, project) if actor else frozenset(),
        )

    def for_one_session(self, actor: str | None, project: str | None) -> Scope:
        """Return the scope in which a session is looked up by its id. A project, if given, confines it."""
        return self.resolve(Filters(actor=actor, project=project, confined=bool(project)))

    def for_unasked_recall(
        self, actor: str, project: str | None, *, confined: bool = False, agent: str | None = None
    ) -> Scope:
        """Return the scope of what is put into an agent's prompt.

        It adds the sessions that have no project, and leaves out what was said in another project by someone whose
        words count only there. With the *agent* that is told, it also leaves out that agent's own notes.
        """
        scope = self.resolve(Filters(project=project, actor=actor, confined=confined))
        sessions = replace(scope.sessions, include_no_project=not confined, with_confined=False)
        own_notes = self._loaded_by(agent.lower()) if agent else frozenset()
        hidden = replace(scope.hidden, memories=scope.hidden.memories | own_notes)
        return replace(scope, sessions=sessions, hidden=hidden, lookup=lookup_for(self._db, actor))

    def _muted(self, actor: str, project: str | None) -> frozenset[int]:
        """Return the items that an actor has muted in a project, or with None in any. A message is muted in all."""
        rows = [row for row in mutes.load(self._db) if row.is_muted]
        if not rows:
            return frozenset()
        actor_hash = make_id(actor)
        if project:
            project_hashes = set(map(make_id, self._projects.names_of(project)))
            rows = [row for row in rows if row.message or row.project in project_hashes]
        return frozenset(row.item for row in rows if row.actor == actor_hash)

    def _confined(self, scope: Scope, project: str, actor: str) -> Scope:
        """Hide the turns that a project's sessions spent in other projects, and the memories said elsewhere."""
        with self._db.read() as sql:
            outside = excluded.messages_outside(sql, project)
        their_sessions = {session for session, _ in message_reads.places_of(self._db, outside)}
        hidden = scope.hidden
        hidden = replace(hidden, messages=hidden.messages | outside, titles=hidden.titles | their_sessions)
        cited = memory_rows.sessions_by_actor_and_basis(self._db, [actor], project, without=outside)
        said_here = frozenset(basis for _, basis in cited)
        return replace(scope, hidden=hidden, said_here=said_here)


def _parse_time(filters: Filters, name: Literal["since", "until"]) -> int | None:
    value = filters.get(name)
    if value is None:
        return None
    try:
        return times.parse_user_time(value, end=name == "until")
    except ValueError as error:
        raise Invalid(f"{name}: {error}") from None
