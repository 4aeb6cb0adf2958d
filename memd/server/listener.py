"""The Unix socket. Each connection has a thread, so a client that stalls holds up nobody else."""

import os
import socket
import struct
import sys
import threading
import time
from contextlib import suppress

from memd.errors import Denied, Invalid, Unavailable
from memd.protocol import MAX_CONNECTIONS, MAX_REQUEST_BYTES
from memd.server import rpc


class Listener:
    """The caller must hold the daemon's lock, since any socket that is already there is replaced."""

    def __init__(self, path: str, dispatch: rpc.Dispatch) -> None:
        self._path, self._dispatch = path, dispatch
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
                threading.Thread(target=self._serve, args=(link,), daemon=True).start()
                continue
            with link, suppress(OSError):
                link.sendall(rpc.refusal(Unavailable(f"memd already has {MAX_CONNECTIONS} connections.")))

    def _serve(self, link: socket.socket) -> None:
        try:
            with link, link.makefile("rb") as stream, suppress(OSError):
                if peer_uid(link) != os.getuid():
                    link.sendall(rpc.refusal(Denied("This memd belongs to another user.")))
                    return
                while line := stream.readline(MAX_REQUEST_BYTES + 1):
                    if len(line) > MAX_REQUEST_BYTES and not line.endswith(b"\n"):
                        link.sendall(rpc.refusal(Invalid(f"A request is at most {MAX_REQUEST_BYTES >> 20} MiB.")))
                        while line and not line.endswith(b"\n"):
                            line = stream.readline(2**16)
                    elif line.strip():
                        link.sendall(rpc.answer(line, self._dispatch))
        finally:
            self._places.release()


def peer_uid(link: socket.socket) -> int:
    if sys.platform == "darwin":
        return int(struct.unpack_from("2I", link.getsockopt(0, 1, 76))[1])  # LOCAL_PEERCRED gives a `struct xucred`.
    return int(struct.unpack("3I", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])
