"""Work out which transcripts have something new, and hand them out in batches, newest first.

A file has something new if it differs from its cursor, which says how far it has been read. A root is a folder that is
searched for transcripts, and its actor is the person whose sessions lie there.
"""

import heapq
import os
import re
import stat
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from memd import claims
from memd.ingest.file_signature import FileSignature, signature_of
from memd.ingest.reader import Job
from memd.ingest.registry import SourceRegistry
from memd.ingest.roots import Root, Roots
from memd.ingest.transcript import BATCH_BYTES
from memd.ingest.walk import is_pruned, walk
from memd.model.cursor import Cursor, Progress
from memd.runtime.config import Exclude

_BATCH_FILES = 500
_DATABASE_CHANGE_BYTES = 128 * 1024  # A guess, as a database's size says nothing about how much is new.
_COMPRESSION_RATIO = 10
_EDITION = re.compile(r"(?:\S+:\d+ )+")  # The sources' versions, as in "claude:2 codex:1 "

LoadCursors = Callable[[list[str]], dict[str, Cursor]]
"""Returns the stored cursors of some paths."""


class WaitingFile(NamedTuple):
    """A file that has changed and is not being read yet."""

    root: Root
    agent: str
    """Empty if the path does not tell."""
    size: int


class Scanner:
    """The queue of changed files. Only one thread may use it."""

    def __init__(self, registry: SourceRegistry, roots: Roots, load_cursors: LoadCursors, own_folder: str) -> None:
        """Begin with an empty queue. *own_folder* is memd's data folder, which is never searched."""
        self.cursors: dict[str, Progress] = {}
        """What the stored cursors say, by path. The caller keeps it up to date."""
        self.exclude = Exclude()
        self.waiting: dict[str, WaitingFile] = {}
        """The files that wait to be read, by path."""
        self.unreadable: dict[str, str] = {}
        """The folders that could not be listed, each with a message."""
        self._registry = registry
        self._roots = roots
        self._load_cursors = load_cursors
        self._own_folder = os.path.realpath(own_folder)
        self._queue: list[tuple[int, str]] = []  # A heap of (-modified_ns, path), so the newest is first.

    def sweep(self) -> list[str]:
        """Check every file under every root. Return the paths that have a cursor but were not found."""
        self.unreadable = {}
        found = set()
        places = [place for root in self._roots.outermost() for place in root.places()]
        for place in places:
            for path in self._walk(place):
                if self.queue_if_changed(path):
                    found.add(path)
        return [path for path in self.cursors if path not in found]

    def check_paths(self, paths: Iterable[str]) -> list[str]:
        """Check some files and folders that may have changed. Return the folders that were searched."""
        folders: list[str] = []
        for path in sorted({path if os.path.isdir(path) else path.removesuffix("-wal") for path in paths}):
            root = self._roots.root_of(path)
            was_just_searched = folders and path.startswith(folders[-1] + "/")
            if not root or is_pruned(path, root.path) or was_just_searched:
                continue
            if os.path.isdir(path):
                folders.append(path)
                for file in self._walk(path):
                    if file not in self.waiting:
                        self.queue_if_changed(file)
            else:
                self.queue_if_changed(path)
        return folders

    def queue_if_changed(self, path: str, *, anyway: bool = False) -> bool:
        """Queue a file if it has changed, or *anyway*. Return whether it is a file that memd reads, changed or not."""
        agent = self._roots.agents.get(path) or self._registry.agent_for_path(path)
        if agent is None or agent in self.exclude.agents:
            return False
        root = self._roots.root_of(path)
        if not root:
            return False
        try:
            info = os.stat(path)
        except OSError:
            return False
        if not stat.S_ISREG(info.st_mode) or (root.shared and info.st_uid != os.getuid()):
            return False
        cursor = self._valid_cursor(path, root, agent)
        signature = signature_of(path, info)
        if anyway or not cursor or cursor.more or cursor.signature != signature:
            self.waiting[path] = WaitingFile(root, agent, signature.size)
            heapq.heappush(self._queue, (-signature.modified_ns, path))
        return True

    def take_batch(self, busy: Collection[str]) -> tuple[list[Job], int]:
        """Remove the next batch from the queue, and return it with about how many bytes it has to read.

        Args:
            busy: Files whose last reading is not stored yet. They stay in the queue.
        """
        taken: dict[str, WaitingFile] = {}
        resumed = []
        size = 0
        postponed = []
        while self._queue and size < BATCH_BYTES and len(taken) < _BATCH_FILES:
            priority, path = heapq.heappop(self._queue)
            if path in busy:
                postponed.append((priority, path))
            elif path in self.waiting:
                waiting = self.waiting.pop(path)
                taken[path] = waiting
                progress = self._valid_cursor(path, waiting.root, waiting.agent)
                if progress:
                    resumed.append(path)
                size += _bytes_to_read(path, progress or Progress(""), waiting.size)
        for entry in postponed:
            heapq.heappush(self._queue, entry)
        cursors = self._load_cursors(resumed)
        return [self._job(path, waiting, cursors.get(path)) for path, waiting in taken.items()], size

    def _job(self, path: str, waiting: WaitingFile, cursor: Cursor | None) -> Job:
        root = waiting.root
        return Job(
            path=path,
            whose=self._roots.attribution_of(path, root),
            added_folder=root.path if root.origin == "added" else None,
            cursor=cursor or Cursor(self._basis(root), agent=waiting.agent),
            claims_folder=claims.folder(self._own_folder),
            excluded=self.exclude.projects,
        )

    def _valid_cursor(self, path: str, root: Root, agent: str) -> Progress | None:
        """Return a file's cursor, unless a change of the sources or the settings means reading the file again.

        *agent* is the one that claims the path, or empty if none does.
        """
        cursor = self.cursors.get(path)
        if not cursor or (cursor.excluded and cursor.excluded != self.exclude.fingerprint):
            return None
        if cursor.basis == self._basis(root):
            return cursor
        source = self._registry.sources.get(cursor.agent)
        if not source or agent not in ("", cursor.agent):  # Another source may now take the file.
            return None
        # The basis (see `_basis`) differs, but only the version of the file's own source and the actor matter.
        edition_then = cursor.basis.removesuffix(root.actor or "")
        has_same_actor = cursor.basis.endswith(f" {root.actor or ''}") and _EDITION.fullmatch(edition_then)
        has_same_version = f"{source.agent}:{source.version}" in edition_then.split()
        return cursor if has_same_actor and has_same_version else None

    def _basis(self, root: Root) -> str:
        """Return what a new cursor notes of how its file is read: the sources' versions, and the root's actor."""
        return f"{self._registry.versions} {root.actor or ''}"

    def _walk(self, folder: str) -> Iterable[str]:
        def note_unreadable(path: str, error: OSError) -> None:
            self.unreadable[path] = f"This folder could not be read: {error.strerror}"

        return walk(folder, avoid=self._own_folder, on_error=note_unreadable)


def _bytes_to_read(path: str, cursor: Progress, file_size: int) -> int:
    """Estimate how much of a file is new."""
    size = file_size
    if cursor.database and not cursor.more:
        size = min(size, _DATABASE_CHANGE_BYTES)
    was_appended_to = cursor.offset <= FileSignature(*cursor.signature).size < size
    if was_appended_to:
        size -= cursor.offset
    return size * _COMPRESSION_RATIO if path.endswith(".zst") else size
