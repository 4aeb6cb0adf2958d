"""Check, for `memd doctor`, that the agents' transcripts are being read.

A *source* is a folder that transcripts are read from. A *pause* is a time in which the user has told memd to record
nothing. A file's *cursor* is the store's record of how far it has been read.
"""

import os
import shlex
from collections.abc import Iterator

from memd.backup import set_aside
from memd.doctor.findings import fault, note, ok
from memd.ingest import report
from memd.protocol import Finding, Problem, Status
from memd.store import file_cursors, pause_times, watched_folders
from memd.store.database import Database
from memd.system import times

_PROBLEMS_SHOWN = 5


def check_sources(db: Database, status: Status | None) -> Iterator[Finding]:
    """Report a pause, watched folders that are gone, files that could not be read, and how many files are followed.

    The problems come from the *status* of a running daemon, or else from what the store records of each file.
    """
    pauses, _ = pause_times.pauses(db)
    open_pauses = [began for began, ended in pauses if ended is None]
    if open_pauses:
        yield note("sources", f"Nothing has been recorded since {times.day(open_pauses[0])}.", "memd unpause")

    gone = [folder for folder in watched_folders.added_sources(db) if not os.path.isdir(folder)]
    for folder in gone:
        yield fault("sources", f"{folder} is gone.", f"memd unwatch {shlex.quote(folder)}")

    cursors = file_cursors.progress(db)
    all_problems = status["problems"] if status else report.file_problems(cursors)
    # Missing folders are reported above, and recoveries of the store by `store_checks`.
    reported_elsewhere = {*gone, *(problem["path"] for problem in set_aside.recovery_reports(db))}
    problems = [problem for problem in all_problems if problem["path"] not in reported_elsewhere]
    for problem in problems[:_PROBLEMS_SHOWN]:
        yield _finding_for(problem)
    if len(problems) > _PROBLEMS_SHOWN:
        yield note("sources", f"There are {len(problems) - _PROBLEMS_SHOWN:,} more problems.", "memd status --json")

    if followed := [path for path, cursor in cursors.items() if cursor.messages]:
        yield ok("sources", f"Files that are followed: {len(followed):,}")
    else:
        yield note("sources", "No transcript is followed.", "memd sources")


def _finding_for(problem: Problem) -> Finding:
    """Return a problem as a fault if a file's permissions cause it, which the user can fix. Otherwise it is a note."""
    path = problem["path"]
    detail = f"{path}: {problem['reason']}"
    if os.path.exists(path) and not os.access(path, os.R_OK):
        return fault("sources", detail, f"chmod u+rX {shlex.quote(path)}")
    return note("sources", detail)
