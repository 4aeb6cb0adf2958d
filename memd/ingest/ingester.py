"""Keep the store level with the agents' files."""

import os
import threading
import time
from glob import glob
from hashlib import sha256

from memd.ingest import exclusion, id_collisions
from memd.ingest.intake import Admitted, Intake, Route
from memd.ingest.reader import Reading
from memd.ingest.reader_pool import ReaderPool
from memd.ingest.registry import SourceRegistry
from memd.ingest.roots import Roots
from memd.ingest.scanner import Scanner
from memd.ingest.watcher import Watcher
from memd.model.cursor import Cursor
from memd.model.messages import SessionRow
from memd.runtime.config import ConfigFile
from memd.runtime.gate import Gate
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import file_cursors, session_reads, watched_folders
from memd.store.database import Database
from memd.system.paths import Paths
from memd.system.projects import folders_in_home

SWEEP_SECONDS = 60
BLIND_SWEEP_SECONDS = 2
_SWEEP_SHARE, _BLIND_SWEEP_SHARE = 0.0007, 0.05
"""The most of a core that sweeping may take. With many files, sweeps are further apart."""
_LONGEST_PAUSE = 900


class Ingester(WorkerPart):
    """Rows and their file's cursor are committed together, so a kill at any point loses and repeats nothing."""

    def __init__(
        self,
        db: Database,
        intake: Intake,
        *,
        registry: SourceRegistry,
        paths: Paths,
        settings: ConfigFile,
        may_read: Gate,
    ) -> None:
        """No file is read until the gate *may_read* is open."""
        self._db = db
        self._intake = intake
        self._registry = registry
        self._paths = paths
        self._settings = settings
        self._may_read = may_read
        self.roots = Roots(registry, paths)
        self.scanner = Scanner(registry, self.roots, {}, paths.data)
        self.worker = Worker("Reading sessions", self._step)
        self.watcher = Watcher(lambda: self._watched, self._hint, self.ask_sweep)
        self._pool = ReaderPool(registry, paths.env)
        self._lock = threading.Lock()
        self._hints: set[str] = set()
        self._stale: set[str] = set()
        self._watched: list[str] = []
        self._second_look: tuple[float, list[str]] = (0, [])
        self._sweeps_asked, self._sweeps_done, self._next_sweep = 1, 0, 0.0
        self._owed: set[str] = set()  # The files that the last sweep found waiting.
        self._storing = 0
        self._loaded = self._reread = False
        self._folders: dict[str, str] = {}  # Where sessions ran, by the path's SHA-256.
        self._searched = {""}  # The hashes whose folder has been looked for.
        self._projects: dict[str, str | None] = {}
        may_read.opened.subscribe(self.worker.wake)

    def backlog(self) -> int:
        """How many files wait to be read. Until the first sweep has counted them, one."""
        return max(
            len(self.scanner.waiting) + len(self._pool.jobs) + self._storing, len(self._owed), not self._sweeps_done
        )

    def ask_sweep(self) -> int:
        with self._lock:
            self._sweeps_asked += 1
            self.worker.wake()
            return self._sweeps_asked

    def sweep(self, *, reread: bool = False) -> None:
        """Return once every folder has been looked at. With *reread*, every file is to be read from its start."""
        self._reread |= reread
        asked = self.ask_sweep()
        self.worker.wait_for(lambda: self._sweeps_done >= asked)

    def read_again(self, paths: set[str]) -> None:
        """Have some files read from their start, without waiting for it."""
        with self._lock:
            self._stale |= paths
        self.ask_sweep()

    def await_first_sweep(self) -> None:
        self.worker.wait_for(lambda: self._sweeps_done)

    def settle(self) -> None:
        """Return once all that is in the files now is stored."""
        self.sweep()
        self.worker.wait_for(lambda: not self._owed)

    def start(self) -> None:
        """Begin to read, and to watch for file events."""
        super().start()
        self.watcher.start()

    def ask_to_stop(self) -> None:
        """Tell the worker to stop, and end the watcher and the reading child, for which the worker may be waiting."""
        super().ask_to_stop()
        self._pool.close()
        self.watcher.stop()

    def _hint(self, paths: set[str]) -> None:
        with self._lock:
            self._hints |= paths
        self.worker.wake()

    def _step(self) -> float | None:
        if not self._may_read.is_open:
            return None
        if self.worker.failure or not self._loaded:  # A commit that raised may have been durable all the same.
            self._pool.stop_process()
            self.scanner.cursors, self._storing, self._loaded = file_cursors.cursors(self._db), 0, True
            self._next_sweep = 0
        exclude = self._settings.current().exclude
        if (
            self._sweeps_done < self._sweeps_asked
            or time.monotonic() >= self._next_sweep
            or exclude != self.scanner.exclude
        ):
            self.scanner.exclude = exclude
            self._store(self._pool.collect())
            self._sweep()
        self._follow_hints()
        self._storing = len(self._pool.jobs)
        readings = self._pool.collect()
        self._pool.submit(*self.scanner.take_batch({reading.path for reading in readings}))
        self._store(readings)
        self._storing = 0
        if self._pool.jobs or self.scanner.waiting:
            return 0
        self._pool.stop_process()
        return max(0, min(self._next_sweep, self._second_look[0] or self._next_sweep) - time.monotonic())

    def _sweep(self) -> None:
        asked, began = self._sweeps_asked, time.thread_time()
        if self._reread:
            self._save([], dict.fromkeys(self.scanner.cursors))
            self._reread = False
        with self._lock:
            stale, self._stale = self._stale, set()
        self._save([], dict.fromkeys(stale))
        folders = {*session_reads.distinct_values(self._db, "cwd"), *session_reads.distinct_values(self._db, "project")}
        self._projects = {}
        self.roots.refresh(
            watched_folders.added_sources(self._db), watched_folders.id_actors(self._db), folders, self.scanner.exclude
        )
        self._watched = self.roots.paths_to_watch()
        self._save([], dict.fromkeys(self.scanner.sweep()))
        excluded = [
            path for pattern in self.scanner.exclude.projects if os.path.isabs(pattern) for path in glob(pattern)
        ]
        self._learn({*folders, *self.scanner.exclude.projects, *excluded})
        self._owed = set(self.scanner.waiting)
        blind = self.watcher.failure
        pause = min((time.thread_time() - began) / (_BLIND_SWEEP_SHARE if blind else _SWEEP_SHARE), _LONGEST_PAUSE)
        self._next_sweep = time.monotonic() + max(pause, BLIND_SWEEP_SECONDS if blind else SWEEP_SECONDS)
        self._sweeps_done = asked

    def _follow_hints(self) -> None:
        with self._lock:
            hints, self._hints = self._hints, set()
        due, folders = self._second_look
        if due and time.monotonic() >= due:
            self.scanner.check_paths(folders)
            due, folders = 0, []
        # A file written just after its folder was made can come before the folder's watch, and send no event.
        if appeared := self.scanner.check_paths(hints):
            due, folders = due or time.monotonic() + 0.5, folders + appeared
        self._second_look = due, folders

    def _store(self, readings: list[Reading]) -> None:
        waiting = set(self.scanner.waiting) if self._owed and readings else set()
        self._learn({row.cwd for reading in readings for row in reading.sessions if row.cwd})
        self._search_for({reading.cursor.folder_hash for reading in readings if reading.cursor})
        projects: dict[int, str | None] = {}
        batches = [self._admitted(reading, reading.cursor, projects) for reading in readings if reading.cursor]
        rows = [row for batch in batches for row in batch]
        self._save(batches, {reading.path: reading.cursor for reading in readings})
        unfinished = {r.path for r in readings if r.cursor and r.cursor.more and self.scanner.queue_if_changed(r.path)}
        folders = {folder for row in rows for folder in (row.cwd, row.project) if folder and row.messages}
        self._learn(folders)
        if found := self.roots.add_project_roots(folders, self.scanner.exclude) if folders else []:
            self._watched = self.roots.paths_to_watch()
            self.scanner.check_paths(root.path for root in found)
        if self._owed:
            discovered = self.scanner.waiting.keys() - waiting if readings else set()
            self._owed = (self._owed - {reading.path for reading in readings}) | unfinished | discovered

    def _admitted(self, reading: Reading, cursor: Cursor, projects: dict[int, str | None]) -> Admitted:
        """Return a file's rows with their projects, less what a pause or the settings keep out."""
        exclude = self.scanner.exclude
        rows = [self._placed(row, cursor) for row in reading.sessions]
        source = self._registry.sources.get(cursor.agent)
        if source and source.ids_repeat_across_projects:
            rows = [id_collisions.kept_apart(self._db, row, projects) for row in rows]
        for row in rows:
            if exclude.covers_session(row) or exclusion.excluded_messages(exclude, row):
                cursor.excluded = exclude.fingerprint
                cursor.unplaced = not row.cwd and bool(row.folder_hint)
            if exclude.covers_turn("\n".join(cursor.folders)):  # It may sum up a turn that was left out.
                row.title = None
        written_at = self._written(reading.path, cursor)
        return self._intake.admit(rows, Route.TRANSCRIPT, written_at=written_at, exclude=exclude)

    def _written(self, path: str, cursor: Cursor) -> int:
        """What is new in a file that had been read to its end was said when the file was last written."""
        before = self.scanner.cursors.get(path)
        is_read_again = before and before.excluded not in (0, self.scanner.exclude.fingerprint)
        was_read = before and not (before.more or before.failure or is_read_again)
        return cursor.signature[2] // 1000 if was_read else 0

    def _placed(self, row: SessionRow, cursor: Cursor) -> SessionRow:
        """Give a session its project."""
        if not row.cwd and cursor.folder_hash in self._folders:
            row.cwd, cursor.folder_hash = self._folders[cursor.folder_hash], ""
        if row.cwd:
            if row.cwd not in self._projects:
                self._projects[row.cwd] = self._intake.project_of(row.cwd)
            row.project = self._projects[row.cwd]
        return row

    def _search_for(self, hashes: set[str]) -> None:
        """While a project is excluded, a session is stored only once its folder is known, so look for that."""
        wanted = hashes - self._searched - self._folders.keys()
        if wanted and self.scanner.exclude.projects:
            self._searched |= wanted
            self._learn({folder for folder in folders_in_home(self._paths.home) if _hash(folder) in wanted})

    def _learn(self, folders: set[str]) -> None:
        """Read again the files that named one of *folders* only by its hash."""
        hashes = {_hash(folder): folder for folder in folders}
        if new := hashes.keys() - self._folders.keys():
            self._folders |= hashes
            named = [path for path, cursor in self.scanner.cursors.items() if cursor.folder_hash in new]
            self._save([], dict.fromkeys(named))
            self.scanner.check_paths(named)

    def _save(self, batches: list[Admitted], cursors: dict[str, Cursor | None]) -> None:
        if not cursors:
            return
        self._intake.store(batches, Route.TRANSCRIPT, cursors=cursors)
        for path, cursor in cursors.items():
            if cursor:
                self.scanner.cursors[path] = cursor
            else:
                self.scanner.cursors.pop(path, None)


def _hash(folder: str) -> str:
    return sha256(os.fsencode(folder)).hexdigest()
