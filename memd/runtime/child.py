"""Child processes that cannot outlive the daemon.

A child's standard input is a pipe that nobody writes to. However the daemon ends, the pipe closes and the child exits.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any


class ChildDied(Exception):
    """The child ended, or did not answer in time."""


class Child:
    """Runs *module*, and exchanges pickled objects with it over some channels, each used by one thread at a time."""

    def __init__(self, module: str, env: Mapping[str, str], channels: int = 1) -> None:
        pairs = [Pipe() for _ in range(channels)]
        theirs = [pair[1].fileno() for pair in pairs]
        self._channels = [pair[0] for pair in pairs]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *map(str, theirs)],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=theirs,
        )
        for pair in pairs:
            pair[1].close()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def send(self, request: object, channel: int = 0) -> None:
        try:
            self._channels[channel].send(request)
        except OSError as error:
            raise ChildDied("its process ended") from error

    def has_news(self, timeout: float, channel: int = 0) -> bool:
        """Wait for an answer or for the child's end, and return whether either came."""
        return self._channels[channel].poll(timeout)

    def receive(self, timeout: float | None, channel: int = 0) -> Any:
        try:
            if timeout is not None and not self.has_news(timeout, channel):
                raise ChildDied("its process stopped answering")
            return self._channels[channel].recv()
        except (OSError, EOFError) as error:
            raise ChildDied("its process ended") from error

    def ask(self, request: object, timeout: float | None, channel: int = 0) -> Any:
        self.send(request, channel)
        return self.receive(timeout, channel)

    def close(self) -> None:
        """End the process. A thread that waits on it gets ChildDied."""
        self._process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()


def attach() -> list["Connection[Any, Any]"]:
    """In the child: tie this process's life to the daemon's, and return its channels."""

    def follow_parent() -> None:
        os.read(0, 1)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C on a foreground daemon reaches the whole group.
    threading.Thread(target=follow_parent, daemon=True).start()
    return [Connection(int(descriptor)) for descriptor in sys.argv[1:]]
