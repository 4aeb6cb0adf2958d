"""The background worker that keeps the store up to date with the agents' files.

Sweeps (looks at every file), file events and the poller tell the scanner which files have changed. The reader pool
reads those in batches, and each batch is stored while the next is being read. A cursor says how far a file was read.

A reading is what came of one pass over a file. A root is a folder that is searched for transcripts.
"""

import os
import threading
import time
from collections.abc import Callable
from functools import partial
from glob import glob

from memd import claims
from memd.ingest.copies import Copies
from memd.ingest.file_events import FileEvents
from memd.ingest.intake import Intake
from memd.ingest.poller import Poller
from memd.ingest.reader import Reading
from memd.ingest.reader_pool import ReaderPool
from memd.ingest.reading_saver import ReadingSaver
from memd.ingest.registry import SourceRegistry
from memd.ingest.roots import Roots
from memd.ingest.scanner import Scanner
from memd.ingest.sweep_schedule import SweepSchedule
from memd.ingest.watcher import Watcher
from memd.runtime.config import ConfigFile
from memd.runtime.gate import Gate
from memd.runtime.parts import WorkerPart
from memd.runtime.signal import Signal
from memd.runtime.worker import Worker
from memd.store import file_cursors, session_reads, watched_folders
from memd.store.database import Database
from memd.system.paths import Paths


