"""`memd import`: store what a memd export, a Markdown list or another program's memories hold.

An export also holds *tombstones*: records of what `memd forget` erased on the exporting machine. They erase the same
things here only if the person agrees, so this command can preview that *erasure* and ask.
"""

import json
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain

from memd.cli.import_files import InputRow, read_rows
from memd.cli.options import given_params
from memd.cli.output import confirm, print_json, remark
from memd.client import Client
from memd.display import forgetting
from memd.display.text import pluralize
from memd.errors import Invalid, NotFound
from memd.protocol import Imported, ImportErasure

_BATCH_BYTES = 3 * 2**20  # Well under the size of request that the daemon takes.
_FAULTS_SHOWN = 10


def run(options: Namespace) -> None:
    """Import all that can be read, and name the rest. With `--preview`, only say what the import would erase.

    Raises:
        Invalid: Some part of the input was not imported.
        NotFound: The file cannot be read.
    """
    client = Client()
    faults: list[str] = []
    try:
        rows = read_rows(options.file, given_params(options, "project", "actor"), faults)
        if options.preview:
            erasure = _preview_erasure(client, (row for row in rows if row.type == "tombstone"))
            _print_preview(erasure, as_json=options.json)
            return
        # An export begins with its tombstones, which must be in force before its other rows are stored.
        tombstones, other_rows = _split_leading_tombstones(rows)
        agreed = options.yes or _ask_to_forget(client, options.file, tombstones)
        results = _send(client, tombstones, faults, forget=agreed)
        # Any later tombstones were not in the question, so only `--yes` applies them.
        results += _send(client, other_rows, faults, forget=options.yes)
    except OSError as error:
        raise NotFound(f"Cannot read {error.filename or options.file}: {error.strerror}.") from None
    _print_results(options, results, faults)
    for fault in list(dict.fromkeys(faults))[:_FAULTS_SHOWN]:
        remark(f"  {fault}")
    if faults:
        raise Invalid(f"{pluralize(len(faults), 'part')} of the input could not be imported. The rest was.")


def split_into_batches(rows: Iterable[InputRow]) -> Iterator[list[InputRow]]:
    """Group rows into batches that each fit in one call to the daemon.

    A message belongs to the session whose row came last, so a batch that starts among a session's messages starts with
    that session's row again.
    """
    batch: list[InputRow] = []
    size = 0
    session = None
    for row in rows:
        if size > _BATCH_BYTES:
            yield batch
            batch = [session] if session and row.type == "message" else []
            size = 0
        if row.type == "session":
            session = row
        batch.append(row)
        size += len(json.dumps(row.fields))
    if batch:
        yield batch


def _split_leading_tombstones(rows: Iterator[InputRow]) -> tuple[list[InputRow], Iterable[InputRow]]:
    """Return the tombstones that *rows* begin with, and the rows after them."""
    tombstones: list[InputRow] = []
    for row in rows:
        if row.type != "tombstone":
            return tombstones, chain([row], rows)
        tombstones.append(row)
    return tombstones, []


def _send(client: Client, rows: Iterable[InputRow], faults: list[str], **flags: bool) -> list[Imported]:
    """Send rows to the daemon, and return its result for each batch. Each row that it refuses is added to *faults*."""
    results = []
    for batch in split_into_batches(rows):
        result: Imported = client.call("import", rows=[row.fields for row in batch], **flags)
        for refusal in result["refused"]:
            faults.append(f"{batch[refusal['row']].location}: {refusal['reason']}")
        results.append(result)
    return results


def _preview_erasure(client: Client, tombstones: Iterable[InputRow]) -> ImportErasure | None:
    return _total_erasure(_send(client, tombstones, [], preview=True))


def _ask_to_forget(client: Client, file: str, tombstones: list[InputRow]) -> bool:
    """Show what the tombstones would erase, and return whether the person agrees. Without a terminal, they do not."""
    if file == "-" or not sys.stdin.isatty():
        return False
    erasure = _preview_erasure(client, tombstones)
    if not erasure:
        return False
    remark(_describe_erasure(erasure))
    return confirm("Forget it here too? The rest is imported either way.")


def _print_preview(erasure: ImportErasure | None, *, as_json: bool) -> None:
    if as_json:
        print_json({"erasure": erasure})
    elif erasure:
        print(_describe_erasure(erasure))
    else:
        print("Importing this erases nothing.")


def _print_results(options: Namespace, results: list[Imported], faults: list[str]) -> None:
    messages = sum(result["messages"] for result in results)
    memories = sum(result["memories"] for result in results)
    erasure = _total_erasure(results)
    if options.json:
        print_json({"messages": messages, "memories": memories, "refused": faults, "erasure": erasure})
    else:
        print(f"Imported {pluralize(messages, 'new message')} and {pluralize(memories, 'new memory')}.")
    if erasure and not erasure["applied"]:
        remark(_describe_erasure(erasure))
        remark(f"That was not erased. To erase it: memd import --yes {shlex.quote(options.file)}")
    elif erasure and not options.json:
        print(f"Forgot {forgetting.describe_amount(erasure)}.")
        for line in forgetting.shared_lines(erasure):
            print(line)


def _describe_erasure(erasure: ImportErasure) -> str:
    lines = forgetting.preview_lines(erasure, "What this export has forgotten would erase")
    if erasure["paired"]:
        lines.append("It would also go from the paired machines, which may hold more of it.")
    return "\n".join(lines)


def _total_erasure(results: list[Imported]) -> ImportErasure | None:
    """Add up what the batches erase. Return None if they erase nothing."""
    parts = [result["erasure"] for result in results if result["erasure"]]
    if not parts:
        return None
    total = parts[0].copy()
    for part in parts[1:]:
        total["memories"] += part["memories"]
        total["messages"] += part["messages"]
        total["titles"] += part["titles"]
        total["entries"] += part["entries"]
        total["shared"] = total["shared"] + [session for session in part["shared"] if session not in total["shared"]]
        total["examples"] = total["examples"] or part["examples"]
        total["applied"] = total["applied"] and part["applied"]
    return total
