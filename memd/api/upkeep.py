"""The handlers of backups, pausing and the check-up."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from memd import protocol as p
from memd.api import status
from memd.daemon.wiring import Core
from memd.doctor import checks
from memd.errors import Invalid, MemdError, NotFound, Unavailable
from memd.forget import targets
from memd.store import session_reads
from memd.store.database import read_through
from memd.system import times


class Unfinished(MemdError):
    """A forget did all that memd can do, and the rest is up to the user. Trying again would not help."""

    code = Unavailable.code


def backup(core: Core, params: p.BackupParams) -> p.Backup:
    if (target := _path(params)) and target.is_dir():
        target /= f"memd-{times.iso(times.now())[:19].replace(':', '')}.duckdb"
    if target and target.resolve().is_relative_to(os.path.realpath(core.paths.data)):
        raise Invalid("That is in memd's own folder. Give no path to keep the backup there.")
    core.catch_up()  # A restored message is not distilled.
    made = core.backups.make(target)
    return p.Backup(path=str(made), bytes=made.stat().st_size)


def restore(core: Core, params: p.BackupParams) -> p.Restored:
    own = (each for each in (core.backups.whole, core.backups.mirror.folder) if each.exists())
    if not (path := _path(params) or next(own, None)):
        raise NotFound("memd has no backup of its own. Name the file: memd restore FILE")
    messages, memories = session_reads.counts(core.db)[1], len(core.repository.by_id)
    lost = core.restore(path)
    core.catch_up()
    core.purge.wait()
    core.backups.wait()
    messages, memories = session_reads.counts(core.db)[1] - messages, len(core.repository.by_id) - memories
    return p.Restored(path=str(path), messages=max(0, messages), memories=max(0, memories), unreadable=lost)


def forget(core: Core, params: p.ForgetParams) -> p.Forgotten:
    """Forget, and fail if one of memd's files may still hold the text."""
    forgotten = targets.forget(core, params)
    if not params.get("preview") and (unreached := core.backups.unreached()):
        counts = f"messages: {forgotten['messages']:,}, memories: {forgotten['memories']:,}"
        raise Unfinished(f"Erased from the store and its copies ({counts}). {unreached}")
    return forgotten


def pause(core: Core, _: object = None) -> p.Status:
    if core.pauses.since is None:
        core.pauses.caught_up = False
        try:
            core.pauses.set(paused=True)
            core.catch_up()
        finally:
            core.pauses.caught_up = True
        core.backups.copy_now()
    return _changed(core)


def unpause(core: Core, _: object = None) -> p.Status:
    if core.pauses.since is not None:
        core.ingester.settle()  # What has no time of its own can be told only now.
        core.pauses.set(paused=False)
        core.backups.copy_now()
    return _changed(core)


def doctor(core: Core, _: object = None) -> p.Checkup:
    with suppress(Unavailable):  # If the damage stays, the check-up names it.
        core.repairer.retrying(partial(read_through, core.db))
    return p.Checkup(findings=checks.examine(core.paths, core.db, status.status(core)))


def _changed(core: Core) -> p.Status:
    core.notifier.ring()
    return status.status(core)


def _path(params: p.BackupParams) -> Path | None:
    if (path := params.get("path")) and not os.path.isabs(path):
        raise Invalid(f"path must be absolute, since the daemon does not know the caller's folder: {path}")
    return Path(path) if path else None