class Ingester(WorkerPart):
    """Finds, reads and stores what is new in the agents' files. Any thread may call the public methods."""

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
        self.stored = Signal()
        """Emitted when changed files have been read, even if they brought no message."""
        self.has_slept = False
        """Whether the daemon has woken from a sleep, and so has missed only the last moment's changes."""
        self._db = db
        self._settings = settings
        self._may_read = may_read
        self.roots = Roots(registry, paths, only_added=settings.is_headless)
        self.scanner = Scanner(registry, self.roots, partial(file_cursors.cursors, db), paths.data)
        self.worker = Worker("Reading sessions", self._step)
        self.watcher = Watcher(self._paths_to_watch, self._note_events, self._ask_for_sweep)
        self._schedule = SweepSchedule()
        self._events = FileEvents(self.scanner)
        self._pool = ReaderPool(registry, paths.env)
        self._poller = Poller(self.scanner)
        copies = Copies(db, self.scanner, self.roots, claims.folder(paths.data))
        self._saver = ReadingSaver(db, intake, registry=registry, scanner=self.scanner, copies=copies, home=paths.home)
        self._watched_paths: list[str] = []
        self._other_paths: Callable[[], list[str]] = list
        self._on_events: Callable[[set[str]], None] = lambda paths: None
        self._has_loaded_cursors = False
        self._reread_all = False
        self._to_reread: set[str] = set()
        self._reread_lock = threading.Lock()
        self._pending: set[str] = set()  # The files that the last sweep found changed, until they are stored whole.
        self._files_being_stored = 0
        may_read.opened.subscribe(self.worker.wake)

    def backlog(self) -> int:
        """Return how many files wait to be read or stored. After a start it is at least 1 until they are counted."""
        under_way = len(self.scanner.waiting) + len(self._pool.jobs) + self._files_being_stored
        least = 0 if self._schedule.has_swept or self.has_slept else 1
        return max(under_way, len(self._pending), least)

    def project_folders(self) -> set[str]:
        """Return the working folders and the projects of the stored sessions."""
        return {*session_reads.distinct_values(self._db, "cwd"), *session_reads.distinct_values(self._db, "project")}

    def sweep(self, *, reread: bool = False) -> None:
        """Return once every folder has been looked at. With *reread*, every file is to be read from its start."""
        if reread:
            self._reread_all = True
        ticket = self._ask_for_sweep()
        self.worker.wait_for(lambda: self._schedule.requests.is_finished(ticket))

    def read_again(self, paths: set[str]) -> None:
        """Have some files read from their start, and return at once."""
        with self._reread_lock:
            self._to_reread |= paths
        self._ask_for_sweep()

    def await_first_sweep(self) -> None:
        """Return once every folder has been looked at since memd started."""
        self.worker.wait_for(lambda: self._schedule.has_swept)

    def settle(self) -> None:
        """Return once all that is in the files now is stored."""
        self.sweep()
        self.worker.wait_for(lambda: not self._pending)

    def watch_also(self, paths: Callable[[], list[str]], on_events: Callable[[set[str]], None]) -> None:
        """Share the watcher with another part, which names further *paths* and is told of every event."""
        self._other_paths = paths
        self._on_events = on_events

    def start(self) -> None:
        """Begin to read, and to watch for file events."""
        super().start()
        self.watcher.start()

    def ask_to_stop(self) -> None:
        """Tell the worker to stop, and end the watcher and the reading child, for which the worker may be waiting."""
        super().ask_to_stop()
        self._pool.close()
        self.watcher.stop()

    def _ask_for_sweep(self) -> int:
        ticket = self._schedule.requests.ask()
        self.worker.wake()
        return ticket

    def _paths_to_watch(self) -> list[str]:
        own = self._watched_paths + self.roots.recent_places()
        inside = tuple(f"{path}/" for path in own)
        return own + [path for path in self._other_paths() if not path.startswith(inside)]

    def _note_events(self, paths: set[str]) -> None:
        self._on_events(paths)
        self._events.add(paths)
        self.worker.wake()

    def _step(self) -> float | None:
        """Sweep if that is due, and store one batch. Return the seconds until there is more to do."""
        if not self._may_read.is_open:
            return None
        if self.worker.failure or not self._has_loaded_cursors:  # A commit that raised may be durable all the same.
            self._start_from_stored_cursors()
        exclude = self._settings.current().exclude
        if self._schedule.is_due or exclude != self.scanner.exclude:
            self.scanner.exclude = exclude
            self._store(self._pool.collect())
            self._sweep()
        self._events.add(self._poller.poll())
        self._events.check()
        self._store_batch_and_read_next()
        if self._pool.jobs or self.scanner.waiting:
            return 0
        self._pool.stop_process()
        wake_at = min(self._schedule.due_at, self._events.recheck_at, self._poller.due_at)
        return max(0, wake_at - time.monotonic())

    def _start_from_stored_cursors(self) -> None:
        self._pool.stop_process()
        self.scanner.cursors = file_cursors.progress(self._db)
        self._has_loaded_cursors = True
        self._files_being_stored = 0
        self._schedule.due_at = 0  # A sweep is due at once.

    def _sweep(self) -> None:
        ticket = self._schedule.requests.last_ticket
        began = time.thread_time()
        self._drop_cursors_to_reread()
        self._saver.clear_project_cache()
        folders = self.project_folders()
        self.roots.refresh(
            watched_folders.added_sources(self._db), watched_folders.id_actors(self._db), folders, self.scanner.exclude
        )
        self._watched_paths = self.roots.paths_to_watch()
        missing_files = self.scanner.sweep()
        self._saver.drop_cursors(missing_files)
        self._saver.learn_folders(folders | self._excluded_folders())
        self._saver.queue_outdated_copies()
        self._poller.follow(self.roots.all, self.roots.signs_of_work)
        self._pending = set(self.scanner.waiting)
        self._schedule.finish(ticket, cpu_seconds=time.thread_time() - began, is_polling=bool(self.watcher.failure))

    def _drop_cursors_to_reread(self) -> None:
        if self._reread_all:
            self._saver.drop_cursors(self.scanner.cursors)
            self._reread_all = False
        with self._reread_lock:
            paths = set(self._to_reread)
        self._saver.drop_cursors(paths)
        with self._reread_lock:  # Only now, so that a failed commit is tried again.
            self._to_reread -= paths

    def _excluded_folders(self) -> set[str]:
        """Return the patterns of the excluded projects, and the existing folders that the absolute ones match."""
        patterns = self.scanner.exclude.projects
        folders = set(patterns)
        for pattern in filter(os.path.isabs, patterns):
            folders.update(glob(pattern))
        return folders

    def _store_batch_and_read_next(self) -> None:
        self._files_being_stored = len(self._pool.jobs)
        readings = self._pool.collect()
        jobs, size = self.scanner.take_batch(busy={reading.path for reading in readings})
        self._pool.submit(jobs, size)
        self._store(readings)
        self._files_being_stored = 0

    def _store(self, readings: list[Reading]) -> None:
        """Store readings, and queue what follows from them: the rest of long files, and the files in new projects."""
        if not readings:
            return
        waiting_before = set(self.scanner.waiting) if self._pending else set()
        folders = self._saver.save(readings)
        self.stored.emit()
        self._poller.note_read(reading.path for reading in readings)
        unfinished = set()
        for reading in readings:
            if reading.cursor and reading.cursor.more and self.scanner.queue_if_changed(reading.path):
                unfinished.add(reading.path)
        if folders:
            self._saver.learn_folders(folders)
            self._add_project_roots(folders)
        if self._pending:
            stored = {reading.path for reading in readings}
            discovered = self.scanner.waiting.keys() - waiting_before
            self._pending = (self._pending - stored) | unfinished | discovered

    def _add_project_roots(self, folders: set[str]) -> None:
        """Begin to read the sessions that agents keep inside these folders."""
        if new_roots := self.roots.add_project_roots(folders, self.scanner.exclude):
            self._watched_paths = self.roots.paths_to_watch()
            self.scanner.check_paths(root.path for root in new_roots)
