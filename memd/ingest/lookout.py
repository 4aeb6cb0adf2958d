"""Tell, without the store, when any of the files that memd reads has changed. A sleeping daemon wakes by this.

A root is a folder that is searched for transcripts. The fingerprint is one number for the state of all the files.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from memd.ingest.file_signature import short_hash, signature_of
from memd.ingest.registry import SourceRegistry
from memd.ingest.roots import Roots
from memd.ingest.sweep_schedule import SweepSchedule
from memd.ingest.walk import is_pruned, walk
from memd.ingest.watcher import Watcher
from memd.runtime.config import Exclude
from memd.runtime.worker import Worker
from memd.system.paths import Paths


@dataclass(frozen=True)
class Places:
    """What the store and the settings say of where to look. The agents' usual folders need no mention."""

    added: dict[str, str | None]
    """The folders given to `memd watch`, each with the actor that was named."""
    project_folders: set[str]
    notebooks: list[str]
    """The folders and files that hold agents' own notes."""
    exclude: Exclude


class Lookout:
    """Takes the fingerprint of the transcripts, the agents' notes and the settings."""

    def __init__(self, registry: SourceRegistry, paths: Paths, places: Places) -> None:
        self._registry = registry
        self._paths = paths
        self._places = places
        self._roots = Roots(registry, paths)
        self._own_folder = os.path.realpath(paths.data)
        self._watched_paths: list[str] = []
        self._other_paths = (paths.config, *places.notebooks)

    def fingerprint(self) -> int:
        """Return a number that differs once any of the files has come, gone or changed."""
        places = self._places
        self._roots.refresh(places.added, {}, places.project_folders, places.exclude)
        self._watched_paths = self._roots.paths_to_watch()
        total = 0
        for path in {self._paths.config, *self._transcripts(), *self._notes()}:
            with suppress(OSError):
                total += short_hash((path, *signature_of(path, os.stat(path))))
        return total

    def watch(self, fingerprint: int, on_change: Callable[[], object]) -> Callable[[], None]:
        """Call *on_change*, from another thread, once the fingerprint is another. Return a function that ends this."""
        schedule = SweepSchedule()

        def sweep_if_due() -> float:
            if schedule.is_due:
                ticket = schedule.requests.last_ticket
                began = time.thread_time()
                if self.fingerprint() != fingerprint:
                    on_change()
                schedule.finish(ticket, cpu_seconds=time.thread_time() - began, is_polling=bool(watcher.failure))
            return max(0, schedule.due_at - time.monotonic())

        def ask_for_sweep() -> None:
            schedule.requests.ask()
            worker.wake()

        def note_events(paths: set[str]) -> None:
            if any(map(self._may_matter, paths)):
                ask_for_sweep()

        def stop() -> None:
            worker.stop()
            watcher.ask_to_stop()

        worker = Worker("Looking for changes", sweep_if_due)
        watcher = Watcher(self._paths_to_watch, note_events, ask_for_sweep)
        worker.start()
        watcher.start()
        return stop

    def _paths_to_watch(self) -> list[str]:
        roots = self._watched_paths + self._roots.recent_places()
        inside_roots = tuple(f"{root}/" for root in roots)
        return roots + [path for path in self._other_paths if not path.startswith(inside_roots)]

    def _may_matter(self, path: str) -> bool:
        """Return whether a file event at *path* is worth a sweep."""
        if path.startswith(self._other_paths):
            return True
        root = self._roots.root_of(path)
        if root and is_pruned(path, root.path):
            return False
        return any(map(self._is_transcript, self._walk(path.removesuffix("-wal"))))

    def _transcripts(self) -> Iterator[str]:
        for root in self._roots.outermost():
            for place in root.places():
                yield from filter(self._is_transcript, self._walk(place))

    def _notes(self) -> Iterator[str]:
        for notebook in self._places.notebooks:
            yield notebook
            with suppress(OSError):
                yield from (os.path.join(notebook, name) for name in os.listdir(notebook) if name.endswith(".md"))

    def _is_transcript(self, path: str) -> bool:
        return path in self._roots.agents or self._registry.agent_for_path(path) is not None

    def _walk(self, folder: str) -> Iterator[str]:
        return walk(folder, avoid=self._own_folder, on_error=lambda path, error: None)
