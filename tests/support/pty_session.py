"""A program on a real pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import termios
import time

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07]*\x07)")


class Pty:
    def __init__(self, command, size=(120, 36), **env):
        self._own, other = pty.openpty()
        termios.tcsetwinsize(other, size[::-1])
        env = os.environ | {"TERM": "xterm-256color", "LANG": "C.UTF-8"} | env
        self.process = subprocess.Popen(
            command, stdin=other, stdout=other, stderr=other, env=env, start_new_session=True
        )
        os.close(other)
        self._raw = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._own)

    @property
    def output(self):
        """What was written since the last keys, without escape sequences."""
        return _ESCAPE.sub("", self._raw.decode(errors="replace"))

    def send(self, keys):
        self.read()
        self._raw = b""
        os.write(self._own, keys.encode())

    def read(self, seconds=0):
        deadline = time.monotonic() + seconds
        while select.select([self._own], [], [], max(0, deadline - time.monotonic()))[0]:
            try:
                self._raw += os.read(self._own, 1 << 16)
            except OSError:  # It has ended.
                break
        return self.output

    def wait_for(self, text, seconds=60):
        deadline = time.monotonic() + seconds
        while text not in self.read(0.003):
            assert time.monotonic() < deadline, f"{text!r} did not come:\n{self.output[-3000:]}"
