"""Which messages and memories a call may see."""

import os
from collections.abc import Collection

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from memd.errors import Invalid
from memd.index.arrays import Array, Snapshot
from memd.memories.repository import MemoryRepository
from memd.model.messages import ROLES
from memd.protocol import OWNER, Filters
from memd.store import memories, message_reads, session_reads
from memd.store.database import Database
from memd.store.excluded import Hidden, messages_outside
from memd.store.rows import StoredSession
from memd.store.session_reads import SessionFilter
from memd.system import times
from memd.system.projects import project_of


class Scope(Struct, frozen=True):
    sessions: SessionFilter = SessionFilter()
    role: str | None = None
    since: int | None = None
    until: int | None = None
    hidden: Hidden = Hidden()
    said_here: frozenset[int] | None = None
    """If only the project itself may be read, the bases of the memories for all projects that were said in it."""

    def memories(self, repository: MemoryRepository, **fields: str | None) -> Array:
        """Return, by slot, whether each memory is in scope and has these fields. Hold the library's lock."""
        index, only = repository.index, self.sessions
        allowed = index.where(actor=only.actor, project=only.project, **fields)
        if not only.with_confined and only.project is None:
            allowed &= index.confined == 0
        for id in self.hidden.memories & repository.by_id.keys():
            allowed[repository.by_id[id].slot] = False
        if self.said_here is not None:
            for memory in index.at(np.flatnonzero(allowed)):
                allowed[memory.slot] = memory.current.project is not None or memory.current.basis in self.said_here
        return allowed

    def message_keys(self, db: Database, session: StoredSession) -> list[int]:
        """Return the keys of a session's messages, in order, less those that are hidden."""
        return [key for key in message_reads.message_keys(db, session.key) if key not in self.hidden.messages]

    def find_session(self, db: Database, name: str) -> StoredSession:
        """Return the session in scope that goes by a name."""
        return self.shown(session_reads.find_session(db, name, self.sessions))

    def shown(self, session: StoredSession) -> StoredSession:
        """Return a session without a title that may sum up hidden messages."""
        if session.key not in self.hidden.titles:
            return session
        return replace(session, title=None, opening=None if session.opener in self.hidden.messages else session.opening)

    def mask(self, db: Database, view: Snapshot) -> Array:
        """Return, by key, whether each message is in scope."""
        allowed: Array = view.seq > 0
        if self.sessions != SessionFilter():
            allowed &= view.in_sessions(session_reads.session_keys(db, self.sessions))
        if self.hidden.messages:
            allowed[[key for key in self.hidden.messages if key < len(allowed)]] = False
        if self.role:
            allowed &= view.role == np.int8(ROLES.index(self.role))
        if self.since is not None:
            allowed &= view.time >= self.since
        if self.until is not None:
            allowed &= view.time <= self.until
        return allowed


def resolve(db: Database, home: str, filters: Filters, repository: MemoryRepository, hidden: Hidden) -> Scope:
    """Return the scope that a caller's parameters ask for."""
    project, agent, actor = filters.get("project"), filters.get("agent"), filters.get("actor")
    said_here = None
    if filters.get("confined"):
        if not project:
            raise Invalid("confined needs a project.")
        project = project_of(project, home)
        with db.read() as sql:
            elsewhere = messages_outside(sql, project)
        visitors = {session for session, _ in message_reads.places_of(db, elsewhere)}
        hidden = replace(hidden, messages=hidden.messages | elsewhere, titles=hidden.titles | visitors)
        said_here = frozenset(memories.said_in(db, actor or OWNER, project, without=elsewhere))
    elif project:
        project = known_project(db, home, project, repository.projects())
    only = SessionFilter(agent=agent.lower() if agent else None, actor=actor, project=project, hidden=hidden.sessions)
    if session := filters.get("session"):
        only = replace(
            only, key=session_reads.find_session(db, session, SessionFilter(actor=actor, hidden=hidden.sessions)).key
        )
    since, until = _time("since", filters.get("since")), _time("until", filters.get("until"))
    return Scope(only, filters.get("role"), since, until, hidden, said_here)


def known_project(db: Database, home: str, name: str, remembered: Collection[str] = (), *, above: bool = True) -> str:
    """Return the project that holds a folder, or the only one whose last name is *name*.

    *remembered* are the projects that memories have. Without *above*, a folder outside git is only ever itself.
    """
    if os.path.isabs(name) and os.path.lexists(os.path.join(project := project_of(name, home), ".git")):
        return project
    known = {*session_reads.distinct(db, "project"), *remembered}
    if os.path.isabs(name):
        if project in known:
            return project
        # Without git, a subfolder goes with the project above it, unless that merely holds other projects.
        outer = max((each for each in known if above and project.startswith(each + "/")), key=len, default=None)
        if outer and (outer == os.path.realpath(home) or any(each.startswith(outer + "/") for each in known)):
            outer = None
        return session_reads.project_of(db, os.path.normpath(name)) or outer or project
    named = [name] if name in known else sorted(each for each in known if each.endswith("/" + name.strip("/")))
    if len(named) > 1:
        raise Invalid(f"{name!r} fits several projects: {', '.join(named[:10])}")
    return named[0] if named else name


def _time(name: str, value: str | None) -> int | None:
    try:
        return None if value is None else times.parse_user_time(value, end=name == "until")
    except ValueError as error:
        raise Invalid(f"{name}: {error}") from None
