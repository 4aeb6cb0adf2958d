"""The roots: the folders, and a few single files, that are searched for transcripts.

An agent is an AI tool, and a source is the plugin that reads its transcripts. An actor is the person whose sessions
they are.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from memd.ingest import attribution
from memd.ingest.attribution import Attribution
from memd.ingest.file_signature import may_have_wal
from memd.ingest.recent_folders import RecentFolders, subfolders
from memd.ingest.registry import SourceRegistry
from memd.ingest.walk import is_pruned
from memd.runtime.config import Exclude
from memd.system.paths import Paths
from memd.system.projects import is_tracked


class Root(Struct, frozen=True):
    """One place that is searched for transcripts."""

    path: str
    origin: Literal["default", "project", "added"]
    """An agent's usual folder, a folder inside a project where a session ran, or a folder given to `memd watch`."""
    agent: str | None = None
    """The agent that keeps its sessions here. None for an added folder, which may hold any agent's."""
    actor: str | None = None
    """The person whom `memd watch --actor` named, if any."""
    shared: bool = False
    """Whether other users may be able to write here. If so, only files that this user owns are read."""
    inside: tuple[str, ...] = ()
    """If given, only these paths in each of the root's subfolders are searched. The rest may be too large to watch."""

    def places(self) -> list[str]:
        """Return the folders and files to search."""
        if not self.inside:
            return [self.path]
        paths = (f"{folder}/{name}" for folder in subfolders(self.path) for name in self.inside)
        return list(filter(os.path.exists, paths))

    def holds(self, path: str) -> bool:
        """Return whether *path* is this root or lies under it."""
        return path == self.path or path.startswith(self.path.rstrip("/") + "/")


class Roots:
    """The current roots. One thread changes them; any thread may read `all`."""

    def __init__(self, registry: SourceRegistry, paths: Paths, *, only_added: bool = False) -> None:
        self._only_added = only_added
        self.all: list[Root] = []
        """The longest path first, so that the first root to hold a file is the innermost."""
        self.agents: dict[str, str] = {}
        """By path, the agent of each root that has one. A root that is a single file is that agent's transcript."""
        self.signs_of_work: dict[str, list[str]] = {}
        """For each agent that keeps its transcripts open, the paths that change when it is at work."""
        self._registry = registry
        self._paths = paths
        self._added_and_default: list[Root] = []
        self._in_projects: dict[str, Root] = {}
        self._id_actors: dict[str, str] = {}
        self._recent: dict[Root, RecentFolders] = {}

    def attribution_of(self, path: str, root: Root) -> Attribution:
        """Return whose sessions a file of a root holds, as far as its path and its root tell."""
        return attribution.for_path(path, root.actor, self._id_actors)

    def root_of(self, path: str) -> Root | None:
        """Return the innermost root that holds *path*, or None.

        An added root comes before any other, since its actor also applies to the default folders inside it.
        """
        holding = [root for root in self.all if path.startswith(root.path) and root.holds(path)]
        for root in holding:
            if root.origin == "added":
                return root
        return holding[0] if holding else None

    def refresh(
        self, added: dict[str, str | None], id_actors: dict[str, str], folders: Iterable[str], exclude: Exclude
    ) -> None:
        """Work out all the roots anew.

        Args:
            added: The folders given to `memd watch`, each with the actor that was named.
            id_actors: By folder, the name that is hashed into its sessions' ids, which stays if its actor changes.
            folders: The working folders of the known sessions.
            exclude: The settings that say which agents and folders must not be read.
        """
        self._id_actors = id_actors
        self.signs_of_work = {}
        added_roots = [Root(path, "added", actor=actor) for path, actor in added.items()]
        self._added_and_default = [*added_roots, *self._default_roots(exclude)]
        self._in_projects = {}
        self.add_project_roots(folders, exclude)
        self._recent = {root: RecentFolders(root.path) for root in self.outermost() if root.inside}

    def add_project_roots(self, folders: Iterable[str], exclude: Exclude) -> list[Root]:
        """Add the places inside *folders* where agents keep a project's sessions, and return the new roots."""
        new_roots = []
        for folder in filter(os.path.isabs, folders):
            for agent, place in self._session_places(folder, exclude):
                path = os.path.realpath(place)
                # What Git tracks is left out, since a cloned repository can ship fake transcripts.
                if path not in self._in_projects and not is_tracked(place):
                    root = Root(path, "project", agent, shared=True)
                    self._in_projects[path] = root
                    new_roots.append(root)
        by_path: dict[str, Root] = {}
        for root in [*self._added_and_default, *self._in_projects.values()]:
            by_path.setdefault(root.path, root)
        self.all = sorted(by_path.values(), key=lambda root: (-len(root.path), root.path))
        self.agents = {root.path: root.agent for root in self.all if root.agent}
        return new_roots

    def paths_to_watch(self) -> list[str]:
        """Return the paths to watch, whether or not they exist. A SQLite file's changes go to its `-wal` file first."""
        paths = [root.path for root in self.outermost() if not root.inside]
        return paths + [f"{path}-wal" for path in paths if may_have_wal(path) and not os.path.isdir(path)]

    def recent_places(self) -> list[str]:
        """Return the few paths to watch in the roots that have `inside`. Sweeps find what changes elsewhere."""
        places = []
        for root, recent in self._recent.items():
            # A file is watched by way of its folder, since the watcher starts over whenever a watched path is replaced.
            endings = {"" if Path(name).suffix else f"/{name}" for name in root.inside}
            places += [folder + ending for folder in recent.folders() for ending in endings]
        return places

    def outermost(self) -> list[Root]:
        """Return the roots that no other root's walk includes. Walking or watching these covers all roots."""
        roots = self.all
        return [root for root in roots if not any(_reaches(other, root) for other in roots)]

    def _default_roots(self, exclude: Exclude) -> Iterator[Root]:
        if self._only_added:
            return
        for source in self._registry.sources.values():
            try:
                folders = source.default_folders(Path(self._paths.home), self._paths.env)
                signs = source.signs_of_work(Path(self._paths.home), self._paths.env)
            except Exception as error:
                self._registry.drop(source, error)
                continue
            if source.agent in exclude.agents:
                continue
            if signs:
                self.signs_of_work[source.agent] = [self._paths.absolute(str(sign)) for sign in signs]
            insides: dict[str, list[str]] = {}
            for folder in folders:
                top, star, name = str(folder).partition("/*/")
                names = insides.setdefault(os.path.realpath(self._paths.absolute(top)), [])
                if star:
                    names.append(name)
            for path, names in insides.items():
                yield Root(path, "default", source.agent, shared=_is_under_world_writable(path), inside=tuple(names))

    def _session_places(self, folder: str, exclude: Exclude) -> Iterator[tuple[str, str]]:
        """Yield each agent that keeps sessions inside *folder*, with the path where it does."""
        if self._only_added:
            return
        for source in self._registry.sources.values():
            for name in source.project_folders:
                place = os.path.join(folder, name)
                if os.path.exists(place) and not exclude.covers(source.agent, folder):
                    yield source.agent, place


def _reaches(outer: Root, inner: Root) -> bool:
    """Return whether a walk of *outer* includes *inner*, which lies under it and not in a folder that walks skip."""
    if outer is inner or outer.inside:
        return False
    return outer.holds(inner.path) and not is_pruned(inner.path, outer.path)


def _is_under_world_writable(path: str) -> bool:
    """Return whether anyone may write to a folder above *path*, such as /tmp, and so could plant transcripts."""
    return any(os.path.isdir(above) and os.stat(above).st_mode & stat.S_IWOTH for above in Path(path).parents)
