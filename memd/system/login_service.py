"""The login service: a systemd user unit on Linux, and a launchd agent on macOS.

It runs `memd daemon --service`. Either manager starts that again unless it exits with 0.
"""

import os
import plistlib
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memd.errors import Conflict, Denied, Invalid
from memd.system.paths import Paths

ARGUMENTS = ["daemon", "--service"]
MOST_STARTS, STARTS_SECONDS = 5, 600
_NICE, _RESTART_SECONDS, _MANAGER_SECONDS = 10, 5, 15
_FOLDERS = ("MEMD_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
_VARIABLES = ("HOME", "PATH", "TMPDIR", "MEMD_EMBEDDINGS", "MEMD_NETWORK", "FASTEMBED_CACHE_PATH", "HF_ENDPOINT")


class Installed(NamedTuple):
    file: Path
    command: list[str]
    """Empty if the file cannot be read."""
    data: str
    """The data folder that it serves."""

    @property
    def command_exists(self) -> bool:
        return bool(self.command) and os.access(self.command[0], os.X_OK)


class _Systemd:
    NAME = "memd.service"
    _BY_SHELL = ("/bin/sh", "-c", 'exec "$0" "$@"')  # systemd takes no program whose path holds a quote or a backslash.

    def __init__(self, paths: Paths) -> None:
        base = paths.env.get("XDG_CONFIG_HOME", "")
        self.file = Path(base if os.path.isabs(base) else f"{paths.home}/.config", "systemd/user", self.NAME)
        self._enabled, self._env = self.file.parent / "default.target.wants" / self.NAME, paths.env

    def write(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        words = [*self._BY_SHELL, *command] if re.search(r"""["'\\$*?\[]""", command[0]) else command
        lines = [
            "# Written by `memd service install`. To change it: systemctl --user edit memd",
            "[Unit]",
            "Description=memd, one memory for every AI agent",
            f"StartLimitIntervalSec={STARTS_SECONDS}",
            f"StartLimitBurst={2 * MOST_STARTS}",
            "",
            "[Service]",
            f"ExecStart={' '.join(self._quoted(word.replace('$', '$$')) for word in words)}",
            *(f"Environment={self._quoted(f'{name}={value}')}" for name, value in env.items()),
            f"UnsetEnvironment={' '.join(name for name in _FOLDERS if name not in env)}",
            "Restart=on-failure",
            f"RestartSec={_RESTART_SECONDS}",
            "KillMode=mixed",
            "OOMPolicy=continue",
            f"Nice={_NICE}",
            "CPUWeight=30",
            "IOSchedulingClass=best-effort",
            "IOSchedulingPriority=7",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        _replace(self.file, "\n".join([*lines, ""]).encode())
        self._enabled.parent.mkdir(exist_ok=True)
        self._enabled.unlink(missing_ok=True)
        self._enabled.symlink_to(self.file)  # What `systemctl enable` does, but this needs no running manager.
        self._ask("daemon-reload")

    def read(self) -> tuple[list[str], dict[str, str]]:
        def words(key: str) -> list[str]:
            return shlex.split(" ".join(re.findall(f"(?m)^{key}=(.*)", text)).replace("%%", "%"))

        text = self.file.read_text(encoding="utf-8")
        command = [word.replace("$$", "$") for word in words("ExecStart")]
        env = dict(word.split("=", 1) for word in words("Environment"))
        return command[3:] if tuple(command[:3]) == self._BY_SHELL else command, env

    def remove(self) -> None:
        self._enabled.unlink(missing_ok=True)
        self.file.unlink()
        self._ask("daemon-reload")

    def start(self) -> bool:
        self._ask("reset-failed", self.NAME)
        return self._ask("start", self.NAME)

    def stop(self) -> None:
        self._ask("stop", "--no-block", self.NAME)

    def _ask(self, *words: str) -> bool:
        return _succeeds(["systemctl", "--user", *words], self._env)

    @staticmethod
    def _quoted(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%") + '"'


class _Launchd:
    NAME = "local.memd"

    def __init__(self, paths: Paths) -> None:
        self.file = Path(paths.home, "Library/LaunchAgents", f"{self.NAME}.plist")
        self._domain, self._env = f"gui/{os.getuid()}", paths.env

    def write(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        agent = {
            "Label": self.NAME,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(env),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": _RESTART_SECONDS,
            "Nice": _NICE,
            "LowPriorityIO": True,
        }
        _replace(self.file, plistlib.dumps(agent))

    def read(self) -> tuple[list[str], dict[str, str]]:
        agent = plistlib.loads(self.file.read_bytes())
        return list(agent["ProgramArguments"]), dict(agent["EnvironmentVariables"])

    def remove(self) -> None:
        self.file.unlink()

    def start(self) -> bool:
        """Loading the agent starts it, and fails if it is loaded already."""
        loaded = self._ask("bootstrap", self._domain, str(self.file))
        return loaded or self._ask("kickstart", f"{self._domain}/{self.NAME}")

    def stop(self) -> None:
        self._ask("bootout", f"{self._domain}/{self.NAME}")

    def _ask(self, *words: str) -> bool:
        return _succeeds(["launchctl", *words], self._env)


def installed(paths: Paths) -> Installed | None:
    """Return the service, whichever data folder it serves. This reads one file, and asks no manager."""
    if not os.path.lexists((manager := _manager(paths)).file):
        return None
    try:
        command, env = manager.read()
    except Exception:  # It was edited by hand, or masked.
        return Installed(manager.file, [], paths.data)
    return Installed(manager.file, command, Paths({"HOME": paths.home, **env}).data)


def install(paths: Paths, command: Sequence[str], variables: Sequence[str]) -> Path:
    """Have *command* run at each login, with memd's own variables and those named. Nothing is started."""
    if (found := installed(paths)) and not serves(found, paths):
        raise Conflict(f"The service is installed for {found.data}. Remove it first with: memd service uninstall")
    env = {name: paths.env[name] for name in (*_FOLDERS, *_VARIABLES, *variables) if paths.env.get(name)}
    for text in (*command, *env.values()):
        if re.search("[\0-\x1f\x7f\ud800-\udfff]", text):
            raise Invalid(f"A service cannot be given {text!a}, which has a control character or is not UTF-8.")
    manager = _manager(paths)
    try:
        manager.write([*command, *ARGUMENTS], env)
    except OSError as error:
        raise Denied(f"Cannot write {manager.file}: {error.strerror}.") from None
    return manager.file


def uninstall(paths: Paths) -> None:
    (manager := _manager(paths)).stop()
    try:
        manager.remove()
    except OSError as error:
        raise Denied(f"Cannot remove {manager.file}: {error.strerror}.") from None


def start(paths: Paths) -> bool:
    """Ask the manager for this data folder's daemon, and return whether it agreed."""
    if not ((found := installed(paths)) and serves(found, paths) and found.command_exists):
        return False
    _starts(paths).unlink(missing_ok=True)
    return _manager(paths).start()


def stop(paths: Paths) -> None:
    """Keep the manager from starting this data folder's daemon again, until the next `start` or login."""
    if (found := installed(paths)) and serves(found, paths):
        _manager(paths).stop()


def is_failing(paths: Paths) -> bool:
    """Count a start by the manager, and return whether there were too many. launchd would never give up."""
    now, recent = time.time(), list[str]()
    with suppress(OSError, ValueError):
        recent = [each for each in _starts(paths).read_text().split() if abs(now - float(each)) < STARTS_SECONDS]
    with suppress(OSError):
        _starts(paths).write_text(" ".join([*recent[-MOST_STARTS:], f"{now:.0f}"]))
    return len(recent) >= MOST_STARTS


def _starts(paths: Paths) -> Path:
    return Path(paths.data, "service.starts")


def serves(found: Installed, paths: Paths) -> bool:
    return os.path.realpath(found.data) == os.path.realpath(paths.data)


def _manager(paths: Paths) -> _Systemd | _Launchd:
    return _Launchd(paths) if sys.platform == "darwin" else _Systemd(paths)


def _replace(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    (draft := file.with_name(f".{file.name}.new")).write_bytes(content)
    draft.chmod(0o644)  # launchd refuses a file that others may write.
    draft.replace(file)


def _succeeds(command: list[str], env: Mapping[str, str]) -> bool:
    quiet = subprocess.DEVNULL
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(command, env=env, stdin=quiet, stdout=quiet, stderr=quiet, timeout=_MANAGER_SECONDS)
        return done.returncode == 0
    return False
