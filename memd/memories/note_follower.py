"""The background worker that shares agents' own notes: it keeps a memory for each, as long as its file has it.

A notebook is a folder or a file in which an agent keeps notes, and its source plugin says where. A pass looks at all
notebooks. File events start one, and so does the clock, since events can be lost.
"""

import os
import time

import numpy as np
from msgspec.structs import replace

from memd.ingest.ingester import Ingester
from memd.ingest.intake import Intake, Route
from memd.ingest.note_files import NoteFile, NoteFiles, notebooks, printable, real_path
from memd.ingest.note_projects import NoteProjects
from memd.ingest.notebook import Notebook
from memd.ingest.pauses import Pauses
from memd.ingest.registry import SourceRegistry
from memd.memories import note_revisions
from memd.memories.note_revisions import SeenNote
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id
from memd.protocol import Problem
from memd.runtime.config import ConfigFile
from memd.runtime.job_counter import JobCounter
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import followed_notes
from memd.store.database import Database
from memd.store.followed_notes import KEPT_OUT, FollowedNote
from memd.system import times
from memd.system.paths import Paths

_SWEEP_SECONDS = 60
_SOON_SECONDS = 2
_BACKLOG_SECONDS = 0.25


class NoteFollower(WorkerPart):
    """Follows the notebooks of all agents. Any thread may call the public methods."""

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        *,
        ingester: Ingester,
        intake: Intake,
        pauses: Pauses,
        registry: SourceRegistry,
        settings: ConfigFile,
        paths: Paths,
    ) -> None:
        self.worker = Worker("Reading agents' notes", self._step)
        self._db = db
        self._repository = repository
        self._ingester = ingester
        self._intake = intake
        self._pauses = pauses
        self._registry = registry
        self._settings = settings
        self._paths = paths
        self._files = NoteFiles()
        self._requests = JobCounter()
        self._due_at = 0.0
        self._has_events = False
        self._has_changed_memories = True
        self._has_unplaced_notes = False
        self._problems: list[Problem] = []
        self._watched_paths: list[str] = []
        self._rows = followed_notes.load(db)
        self._loaded: dict[str, frozenset[int]] | None = None
        """What `loaded_by` last worked out, for every agent. Guarded by the memories' lock."""
        ingester.watch_also(lambda: self._watched_paths, self._note_events)

    def loaded_by(self, agent: str) -> frozenset[int]:
        """Return the ids of the memories that say just what an agent's own files on this machine say."""
        with self._repository.reading() as memories:
            if self._loaded is None:
                self._loaded = note_revisions.loaded_by_agent(memories, {row.memory for row in self._present_rows()})
            return self._loaded.get(agent, frozenset())

    def settle(self) -> None:
        """Return once the memories say what the files say now."""
        ticket = self._requests.ask()
        self.worker.wait_for(lambda: self._requests.is_finished(ticket))

    def await_first_pass(self) -> None:
        """Return once the notebooks have been looked at since memd started."""
        if not self._due_at:
            self.settle()

    def note_changed_memories(self) -> None:
        """Have the notes compared with the other memories again."""
        with self._repository.reading():
            self._loaded = None
        self._has_changed_memories = True
        self.worker.wake()

    def note_new_sessions(self) -> None:
        """Have a pass made soon if some notes wait for a session to show their project."""
        if self._has_unplaced_notes:
            self._due_at = min(self._due_at, time.monotonic() + _SOON_SECONDS)
            self.worker.wake()

    def problems(self) -> list[Problem]:
        """Return the files that could not be read, or only in part."""
        return self._problems

    def _present_rows(self) -> list[FollowedNote]:
        return [row for rows in self._rows.values() for row in rows if row.is_present]

    def _note_events(self, paths: set[str]) -> None:
        if any(path.endswith(".md") or path in self._watched_paths or os.path.isdir(path) for path in paths):
            self._has_events = True
            self.worker.wake()

    def _step(self) -> float:
        """Make a pass if one is due, and return the seconds until the next."""
        ticket = self._requests.last_ticket
        is_asked = self._requests.is_pending
        if not is_asked and self._ingester.backlog():  # The sessions that show the notes' projects come first.
            return _BACKLOG_SECONDS
        if is_asked or self._has_events or time.monotonic() >= self._due_at:
            # A file that is written just after its folder was made may send no event, so a second pass follows.
            may_miss_events = self._has_events or self._ingester.watcher.failure
            self._has_events = False
            seq = self._db.seq
            self._make_pass()
            may_miss_sessions = self._has_unplaced_notes and self._db.seq != seq
            pause = _SOON_SECONDS if may_miss_events or may_miss_sessions else _SWEEP_SECONDS
            self._due_at = time.monotonic() + pause
        if is_asked or self._has_changed_memories:
            self._has_changed_memories = False
            self._archive_superseded()
        self._requests.finish(ticket)
        return max(0, self._due_at - time.monotonic())

    def _make_pass(self) -> None:
        found = notebooks(self._registry, self._paths, self._settings.current())
        self._watched_paths = [str(real_path(notebook, notebook.path)) for _, notebook in found]
        self._files.begin_pass()
        projects = NoteProjects(followed_notes.session_folders(self._db), self._intake.project_of)
        seen: dict[int, list[SeenNote]] = {id: [] for id in self._rows}  # A notebook that is gone has no notes.
        for agent, notebook in found:
            id = make_id("notebook", printable(notebook.path))
            if files := self._files.read(notebook):
                seen[id] = self._seen_notes(id, agent, notebook, files, projects)
        self._problems = self._files.problems
        self._has_unplaced_notes = any(not note.is_placed for notes in seen.values() for note in notes)
        for id, notes in seen.items():
            self._follow(id, notes)

    def _seen_notes(
        self, id: int, agent: str, notebook: Notebook, files: list[NoteFile], projects: NoteProjects
    ) -> list[SeenNote]:
        """Return the notes of a notebook's files, without those that `[exclude]` covers."""
        own_project = projects.of_notebook(notebook)
        folders = {note.folder for file in files for note in file.notes if note.folder}
        project_of = {folder: projects.of_folder(folder) for folder in folders}
        seen = []
        for file in files:
            for position, note in enumerate(file.notes):
                project = project_of[note.folder] if note.folder else own_project
                if not self._intake.admits(Route.TRANSCRIPT, agent, project, note.folder):
                    continue
                row = FollowedNote(
                    notebook=id,
                    agent=agent,
                    place=make_id(file.name, note.heading),
                    words=make_id(note.text.removeprefix(f"{note.heading}: ")),
                    about=make_id(note.folder) if note.folder else 0,
                    memory=KEPT_OUT,
                    is_present=True,
                )
                seen.append(
                    SeenNote(
                        row=row,
                        text=note.text,
                        kind=note.kind,
                        time=min(file.modified, times.now()) - position,  # The first note counts as the newest.
                        project=project,
                        is_placed=bool(project) or (notebook.everywhere and not note.folder),
                        is_paused=self._pauses.covers(file.modified),
                    )
                )
        return list({(note.text, note.row.about): note for note in seen}.values())  # A repeated note counts once.

    def _follow(self, id: int, notes: list[SeenNote]) -> None:
        """Store what has changed in one notebook. After a kill between its two writes, the next pass ends the same."""
        before = self._rows.get(id, [])
        present = [replace(row, memory=KEPT_OUT) for row in before if row.is_present]
        if present == [note.row for note in notes]:
            return
        elsewhere = {row.memory for row in self._present_rows() if row.notebook != id}
        with self._repository.transaction() as transaction:
            rows = note_revisions.follow(transaction, before, notes, elsewhere)
        if rows != before:
            followed_notes.save(self._db, id, rows)
            with self._repository.reading():
                self._rows = self._rows | {id: rows}
                self._loaded = None

    def _archive_superseded(self) -> None:
        with self._repository.reading() as memories:
            index = memories.index
            active = index.memories_at(np.flatnonzero(index.where(state="active") & (index.noted > 0)))
        for memory in active:  # One at a time, so that recall does not wait for all.
            with self._repository.reading() as memories:
                if not memory.revisions or not note_revisions.is_superseded(memories, memory):
                    continue
            with self._repository.transaction() as transaction:
                if transaction.by_id.get(memory.id) is memory:
                    note_revisions.archive(transaction, memory)
