"""The Unix socket. Each connection has a thread, so a client that stalls holds up nobody else."""

import os
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any, BinaryIO, Protocol

from memd.errors import Denied, Invalid, Unavailable
from memd.protocol import MAX_CONNECTIONS, MAX_REQUEST_BYTES, Change
from memd.protocol.dispatching import Dispatch
from memd.protocol.grants import OWNER_GRANT
from memd.runtime import request
from memd.runtime.logs import log_failure
from memd.server import rpc

SMALL_BYTES, MOST_LARGE, LARGE_WAIT_SECONDS = 2**18, 4, 60
_large = threading.BoundedSemaphore(MOST_LARGE)


class Subscription(Protocol):
    """The changes that one client is told of."""

    def __iter__(self) -> Iterator[Change]: ...

    def close(self) -> None:
        """End the iteration, from any thread."""


class Listener:
    """The caller must hold the daemon's lock, since any socket that is already there is replaced."""

    def __init__(self, path: str, dispatch: Dispatch, subscribe: Callable[[], Subscription] | None = None) -> None:
        self._path, self._dispatch, self._subscribe = path, dispatch, subscribe
        self._places = threading.BoundedSemaphore(MAX_CONNECTIONS)
        self._closed = False
        self._unlink()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(path)
        os.chmod(path, 0o600)
        self._socket.listen(MAX_CONNECTIONS)
        threading.Thread(target=self._accept, name="Listening", daemon=True).start()

    def close(self) -> None:
        self._closed = True
        self._unlink()

    def _unlink(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path)

    def _accept(self) -> None:
        while not self._closed:
            try:
                link, _ = self._socket.accept()
            except OSError:  # Out of descriptors, for now.
                time.sleep(0.1)
                continue
            if self._places.acquire(blocking=False):
                with suppress(RuntimeError):  # Out of threads or memory, for now.
                    threading.Thread(target=self._serve, args=(link,), daemon=True).start()
                    continue
                self._places.release()
            with link, suppress(OSError):
                link.sendall(rpc.refusal(Unavailable(f"memd is busy. Its limit is {MAX_CONNECTIONS} connections.")))

    def _serve(self, link: socket.socket) -> None:
        try:
            with closing(_Connection(link, self._dispatch, self._subscribe)) as connection, suppress(OSError):
                connection.serve()
        finally:
            self._places.release()


class _Connection:
    """Calls are answered in order. After `subscribe`, a second thread sends notifications between the answers."""

    def __init__(self, link: socket.socket, dispatch: Dispatch, subscribe: Callable[[], Subscription] | None) -> None:
        self._link, self._dispatch, self._subscribe = link, dispatch, subscribe
        self._subscription: Subscription | None = None
        self._sending = threading.Lock()

    def serve(self) -> None:
        if peer_uid(self._link) != os.getuid():
            self._send(rpc.refusal(Denied("This memd belongs to another user.")))
            return
        request.has_client_left.set(self._has_left)
        with self._link.makefile("rb") as stream:
            while line := stream.readline(SMALL_BYTES):
                before = self._subscription
                try:
                    self._send(self._answer(line) if line.endswith(b"\n") else self._answer_large(line, stream))
                except (Invalid, Unavailable) as error:
                    self._send(rpc.refusal(error))
                    while line and not line.endswith(b"\n"):
                        line = stream.readline(2**16)
                if self._subscription is not before:
                    threading.Thread(target=self._notify, args=(self._subscription,), daemon=True).start()

    def close(self) -> None:
        if self._subscription:
            self._subscription.close()
        self._hang_up()
        with self._sending:  # The descriptor's number must not be given out again while a send is using it.
            self._link.close()

    def _answer(self, line: bytes) -> bytes:
        return rpc.answer(line, self._call) if line.strip() else b""

    def _answer_large(self, start: bytes, stream: BinaryIO) -> bytes:
        """Only a few are held at once, or every connection could take the memory of one. A refusal is raised."""
        if not _large.acquire(timeout=LARGE_WAIT_SECONDS):
            raise Unavailable(f"memd is busy with {MOST_LARGE} other large requests.")
        try:
            self._link.settimeout(LARGE_WAIT_SECONDS)  # A client that stalls halfway is hung up on, and gives way.
            line = start + stream.readline(MAX_REQUEST_BYTES + 1 - len(start))
            self._link.settimeout(None)
            if len(line) > MAX_REQUEST_BYTES and not line.endswith(b"\n"):
                raise Invalid(f"A request is at most {MAX_REQUEST_BYTES >> 20} MiB.")
            return self._answer(line)
        finally:
            _large.release()

    def _call(self, method: str, params: dict[str, Any]) -> object:
        result = self._dispatch(OWNER_GRANT, method, params)
        if method == "subscribe" and self._subscribe and not self._subscription:
            self._subscription = self._subscribe()
        return result

    def _notify(self, subscription: Subscription) -> None:
        try:
            for change in subscription:
                self._send(rpc.notification("changed", change))
        except Exception as error:
            if not isinstance(error, OSError | Unavailable):
                log_failure("subscribe", error)
            self._hang_up()  # The client must not go on waiting for changes that will never come.

    def _send(self, data: bytes) -> None:
        with self._sending:
            self._link.sendall(data)

    def _has_left(self) -> bool:
        """A client that has only finished sending is still there, so reading would not tell."""
        try:
            self._link.send(b"", socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return False

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)


def peer_uid(link: socket.socket) -> int:
    if sys.platform == "darwin":
        return int(struct.unpack_from("2I", link.getsockopt(0, 1, 76))[1])  # LOCAL_PEERCRED gives a `struct xucred`.
    return int(struct.unpack("3I", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])
