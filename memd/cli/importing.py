"""`memd import`: an export, a Markdown list, or another program's memories."""

import io
import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from memd.cli.options import filters
from memd.cli.output import counted, print_json, remark
from memd.client import Client
from memd.errors import Invalid, MemdError, NotFound
from memd.notes import Note, markdown_notes
from memd.protocol import EXPORT_FORMAT
from memd.text.decode import decode, decode_file, wide_encoding

MAX_NOTES_BYTES = 64 * 2**20
_BATCH_BYTES = 3 * 2**20
_FAULTS_SHOWN = 10
Rows = Iterator[tuple[str, dict[str, Any]]]
"""Each with the place that it came from."""


def run(options: Namespace) -> None:
    """What can be read is imported, and the rest is named. Any fault makes the exit code 1."""
    client, faults, totals = Client(), list[str](), {"messages": 0, "memories": 0}
    try:
        for batch in _batches(_rows(options.file, filters(options, ("project", "actor")), faults)):
            result = client.call("import", rows=[row for _, row in batch])
            faults += [f"{batch[each['row']][0]}: {each['reason']}" for each in result["refused"]]
            totals = {name: count + result[name] for name, count in totals.items()}
    except OSError as error:
        raise NotFound(f"Cannot read {error.filename or options.file}: {error.strerror}.") from None
    if options.json:
        print_json(totals | {"refused": faults})
    else:
        print(f"Imported {counted(totals['messages'], 'new message')} and {counted(totals['memories'], 'new memory')}.")
    for fault in list(dict.fromkeys(faults))[:_FAULTS_SHOWN]:
        remark(f"  {fault}")
    if faults:
        raise Invalid(f"{counted(len(faults), 'part')} of the input could not be imported. The rest was.")


def _rows(name: str, scope: dict[str, str], faults: list[str]) -> Rows:
    if name != "-" and Path(name).is_dir():
        found = [p for p in sorted(_files_in(Path(name))) if p.suffix in (".md", ".json", ".db")]
        read = [(path, notes) for path in found if (notes := _foreign(path)) is not None]
        if not read:
            raise Invalid(
                f"{name} holds no Strands memory files and no Mem0 history. For a Markdown list, name the file."
            )
        for path, notes in read:
            yield from _note_rows(path.name, notes, scope)
        return
    with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file:
        head = file.peek(4096)[:4096]
        if decode_file(head).lstrip().startswith("{") and '"type"' in decode_file(head):
            if scope:
                raise Invalid("--project and --actor are for notes. An export keeps its own.")
            yield from _export_rows(
                io.TextIOWrapper(file, wide_encoding(head) or "utf-8-sig", "surrogateescape"), faults
            )
            return
        if (notes := _foreign(Path(name)) if os.path.isfile(name) else None) is None:
            if len(raw := file.read(MAX_NOTES_BYTES + 1)) > MAX_NOTES_BYTES:
                raise Invalid(f"{name} is not an export, and a list can be {MAX_NOTES_BYTES >> 20} MiB at most.")
            if "\0" in (text := decode_file(raw)) or not (notes := list(markdown_notes(text))):
                raise Invalid(
                    f"{name} is not a memd export, a Strands memory file, Mem0's history.db or a Markdown list (`- "
                    f"text`).{_flaw(text)}"
                )
    yield from _note_rows(name, notes, scope)


def _flaw(text: str) -> str:
    """Return why a file that may be meant as one of those is none."""
    try:
        if text.lstrip().startswith(("[", "{")):
            json.loads(text)
    except (ValueError, RecursionError) as error:
        return f" It is not valid JSON: {error}."
    return " It holds NUL bytes." if "\0" in text else ""


def _files_in(folder: Path) -> Iterator[Path]:
    """A project stands for the memory folders in it."""
    inner = [each for each in (folder / ".agent/memory", folder / ".strands/memory") if each.is_dir()]
    return (path for each in inner or [folder] for path in each.rglob("*") if path.is_file())


def _foreign(path: Path) -> list[Note] | None:
    for entry in sorted(entry_points(group="memd.importers"), key=lambda entry: entry.name):
        try:
            if (notes := entry.load()(path)) is not None:
                return list(notes)
        except (MemdError, OSError):
            raise
        except Exception as error:
            remark(f"The importer {entry.name} failed: {error!r}")
    return None


def _note_rows(name: str, notes: list[Note], scope: dict[str, str]) -> Rows:
    return ((f"{name}, note {number}", {"type": "note", **note, **scope}) for number, note in enumerate(notes, 1))


def _export_rows(lines: Iterable[str], faults: list[str]) -> Rows:
    begun = ended = False
    for number, line in enumerate(lines, 1):
        if not (line := line.strip("\ufeff\0\x1a \t\r\n")):
            continue
        try:
            row = json.loads(decode(line.encode(errors="surrogateescape")))
            kind = row["type"]
        except (ValueError, KeyError, TypeError, RecursionError):
            faults.append(f"line {number}: not a JSON object with a `type`")
            continue
        if kind == "memd-export" and str(row.get("format")) not in map(str, range(1, EXPORT_FORMAT + 1)):
            raise Invalid(
                f"This export has format {row.get('format')}, and this memd reads up to {EXPORT_FORMAT}. Upgrade memd."
            )
        begun, ended = begun or kind == "memd-export", kind == "end"
        if kind not in ("memd-export", "end"):
            yield f"line {number}", row
    if begun and not ended:
        faults.append("the export is cut short: its last line is missing")


def _batches(rows: Rows) -> Iterator[list[tuple[str, dict[str, Any]]]]:
    """A batch that starts among a session's messages starts with that session's row again."""
    batch, size, session = list[tuple[str, dict[str, Any]]](), 0, None
    for entry in rows:
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [session] if session and entry[1]["type"] == "message" else [], 0
        session = entry if entry[1]["type"] == "session" else session
        batch.append(entry)
        size += len(json.dumps(entry[1]))
    if batch:
        yield batch
