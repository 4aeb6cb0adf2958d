"""`memd import`: an export, a Markdown list, or another program's memories."""

import io
import json
import os
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from importlib.metadata import entry_points
from itertools import chain
from pathlib import Path
from typing import Any

from memd.cli.options import filters
from memd.cli.output import counted, print_json, remark
from memd.client import Client
from memd.display import forgetting
from memd.errors import Invalid, MemdError, NotFound
from memd.notes import Note
from memd.protocol import EXPORT_FORMAT, Imported, ImportErasure
from memd.text.decode import decode, decode_file, wide_encoding
from memd.transfer.markdown import LeftOut, MarkdownNotes

MAX_NOTES_BYTES = 64 * 2**20
_BATCH_BYTES = 3 * 2**20
_FAULTS_SHOWN = 10
Entry = tuple[str, dict[str, Any]]
"""The place that a row came from, and the row."""
Rows = Iterator[Entry]


def run(options: Namespace) -> None:
    """What can be read is imported, and the rest is named. Any fault makes the exit code 1."""
    client, faults = Client(), list[str]()
    try:
        rows = _rows(options.file, filters(options, ("project", "actor")), faults)
        if options.preview:
            return _show_preview(options, _preview(client, (entry for entry in rows if _is_tombstone(entry))))
        # An export begins with its tombstones, which must be in force before its other rows are stored.
        stones, rest = _leading_tombstones(rows)
        results = _send(client, stones, faults, forget=options.yes or _asks_to_forget(client, options, stones))
        results += _send(client, rest, faults, forget=options.yes)
    except OSError as error:
        raise NotFound(f"Cannot read {error.filename or options.file}: {error.strerror}.") from None
    _report(options, results, faults)
    for fault in list(dict.fromkeys(faults))[:_FAULTS_SHOWN]:
        remark(f"  {fault}")
    if faults:
        raise Invalid(f"{counted(len(faults), 'part')} of the input could not be imported. The rest was.")
    return None


def _send(client: Client, rows: Iterable[Entry], faults: list[str], **how: bool) -> list[Imported]:
    results = []
    for batch in _batches(rows):
        result: Imported = client.call("import", rows=[row for _, row in batch], **how)
        faults += [f"{batch[each['row']][0]}: {each['reason']}" for each in result["refused"]]
        results.append(result)
    return results


def _preview(client: Client, stones: Iterable[Entry]) -> ImportErasure | None:
    return _erasure_of(_send(client, stones, [], preview=True))


def _show_preview(options: Namespace, erasure: ImportErasure | None) -> None:
    if options.json:
        print_json({"erasure": erasure})
    else:
        print("\n".join(_preview_lines(erasure)) if erasure else "Importing this erases nothing.")


def _asks_to_forget(client: Client, options: Namespace, stones: list[Entry]) -> bool:
    """Return whether the person at the terminal has seen what the tombstones erase, and agreed."""
    if options.file == "-" or not sys.stdin.isatty() or not (erasure := _preview(client, stones)):
        return False
    for line in _preview_lines(erasure):
        remark(line)
    return forgetting.is_agreed("Forget it here too? The rest is imported either way.")


def _report(options: Namespace, results: list[Imported], faults: list[str]) -> None:
    messages = sum(result["messages"] for result in results)
    memories = sum(result["memories"] for result in results)
    erasure = _erasure_of(results)
    if options.json:
        print_json({"messages": messages, "memories": memories, "refused": faults, "erasure": erasure})
    else:
        print(f"Imported {counted(messages, 'new message')} and {counted(memories, 'new memory')}.")
    if erasure and not erasure["applied"]:
        for line in _preview_lines(erasure):
            remark(line)
        remark(f"That was not erased. To erase it: memd import --yes {shlex.quote(options.file)}")
    elif erasure and not options.json:
        print("\n".join([f"Forgot {forgetting.amount(erasure)}.", *forgetting.shared_lines(erasure)]))


def _preview_lines(erasure: ImportErasure) -> list[str]:
    lines = forgetting.preview_lines(erasure, "What this export has forgotten would erase")
    if erasure["paired"]:
        lines.append("It would also go from the paired machines, which may hold more of it.")
    return lines


def _erasure_of(results: list[Imported]) -> ImportErasure | None:
    """Add up what the batches erase."""
    parts = [result["erasure"] for result in results if result["erasure"]]
    if not parts:
        return None
    total = parts[0].copy()
    for part in parts[1:]:
        total["memories"] += part["memories"]
        total["messages"] += part["messages"]
        total["titles"] += part["titles"]
        total["entries"] += part["entries"]
        total["shared"] = total["shared"] + [each for each in part["shared"] if each not in total["shared"]]
        total["examples"] = total["examples"] or part["examples"]
        total["applied"] = total["applied"] and part["applied"]
    return total


def _leading_tombstones(rows: Rows) -> tuple[list[Entry], Iterable[Entry]]:
    """Return the tombstones that *rows* begin with, and the rows after them."""
    stones: list[Entry] = []
    for entry in rows:
        if not _is_tombstone(entry):
            return stones, chain([entry], rows)
        stones.append(entry)
    return stones, []


def _is_tombstone(entry: Entry) -> bool:
    return bool(entry[1]["type"] == "tombstone")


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
            notes = _markdown(name, decode_file(raw))
    yield from _note_rows(name, notes, scope)


def _markdown(name: str, text: str) -> list[Note]:
    """Return the notes in a Markdown text, and name what makes none. Plain prose counts only in a file named .md."""
    read = MarkdownNotes("" if "\0" in text else text)
    if not read.notes or not (read.is_structured or name.lower().endswith(".md")):
        raise Invalid(
            f"{name} is not a memd export, a Strands memory file, Mem0's history.db or a Markdown list (`- "
            f"text`).{_flaw(text)}"
        )
    _name_left_out(read.left_out)
    return read.notes


def _name_left_out(left_out: list[LeftOut]) -> None:
    lines_of: dict[str, list[str]] = {}
    for line, what in left_out:
        lines_of.setdefault(what, []).append(str(line))
    for what, lines in lines_of.items():
        remark(f"Left out {what}: line{'s' * (len(lines) > 1)} {', '.join(lines)}")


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


def _batches(rows: Iterable[Entry]) -> Iterator[list[Entry]]:
    """A batch that starts among a session's messages starts with that session's row again."""
    batch, size, session = list[Entry](), 0, None
    for entry in rows:
        if size > _BATCH_BYTES:
            yield batch
            batch, size = [session] if session and entry[1]["type"] == "message" else [], 0
        session = entry if entry[1]["type"] == "session" else session
        batch.append(entry)
        size += len(json.dumps(entry[1]))
    if batch:
        yield batch
