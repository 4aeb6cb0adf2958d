"""Find, start and stop the daemon.

The daemon holds an flock on `memd.lock` for as long as it lives, and keeps its pid and version in that file.
The *login service* is the systemd unit or launchd agent that, if installed, starts the daemon at each login.
`memd hook` loads this module before every prompt, so its imports are kept cheap: see `memd.system`.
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

START_SECONDS = 120  # How long the daemon is given to start listening.
STOP_SECONDS = 30  # How long it is given to exit after each signal.
SERVICE_SECONDS = 10
"""How long a service manager that has agreed to start the daemon is given to do so."""
_POLL_SECONDS = 0.02
_STOP_POLL_SECONDS = 0.01
_LOCK_ATTEMPTS = 25
"""A client that asks whether a daemon runs holds the lock for an instant, so one failed attempt proves nothing."""
_LOCK_LINE_CHARS = 63
"""The lock file's line is padded to this length, so that one write covers whatever an earlier daemon left."""


def connect(paths: Paths, timeout: float | None = None) -> socket.socket | None:
    """Return a connection to the daemon, or None if nothing listens.

    Raise Denied if the socket's folder is another user's, and Unavailable if connecting fails for another reason.
    """
    import socket

    connection = socket.socket(socket.AF_UNIX)
    try:
        if os.stat(os.path.dirname(paths.socket)).st_uid != os.getuid():
            raise Denied(f"The folder of {paths.socket} belongs to another user. Set MEMD_HOME to one of your own.")
        connection.settimeout(timeout)
        connection.connect(paths.socket)
    except BaseException as error:
        connection.close()
        if isinstance(error, FileNotFoundError | NotADirectoryError | ConnectionRefusedError):
            return None
        if isinstance(error, OSError):
            raise Unavailable(f"Cannot connect to {paths.socket}: {error.strerror or error}") from error
        raise
    return connection


def take_daemon_lock(paths: Paths) -> int:
    """Take the daemon's lock, and return the descriptor that holds it. Raise Conflict if another daemon has it."""
    paths.prepare()
    lock = os.open(paths.lock, os.O_RDWR | os.O_CREAT, 0o600)
    for _ in range(_LOCK_ATTEMPTS):
        if _try_lock(lock, fcntl.LOCK_EX):
            os.pwrite(lock, f"{os.getpid()} {__version__}".ljust(_LOCK_LINE_CHARS).encode() + b"\n", 0)
            return lock
        time.sleep(_POLL_SECONDS)
    os.close(lock)
    pid, _ = _read_pid_and_version(paths)
    raise Conflict(f"memd is already running (pid {pid}). Stop it with: memd stop")


def is_running(paths: Paths) -> bool:
    """Return whether a daemon holds the lock. It may not be listening yet."""
    try:
        with open(paths.lock, "rb") as lock:
            return not _try_lock(lock.fileno(), fcntl.LOCK_SH)
    except (FileNotFoundError, NotADirectoryError):
        return False


def is_outdated(paths: Paths) -> bool:
    """Return whether the daemon is of an older release than this client."""
    _, version = _read_pid_and_version(paths)
    return bool(version) and _parse_version(version) < _parse_version(__version__)


def start(paths: Paths) -> bool:
    """Make sure that an up-to-date daemon answers, and return whether this call started it.

    An outdated daemon is replaced. Raise Unavailable if none comes up.
    """
    with _start_lock(paths):
        if is_running(paths) and is_outdated(paths):
            stop(paths)
        if _await_socket(paths):
            return False
        if _start_service(paths):
            return True
        complaint = _spawn_daemon(paths)
        if _await_socket(paths):
            return not complaint  # With a complaint, the daemon that answers is not the one that was spawned here.
    reason = complaint.strip().removeprefix("memd: ") or f"see {paths.log}"
    raise Unavailable(f"The daemon did not start: {reason}")


