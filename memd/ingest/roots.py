"""The folders that are searched for sessions, and the walk through them."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from memd.ingest import attribution
from memd.ingest.attribution import Attribution
from memd.ingest.registry import SourceRegistry
from memd.ingest.sqlite import may_have_log
from memd.runtime.config import Exclude
from memd.system.paths import Paths
from memd.system.projects import is_tracked

PRUNED = frozenset({".git", ".hg", ".venv", ".tox", ".mypy_cache", "__pycache__", "node_modules", "site-packages"})


class Root(Struct, frozen=True):
    path: str
    origin: Literal["default", "project", "added"]
    agent: str | None = None
    actor: str | None = None
    """Whom `memd watch --actor` named."""
    shared: bool = False
    """Others may write here, so only the user's own files are read."""

    def holds(self, path: str) -> bool:
        return path == self.path or path.startswith(self.path.rstrip("/") + "/")


class Roots:
    """One thread changes them; any thread reads `all`."""

    def __init__(self, registry: SourceRegistry, paths: Paths) -> None:
        self.all: list[Root] = []
        """The longest path first, so that the first to hold a file is the one that counts."""
        self.agents: dict[str, str] = {}
        """The agent that named each root. A root may be a single file, which is then that agent's."""
        self._registry, self._paths = registry, paths
        self._in_projects: dict[str, Root] = {}
        self._fixed: list[Root] = []
        self._id_actors: dict[str, str] = {}

    def whose(self, path: str, root: Root) -> Attribution:
        """Return whose a file of a root is, as far as its place tells."""
        return attribution.of(path, root.actor, self._id_actors)

    def of(self, path: str) -> Root | None:
        """Return the innermost root that holds *path*. An added folder's actor holds for the default ones in it."""
        holding = [root for root in self.all if path.startswith(root.path) and root.holds(path)]
        return next((root for root in holding if root.origin == "added"), holding[0] if holding else None)

    def refresh(
        self, added: dict[str, str | None], id_actors: dict[str, str], folders: Iterable[str], exclude: Exclude
    ) -> None:
        """Work them all out anew, from the added folders' actors and the *folders* where sessions ran."""
        self._id_actors = id_actors
        self._fixed = [Root(path, "added", actor=actor) for path, actor in added.items()]
        for source in self._registry.sources.values():
            try:
                defaults = source.default_folders(Path(self._paths.home), self._paths.env)
            except Exception as error:
                self._registry.drop(source, error)
                continue
            for folder in defaults if source.agent not in exclude.agents else ():
                path = os.path.realpath(self._paths.absolute(str(folder)))
                self._fixed.append(Root(path, "default", source.agent, shared=_is_shared(path)))
        self._in_projects = {}
        self.look_in(folders, exclude)

    def look_in(self, folders: Iterable[str], exclude: Exclude) -> list[Root]:
        """Add and return the frameworks' folders inside *folders*. A cloned repository can ship fake transcripts."""
        found = []
        for folder in filter(os.path.isabs, folders):
            for source in self._registry.sources.values():
                for name in source.project_folders:
                    if not os.path.exists(given := os.path.join(folder, name)) or exclude.covers(source.agent, folder):
                        continue
                    if (path := os.path.realpath(given)) not in self._in_projects and not is_tracked(given):
                        self._in_projects[path] = Root(path, "project", source.agent, shared=True)
                        found.append(self._in_projects[path])
        by_path = {root.path: root for root in reversed([*self._fixed, *self._in_projects.values()])}
        self.all = sorted(by_path.values(), key=lambda root: (-len(root.path), root.path))
        self.agents = {root.path: root.agent for root in self.all if root.agent}
        return found

    def watched(self) -> list[str]:
        """Return the paths to watch, whether or not they exist. A root that is a database changes in its log."""
        paths = [root.path for root in self.outermost()]
        return paths + [f"{path}-wal" for path in paths if may_have_log(path) and not os.path.isdir(path)]

    def outermost(self) -> list[Root]:
        """Return the roots that walking or watching must start from to reach them all."""
        roots = self.all
        return [
            root
            for root in roots
            if not any(
                other is not root and other.holds(root.path) and not is_pruned(root.path, other) for other in roots
            )
        ]


def is_pruned(path: str, root: Root) -> bool:
    return not PRUNED.isdisjoint(path[len(root.path) :].split("/"))


def walk(folder: str, avoid: str, on_error: Callable[[str, OSError], None]) -> Iterator[str]:
    """Yield the path of everything under *folder* that is not a folder. Links are followed, and loops are not."""
    if os.path.isfile(folder):
        yield folder
    seen, waiting, linked = set(), [folder], list[str]()
    while waiting or linked:  # Links come last, so that a file with two paths is found by its real one.
        current = (waiting or linked).pop()
        try:
            info = os.stat(current)
            if (info.st_dev, info.st_ino) in seen or current == avoid:
                continue
            seen.add((info.st_dev, info.st_ino))
            with os.scandir(current) as found:
                entries = list(found)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            on_error(current, error)
            continue
        for entry in entries:
            if entry.is_symlink() and os.path.isdir(entry.path):
                linked += [entry.path] if entry.name not in PRUNED else []
            elif not entry.is_dir(follow_symlinks=False):
                yield entry.path
            elif entry.name not in PRUNED:
                waiting.append(entry.path)


def _is_shared(path: str) -> bool:
    return any(os.path.isdir(above) and os.stat(above).st_mode & stat.S_IWOTH for above in Path(path).parents)
