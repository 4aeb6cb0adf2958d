"""Tell which stored project a caller means by a folder or a short name.

A *project* is a git repository's path or, outside git, a folder or a label.
"""

import os
from collections.abc import Collection

from memd.errors import Invalid
from memd.memories.repository import MemoryRepository
from memd.store import session_reads
from memd.store.database import Database
from memd.system.projects import project_of

_MOST_LISTED = 10


class AmbiguousProject(Invalid):
    """A short name fits several projects. The message lists their paths."""


class ProjectNames:
    """Looks names up among the projects that have a session or a memory."""

    def __init__(self, db: Database, repository: MemoryRepository, home: str) -> None:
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
            return _find_by_ending(name, self._known())
        project = project_of(name, self._home)
        if os.path.lexists(os.path.join(project, ".git")):
            return project
        known = self._known()
        if project in known:
            return project
        of_sessions_there = session_reads.project_of(self._db, os.path.normpath(name))
        enclosing = self._enclosing(project, known) if above else None
        return of_sessions_there or enclosing or project

    def find_exactly(self, folder: str) -> str:
        """Return the project of a folder or label from the name alone, so that the answer reveals no stored project."""
        return project_of(folder, self._home)

    def _known(self) -> set[str]:
        return {*session_reads.distinct_values(self._db, "project"), *self._repository.projects()}

    def _enclosing(self, folder: str, known: Collection[str]) -> str | None:
        """Return the nearest project above a folder, unless that is the home folder or merely holds other projects."""
        above = [project for project in known if folder.startswith(project + "/")]
        nearest = max(above, key=len, default=None)
        if not nearest or nearest == os.path.realpath(self._home):
            return None
        if any(project.startswith(nearest + "/") for project in known):
            return None
        return nearest


def _find_by_ending(name: str, known: Collection[str]) -> str:
    if name in known:
        return name
    matches = sorted(project for project in known if project.endswith("/" + name.strip("/")))
    if len(matches) > 1:
        raise AmbiguousProject(f"{name!r} fits several projects: {', '.join(matches[:_MOST_LISTED])}")
    return matches[0] if matches else name
