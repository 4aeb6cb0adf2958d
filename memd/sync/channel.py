"""A TLS connection that carries frames: a length, the format, and compressed MessagePack."""

import re
import socket
import ssl
import struct
from contextlib import suppress
from multiprocessing.connection import wait

import msgspec
import zstandard

from memd.errors import Denied, Invalid, MemdError, Unavailable
from memd.sync.identity import id_of
from memd.sync.wire import FORMAT, Frame

TO_SYNC, TO_PAIR = b"S", b"P"
"""The one byte that is sent before TLS begins. A machine that is not paired yet cannot show a known certificate."""
GREETING_SECONDS, GREETING_BYTES = 5, 16 * 1024
_CONNECT_SECONDS = 2
_MOST_BYTES = 256 * 2**20
_HEAD = struct.Struct(">IH")
_ADDRESS = re.compile(r"(?:\[([\w:.%]+)\]|([\w.-]+))(?::(\d{1,5}))?|([\w.%]*:[\w.%]*:[\w:.%]*)")

Address = tuple[str, int]


def address_of(text: str, port: int) -> Address:
    """Read HOST or HOST:PORT."""
    if not (found := _ADDRESS.fullmatch(text.strip())) or not 0 < int(found[3] or 1) <= 65535:
        raise Invalid(f"{text!r} is not an address. Write HOST or HOST:PORT, with an IPv6 address in brackets.")
    return found[1] or found[2] or found[4], int(found[3] or port)


class Channel:
    """One thread uses it, and any may `close` it. A lost connection raises OSError."""

    def __init__(self, link: ssl.SSLSocket) -> None:
        self._link, self._closed = link, False
        self.host: str = link.getpeername()[0].removeprefix("::ffff:")
        self.own_host: str = link.getsockname()[0].removeprefix("::ffff:")
        shown = link.getpeercert(binary_form=True)
        self.peer = id_of(shown) if shown else None
        self.certificate = ssl.DER_cert_to_PEM_cert(shown) if shown else ""
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @classmethod
    def dial(cls, address: Address, purpose: bytes, context: ssl.SSLContext) -> "Channel":
        try:
            plain = socket.create_connection(address, _CONNECT_SECONDS)
        except UnicodeError:
            raise OSError("that is not a host's name") from None
        with plain:
            plain.settimeout(GREETING_SECONDS)
            plain.sendall(purpose)
            return cls(context.wrap_socket(plain))

    def allow(self, seconds: float) -> None:
        """Set how long the other side may be silent."""
        self._link.settimeout(seconds)

    def is_ready(self, seconds: float) -> bool:
        return bool(self._link.pending() or wait([self._link], seconds))  # Not every Python on macOS has `poll`.

    def send(self, frame: Frame) -> None:
        body = memoryview(zstandard.compress(msgspec.msgpack.encode(frame), 1))
        self._link.sendall(_HEAD.pack(len(body), FORMAT))
        for start in range(0, len(body), 2**16):  # The timeout is for each piece.
            self._link.sendall(body[start : start + 2**16])

    def receive(self, most: int = _MOST_BYTES) -> Frame:
        """A refusal is raised."""
        length, format = _HEAD.unpack(self._read(_HEAD.size))
        if format != FORMAT:
            with suppress(OSError):
                self.send(Frame())  # Its head tells the other side the same.
            where = "this machine" if format > FORMAT else "that machine"
            raise Unavailable(f"It syncs in format {format}, and this memd in {FORMAT}. Upgrade memd on {where}.")
        try:
            if length > most or not 0 <= zstandard.frame_content_size(body := self._read(length)) <= most:
                raise Invalid("It sent more at once than memd takes.")
            frame = msgspec.msgpack.decode(zstandard.decompress(body), type=Frame)
        except (zstandard.ZstdError, msgspec.DecodeError, RecursionError, UnicodeError):
            raise Invalid("It sent something that this memd cannot read. Upgrade memd on both machines.") from None
        if self._closed:
            raise ConnectionAbortedError
        if frame.refusal:
            raise Denied(frame.refusal)
        return frame

    def refuse(self, error: MemdError) -> None:
        with suppress(OSError):
            self.send(Frame(refusal=str(error)))

    def close(self) -> None:
        """Its own thread notices at once, and must then `release` it."""
        self._closed = True
        with suppress(OSError):
            socket.socket.shutdown(self._link, socket.SHUT_RDWR)  # SSLSocket's own would go on without TLS.

    def release(self) -> None:
        self._link.close()

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (piece := self._link.recv(min(size - len(data), 2**16))):
                raise ConnectionResetError("the connection was closed")
            data += piece
        return data
