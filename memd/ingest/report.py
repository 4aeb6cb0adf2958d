"""Describe, for `memd status` and `memd doctor`, which folders are read and what went wrong with their files.

It all comes from the cursors, each of which says how far a file has been read and what came of it. The cursors are
copied before they are looped over, because the ingester's thread changes them.
"""

import os
from collections.abc import Mapping

from memd.ingest.file_signature import FileSignature
from memd.ingest.ingester import Ingester
from memd.model.cursor import Progress
from memd.protocol import OWNER, Problem, Source
from memd.text.clean import clean

# A file above this size is reported if it yields no message. A database's empty tables and its log take room too.
_LARGE_FILE_BYTES = 256 * 1024
_LARGE_DATABASE_BYTES = 16 * 2**20


def file_problems(cursors: Mapping[str, Progress]) -> list[Problem]:
    """Return a problem for each transcript that was not read, or only in part."""
    found = []
    for path, cursor in list(cursors.items()):
        if not cursor.agent or cursor.excluded:
            continue
        if fault := _describe_fault(cursor):
            found.append(Problem(path=clean(path), reason=fault))
    return found


def problems(ingester: Ingester) -> list[Problem]:
    """Return the problems of all files and folders, sorted by path."""
    reasons = dict(ingester.scanner.unreadable)
    for problem in file_problems(ingester.scanner.cursors):
        reasons[problem["path"]] = problem["reason"]
    for root in ingester.roots.all:
        if root.origin == "added" and not os.path.isdir(root.path):
            reasons[root.path] = "This folder is gone. To stop looking for it: memd unwatch"
    # A file is unplaced if its session was kept out because its folder is not known.
    unplaced = [path for path, cursor in list(ingester.scanner.cursors.items()) if cursor.unplaced and cursor.excluded]
    if unplaced:
        reasons[min(unplaced)] = (
            "A session in this file does not say which folder it ran in, so it is not stored while a project is "
            f"excluded. Files like it: {len(unplaced):,}."
        )
    return [Problem(path=clean(path), reason=reason) for path, reason in sorted(reasons.items())]


def sources(ingester: Ingester) -> list[Source]:
    """Return each folder that is searched, with how many files and messages were read under it."""
    by_root = {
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
        if not cursor.agent or cursor.excluded:
            continue
        for root, source in by_root.items():
            if root.holds(path):
                source["files"] += 1
                source["messages"] += cursor.messages
    # The tilde sorts the added folders, which have no agent, last.
    return sorted(by_root.values(), key=lambda source: (source["agent"] or "~", source["path"]))


def _describe_fault(cursor: Progress) -> str | None:
    if cursor.failure:
        return f"This file could not be read: {cursor.failure}."
    if cursor.skipped:
        others = f", and {cursor.skipped - 1} more could not be read" if cursor.skipped > 1 else ""
        return f"Skipped: {cursor.reason}{others}. {cursor.messages} messages were read."
    if cursor.is_cut_short:
        return f"This file is empty or cut short. {cursor.messages} messages were read."
    if cursor.messages or cursor.may_be_empty or cursor.more:
        return None
    # `unknown` counts the records of a kind that the source plugin does not know.
    is_mostly_unknown = cursor.unknown and 2 * cursor.unknown >= cursor.records
    size = max(FileSignature(*cursor.signature).size, cursor.offset)
    is_large = size > (_LARGE_DATABASE_BYTES if cursor.database else _LARGE_FILE_BYTES)
    if is_mostly_unknown or is_large:
        return f"{cursor.records} records seen, 0 messages read. The format may be newer than this memd."
    return None
