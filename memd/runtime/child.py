"""Start child processes that cannot outlive the daemon, and exchange objects with them.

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
    """A running child process, with which pickled objects are exchanged over numbered channels.

    The process runs *module*, which must call `attach`. Only one thread at a time may use a channel.
    """

    def __init__(self, module: str, env: Mapping[str, str], channels: int = 1) -> None:
        pipes = [Pipe() for _ in range(channels)]
        self._channels = [our_end for our_end, _ in pipes]
        descriptors = [child_end.fileno() for _, child_end in pipes]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *map(str, descriptors)],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=descriptors,
        )
        for _, child_end in pipes:
            child_end.close()

    @property
    def is_alive(self) -> bool:
        """Whether the process is still running."""
        return self._process.poll() is None

    def send(self, request: object, channel: int = 0) -> None:
        """Send an object to the child. Raise ChildDied if the child has ended."""
        try:
            self._channels[channel].send(request)
        except OSError as error:
            raise ChildDied("its process ended") from error

    def poll(self, timeout: float, channel: int = 0) -> bool:
        """Wait for an answer or for the child's end, and return whether either came."""
        return self._channels[channel].poll(timeout)

    def receive(self, timeout: float | None, channel: int = 0) -> Any:
        """Return the child's next answer. Raise ChildDied if the child ends, or is silent for *timeout* seconds."""
        try:
            if timeout is not None and not self.poll(timeout, channel):
                raise ChildDied("its process stopped answering")
            return self._channels[channel].recv()
        except (OSError, EOFError) as error:
            raise ChildDied("its process ended") from error

    def ask(self, request: object, timeout: float | None, channel: int = 0) -> Any:
        """Send a request and return the answer. Raise ChildDied as `receive` does."""
        self.send(request, channel)
        return self.receive(timeout, channel)

    def close(self) -> None:
        """End the process. A thread that waits on it gets ChildDied."""
        self._process.kill()
        self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()


class OnDemandChild:
    """A child process that is started when there is work for it, and stopped in between to give its memory back.

    One thread calls `get_or_start` and `stop_process`. Any thread may read `current` or call `close`.
    """

    def __init__(self, module: str, env: Mapping[str, str], channels: int = 1) -> None:
        self.current: Child | None = None
        """The child that was last started, until `stop_process`. It may have died since."""
        self.is_closed = False
        self._module = module
        self._env = env
        self._channels = channels

    def get_or_start(self) -> Child:
        """Return the current child, and start one if there is none. Raise ChildDied after `close`."""
        if self.is_closed:
            raise ChildDied("memd is stopping")
        if not self.current:
            self.current = Child(self._module, self._env, self._channels)
        return self.current

    def stop_process(self) -> None:
        """End the current child, if there is one. The next `get_or_start` starts another."""
        child = self.current
        self.current = None
        if child:
            child.close()

    def close(self) -> None:
        """End the current child, and start no other. A thread that waits on the child gets ChildDied."""
        self.is_closed = True
        if child := self.current:
            child.close()


def attach() -> list["Connection[Any, Any]"]:
    """In the child: tie this process's life to the daemon's, and return its channels."""

    def exit_with_parent() -> None:
        os.read(0, 1)  # Blocks until the daemon's end of standard input is closed.
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C on a foreground daemon reaches the whole group.
    threading.Thread(target=exit_with_parent, daemon=True).start()
    return [Connection(int(descriptor)) for descriptor in sys.argv[1:]]
