"""Which messages a call may see."""

import os
from collections.abc import Collection

import numpy as np
from msgspec import Struct

from memd import times
from memd.errors import Invalid
from memd.index.catalog import Array, View
from memd.ingest.projects import project_of
from memd.model import ROLES
from memd.protocol import Filters
from memd.store import reads
from memd.store.database import Database
from memd.store.reads import SessionFilter


class Scope(Struct, frozen=True):
    sessions: SessionFilter = SessionFilter()
    role: str | None = None
    since: int | None = None
    until: int | None = None

    def mask(self, db: Database, view: View) -> Array:
        """Return, by key, whether each message is in scope."""
        allowed: Array = view.seq > 0
        if self.sessions != SessionFilter():
            allowed &= view.in_sessions(reads.session_keys(db, self.sessions))
        if self.role:
            allowed &= view.role == np.int8(ROLES.index(self.role))
        if self.since is not None:
            allowed &= view.time >= self.since
        if self.until is not None:
            allowed &= view.time <= self.until
        return allowed


def resolve(db: Database, home: str, filters: Filters, remembered: Collection[str] = ()) -> Scope:
    """Return the scope that a caller's parameters ask for."""
    project, session, agent = filters.get("project"), filters.get("session"), filters.get("agent")
    return Scope(
        SessionFilter(
            agent=agent.lower() if agent else None,
            actor=filters.get("actor"),
            project=known_project(db, home, project, remembered) if project else None,
            key=reads.find_session(db, session, filters.get("actor")).key if session else None,
        ),
        filters.get("role"),
        _time("since", filters.get("since")),
        _time("until", filters.get("until")),
    )


def known_project(db: Database, home: str, name: str, remembered: Collection[str] = (), *, above: bool = True) -> str:
    """Return the project that holds a folder, or the only one whose last name is *name*.

    *remembered* are the projects that memories have. Without *above*, a folder outside git is only ever itself.
    """
    if os.path.isabs(name) and os.path.lexists(os.path.join(project := project_of(name, home), ".git")):
        return project
    known = {*reads.distinct(db, "project"), *remembered}
    if os.path.isabs(name):
        if project in known:
            return project
        # Without git, a subfolder goes with the project above it, unless that merely holds other projects.
        outer = max((each for each in known if above and project.startswith(each + "/")), key=len, default=None)
        if outer and (outer == os.path.realpath(home) or any(each.startswith(outer + "/") for each in known)):
            outer = None
        return reads.project_of(db, os.path.normpath(name)) or outer or project
    named = [name] if name in known else sorted(each for each in known if each.endswith("/" + name.strip("/")))
    if len(named) > 1:
        raise Invalid(f"{name!r} fits several projects: {', '.join(named[:10])}")
    return named[0] if named else name


def _time(name: str, value: str | None) -> int | None:
    try:
        return None if value is None else times.typed(value, end=name == "until")
    except ValueError as error:
        raise Invalid(f"{name}: {error}") from None
