"""Work out which files have something new, and hand them out newest first."""

import heapq
import os
import stat
from collections.abc import Collection, Iterable

from memd import claims
from memd.ingest.reader import Job
from memd.ingest.registry import SourceRegistry
from memd.ingest.roots import Root, Roots, is_pruned, walk
from memd.ingest.sqlite import signature
from memd.ingest.transcript import BATCH_BYTES
from memd.model.cursor import Cursor
from memd.runtime.config import Exclude

_BATCH_FILES = 500
_DATABASE_CHANGE_BYTES = 128 * 1024  # A guess, as its size says nothing about how much is new.


class Scanner:
    """Used by one thread."""

    def __init__(self, registry: SourceRegistry, roots: Roots, cursors: dict[str, Cursor], own_folder: str) -> None:
        self.cursors = cursors
        self.exclude = Exclude()
        self.dirty: dict[str, tuple[Root, str, int]] = {}
        """Each waiting file's root, its agent if the path tells, and its size."""
        self.unreadable: dict[str, str] = {}
        self._registry, self._roots, self._own_folder = registry, roots, os.path.realpath(own_folder)
        self._queue: list[tuple[int, str]] = []

    def sweep(self) -> list[str]:
        """Look at every file, and return those with a cursor that are gone."""
        self.unreadable = {}
        seen = {path for root in self._roots.outermost() for path in self._walk(root.path) if self.consider(path)}
        return [path for path in self.cursors if path not in seen]

    def look_at(self, paths: Iterable[str]) -> list[str]:
        """Look at files and folders that may have changed, and return the folders."""
        folders: list[str] = []
        for path in sorted({path if os.path.isdir(path) else path.removesuffix("-wal") for path in paths}):
            if (
                not (root := self._roots.of(path))
                or is_pruned(path, root)
                or (folders and path.startswith(folders[-1] + "/"))
            ):
                continue
            if os.path.isdir(path):
                folders.append(path)
                for file in self._walk(path):
                    if file not in self.dirty:
                        self.consider(file)
            else:
                self.consider(path)
        return folders

    def consider(self, path: str) -> bool:
        """Queue a file if it has changed, and return whether it is one that memd reads."""
        agent = self._roots.agents.get(path) or self._registry.claimant(path)
        if agent is None or agent in self.exclude.agents or not (root := self._roots.of(path)):
            return False
        try:
            info = os.stat(path)
        except OSError:
            return False
        if not stat.S_ISREG(info.st_mode) or (root.shared and info.st_uid != os.getuid()):
            return False
        cursor, now = self._cursor(path, root), signature(path, info)
        if not cursor or cursor.more or cursor.signature != now:
            self.dirty[path] = root, agent, now[1]
            heapq.heappush(self._queue, (-now[2], path))
        return True

    def take(self, busy: Collection[str]) -> tuple[list[Job], int]:
        """Return the next batch, without any of the *busy* files, and about how many bytes it has to read."""
        jobs, size, held = list[Job](), 0, []
        while self._queue and size < BATCH_BYTES and len(jobs) < _BATCH_FILES:
            _, path = entry = heapq.heappop(self._queue)
            if path in busy:
                held.append(entry)
            elif path in self.dirty:
                root, agent, length = self.dirty.pop(path)
                cursor = self._cursor(path, root) or Cursor(self._basis(root), agent=agent)
                jobs.append(
                    Job(
                        path,
                        self._roots.whose(path, root),
                        root.path if root.origin == "added" else None,
                        cursor,
                        claims.folder(self._own_folder),
                        self.exclude.projects,
                    )
                )
                if cursor.database and not cursor.more:
                    length = min(length, _DATABASE_CHANGE_BYTES)
                appended = cursor.offset <= cursor.signature[1] < length
                size += (length - cursor.offset * appended) * (10 if path.endswith(".zst") else 1)
        for entry in held:
            heapq.heappush(self._queue, entry)
        return jobs, size

    def _cursor(self, path: str, root: Root) -> Cursor | None:
        cursor = self.cursors.get(path)
        if (
            cursor
            and cursor.basis == self._basis(root)
            and (not cursor.excluded or cursor.excluded == self.exclude.fingerprint)
        ):
            return cursor
        return None

    def _basis(self, root: Root) -> str:
        return f"{self._registry.edition} {root.actor or ''}"

    def _walk(self, folder: str) -> Iterable[str]:
        def note(path: str, error: OSError) -> None:
            self.unreadable[path] = f"This folder could not be read: {error.strerror}"

        return walk(folder, self._own_folder, note)
