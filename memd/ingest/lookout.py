"""Tell, without the store, when any of the files that memd reads has changed. A sleeping daemon wakes by this.

The fingerprint is one number for the state of all the files, and a sweep takes it anew. A root is a folder that is
searched for transcripts. A notebook is a folder or a file in which an agent keeps notes of its own.
"""

import heapq
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from memd.ingest import poller
from memd.ingest.file_signature import FileSignature, short_hash, signature_of
from memd.ingest.note_files import notebooks, real_path
from memd.ingest.registry import SourceRegistry
from memd.ingest.roots import Roots
from memd.ingest.sweep_schedule import SweepSchedule
from memd.ingest.walk import is_pruned, walk
from memd.ingest.watcher import Watcher
from memd.runtime.config import Config
from memd.runtime.worker import Worker
from memd.system.paths import Paths


@dataclass(frozen=True)
class Places:
    """What the store and the settings say of where to look. The agents' usual folders need no mention."""

    added: dict[str, str | None]
    """The folders given to `memd watch`, each with the actor that was named."""
    project_folders: set[str]
    config: Config


class Fingerprinter:
    """Takes the fingerprint of the transcripts, the agents' notes and the settings."""

    def __init__(self, registry: SourceRegistry, paths: Paths, places: Places) -> None:
        self.likely_files: list[str] = []
        """The few files of which one changes when an agent writes to a transcript that it keeps open."""
        self._registry = registry
        self._paths = paths
        self._places = places
        self._roots = Roots(registry, paths)
        self._own_folder = os.path.realpath(paths.data)
        self._root_paths: list[str] = []
        self._notebook_paths: list[str] = []

    def fingerprint(self) -> int:
        """Return a number that differs once any of the files has come, gone or changed."""
        places = self._places
        self._roots.refresh(places.added, {}, places.project_folders, places.config.exclude)
        self._root_paths = self._roots.paths_to_watch()
        found = notebooks(self._registry, self._paths, places.config)
        self._notebook_paths = [str(real_path(notebook, notebook.path)) for _, notebook in found]

        signatures = _signatures([self._paths.config, *self._transcripts(), *self._notes()])
        latest = heapq.nlargest(poller.LATEST_FILES, signatures, key=lambda path: signatures[path].modified_ns)
        self.likely_files = [*latest, *self._roots.agents, *chain.from_iterable(self._roots.signs_of_work.values())]
        return sum(short_hash((path, *signature)) for path, signature in signatures.items())

    def paths_to_watch(self) -> list[str]:
        """Return the folders and files whose events may tell of a change, as of the last fingerprint."""
        roots = self._root_paths + self._roots.recent_places()
        inside_roots = tuple(f"{root}/" for root in roots)
        others = [self._paths.config, *self._notebook_paths]
        return roots + [path for path in others if not path.startswith(inside_roots)]

    def may_matter(self, path: str) -> bool:
        """Return whether a file event at *path* may have changed the fingerprint."""
        root = self._roots.root_of(path)
        if root and is_pruned(path, root.path):
            return False
        files = self._walk(path.removesuffix("-wal"))
        return any(file == self._paths.config or file.endswith(".md") or self._is_transcript(file) for file in files)

    def _transcripts(self) -> Iterator[str]:
        for root in self._roots.outermost():
            for place in root.places():
                yield from filter(self._is_transcript, self._walk(place))

    def _notes(self) -> Iterator[str]:
        for notebook in self._notebook_paths:
            yield notebook
            with suppress(OSError):
                yield from (os.path.join(notebook, name) for name in os.listdir(notebook) if name.endswith(".md"))

    def _is_transcript(self, path: str) -> bool:
        return path in self._roots.agents or self._registry.agent_for_path(path) is not None

    def _walk(self, folder: str) -> Iterator[str]:
        return walk(folder, avoid=self._own_folder, on_error=lambda path, error: None)


class Lookout:
    """Calls *on_change*, on a thread of its own, once the files no longer have the *fingerprint*.

    It sweeps after a file event, and as often as the ingester would without one.
    """

    def __init__(self, files: Fingerprinter, fingerprint: int, on_change: Callable[[], object]) -> None:
        self._files = files
        self._fingerprint = fingerprint
        self._on_change = on_change
        self._schedule = SweepSchedule()
        self._polled: dict[str, FileSignature] = {}
        self._worker = Worker("Looking for changes", self._step)
        self._watcher = Watcher(files.paths_to_watch, self._note_events, self._ask_for_sweep)

    def start(self) -> None:
        """Begin to look."""
        self._worker.start()
        self._watcher.start()

    def ask_to_stop(self) -> None:
        """Have the threads end soon, and return at once."""
        self._worker.stop()
        self._watcher.ask_to_stop()

    def _note_events(self, paths: set[str]) -> None:
        if any(map(self._files.may_matter, paths)):
            self._ask_for_sweep()

    def _ask_for_sweep(self) -> None:
        self._schedule.requests.ask()
        self._worker.wake()

    def _step(self) -> float:
        if poller.IS_NEEDED:
            self._poll()
        if self._schedule.is_due:
            self._sweep()
        seconds_to_sweep = max(0, self._schedule.due_at - time.monotonic())
        return min(seconds_to_sweep, poller.PAUSE_SECONDS) if poller.IS_NEEDED else seconds_to_sweep

    def _poll(self) -> None:
        """Ask for a sweep if one of the likeliest files has changed. macOS sends no event while a file is open."""
        signatures = _signatures(self._files.likely_files)
        if signatures != self._polled:
            self._polled = signatures
            self._schedule.requests.ask()

    def _sweep(self) -> None:
        ticket = self._schedule.requests.last_ticket
        began = time.thread_time()
        if self._files.fingerprint() != self._fingerprint:
            self._on_change()
        self._schedule.finish(ticket, cpu_seconds=time.thread_time() - began, is_polling=bool(self._watcher.failure))


def _signatures(paths: Iterable[str]) -> dict[str, FileSignature]:
    """Return, by path, the signatures of those of the files that exist."""
    signatures = {}
    for path in paths:
        with suppress(OSError):
            signatures[path] = signature_of(path, os.stat(path))
    return signatures
