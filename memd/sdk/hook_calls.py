"""Record when each agent last ran `memd hook`. The record is an empty file's time, so it needs no daemon."""

from __future__ import annotations

import os

TYPE_CHECKING = False  # In place of importing `typing`, which would slow every hook.
if TYPE_CHECKING:
    from memd.system.paths import Paths


def record(paths: Paths, agent: str) -> None:
    """Note that an agent has called just now. On a full disk the note is lost, and the hook goes on."""
    try:
        if not os.path.isdir(paths.hook_calls):
            paths.prepare()
            os.makedirs(paths.hook_calls, mode=0o700, exist_ok=True)
        path = os.path.join(paths.hook_calls, agent)
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        os.utime(path)
    except OSError:
        pass


def last(paths: Paths, agent: str) -> int | None:
    """Return when an agent last called, in microseconds since the epoch, or None if it never has."""
    try:
        return os.stat(os.path.join(paths.hook_calls, agent)).st_mtime_ns // 1000
    except OSError:
        return None
