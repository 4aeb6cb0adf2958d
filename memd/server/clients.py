"""Keep track of the socket's clients, so that the daemon can go to sleep between their requests and not within one."""

import io
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Clients:
    """The connected clients. While they are frozen, none is added or removed, and nothing is read from any."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_idle: dict[socket.socket, bool] = {}

    def __len__(self) -> int:
        return len(self._is_idle)

    def accept(self, listening: socket.socket) -> socket.socket:
        """Add and return the next client of a socket that does not block. Raise OSError if there is none."""
        with self._lock:
            client, _ = listening.accept()
            self._is_idle[client] = False
        client.setblocking(True)  # On macOS it inherits the listening socket's mode.
        return client

    def add(self, client: socket.socket) -> None:
        """Add a client that is connected already."""
        self._set_idle(client, False)

    def remove(self, client: socket.socket) -> None:
        """Remove a client. Call this before closing its socket."""
        with self._lock:
            del self._is_idle[client]

    def await_request(self, client: socket.socket) -> None:
        """Count a client as idle until it sends something or leaves. What it sends is left to be read."""
        self._set_idle(client, True)
        try:
            client.recv(1, socket.MSG_PEEK)
        finally:
            self._set_idle(client, False)

    @contextmanager
    def frozen(self) -> Iterator[list[socket.socket] | None]:
        """Freeze the clients within this block. Yield them if all are idle, and otherwise None."""
        with self._lock:
            yield list(self._is_idle) if all(self._is_idle.values()) else None

    def _set_idle(self, client: socket.socket, is_idle: bool) -> None:
        with self._lock:
            self._is_idle[client] = is_idle


class RequestStream(io.RawIOBase):
    """What a client sends. Between two lines, the client counts as idle for as long as `may_idle` is true."""

    def __init__(self, client: socket.socket, clients: Clients) -> None:
        self.may_idle = True
        self._client = client
        self._clients = clients
        self._is_between_lines = True

    def readable(self) -> bool:
        """Return True."""
        return True

    def readinto(self, buffer: Any) -> int:
        """Wait for more bytes, put them into *buffer*, and return their number."""
        # A buffered reader asks for more only once it has handed out all the lines that it had.
        if self._is_between_lines and self.may_idle:
            self._clients.await_request(self._client)
        size = self._client.recv_into(buffer)
        self._is_between_lines = buffer[size - 1] == ord("\n") if size else False
        return size
