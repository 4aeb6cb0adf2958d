"""Read the input of `memd import` into rows for the daemon.

The input is a memd export (JSON Lines, a row to a line), or it holds *notes*: memories from outside memd. Notes come
from a Markdown list, or from another program's files by way of the plugins in the group `memd.importers`. Or it
holds another program's chats, which the plugins in `memd.chat_importers` read.
"""

import io
import json
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from memd.cli.output import remark
from memd.errors import Invalid, MemdError
from memd.ingest.markdown_notes import LeftOut, MarkdownNotes
from memd.notes import ChatImporter, Conversation, Importer, Note
from memd.protocol import EXPORT_FORMAT
from memd.runtime.plugins import load_plugins
from memd.system.saved_text import decode_saved, encoding_of

_MAX_LIST_MIB = 64  # The largest Markdown list that is read.
_HEAD_BYTES = 4096  # Enough to hold an export's first "type".
_OPENING_BYTES = 16  # An export opens with ASCII, so these hold no half of a character in any encoding.
_LINE_PADDING = "\ufeff\0\x1a \t\r\n"  # Byte order marks, padding and DOS's end of file, as well as white space.
_IMPORTER_SUFFIXES = (".md", ".json", ".db")
_MEMORY_FOLDERS = (".agent/memory", ".strands/memory")  # Where the Strands framework keeps a project's memories.


class InputRow(NamedTuple):
    """A row for the daemon's `import` method, and where it stood in the input, as in "line 7"."""

    location: str
    fields: dict[str, Any]

    @property
    def type(self) -> Any:
        """The kind of row, such as "session", "message", "tombstone" or "note"."""
        return self.fields["type"]


def read_rows(name: str, scope: dict[str, str], faults: list[str]) -> Iterator[InputRow]:
    """Yield the rows of a file, of a folder of another program's memories, or of stdin if *name* is "-".

    Args:
        scope: The `project` and the `actor` (the person concerned) to give each note.
        faults: A description of each part of an export that cannot be read is added to it.

    Raises:
        Invalid: The input is in no format that memd reads.
    """
    if name != "-" and (conversations := _run_chat_importers(Path(name), faults)) is not None:
        if "project" in scope:
            raise Invalid("--project is for notes. Imported chats have no project.")
        for conversation in conversations:
            yield from _chat_rows(conversation, scope)
        return
    if name != "-" and Path(name).is_dir():
        yield from _folder_rows(name, scope)
        return
    with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file:
        if encoding := _export_encoding(file.peek(_HEAD_BYTES)[:_HEAD_BYTES]):
            if scope:
                raise Invalid("--project and --actor are for notes. An export keeps its own.")
            yield from _export_rows(io.TextIOWrapper(file, encoding, "surrogateescape"), faults)
            return
        notes = _run_importers(_load_importers(), Path(name)) if os.path.isfile(name) else None
        if notes is None:
            notes = _read_markdown(name, file)
    yield from _note_rows(name, notes, scope)


def _export_encoding(head: bytes) -> str | None:
    """Return the encoding of an export from its first bytes, or None if they are not those of an export."""
    try:
        encoding = encoding_of(head[:_OPENING_BYTES])
    except Invalid:
        return None
    text = head.decode(encoding, "replace").removeprefix("\ufeff")
    is_export = text.lstrip().startswith("{") and '"type"' in text
    return encoding if is_export else None


def _export_rows(lines: Iterable[str], faults: list[str]) -> Iterator[InputRow]:
    """Yield the rows between an export's header and its end line. It is never held whole, since it can be huge."""
    has_header = False
    has_end = False
    for number, padded_line in enumerate(lines, 1):
        line = padded_line.strip(_LINE_PADDING)
        if not line:
            continue
        try:
            fields = _parse_line(line)
            row_type = fields["type"]
        except (Invalid, ValueError, KeyError, TypeError, RecursionError):
            faults.append(f"line {number}: not a JSON object with a `type`")
            continue
        has_end = row_type == "end"
        if row_type == "memd-export":
            _check_format(fields.get("format"))
            has_header = True
        elif not has_end:
            yield InputRow(f"line {number}", fields)
    if has_header and not has_end:
        faults.append("the export is cut short: its last line is missing")


def _parse_line(line: str) -> Any:
    """Parse a line of an export. Bytes that were not valid in the export's encoding stand in it as lone surrogates."""
    try:
        line.encode()
    except UnicodeEncodeError:  # An editor has saved it in another encoding, which its ASCII start did not show.
        line = decode_saved(line.encode(errors="surrogateescape"))
    return json.loads(line)


def _check_format(version: object) -> None:
    readable = [str(number) for number in range(1, EXPORT_FORMAT + 1)]
    if str(version) not in readable:
        raise Invalid(f"This export has format {version}, and this memd reads up to {EXPORT_FORMAT}. Upgrade memd.")


