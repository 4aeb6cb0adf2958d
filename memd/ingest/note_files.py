"""Read the files of agents' notebooks, within limits, and keep their notes until a file changes.

A notebook is a folder or a file in which an agent keeps notes of its own. Nothing here writes to one.
"""

import os
import stat
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from memd.errors import Invalid
from memd.ingest.notebook import AgentNote, Notebook
from memd.ingest.registry import SourceRegistry
from memd.protocol import MAX_MEMORY_CHARS, Problem
from memd.runtime.config import Config
from memd.runtime.logs import log_failure
from memd.system.files import open_regular
from memd.system.paths import Paths
from memd.system.projects import is_tracked
from memd.system.saved_text import decode_saved
from memd.text.clean import sanitize

MAX_FILE_BYTES = 256 * 1024
MAX_FILE_LINES = 5000
MAX_FILES = 200
"""Of one notebook."""
MAX_NOTES = 500
"""Of one file."""
_CUT_MARK = "\n[the rest is left out]"


class NoteFile(NamedTuple):
    """What one file of a notebook says, redacted. Each note's text starts with its heading."""

    name: str
    modified: int
    """In microseconds since the epoch."""
    notes: list[AgentNote]
    problem: str | None = None
    is_final: bool = True
    """False if it could not be read, which may work the next time."""


class NoteFiles:
    """Reads notebooks, pass after pass. Only one thread may use it."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        """What this pass could not read."""
        self._read: dict[tuple[Path, int, int, int], NoteFile] = {}
        """The files of this pass, by path, inode, size and time of change."""
        self._read_before: dict[tuple[Path, int, int, int], NoteFile] = {}

    def begin_pass(self) -> None:
        """Start to read all notebooks again."""
        self.problems = []
        self._read_before = self._read
        self._read = {}

    def read(self, notebook: Notebook) -> list[NoteFile]:
        """Return a notebook's files, without links and other users' files. A file that git tracks has no notes."""
        path = real_path(notebook, notebook.path)
        if not os.path.exists(path) or os.path.realpath(path) != str(path):
            return []
        try:
            found = _own_files(path)
        except OSError as error:
            self._report(path, f"These notes could not be read: {error.strerror}")
            return []
        if len(found) > MAX_FILES:
            self._report(path, f"This folder has over {MAX_FILES} files of notes. The oldest are left out.")
        newest = sorted(found, key=lambda file: -found[file].st_mtime_ns)[:MAX_FILES]
        return [self._file(notebook, file, found[file]) for file in sorted(newest)]

    def _file(self, notebook: Notebook, path: Path, info: os.stat_result) -> NoteFile:
        key = (path, info.st_ino, info.st_size, info.st_ctime_ns)
        file = self._read_before.get(key) or _read_file(notebook, path, info.st_mtime_ns // 1000)
        if file.is_final:
            self._read[key] = file
        if file.problem:
            self._report(path, file.problem)
        return file

    def _report(self, path: Path, reason: str) -> None:
        self.problems.append(Problem(path=printable(path), reason=reason))


def notebooks(registry: SourceRegistry, paths: Paths, config: Config) -> list[tuple[str, Notebook]]:
    """Return the notebooks that the settings allow, each with its agent."""
    found = []
    for agent, source in registry.sources.items():
        if not config.memories.agent_notes or agent in config.exclude.agents:
            continue
        try:
            found += [(agent, notebook) for notebook in source.notebooks(Path(paths.home), paths.env)]
        except Exception as error:
            registry.drop(source, error)
    return found


def real_path(notebook: Notebook, path: Path) -> Path:
    """Return a path below a notebook's base, with the links of the base resolved and no others."""
    return Path(os.path.realpath(notebook.base)) / path.relative_to(notebook.base)


def printable(path: Path | str) -> str:
    """Return a path as valid Unicode, whatever bytes it has."""
    return os.fsencode(path).decode(errors="replace")


def _own_files(path: Path) -> dict[Path, os.stat_result]:
    """Return the user's regular Markdown files in a folder, or the file *path* itself if it is one."""
    found = {}
    for file in list(path.iterdir()) if path.is_dir() else [path]:
        if file.suffix != ".md" or file.name.startswith("."):
            continue
        try:
            info = file.lstat()
        except FileNotFoundError:
            continue
        if stat.S_ISREG(info.st_mode) and info.st_uid == os.getuid():
            found[file] = info
    return found


def _read_file(notebook: Notebook, path: Path, modified: int) -> NoteFile:
    name = printable(path.name)
    if is_tracked(str(path)):  # A cloned repository could ship notes that no agent of this user wrote.
        return NoteFile(name, modified, [])
    try:
        notes = notebook.read(name, _redacted_text(path))
    except OSError as error:
        return NoteFile(name, modified, [], f"These notes could not be read: {error.strerror}", is_final=False)
    except Invalid as error:
        return NoteFile(name, modified, [], f"These notes are left out: {error}")
    except Exception as error:
        log_failure("Reading an agent's notes", error)
        return NoteFile(name, modified, [], f"The plugin failed on these notes: {type(error).__name__}")
    problem = f"This file has over {MAX_NOTES} notes. The last are left out." if len(notes) > MAX_NOTES else None
    finished = [_finished(note) for note in notes[:MAX_NOTES]]
    if any(not _finished(note).text for note in notes if len(_whole_text(note)) > MAX_MEMORY_CHARS):
        problem = f"A note whose first line does not fit in {MAX_MEMORY_CHARS:,} characters is left out."
    return NoteFile(name, modified, [note for note in finished if note.text], problem)


def _redacted_text(path: Path) -> str:
    """Return a file's text. It is redacted whole, since a secret or its label may span several lines."""
    with open_regular(path, os.O_NOFOLLOW) as file:
        raw = file.read(MAX_FILE_BYTES + 1)
    if len(raw) > MAX_FILE_BYTES:
        raise Invalid(f"the file is larger than {MAX_FILE_BYTES // 1024} KiB.")
    lines = decode_saved(raw).replace("\N{NO-BREAK SPACE}", " ").split("\n") if raw else []
    if len(lines) > MAX_FILE_LINES:
        raise Invalid(f"the file has over {MAX_FILE_LINES:,} lines.")
    return sanitize("\n".join(map(str.rstrip, lines)), limit=2 * MAX_FILE_BYTES)


def _whole_text(note: AgentNote) -> str:
    return f"{note.heading}: {note.text}" if note.heading else note.text


def _finished(note: AgentNote) -> AgentNote:
    """Return a note with the text that its memory will have. It is redacted again, as a heading may label a secret."""
    text = _whole_text(note)
    # It is cut between lines, since half a sentence may have lost its condition. Too long a first line leaves nothing.
    if len(text) > MAX_MEMORY_CHARS:
        text = text[: MAX_MEMORY_CHARS - len(_CUT_MARK)].rpartition("\n")[0]
        text += _CUT_MARK if text else ""
    return replace(note, text=sanitize(text))
