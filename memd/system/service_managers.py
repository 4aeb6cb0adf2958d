"""Drive the two managers that can run memd's login service: systemd on Linux, and launchd on macOS.

Both classes have the same methods, and `file` is the path of the service's definition.
"""

import os
import plistlib
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from memd.system.environment import FOLDER_VARIABLES
from memd.system.files import write_atomically
from memd.system.paths import Paths

MAX_STARTS = 5
STARTS_SECONDS = 600
"""A daemon that was started `MAX_STARTS` times within this long is taken to be failing."""
_NICE = 10  # The daemon's niceness: it yields the CPU to the user's own programs.
_RESTART_SECONDS = 5
_MANAGER_TIMEOUT_SECONDS = 15


class Systemd:
    """The login service as a systemd user unit."""

    NAME = "memd.service"
    # systemd takes no program whose path holds a quote, a backslash or a wildcard, so a shell runs such a program.
    _REFUSED_IN_PATH = re.compile(r"""["'\\$*?\[]""")
    _THROUGH_SHELL = ("/bin/sh", "-c", 'exec "$0" "$@"')

    def __init__(self, paths: Paths) -> None:
        base = paths.env.get("XDG_CONFIG_HOME", "")
        self.file = Path(base if os.path.isabs(base) else f"{paths.home}/.config", "systemd/user", self.NAME)
        self._enabling_link = self.file.parent / "default.target.wants" / self.NAME
        self._env = paths.env

    def write(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        """Write and enable a unit that runs *command* with the variables in *env*."""
        words = [*self._THROUGH_SHELL, *command] if self._REFUSED_IN_PATH.search(command[0]) else command
        lines = [
            "# Written by `memd service install`. To change it: systemctl --user edit memd",
            "[Unit]",
            "Description=memd, one memory for every AI agent",
            f"StartLimitIntervalSec={STARTS_SECONDS}",
            f"StartLimitBurst={2 * MAX_STARTS}",  # Twice memd's own limit, so that memd's applies first.
            "",
            "[Service]",
            f"ExecStart={' '.join(self._quote(word.replace('$', '$$')) for word in words)}",
            *(f"Environment={self._quote(f'{name}={value}')}" for name, value in env.items()),
            f"UnsetEnvironment={' '.join(name for name in FOLDER_VARIABLES if name not in env)}",
            "Restart=on-failure",
            f"RestartSec={_RESTART_SECONDS}",
            "KillMode=mixed",  # SIGTERM goes to the daemon alone, and SIGKILL to whatever is left.
            "OOMPolicy=continue",  # The daemon lives on if a child process is killed for lack of memory.
            f"Nice={_NICE}",
            "CPUWeight=30",  # The default is 100.
            "IOSchedulingClass=best-effort",
            "IOSchedulingPriority=7",  # The lowest.
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        _write_service_file(self.file, "\n".join([*lines, ""]).encode())
        self._enabling_link.parent.mkdir(exist_ok=True)
        self._enabling_link.unlink(missing_ok=True)
        # This is what `systemctl enable` does, but it needs no running manager.
        self._enabling_link.symlink_to(self.file)
        self._systemctl("daemon-reload")

    def read(self) -> tuple[list[str], dict[str, str]]:
        """Return the command and the variables in the unit."""

        def words_of(key: str) -> list[str]:
            return shlex.split(" ".join(re.findall(f"(?m)^{key}=(.*)", text)).replace("%%", "%"))

        text = self.file.read_text(encoding="utf-8")
        command = [word.replace("$$", "$") for word in words_of("ExecStart")]
        env = dict(word.split("=", 1) for word in words_of("Environment"))
        if tuple(command[: len(self._THROUGH_SHELL)]) == self._THROUGH_SHELL:
            command = command[len(self._THROUGH_SHELL) :]
        return command, env

    def remove(self) -> None:
        """Disable and delete the unit."""
        self._enabling_link.unlink(missing_ok=True)
        self.file.unlink()
        self._systemctl("daemon-reload")

    def start(self) -> bool:
        """Ask systemd to start the unit, and return whether it agreed."""
        self._systemctl("reset-failed", self.NAME)
        return self._systemctl("start", self.NAME)

    def stop(self) -> None:
        """Ask systemd to stop the unit, without waiting."""
        self._systemctl("stop", "--no-block", self.NAME)

    def _systemctl(self, *words: str) -> bool:
        return _run_quietly(["systemctl", "--user", *words], self._env)

    @staticmethod
    def _quote(text: str) -> str:
        return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%") + '"'


class Launchd:
    """The login service as a launchd agent, which is macOS's name for a per-user service, and no AI agent."""

    NAME = "local.memd"

    def __init__(self, paths: Paths) -> None:
        self.file = Path(paths.home, "Library/LaunchAgents", f"{self.NAME}.plist")
        self._domain = f"gui/{os.getuid()}"
        self._env = paths.env

    def write(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        """Write an agent that runs *command* with the variables in *env*."""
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
        _write_service_file(self.file, plistlib.dumps(agent))

    def read(self) -> tuple[list[str], dict[str, str]]:
        """Return the command and the variables in the agent's file."""
        agent = plistlib.loads(self.file.read_bytes())
        return list(agent["ProgramArguments"]), dict(agent["EnvironmentVariables"])

    def remove(self) -> None:
        """Delete the agent's file."""
        self.file.unlink()

    def start(self) -> bool:
        """Ask launchd to start the agent, and return whether it agreed."""
        # Loading the agent starts it, and fails if it is loaded already.
        loaded = self._launchctl("bootstrap", self._domain, str(self.file))
        return loaded or self._launchctl("kickstart", f"{self._domain}/{self.NAME}")

    def stop(self) -> None:
        """Unload the agent, which stops it."""
        self._launchctl("bootout", f"{self._domain}/{self.NAME}")

    def _launchctl(self, *words: str) -> bool:
        return _run_quietly(["launchctl", *words], self._env)


def _write_service_file(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, content, mode=0o644)  # launchd refuses a file that others may write.


def _run_quietly(command: list[str], env: Mapping[str, str]) -> bool:
    """Run a command with its output discarded, and return whether it succeeded."""
    null = subprocess.DEVNULL
    try:
        result = subprocess.run(
            command, env=env, stdin=null, stdout=null, stderr=null, timeout=_MANAGER_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return result.returncode == 0
