"""Tell which project a caller on another machine means, without looking for their folder on this machine's disk.

The caller's folder means nothing here, and a folder of that name may hold what the caller must not see. So it stands
for one of this machine's projects only if the token names that project, or the actor has history in it already.
Any other becomes a *label*, which is a project's name that is not a path, and is never looked up on the disk.
A *grant* is what the caller's token allows, and the *actor* is the person whom the call is for.
"""

import os
from collections.abc import Collection

from memd.memories.project_names import AmbiguousProject, ProjectNames, find_by_ending
from memd.model.remotes import remote_id
from memd.projects import evidence
from memd.projects.joiner import ProjectJoiner
from memd.protocol import OWNER
from memd.protocol.grants import Grant
from memd.runtime.config import ConfigFile
from memd.system.projects import label_elsewhere


class RemoteProjects:
    """Looks a caller's project up among those that are stored."""

    def __init__(self, names: ProjectNames, joiner: ProjectJoiner, settings: ConfigFile, home: str) -> None:
        self._names = names
        self._joiner = joiner
        self._settings = settings
        self._home = os.path.realpath(home)

    def find(self, grant: Grant, actor: str | None, name: str, repository: str | None) -> str:
        """Return the project for a folder or a label.

        Args:
            repository: The name that all clones of the folder's repository share, as in "github.com/acme/shop".
        """
        if name in grant.projects:
            return name
        if not os.path.isabs(name):
            return self._find_label(grant, actor, name)
        folder = os.path.normpath(name)
        own = self._own_projects(grant, actor)
        found = self._clone_of(repository, own) if repository else None
        found = found or self._holding(folder, own, exactly=bool(repository))
        if not found and grant.projects:
            found = _only_with_name(os.path.basename(repository or folder), own)
        if found:
            return found
        return self._find_label(grant, actor, repository.strip("/")) if repository else label_elsewhere(folder)

    def excluded_clones(self, repository: str) -> list[str]:
        """Return this machine's clones of a repository, if `[exclude]` covers all that are known.

        An excluded folder may never have been stored, so the folders that the settings name are looked at too.
        """
        exclude = self._settings.current().exclude
        remote = remote_id(f"https://{repository}")
        if not remote or not exclude.projects:
            return []
        clones = [name for name, checkout in self._joiner.checkouts.items() if checkout.remote == remote]
        for folder in exclude.projects:
            sighting = evidence.sight(folder)
            if sighting and sighting.remote == remote:
                clones.append(folder)
        return clones if all(exclude.covers("", folder) for folder in clones) else []

    def _find_label(self, grant: Grant, actor: str | None, label: str) -> str:
        """Return the project that a label stands for. It must not be taken for the end of another actor's folder."""
        if grant.projects:
            return find_by_ending(label, grant.projects)
        try:
            fitting: str | None = self._names.find(label)
        except AmbiguousProject:
            fitting = None
        if fitting == label:
            return label
        own = self._own_projects(grant, actor)
        if fitting and fitting in own:
            return fitting
        return find_by_ending(label, own) if _ending_in(label, own) else label_elsewhere(label)

    def _own_projects(self, grant: Grant, actor: str | None) -> Collection[str]:
        if grant.projects:
            return grant.projects
        if grant.reaches_everything:
            return self._names.known()
        actor = actor or grant.sole_actor or OWNER
        return self._names.known(actor) if grant.has_actor(actor) else ()

    def _clone_of(self, repository: str, own: Collection[str]) -> str | None:
        """Return the project among *own* that is a clone of a repository."""
        if repository in own:
            return repository
        remote = remote_id(f"https://{repository}")
        checkouts = self._joiner.checkouts
        clones = [project for project in own if remote and project in checkouts and checkouts[project].remote == remote]
        return min(clones, default=None)

    def _holding(self, folder: str, own: Collection[str], *, exactly: bool) -> str | None:
        """Return the project among *own* that is the folder or, unless *exactly*, is the nearest above it.

        A project above it does not count if it is the home folder, or has other projects inside it.
        """
        join = self._joiner.joins.get(folder)
        for project in (folder, label_elsewhere(folder), join.project if join else folder):
            if project in own:
                return project
        above = [project for project in own if folder.startswith(f"{project}/") and project != self._home]
        nearest = max(above, key=len, default=None)
        holds_others = any(project.startswith(f"{nearest}/") for project in own)
        return None if exactly or holds_others else nearest


def _ending_in(name: str, projects: Collection[str]) -> list[str]:
    return [project for project in projects if f"/{project}".endswith("/" + name.strip("/"))]


def _only_with_name(name: str, projects: Collection[str]) -> str | None:
    matches = _ending_in(name, projects)
    return matches[0] if len(matches) == 1 else None
