"""Copy memories into a project's AGENTS.md or CLAUDE.md, which agents load by themselves.

Nothing is stored about a copy. Recall looks at the file each time, and leaves out the memories that stand in it.
"""

import difflib
import os
import re
from pathlib import Path

from memd import protocol
from memd.connect.text_file import TextFile
from memd.errors import Conflict, Invalid
from memd.ingest.instructions import checkout_top, loaded_wordings
from memd.ingest.note_files import printable
from memd.ingest.registry import SourceRegistry
from memd.memories.memory import Memory
from memd.memories.project_names import ProjectNames
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id, show_id
from memd.protocol import MAX_RESULTS, OWNER
from memd.text import memory_list
from memd.text.memory_list import Note

_MAX_FILE_CHARS = 1_000_000
_NEW_FILE_MODE = 0o644
_DIFF_HEADER_LINES = 2
_DIFF_CONTEXT_LINES = 2
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_LEGACY_ENCODING = "cp1252"


class MemoryCopier:
    """Shows the change first, and makes it only for a caller who names the digest of what was shown."""

    def __init__(
        self, repository: MemoryRepository, projects: ProjectNames, registry: SourceRegistry, home: str
    ) -> None:
        self._repository = repository
        self._projects = projects
        self._registry = registry
        self._home = home

    def copy(self, params: protocol.CopyMemoriesParams) -> protocol.Copied:
        """Return the diff, and with its digest apply it. Raise Conflict if the file or a memory has changed since."""
        folder = params["folder"]
        if not os.path.isabs(folder) or not os.path.isdir(folder):
            raise Invalid(f"{folder} is not a folder on this machine, so it has no {params['file']}.")
        top = checkout_top(Path(folder), self._home) or Path(folder)
        notes = self._notes(params["ids"], self._projects.find(folder))
        target = os.path.realpath(top / params["file"])
        file = _open_markdown(top / params["file"], target)
        before = file.text
        if _UNDECODED_BYTE.search(before):
            notes = [_in_legacy_encoding(note, file.path) for note in notes]
        file.text = memory_list.with_notes(before, notes)
        wanted = {memory_list.wording(note.text) for note in notes}
        if not wanted <= memory_list.wordings_in(file.text):
            raise Invalid(f"{file.path} ends inside a comment or a block of code. Close that, and try again.")
        digest = show_id(make_id(target, before, file.text))
        if params.get("digest") not in (None, digest):
            raise Conflict(f"{file.path} or a memory has changed since the diff was made. Nothing was written.")
        if file.changed:
            file.check_writable()
            if params.get("digest"):
                file.save(new_mode=_NEW_FILE_MODE)
        return protocol.Copied(
            path=printable(target),
            exists=file.existed,
            diff=_diff(before, file.text),
            digest=digest,
            agents=self._agents_loading(wanted, top, {target: file.content}),
        )

    def _notes(self, ids: list[str], project: str) -> list[Note]:
        if not 0 < len(ids) <= MAX_RESULTS:
            raise Invalid(f"ids holds from 1 to {MAX_RESULTS:,} memories.")
        with self._repository.reading() as memories:
            return [_note_of(memories.find(id), project) for id in ids]

    def _agents_loading(self, wordings: set[str], folder: Path, unsaved: dict[str, bytes]) -> list[str]:
        return sorted(
            agent
            for agent, source in self._registry.sources.items()
            if source.instructions and wordings <= loaded_wordings(source.instructions, folder, self._home, unsaved)
        )


def _note_of(memory: Memory, project: str) -> Note:
    """Return a memory as it is to be written. Raise Invalid unless the owner's agents are told it in the project."""
    current = memory.current
    if current.state != "active":
        raise Invalid(f"Memory {memory.short_id} is {current.state}. Only an active one can be copied.")
    if current.actor != OWNER:
        raise Invalid(f"Memory {memory.short_id} is about {current.actor}, and the file is read in all sessions.")
    if current.project not in (None, project):
        raise Invalid(f"Memory {memory.short_id} holds in {current.project}, and not in {project}.")
    earlier = [memory_list.item_text(revision.text, revision.kind) for revision in memory.revisions.values()]
    return Note(memory_list.item_text(current.text, current.kind), earlier)


def _open_markdown(path: Path, target: str) -> TextFile:
    """Read the file at *path*, whose real path is *target*. A cloned repository's link must not lead to a script."""
    if not target.lower().endswith(".md"):
        raise Invalid(f"{path} is a link to {printable(target)}, which is not a Markdown file. Nothing was changed.")
    file = TextFile(path)
    if len(file.text) > _MAX_FILE_CHARS:
        raise Invalid(f"{path} has over {_MAX_FILE_CHARS:,} characters. Nothing was changed.")
    return file


def _in_legacy_encoding(note: Note, path: Path) -> Note:
    """Return a note for a file that is not UTF-8, in the form in which `TextFile` holds such a file's text."""
    try:
        raw = note.text.encode(_LEGACY_ENCODING)
    except UnicodeEncodeError as error:
        raise Invalid(f"{path} cannot hold {error.object[error.start]!r}. Save it as UTF-8, and try again.") from None
    return note._replace(text=raw.decode("utf-8", "surrogateescape"))


def _diff(before: str, after: str) -> list[str]:
    diff = difflib.unified_diff(before.splitlines(), after.splitlines(), n=_DIFF_CONTEXT_LINES, lineterm="")
    lines = list(diff)[_DIFF_HEADER_LINES:]
    return [_UNDECODED_BYTE.sub(_decode_legacy_byte, line) for line in lines]


def _decode_legacy_byte(match: re.Match[str]) -> str:
    return match[0].encode("utf-8", "surrogateescape").decode(_LEGACY_ENCODING, "replace")
