"""Tell which stored project a caller means by a folder or a short name.

A *project* is a git repository's path or, outside git, a folder or a label.
"""

import os
from collections.abc import Collection, Mapping
from typing import Protocol

from memd.errors import Invalid
from memd.memories.repository import MemoryRepository
from memd.store import session_reads
from memd.store.checkouts import Join
from memd.store.database import Database
from memd.system.projects import project_of
from memd.system.worktrees import worktree_at

_MOST_LISTED = 10


class AmbiguousProject(Invalid):
    """A short name fits several projects. The message lists their paths."""


class Joined(Protocol):
    """Knows which checkouts of one repository have been joined into one project."""

    joins: Mapping[str, Join]
    """By the name of each checkout that goes by another's name."""

    def project_for(self, checkout: str) -> str:
        """Return the project that a checkout belongs to."""


class ProjectNames:
    """Looks names up among the projects that have a session or a memory."""

    def __init__(self, db: Database, repository: MemoryRepository, home: str, joined: Joined) -> None:
        self._joined = joined
        self._db = db
        self._repository = repository
        self._home = home

    def find(self, name: str, *, above: bool = True) -> str:
        """Return the project that holds the folder *name*, or the only project whose path ends in *name*.

        A name that fits no project is a project of its own. Raise Invalid if it fits several.

        Args:
            above: Whether a folder outside git goes with a known project above it. If not, it is only ever itself.
        """
        if not os.path.isabs(name):
            return self._find_by_name(name)
        checkout = project_of(name, self._home)
        project = self._joined.project_for(checkout)
        if project != checkout or os.path.lexists(os.path.join(project, ".git")):
            return project
        known = self.known()
        if project in known:
            return project
        of_sessions_there = session_reads.project_of(self._db, os.path.normpath(name))
        enclosing = self._enclosing(project, {*known, *self._joined.joins}) if above else None
        return of_sessions_there or self._after_joins(enclosing or project)

    def find_exactly(self, folder: str) -> str:
        """Return the project of a folder or label without looking among other projects for one that fits."""
        return self._after_joins(project_of(folder, self._home))

    def known(self, actor: str | None = None) -> set[str]:
        """Return the projects that have a session or a memory, of one actor or of any."""
        if actor is None:
            return {*session_reads.distinct_values(self._db, "project"), *self._repository.projects()}
        return {*session_reads.projects_of(self._db, actor), *self._repository.projects(actor)}

    def names_of(self, project: str) -> list[str]:
        """Return a project's name, and those of the checkouts that have been joined to it."""
        return [project, *(join.member for join in self._joined.joins.values() if join.project == project)]

    def _after_joins(self, checkout: str) -> str:
        join = self._joined.joins.get(checkout)
        return join.project if join else checkout

    def _find_by_name(self, name: str) -> str:
        """Look among the projects' names first, and then among those of their other checkouts."""
        if name in self._repository.projects():  # This spares a query.
            return self._after_joins(name)
        known = self.known()
        project = find_by_ending(name, known)
        if project in known:
            return self._after_joins(project)
        matches = set()
        for checkout in {*known, *self._joined.joins}:
            worktree = worktree_at(checkout, self._home)
            if f"/{checkout}".endswith("/" + name.strip("/")) or (worktree and worktree.repository == name):
                matches.add(self._after_joins(checkout))
        return _only_match(name, matches)

    def _enclosing(self, folder: str, known: Collection[str]) -> str | None:
        """Return the nearest project above a folder, unless that is the home folder or merely holds other projects."""
        above = [project for project in known if folder.startswith(project + "/")]
        nearest = max(above, key=len, default=None)
        if not nearest or nearest == os.path.realpath(self._home):
            return None
        if any(project.startswith(nearest + "/") for project in known):
            return None
        return nearest


def find_by_ending(name: str, known: Collection[str]) -> str:
    """Return the only *known* path that ends in *name*, or *name* if none does. Raise Invalid if several do."""
    if name in known:
        return name
    return _only_match(name, [project for project in known if project.endswith("/" + name.strip("/"))])


def _only_match(name: str, found: Collection[str]) -> str:
    matches = sorted(found)
    if len(matches) > 1:
        raise AmbiguousProject(f"{name!r} fits several projects: {', '.join(matches[:_MOST_LISTED])}")
    return matches[0] if matches else name
