"""The handlers of `backup` and `restore`."""

import os
from pathlib import Path

from memd import protocol
from memd.api.pipeline import Pipeline
from memd.api.registry import handles
from memd.backup.keeper import Backups
from memd.errors import Invalid
from memd.forget.service import ForgetService
from memd.recall.mutes import Mutes
from memd.system import times
from memd.system.paths import Paths


@handles("backup")
def backup(params: protocol.BackupParams, pipeline: Pipeline, backups: Backups, paths: Paths) -> protocol.Backup:
    """Write a backup to a new file, into a folder, or without a path in place of memd's own last one."""
    target = _path(params)
    if target and target.is_dir():
        second = times.iso(times.now())[: len("2026-01-31T12:00:00")]
        target /= f"memd-{second.replace(':', '')}.duckdb"
    if target and target.resolve().is_relative_to(os.path.realpath(paths.data)):
        raise Invalid("That is in memd's own folder. Give no path to keep the backup there.")
    pipeline.catch_up()  # No memories are made from a restored message, so they must be in the backup.
    written = backups.make(target)
    return protocol.Backup(path=str(written), bytes=written.stat().st_size)


@handles("restore")
def restore(
    params: protocol.BackupParams, pipeline: Pipeline, backups: Backups, forgetting: ForgetService, mutes: Mutes
) -> protocol.Restored:
    """Add what a backup holds to the store, and erase what the backup records as forgotten."""
    restored = backups.restore(_path(params))
    pipeline.catch_up()
    forgetting.wait()
    mutes.prune()  # The backup may have muted something that has been forgotten since.
    return restored


def _path(params: protocol.BackupParams) -> Path | None:
    path = params.get("path")
    if not path:
        return None
    if not os.path.isabs(path):
        raise Invalid(f"path must be absolute, since the daemon does not know the caller's folder: {path}")
    return Path(path)
