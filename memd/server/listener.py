"""Listen on the daemon's Unix socket. Each connection has a thread, so a client that stalls holds up nobody else."""

import os
import select
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from memd.errors import Unavailable
from memd.protocol import MAX_CONNECTIONS
from memd.protocol.dispatching import Dispatch
from memd.runtime import rpc
from memd.server.clients import Clients
from memd.server.connection import Connection, Subscribe

_RETRY_SECONDS = 0.1


class Sockets(NamedTuple):
    """The socket that listens, and those of the connected clients."""

    listening: socket.socket
    clients: list[socket.socket]


class Listener:
    """Accepts connections at *path*, in a thread of its own, from the moment that it is made.

    The caller must hold the daemon's lock, since any socket that is already there is replaced.

    Args:
        dispatch: Answers the calls.
        subscribe: Returns the changes to tell a client of, once it has called the method `subscribe`.
        inherited: What `frozen` yielded before a sleep. These sockets are served, and no new one is made.
    """

    def __init__(
        self, path: str, dispatch: Dispatch, subscribe: Subscribe | None = None, inherited: Sockets | None = None
    ) -> None:
        self._path = path
        self._dispatch = dispatch
        self._subscribe = subscribe
        self._clients = Clients()
        self._closed = False
        self._socket, connected = inherited or Sockets(_listen(path), [])
        self._socket.setblocking(False)
        for client in connected:
            self._clients.add(client)
            self._admit(client)
        threading.Thread(target=self._accept_until_closed, name="Listening", daemon=True).start()

    @contextmanager
    def frozen(self) -> Iterator[Sockets | None]:
        """Begin no request within this block. Yield the sockets, or None if a client is subscribed or in a request."""
        with self._clients.frozen() as clients:
            yield None if clients is None else Sockets(self._socket, clients)

    def close(self) -> None:
        """Remove the socket's file, so that no more clients connect. Those that are connected are still served."""
        self._closed = True
        remove_socket(self._path)

    def _accept_until_closed(self) -> None:
        arrivals = select.poll()
        arrivals.register(self._socket, select.POLLIN)
        while not self._closed:
            arrivals.poll()
            try:
                client = self._clients.accept(self._socket)
            except OSError:  # Out of descriptors, for the moment.
                time.sleep(_RETRY_SECONDS)
                continue
            self._admit(client)

    def _admit(self, client: socket.socket) -> None:
        """Start a thread for a client, or turn it away if there is no room for another."""
        if len(self._clients) <= MAX_CONNECTIONS:
            with suppress(RuntimeError):  # Out of threads or memory, for the moment.
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()
                return
        self._clients.remove(client)
        busy = Unavailable(f"memd is busy. Its limit is {MAX_CONNECTIONS} connections.")
        with client, suppress(OSError):
            client.sendall(rpc.refusal(busy))

    def _serve(self, client: socket.socket) -> None:
        connection = Connection(client, self._clients, self._dispatch, self._subscribe)
        try:
            with suppress(OSError):
                connection.serve()
        finally:
            self._clients.remove(client)
            connection.close()


def remove_socket(path: str) -> None:
    """Remove a socket's file, if it is there."""
    with suppress(FileNotFoundError):
        os.unlink(path)


def _listen(path: str) -> socket.socket:
    remove_socket(path)
    listening = socket.socket(socket.AF_UNIX)
    listening.bind(path)
    os.chmod(path, 0o600)
    listening.listen(MAX_CONNECTIONS)
    return listening
