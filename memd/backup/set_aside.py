"""Tell the user of past recoveries of the store, and look after the damaged files that those have set aside."""

import shlex
from pathlib import Path

from memd.protocol import Problem
from memd.store import recoveries
from memd.store.database import Database
from memd.store.database_files import delete_database
from memd.system import times

_REPORTED_FOR = times.WEEK
"""How long, in microseconds, a recovery that set no file aside is reported."""


def set_aside_files(store_path: Path) -> list[Path]:
    """Return the damaged files that recoveries have set aside beside a store, without their logs."""
    files = store_path.parent.glob(f"{store_path.name}.damaged*")
    return sorted(file for file in files if file.suffix != ".wal")


def delete_recovered_files(db: Database) -> None:
    """Delete the files that were set aside by recoveries that are certain to have lost nothing."""
    for recovery in recoveries.load(db):
        if recovery.whole and recovery.aside:
            delete_database(db.path.with_name(recovery.aside))


def recovery_reports(db: Database) -> list[Problem]:
    """Return a report for each recent recovery, and for each file that is still set aside.

    A report's path is the file that was set aside, or else the store.
    """
    unreported = {file.name: file for file in set_aside_files(db.path)}
    reports = []
    for recovery in recoveries.load(db):
        if recovery.aside in unreported:
            file = unreported.pop(recovery.aside)
            advice = "" if recovery.whole else " If you have a backup of your own, add it with `memd restore FILE`."
            kept = f"The old file, which `forget` cannot rewrite, is kept until you run: {removal_command(file)}"
            reports.append(Problem(path=str(file), reason=f"{recovery.report}{advice} {kept}"))
        elif not recovery.aside and times.now() - recovery.time < _REPORTED_FOR:
            reports.append(Problem(path=str(db.path), reason=recovery.report))
    for file in unreported.values():
        advice = f"Get back what can be read with `memd restore` and this file. Then delete it: {removal_command(file)}"
        reports.append(Problem(path=str(file), reason=f"A damaged store was set aside here. {advice}"))
    return reports


def removal_command(file: Path) -> str:
    """Return the shell command that deletes a store's file with its log."""
    return f"rm {shlex.quote(str(file))}*"
