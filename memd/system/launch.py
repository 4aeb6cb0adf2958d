"""Find, start and stop the daemon.

The daemon holds an flock on `memd.lock` for as long as it lives, and keeps its pid and version in that file.
"""

from __future__ import annotations

import fcntl
import os
import sys
import time

from memd import __version__
from memd.errors import Conflict, Denied, Unavailable
from memd.system.paths import Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    import socket
    from typing import BinaryIO

START_SECONDS = 120
STOP_SECONDS = 30
SERVICE_SECONDS = 10
"""How long a service manager that has agreed to start the daemon is given to do so."""


def connect(paths: Paths, timeout: float | None = None) -> socket.socket | None:
    """Return a connection to the daemon, or None if nothing listens."""
    import socket

    return link if attach(link := socket.socket(socket.AF_UNIX), paths, timeout) else None


def attach(link: socket.SocketType, paths: Paths, timeout: float | None = None) -> bool:
    """Connect *link* to the daemon, or close it if nothing listens."""
    try:
        if os.stat(os.path.dirname(paths.socket)).st_uid != os.getuid():
            raise Denied(f"The folder of {paths.socket} belongs to another user. Set MEMD_HOME to one of your own.")
        link.settimeout(timeout)
        link.connect(paths.socket)
    except BaseException as error:
        link.close()
        if isinstance(error, FileNotFoundError | NotADirectoryError | ConnectionRefusedError):
            return False
        if isinstance(error, OSError):
            raise Unavailable(f"Cannot connect to {paths.socket}: {error.strerror or error}") from error
        raise
    return True


def claim(paths: Paths) -> None:
    """Make this process the daemon for as long as it lives. Raise Conflict if there is one."""
    paths.prepare()
    lock = os.open(paths.lock, os.O_RDWR | os.O_CREAT, 0o600)
    for _ in range(25):  # A client that asks whether a daemon runs holds the lock for an instant.
        if _try_lock(lock, fcntl.LOCK_EX):
            os.pwrite(lock, f"{os.getpid()} {__version__}".ljust(63).encode() + b"\n", 0)
            return
        time.sleep(0.02)
    os.close(lock)
    raise Conflict(f"memd is already running (pid {_holder(paths)[0]}). Stop it with: memd stop")


def is_running(paths: Paths) -> bool:
    try:
        with open(paths.lock, "rb") as lock:
            return not _try_lock(lock.fileno(), fcntl.LOCK_SH)
    except (FileNotFoundError, NotADirectoryError):
        return False


def is_outdated(paths: Paths) -> bool:
    """Whether the daemon is of an older release than this client."""
    version = _holder(paths)[1]
    return bool(version) and _release(version) < _release(__version__)


def start(paths: Paths) -> bool:
    """Return once an up-to-date daemon answers, with whether this call started it."""
    import subprocess

    with _turn(paths):
        if is_running(paths) and is_outdated(paths):
            stop(paths)
        if _await_socket(paths):
            return False
        if _start_service(paths):
            return True
        try:
            # The daemon lets go of this pipe once it listens, so what arrives is the reason why it does not.
            said = subprocess.run(
                [sys.executable, "-P", "-m", "memd", "daemon", "--detach"],
                env=paths.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=START_SECONDS,
            ).stdout.decode(errors="replace")
        except subprocess.TimeoutExpired:
            said = f"it was not ready in {START_SECONDS} seconds."
        if _await_socket(paths):
            return not said
    raise Unavailable(f"The daemon did not start: {said.strip().removeprefix('memd: ') or 'see ' + paths.log}")


def hand_over(paths: Paths) -> bool:
    """Replace any daemon with the service's, and return whether that one answers."""
    with _turn(paths):
        stop(paths)
        return _start_service(paths)


def start_in_background(paths: Paths) -> None:
    """Return at once. The process that starts the daemon shares no pipe or session with this one."""
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1, 2)]
    command = [sys.executable, "-P", "-m", "memd", "start"]
    try:
        os.posix_spawn(sys.executable, command, paths.env, file_actions=quiet, setsid=True)
    except NotImplementedError:  # A Python that was built for an old macOS or glibc.
        from subprocess import DEVNULL, Popen

        Popen(command, env=paths.env, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def stop(paths: Paths) -> bool:
    """Return once no daemon runs, with whether there was one."""
    import signal
    from contextlib import suppress

    from memd.system import login_service

    running, pid = is_running(paths), _holder(paths)[0]
    login_service.stop(paths)  # Its manager would otherwise bring back one that has just crashed, or has to be killed.
    if not running or not is_running(paths):
        return running
    if pid <= 0:
        raise Unavailable(f"memd is running, but {paths.lock} does not name its process.")
    for sign in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, sign)
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            if not is_running(paths) or _holder(paths)[0] != pid:
                return True
            time.sleep(0.01)
    raise Unavailable(f"memd (pid {pid}) does not stop.")


def _turn(paths: Paths) -> BinaryIO:
    """Of many clients, one starts the daemon and the rest find it running. Closing the result ends the turn."""
    paths.prepare()
    turn = open(os.path.join(paths.data, "start.lock"), "ab")  # noqa: SIM115
    fcntl.flock(turn, fcntl.LOCK_EX)
    return turn


def _start_service(paths: Paths) -> bool:
    """Return whether the service's manager has brought up a daemon that is up to date."""
    from memd.system import login_service

    before = _holder(paths)
    if not login_service.start(paths):
        return False
    deadline = time.monotonic() + SERVICE_SECONDS
    while _holder(paths) == before and not is_running(paths) and time.monotonic() < deadline:
        time.sleep(0.02)
    if (listening := _await_socket(paths)) and is_outdated(paths):  # The service runs another installation.
        stop(paths)
        return False
    return listening


def _await_socket(paths: Paths) -> bool:
    """Wait while a daemon is starting or stopping, and return whether one listens."""
    deadline = time.monotonic() + START_SECONDS
    while is_running(paths):
        if link := connect(paths, START_SECONDS):
            link.close()
            return True
        if time.monotonic() > deadline:
            raise Unavailable(f"memd is running but does not listen on {paths.socket}. End it with: memd stop")
        time.sleep(0.02)
    return False


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _holder(paths: Paths) -> tuple[int, str]:
    try:
        with open(paths.lock, "rb") as lock:
            pid, version = lock.read().decode().split()
        return int(pid), version
    except (OSError, ValueError):
        return 0, ""


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]