def _run_chat_importers(path: Path, faults: list[str]) -> Iterator[Conversation] | None:
    """Return the conversations of the first chat importer that knows a file or folder, or None if none does."""
    if not (path.is_file() or path.is_dir()):  # A pipe can be read only once.
        return None
    importers: dict[str, ChatImporter] = _load_importers("memd.chat_importers")
    for importer in importers.values():
        if (conversations := importer(path, faults)) is not None:
            return conversations
    return None


def _chat_rows(conversation: Conversation, scope: dict[str, str]) -> Iterator[InputRow]:
    chat = {"agent": conversation["agent"], "chat": conversation["native_id"], "title": conversation["title"], **scope}
    time = conversation["time"]
    for position, message in enumerate(conversation["messages"]):
        time = message["time"] or time
        fields = {"type": "chat_message", **chat, **message, "time": time, "position": position}
        yield InputRow(f"chat {conversation['native_id']}, message {position + 1}", fields)


def _note_rows(name: str, notes: list[Note], scope: dict[str, str]) -> Iterator[InputRow]:
    for number, note in enumerate(notes, 1):
        yield InputRow(f"{name}, note {number}", {"type": "note", **note, **scope})


def _folder_rows(name: str, scope: dict[str, str]) -> list[InputRow]:
    """Return the notes of every file in a folder that an importer knows."""
    importers = _load_importers()
    rows: list[InputRow] = []
    is_recognized = False
    for path in _files_to_import(Path(name)):
        notes = _run_importers(importers, path)
        if notes is not None:
            is_recognized = True
            rows += _note_rows(path.name, notes, scope)
    if not is_recognized:
        known = "no exported chats, no Strands memory files and no Mem0 history"
        raise Invalid(f"{name} holds {known}. For a Markdown list, name the file.")
    return rows


def _files_to_import(folder: Path) -> list[Path]:
    """Return the files under a folder that an importer may know. In a project, only its memory folders are searched."""
    memory_folders = [folder / name for name in _MEMORY_FOLDERS if (folder / name).is_dir()]
    files = []
    for root in memory_folders or [folder]:
        files += [path for path in root.rglob("*") if path.suffix in _IMPORTER_SUFFIXES and path.is_file()]
    return sorted(files)


def _load_importers(group: str = "memd.importers") -> dict[str, Any]:
    logging.getLogger("memd").addHandler(logging.NullHandler())  # Or a plugin's traceback would be printed as well.
    plugins = load_plugins(group, lambda loaded: loaded)
    for problem in plugins.problems:
        remark(f"{problem['path']}: {problem['reason']}")
    return plugins.loaded


def _run_importers(importers: dict[str, Importer], path: Path) -> list[Note] | None:
    """Return the notes of the first importer that knows the file, or None if none does."""
    for name, importer in importers.items():
        try:
            if (notes := importer(path)) is not None:
                return list(notes)
        except (MemdError, OSError):
            raise
        except Exception as error:
            remark(f"The importer {name} failed: {error!r}")
    return None


def _read_markdown(name: str, file: BinaryIO) -> list[Note]:
    """Return the notes in a Markdown file, and name the lines that give none. Prose counts only in a .md file."""
    max_bytes = _MAX_LIST_MIB * 2**20
    raw = file.read(max_bytes + 1)
    if len(raw) > max_bytes:
        raise Invalid(f"{name} is not an export, and a list can be {_MAX_LIST_MIB} MiB at most.")
    unknown_kind = (
        f"{name} is not a memd export, an export of ChatGPT or Claude, a Strands memory file, Mem0's history.db "
        "or a Markdown list (`- text`)."
    )
    try:
        text = decode_saved(raw)
    except Invalid as error:
        raise Invalid(f"{unknown_kind} As far as memd can tell, {error}") from None
    markdown = MarkdownNotes("" if "\0" in text else text)
    if not markdown.notes or not (markdown.is_structured or name.lower().endswith(".md")):
        raise Invalid(unknown_kind + _describe_flaw(text))
    _remark_on_left_out(markdown.left_out)
    return markdown.notes


def _describe_flaw(text: str) -> str:
    """Return why a file cannot be read, as a sentence with a leading space, or "" if there is no known reason."""
    if text.lstrip().startswith(("[", "{")):
        try:
            json.loads(text)
        except (ValueError, RecursionError) as error:
            return f" It is not valid JSON: {error}."
    return " It holds NUL bytes." if "\0" in text else ""


def _remark_on_left_out(left_out: list[LeftOut]) -> None:
    lines_by_kind: dict[str, list[str]] = {}
    for line_number, kind in left_out:
        lines_by_kind.setdefault(kind, []).append(str(line_number))
    for kind, line_numbers in lines_by_kind.items():
        noun = "lines" if len(line_numbers) > 1 else "line"
        remark(f"Left out {kind}: {noun} {', '.join(line_numbers)}")
