"""Install and control the login service, which starts the daemon whenever the user logs in.

The service runs `memd daemon --service`. Its manager (systemd or launchd) restarts it unless it exits with 0.
A user has one service at most, and it serves one data folder.
"""

import os
import re
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memd.errors import Conflict, Denied, Invalid
from memd.system.environment import DAEMON_VARIABLES
from memd.system.paths import Paths
from memd.system.service_managers import MAX_STARTS, STARTS_SECONDS, Launchd, Systemd

ARGUMENTS = ["daemon", "--service"]
_SESSION_VARIABLES = ("HOME", "PATH", "TMPDIR")
_CONTROL_OR_SURROGATE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


class InstalledService(NamedTuple):
    """What the service's file says."""

    file: Path
    command: list[str]
    """Empty if the file cannot be read."""
    data: str
    """The data folder that it serves."""

    @property
    def command_exists(self) -> bool:
        """Whether the program that the service runs is still there."""
        return bool(self.command) and os.access(self.command[0], os.X_OK)


def find_installed(paths: Paths) -> InstalledService | None:
    """Return the installed service, whichever data folder it serves. This reads one file, and asks no manager."""
    manager = _manager(paths)
    if not os.path.lexists(manager.file):
        return None
    try:
        command, env = manager.read()
    except Exception:  # It was edited by hand, or `systemctl mask` has replaced it with a link to /dev/null.
        return InstalledService(manager.file, [], paths.data)
    return InstalledService(manager.file, command, Paths({"HOME": paths.home, **env}).data)


def install(paths: Paths, command: Sequence[str], variables: Sequence[str]) -> Path:
    """Have *command* run at each login, and return the path of the service's file. Nothing is started.

    The service gets memd's own environment variables and those named in *variables*. Raise Conflict if it is already
    installed for another data folder.
    """
    service = find_installed(paths)
    if service and not serves(service, paths):
        raise Conflict(f"The service is installed for {service.data}. Remove it first with: memd service uninstall")
    names = (*DAEMON_VARIABLES, *_SESSION_VARIABLES, *variables)
    env = {name: paths.env[name] for name in names if paths.env.get(name)}
    for text in (*command, *env.values()):
        if _CONTROL_OR_SURROGATE.search(text):
            raise Invalid(f"A service cannot be given {text!a}, which has a control character or is not UTF-8.")
    manager = _manager(paths)
    try:
        manager.write([*command, *ARGUMENTS], env)
    except OSError as error:
        raise Denied(f"Cannot write {manager.file}: {error.strerror}.") from None
    return manager.file


def uninstall(paths: Paths) -> None:
    """Stop the service and remove its file."""
    manager = _manager(paths)
    manager.stop()
    try:
        manager.remove()
    except OSError as error:
        raise Denied(f"Cannot remove {manager.file}: {error.strerror}.") from None


def start(paths: Paths) -> bool:
    """Ask the manager to start this data folder's daemon, and return whether it agreed."""
    service = find_installed(paths)
    if not (service and serves(service, paths) and service.command_exists):
        return False
    Path(paths.service_starts).unlink(missing_ok=True)  # A start on request resets the count of recent starts.
    return _manager(paths).start()


def stop(paths: Paths) -> None:
    """Keep the manager from starting this data folder's daemon again, until the next `start` or login."""
    service = find_installed(paths)
    if service and serves(service, paths):
        _manager(paths).stop()


def record_start_and_check_failing(paths: Paths) -> bool:
    """Record a start by the manager, and return whether there were too many lately.

    memd counts them itself, since launchd would restart a failing daemon for ever.
    """
    now = time.time()
    starts_file = Path(paths.service_starts)
    recent: list[str] = []
    with suppress(OSError, ValueError):
        recent = [started for started in starts_file.read_text().split() if abs(now - float(started)) < STARTS_SECONDS]
    with suppress(OSError):
        starts_file.write_text(" ".join([*recent[-MAX_STARTS:], f"{now:.0f}"]))
    return len(recent) >= MAX_STARTS


def serves(service: InstalledService, paths: Paths) -> bool:
    """Return whether *service* runs the daemon of this data folder."""
    return os.path.realpath(service.data) == os.path.realpath(paths.data)


def _manager(paths: Paths) -> Systemd | Launchd:
    return Launchd(paths) if sys.platform == "darwin" else Systemd(paths)
