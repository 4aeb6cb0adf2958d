"""Listen on the daemon's Unix socket. Each connection has a thread, so a client that stalls holds up nobody else."""

import os
import socket
import threading
import time
from contextlib import closing, suppress

from memd.errors import Unavailable
from memd.protocol import MAX_CONNECTIONS
from memd.protocol.dispatching import Dispatch
from memd.runtime import rpc
from memd.server.connection import Connection, Subscribe

_RETRY_SECONDS = 0.1


class Listener:
    """Accepts connections at *path*, in a thread of its own, from the moment that it is made.

    The caller must hold the daemon's lock, since any socket that is already there is replaced.

    Args:
        dispatch: Answers the calls.
        subscribe: Returns the changes to tell a client of, once it has called the method `subscribe`.
    """

    def __init__(self, path: str, dispatch: Dispatch, subscribe: Subscribe | None = None) -> None:
        self._path = path
        self._dispatch = dispatch
        self._subscribe = subscribe
        self._connection_slots = threading.BoundedSemaphore(MAX_CONNECTIONS)
        self._closed = False
        self._unlink()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(path)
        os.chmod(path, 0o600)
        self._socket.listen(MAX_CONNECTIONS)
        threading.Thread(target=self._accept_until_closed, name="Listening", daemon=True).start()

    def close(self) -> None:
        """Remove the socket's file, so that no more clients connect. Those that are connected are still served."""
        self._closed = True
        self._unlink()

    def _unlink(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path)

    def _accept_until_closed(self) -> None:
        while not self._closed:
            try:
                client, _ = self._socket.accept()
            except OSError:  # Out of descriptors, for the moment.
                time.sleep(_RETRY_SECONDS)
                continue
            if not self._try_to_start_serving(client):
                busy = Unavailable(f"memd is busy. Its limit is {MAX_CONNECTIONS} connections.")
                with client, suppress(OSError):
                    client.sendall(rpc.refusal(busy))

    def _try_to_start_serving(self, client: socket.socket) -> bool:
        """Start a thread for a client. Return False if there is no room for another."""
        if not self._connection_slots.acquire(blocking=False):
            return False
        try:
            threading.Thread(target=self._serve, args=(client,), daemon=True).start()
        except RuntimeError:  # Out of threads or memory, for the moment.
            self._connection_slots.release()
            return False
        return True

    def _serve(self, client: socket.socket) -> None:
        try:
            with closing(Connection(client, self._dispatch, self._subscribe)) as connection, suppress(OSError):
                connection.serve()
        finally:
            self._connection_slots.release()
