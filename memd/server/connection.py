"""Serve one client of the Unix socket: read its requests, a line each, and send the replies and notifications."""

import io
import os
import socket
import struct
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, Protocol

from memd.errors import Denied, Invalid, Unavailable
from memd.protocol import MAX_REQUEST_BYTES, Change
from memd.protocol.dispatching import Dispatch
from memd.protocol.grants import OWNER_GRANT
from memd.runtime import request, rpc
from memd.runtime.logs import log_failure
from memd.server.clients import Clients, RequestStream

SMALL_REQUEST_BYTES = 256 * 2**10
MAX_LARGE_REQUESTS = 4
"""At most this many requests above SMALL_REQUEST_BYTES are held at once, which bounds the memory that they take."""
LARGE_WAIT_SECONDS = 60
"""How long a large request waits for its turn, and how long its client may stall."""
_SKIPPED_BYTES = 64 * 2**10
# From macOS's <sys/un.h> and <sys/ucred.h>.
_SOL_LOCAL = 0
_LOCAL_PEERCRED = 1
_XUCRED_BYTES = 76

_large_request_slots = threading.BoundedSemaphore(MAX_LARGE_REQUESTS)


class Subscription(Protocol):
    """The changes that one client is told of."""

    def __iter__(self) -> Iterator[Change]: ...

    def close(self) -> None:
        """End the iteration, from any thread."""


Subscribe = Callable[[], Subscription]


class Connection:
    """Answers a client's calls in order. After `subscribe`, a second thread sends notifications between the answers."""

    def __init__(
        self, client: socket.socket, clients: Clients, dispatch: Dispatch, subscribe: Subscribe | None
    ) -> None:
        self._socket = client
        self._requests = RequestStream(client, clients)
        self._dispatch = dispatch
        self._subscribe = subscribe
        self._subscription: Subscription | None = None
        self._send_lock = threading.Lock()

    def serve(self) -> None:
        """Answer calls, with full access, until the client has sent its last. A client of another user is refused."""
        if _peer_uid(self._socket) != os.getuid():
            self._send(rpc.refusal(Denied("This memd belongs to another user.")))
            return
        request.has_client_left.set(self._has_client_left)
        with io.BufferedReader(self._requests) as stream:
            while start := stream.readline(SMALL_REQUEST_BYTES):
                was_subscribed = self._subscription is not None
                self._serve_request(start, stream)
                if self._subscription and not was_subscribed:  # The reply must come before the first notification.
                    threading.Thread(target=self._notify, args=(self._subscription,), daemon=True).start()

    def close(self) -> None:
        """End the subscription, if any, and close the socket."""
        if self._subscription:
            self._subscription.close()
        self._hang_up()
        with self._send_lock:  # The descriptor's number must not be given out again while a send is using it.
            self._socket.close()

    def _serve_request(self, start: bytes, stream: BinaryIO) -> None:
        """Reply to the line that begins with *start*. The rest of it, if any, is still in *stream*."""
        if start.endswith(b"\n"):
            self._send(self._answer(start))
            return
        try:
            self._send(self._answer_large(start, stream))
        except (Invalid, Unavailable) as error:
            self._send(rpc.refusal(error))
            _skip_rest_of_line(stream)

    def _answer(self, line: bytes) -> bytes:
        return rpc.answer(line, self._call) if line.strip() else b""

    def _answer_large(self, start: bytes, stream: BinaryIO) -> bytes:
        """Read the rest of a long line and return its reply. Raise if it is too long, or its turn does not come."""
        if not _large_request_slots.acquire(timeout=LARGE_WAIT_SECONDS):
            raise Unavailable(f"memd is busy with {MAX_LARGE_REQUESTS} other large requests.")
        try:
            self._socket.settimeout(LARGE_WAIT_SECONDS)  # A client that stalls halfway is cut off, freeing its slot.
            line = start + stream.readline(MAX_REQUEST_BYTES + 1 - len(start))
            self._socket.settimeout(None)
            if len(line) > MAX_REQUEST_BYTES and not line.endswith(b"\n"):
                raise Invalid(f"A request is at most {MAX_REQUEST_BYTES // 2**20} MiB.")
            return self._answer(line)
        finally:
            _large_request_slots.release()

    def _call(self, method: str, params: dict[str, Any]) -> object:
        result = self._dispatch(OWNER_GRANT, method, params)
        if method == "subscribe" and self._subscribe and not self._subscription:
            self._subscription = self._subscribe()
            self._requests.may_idle = False  # A subscription would not outlast a sleep.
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
        with self._send_lock:
            self._socket.sendall(data)

    def _has_client_left(self) -> bool:
        try:
            # Reading would not tell, since a client that has only finished sending is still there.
            self._socket.send(b"", socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return False

    def _hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


def _skip_rest_of_line(stream: BinaryIO) -> None:
    while piece := stream.readline(_SKIPPED_BYTES):
        if piece.endswith(b"\n"):
            return


def _peer_uid(client: socket.socket) -> int:
    """Return the id of the user whose process is at the other end of a Unix socket."""
    if sys.platform == "darwin":
        xucred = client.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_BYTES)
        _version, uid = struct.unpack_from("2I", xucred)
    else:
        ucred = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3I"))
        _pid, uid, _gid = struct.unpack("3I", ucred)
    return int(uid)
