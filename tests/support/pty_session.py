"""Run a program on a real pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import termios
import time
from contextlib import suppress

_CONTROL_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]"  # Esc [1;33m
_SYSTEM_COMMAND = r"\x1b\][^\x07]*\x07"  # Esc ]0;title Bell
_ESCAPE = re.compile(f"{_CONTROL_SEQUENCE}|{_SYSTEM_COMMAND}")


class Pty:
    """A running *command* on a terminal of *size* (columns, rows). It is killed at the end of a `with` block."""

    def __init__(self, command, size=(120, 36), **env):
        self._controller, terminal = pty.openpty()
        termios.tcsetwinsize(terminal, size[::-1])
        env = os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | env
        self.process = subprocess.Popen(
            command, stdin=terminal, stdout=terminal, stderr=terminal, env=env, start_new_session=True
        )
        os.close(terminal)
        self._raw = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._controller)

    @property
    def output(self):
        """What was written since the last keys, without escape sequences."""
        return _ESCAPE.sub("", self._raw.decode(errors="replace"))

    def send(self, keys):
        """Type *keys*, and forget the output so far."""
        self.read()
        self._raw = b""
        os.write(self._controller, keys.encode())

    def read(self, seconds=0):
        """Take in what the program writes within *seconds*, and return `output`."""
        deadline = time.monotonic() + seconds
        while select.select([self._controller], [], [], max(0, deadline - time.monotonic()))[0]:
            try:
                self._raw += os.read(self._controller, 1 << 16)
            except OSError:  # It has ended.
                break
        return self.output

    def wait_for(self, text, seconds=60):
        """Read until *text* is in the output, or fail."""
        deadline = time.monotonic() + seconds
        while text not in self.read(0.003):
            assert time.monotonic() < deadline, f"{text!r} did not come:\n{self.output[-3000:]}"


def run_on_terminal(command, **env):
    """Run *command* on a terminal to its end, and return all that it wrote, with its escape sequences."""
    controller, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm", **env}
    output = b""
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=env):
        os.close(terminal)
        with open(controller, "rb", buffering=0) as screen, suppress(OSError):  # Linux raises at the end.
            while piece := screen.read(4096):
                output += piece
    return output.decode()
