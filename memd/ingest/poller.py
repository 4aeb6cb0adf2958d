"""Find the changes for which macOS sends no file event: it tells of a write only once the file is closed.

Codex keeps a session's file open, and so does every SQLite database. Each poll looks at a bounded number of paths:

- the files that changed last, and the roots that are single files;
- the newest folders of an agent that keeps its files open, which show a new session;
- that agent's *signs of work*, which show that an old session may have been resumed, and have all its files looked at;
- a few of the other files that may be open, in turn.

A root is a folder that is searched for transcripts, and a cursor says how far a file has been read.
"""

import heapq
import math
import os
import sys
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from memd.ingest.file_signature import FileSignature, signature_of
from memd.ingest.roots import Root
from memd.ingest.scanner import Scanner

IS_NEEDED = sys.platform == "darwin"
PAUSE_SECONDS = 1
LATEST_FILES = 20
_FILES_IN_TURN = 50
_NEWEST_SUBFOLDERS = 2
"""Two, since the date goes back on a journey to the west."""
_FOLDER_LEVELS = 4
_CORE_SHARE = 0.02
"""The largest fraction of one CPU core that looking at all files may take, while their agent is at work."""


class Poller:
    """Compares files with their cursors about once a second. Only the scanner's thread may use it."""

    def __init__(self, scanner: Scanner) -> None:
        self.due_at = math.inf
        """When the next poll is due, by `time.monotonic`."""
        self._scanner = scanner
        self._signs: Mapping[str, Sequence[str]] = {}
        self._folders: list[str] = []
        self._single_files: list[str] = []
        self._latest: list[str] = []
        self._in_turn: deque[str] = deque()
        self._sign_signatures: dict[str, FileSignature | None] = {}
        self._listings: dict[str, tuple[int, list[str]]] = {}
        """By folder, when it last changed, and its newest subfolders."""
        self._agents_at_work: set[str] = set()
        self._full_look_at = 0.0

    def follow(self, roots: Sequence[Root], signs: Mapping[str, Sequence[str]]) -> None:
        """Choose anew what to look at. *signs* has the signs of work of each agent that keeps its files open."""
        if not IS_NEEDED:
            return
        cursors = self._scanner.cursors
        self._signs = signs
        self._folders = [root.path for root in roots if root.agent in signs and not os.path.isfile(root.path)]
        self._single_files = [root.path for root in roots if os.path.isfile(root.path)]
        self._latest = heapq.nlargest(LATEST_FILES, cursors, key=self._modified)
        may_be_open = {path for path, cursor in cursors.items() if cursor.database or cursor.agent in signs}
        still_there = [path for path in self._in_turn if path in may_be_open]
        self._in_turn = deque([*still_there, *may_be_open.difference(still_there)])
        self.due_at = min(self.due_at, time.monotonic() + PAUSE_SECONDS)

    def note_read(self, paths: Iterable[str]) -> None:
        """Take in files that have just been read."""
        if not IS_NEEDED:
            return
        cursors = self._scanner.cursors
        read = cursors.keys() & set(paths)
        may_be_open = {path for path in read if cursors[path].database or cursors[path].agent in self._signs}
        self._in_turn.extend(may_be_open.difference(self._latest, self._in_turn))
        candidates = read | (cursors.keys() & set(self._latest))
        self._latest = heapq.nlargest(LATEST_FILES, candidates, key=self._modified)

    def poll(self) -> set[str]:
        """Return the files and folders that have changed, if a poll is due."""
        if time.monotonic() < self.due_at:
            return set()
        self.due_at = time.monotonic() + PAUSE_SECONDS
        files = {*self._latest, *self._single_files}
        for _ in range(min(_FILES_IN_TURN, len(self._in_turn))):
            files.add(self._in_turn[0])
            self._in_turn.rotate(-1)
        changed = set(filter(self._has_changed, files))
        for folder in self._folders:
            changed.update(self._changed_folders(folder, _FOLDER_LEVELS))
        return changed | self._changed_while_at_work()

    def _changed_while_at_work(self) -> set[str]:
        """Return the changed files of the agents that have shown a sign of work."""
        for agent, signs in self._signs.items():
            for sign in signs:
                signature = _signature(sign)
                if signature != self._sign_signatures.get(sign):
                    self._sign_signatures[sign] = signature
                    self._agents_at_work.add(agent)
        if not self._agents_at_work or time.monotonic() < self._full_look_at:
            return set()
        began = time.thread_time()
        files = [path for path, cursor in self._scanner.cursors.items() if cursor.agent in self._agents_at_work]
        changed = set(filter(self._has_changed, files))
        self._agents_at_work = set()
        self._full_look_at = time.monotonic() + (time.thread_time() - began) / _CORE_SHARE
        return changed

    def _changed_folders(self, folder: str, levels: int) -> list[str]:
        """Return those of a folder and its newest subfolders, going by their names, that have had an entry added."""
        changed = []
        try:
            modified = os.stat(folder).st_mtime_ns
            if folder not in self._listings or self._listings[folder][0] != modified:
                with os.scandir(folder) as entries:
                    subfolders = heapq.nlargest(_NEWEST_SUBFOLDERS, (entry.path for entry in entries if entry.is_dir()))
                self._listings[folder] = (modified, subfolders)
                changed.append(folder)
        except OSError:
            return []
        for subfolder in self._listings[folder][1] if levels > 1 else []:
            changed += self._changed_folders(subfolder, levels - 1)
        return changed

    def _has_changed(self, path: str) -> bool:
        cursor = self._scanner.cursors.get(path)
        return bool(cursor and _signature(path) not in (None, cursor.signature))

    def _modified(self, path: str) -> int:
        return FileSignature(*self._scanner.cursors[path].signature).modified_ns


def _signature(path: str) -> FileSignature | None:
    try:
        return signature_of(path, os.stat(path))
    except OSError:
        return None
