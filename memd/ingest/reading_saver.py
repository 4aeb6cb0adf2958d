"""Store readings: the sessions that came of one pass over a file, with the cursor that says how far the pass got.

Rows and their file's cursor are committed together, so a kill at any point loses and repeats nothing.
"""

from collections.abc import Iterable, Mapping, Sequence

from memd.ingest import exclusion, id_collisions
from memd.ingest.copies import Copies
from memd.ingest.file_signature import FileSignature
from memd.ingest.hashed_folders import HashedFolders
from memd.ingest.intake import Admitted, Intake, Route
from memd.ingest.reader import Reading
from memd.ingest.registry import SourceRegistry
from memd.ingest.scanner import Scanner
from memd.model.cursor import Cursor
from memd.model.messages import SessionRow
from memd.store import session_reads
from memd.store.database import Database


class ReadingSaver:
    """Gives sessions their folder and project, stores them, and keeps the scanner's cursors equal to those stored."""

    def __init__(
        self, db: Database, intake: Intake, *, registry: SourceRegistry, scanner: Scanner, copies: Copies, home: str
    ) -> None:
        self._db = db
        self._intake = intake
        self._registry = registry
        self._scanner = scanner
        self._copies = copies
        self._hashed_folders = HashedFolders(home)
        self._project_by_folder: dict[str, str | None] = {}

    def save(self, readings: list[Reading]) -> set[str]:
        """Store readings in one transaction. Return the folders and projects of the sessions that got messages."""
        self._find_hashed_folders(readings)
        unsaved_projects: dict[int, str | None] = {}
        batches = [self._admit(reading, reading.cursor, unsaved_projects) for reading in readings if reading.cursor]
        has_new_files = any(reading.path not in self._scanner.cursors for reading in readings)
        self._commit(batches, {reading.path: reading.cursor for reading in readings})
        if has_new_files:
            self.queue_outdated_copies()
        self._revisit({id for reading in readings for id in reading.to_revisit})
        folders: set[str] = set()
        for batch in batches:
            for row in batch:
                if row.messages:
                    folders.update(filter(None, (row.cwd, row.project)))
        return folders

    def drop_cursors(self, paths: Iterable[str]) -> None:
        """Delete the cursors of some files. Those that still exist will be read from their start."""
        self._commit([], dict.fromkeys(paths))

    def learn_folders(self, folders: Iterable[str]) -> None:
        """Remember folders, and queue again the files that named one of them only by its hash."""
        if new_hashes := self._hashed_folders.add(folders):
            paths = [path for path, cursor in self._scanner.cursors.items() if cursor.folder_hash in new_hashes]
            self.drop_cursors(paths)
            self._scanner.check_paths(paths)

    def queue_outdated_copies(self) -> None:
        """Queue again the files whose copied messages were stored for want of an original that has now turned up."""
        paths = self._copies.outdated()
        self.drop_cursors(paths)
        self._scanner.check_paths(paths)

    def clear_project_cache(self) -> None:
        """Have each folder's project looked up again, since a folder may have become a repository."""
        self._project_by_folder = {}

    def _revisit(self, session_ids: set[int]) -> None:
        for session in session_reads.sessions_by_id(self._db, session_ids) if session_ids else []:
            if session.path:
                self._scanner.queue_if_changed(session.path, anyway=True)

    def _find_hashed_folders(self, readings: list[Reading]) -> None:
        folders: set[str] = set()
        hashes = set()
        for reading in readings:
            folders.update(row.cwd for row in reading.sessions if row.cwd)
            if reading.cursor and reading.cursor.folder_hash:
                hashes.add(reading.cursor.folder_hash)
        self.learn_folders(folders)
        # While a project is excluded, a session is stored only once its folder is known, so a search is worth its time.
        if self._scanner.exclude.projects:
            self.learn_folders(self._hashed_folders.search_home(hashes))

    def _admit(self, reading: Reading, cursor: Cursor, unsaved_projects: dict[int, str | None]) -> Admitted:
        """Return a file's rows with their projects, less what a pause or the settings keep out."""
        exclude = self._scanner.exclude
        rows = reading.sessions
        self._copies.leave_out_known(rows, reading.copied, cursor)
        for row in rows:
            self._set_project(row, cursor)
        source = self._registry.sources.get(cursor.agent)
        if source and source.ids_repeat_across_projects:
            rows = [id_collisions.with_unique_ids(self._db, row, unsaved_projects) for row in rows]
        for row in rows:
            if exclude.covers_session(row) or exclusion.excluded_messages(exclude, row):
                cursor.excluded = exclude.fingerprint
                cursor.unplaced = not row.cwd and bool(row.folder_hint)
            if exclude.covers_turn("\n".join(cursor.folders)):  # The title may sum up a turn that was left out.
                row.title = None
        written_at = self._written_at(reading.path, cursor)
        return self._intake.admit(rows, Route.TRANSCRIPT, written_at=written_at, exclude=exclude)

    def _set_project(self, row: SessionRow, cursor: Cursor) -> None:
        if not row.cwd:
            folder = self._hashed_folders.get(cursor.folder_hash)
            if not folder:
                return
            row.cwd = folder
            cursor.folder_hash = ""
        if row.cwd not in self._project_by_folder:
            self._project_by_folder[row.cwd] = self._intake.project_of(row.cwd)
        if row.project is None:
            row.project = self._project_by_folder[row.cwd]

    def _written_at(self, path: str, cursor: Cursor) -> int:
        """Return when a file's new messages were written, in microseconds since the epoch, or 0 if unknown.

        What is new in a file that had been read to its end was said when the file was last written.
        """
        before = self._scanner.cursors.get(path)
        if not before or before.more or before.failure:
            return 0
        # `excluded` is 0, or the fingerprint of the settings that kept part of the file out. If those have changed,
        # the file is being read again.
        if before.excluded not in (0, self._scanner.exclude.fingerprint):
            return 0
        return FileSignature(*cursor.signature).modified_ns // 1000

    def _commit(self, batches: Sequence[Admitted], cursors: Mapping[str, Cursor | None]) -> None:
        if not cursors:
            return
        self._intake.store(batches, Route.TRANSCRIPT, cursors=cursors)
        for path, cursor in cursors.items():
            if cursor:
                self._scanner.cursors[path] = cursor.progress()
            else:
                self._scanner.cursors.pop(path, None)