def hand_over_to_service(paths: Paths) -> bool:
    """Stop any running daemon, have the login service start its own, and return whether that daemon answers."""
    with _start_lock(paths):
        stop(paths)
        return _start_service(paths)


def start_in_background(paths: Paths) -> None:
    """Start the daemon without waiting for it, from a process that shares no pipe or session with this one."""
    null_streams = [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_RDWR, 0) for descriptor in (0, 1, 2)]
    command = [sys.executable, "-P", "-m", "memd", "start"]  # -P keeps the current folder off `sys.path`.
    try:
        os.posix_spawn(sys.executable, command, paths.env, file_actions=null_streams, setsid=True)
    except NotImplementedError:  # A Python that was built for an old macOS or glibc.
        from subprocess import DEVNULL, Popen

        Popen(command, env=paths.env, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def stop(paths: Paths) -> bool:
    """Stop the daemon, by force if need be, and return whether one was running. Raise Unavailable if it lives on."""
    import signal
    from contextlib import suppress

    from memd.system import login_service

    was_running = is_running(paths)
    pid, _ = _read_pid_and_version(paths)
    login_service.stop(paths)  # Or its manager would restart a daemon that has just crashed, or has to be killed.
    if not was_running or not is_running(paths):
        return was_running
    if pid <= 0:  # `os.kill` would take such a number for a group of processes.
        raise Unavailable(f"memd is running, but {paths.lock} does not name its process.")
    for stop_signal in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(pid, stop_signal)
        deadline = time.monotonic() + STOP_SECONDS
        while time.monotonic() < deadline:
            current_pid, _ = _read_pid_and_version(paths)
            if not is_running(paths) or current_pid != pid:
                return True
            time.sleep(_STOP_POLL_SECONDS)
    raise Unavailable(f"memd (pid {pid}) does not stop.")


def _start_lock(paths: Paths) -> BinaryIO:
    """Wait for the lock under which only one of many clients starts the daemon. Close the result to release it."""
    paths.prepare()
    lock_file = open(paths.start_lock, "ab")  # noqa: SIM115
    fcntl.flock(lock_file, fcntl.LOCK_EX)
    return lock_file


def _spawn_daemon(paths: Paths) -> str:
    """Start a detached daemon and wait for it. Return why it does not listen, or "" if it does."""
    import subprocess

    try:
        # The daemon closes this pipe once it listens, so any output is the reason why it does not.
        result = subprocess.run(
            [sys.executable, "-P", "-m", "memd", "daemon", "--detach"],
            env=paths.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=START_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"it was not ready in {START_SECONDS} seconds."
    return result.stdout.decode(errors="replace")


def _start_service(paths: Paths) -> bool:
    """Ask the login service for a daemon, and return whether an up-to-date daemon came up."""
    from memd.system import login_service

    before = _read_pid_and_version(paths)
    if not login_service.start(paths):
        return False
    deadline = time.monotonic() + SERVICE_SECONDS
    while _read_pid_and_version(paths) == before and not is_running(paths) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    listening = _await_socket(paths)
    if listening and is_outdated(paths):  # The service runs another installation.
        stop(paths)
        return False
    return listening


def _await_socket(paths: Paths) -> bool:
    """Wait while a daemon is starting or stopping, and return whether one listens."""
    deadline = time.monotonic() + START_SECONDS
    while is_running(paths):
        if connection := connect(paths, START_SECONDS):
            connection.close()
            return True
        if time.monotonic() > deadline:
            raise Unavailable(f"memd is running but does not listen on {paths.socket}. End it with: memd stop")
        time.sleep(_POLL_SECONDS)
    return False


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _read_pid_and_version(paths: Paths) -> tuple[int, str]:
    """Return what the latest daemon wrote into the lock file, or (0, "") if that cannot be read."""
    try:
        with open(paths.lock, "rb") as lock:
            pid, version = lock.read().decode().split()
        return int(pid), version
    except (OSError, ValueError):
        return 0, ""


def _parse_version(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]
