"""Say what came of the files and folders."""

import os
from collections.abc import Mapping

from memd.ingest.ingester import Ingester
from memd.model.cursor import Cursor
from memd.protocol import OWNER, Problem, Source
from memd.text.clean import clean

_SIZEABLE_BYTES = 256 * 1024
_SIZEABLE_DATABASE_BYTES = 16 * 2**20  # Its empty tables and its log take room too.


def of_files(cursors: Mapping[str, Cursor]) -> list[Problem]:
    found = []
    for path, cursor in list(cursors.items()):
        suspect = cursor.failure or cursor.skipped or not (cursor.messages or cursor.may_be_empty)
        if suspect and cursor.agent and not cursor.excluded and (why := _fault(cursor)):
            found.append(Problem(path=clean(path), reason=why))
    return found


def problems(ingester: Ingester) -> list[Problem]:
    found = ingester.scanner.unreadable | {each["path"]: each["reason"] for each in of_files(ingester.scanner.cursors)}
    for root in ingester.roots.all:
        if root.origin == "added" and not os.path.isdir(root.path):
            found[root.path] = "This folder is gone. To stop looking for it: memd unwatch"
    unplaced = [path for path, cursor in list(ingester.scanner.cursors.items()) if cursor.unplaced and cursor.excluded]
    if unplaced:
        found[min(unplaced)] = (
            "A session in this file does not say which folder it ran in, so it is not stored while a project is "
            f"excluded. Files like it: {len(unplaced):,}."
        )
    return [Problem(path=clean(path), reason=reason) for path, reason in sorted(found.items())]


def sources(ingester: Ingester) -> list[Source]:
    listed = {
        root: Source(
            path=clean(root.path),
            agent=root.agent,
            actor=root.actor or OWNER,
            origin=root.origin,
            exists=os.path.exists(root.path),
            files=0,
            messages=0,
        )
        for root in ingester.roots.all
    }
    for path, cursor in list(ingester.scanner.cursors.items()):
        for root, source in listed.items():
            if cursor.agent and not cursor.excluded and root.holds(path):
                source["files"] += 1
                source["messages"] += cursor.messages
    return sorted(listed.values(), key=lambda source: (source["agent"] or "~", source["path"]))


def _fault(cursor: Cursor) -> str | None:
    if cursor.failure:
        return f"This file could not be read: {cursor.failure}."
    if cursor.skipped:
        more = f", and {cursor.skipped - 1} more could not be read" if cursor.skipped > 1 else ""
        return f"Skipped: {cursor.reason}{more}. {cursor.messages} messages were read."
    strange = cursor.unknown and 2 * cursor.unknown >= cursor.records
    sizeable = _SIZEABLE_DATABASE_BYTES if cursor.database else _SIZEABLE_BYTES
    if not cursor.more and (strange or max(cursor.signature[1], cursor.offset) > sizeable):
        return f"{cursor.records} records seen, 0 messages read. The format may be newer than this memd."
    return None
