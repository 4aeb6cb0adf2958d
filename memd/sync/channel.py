"""Send and receive frames over a TLS connection to another machine.

On the wire, a frame is a header with its length and the sync format, and then a `Frame` as compressed MessagePack.
"""

import socket
import ssl
import struct
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Self

import msgspec
import zstandard

from memd.errors import Denied, Invalid, MemdError, Unavailable
from memd.sync.address import Address
from memd.sync.identity import certificate_id
from memd.sync.wire import FORMAT, Frame

# A caller sends one of these bytes before TLS begins, since a machine that is not paired yet has no known certificate.
TO_SYNC = b"S"
TO_PAIR = b"P"

# Limits on the TLS handshake and the first frames, which may be a stranger's.
GREETING_SECONDS = 5
GREETING_BYTES = 16 * 1024

_CONNECT_SECONDS = 2
_MAX_FRAME_BYTES = 256 * 2**20
_PIECE_BYTES = 64 * 1024
_FASTEST_COMPRESSION = 1
_HEADER = struct.Struct(">IH")  # The body's length, and the format.
_IPV4_IN_IPV6 = "::ffff:"  # A dual-stack socket puts this before an IPv4 address.


class Channel:
    """An open TLS connection. One thread uses it, and any thread may `interrupt` it. Its loss raises OSError."""

    def __init__(self, link: ssl.SSLSocket) -> None:
        self._socket = link
        self._is_interrupted = False
        self.remote_host: str = link.getpeername()[0].removeprefix(_IPV4_IN_IPV6)
        self.own_host: str = link.getsockname()[0].removeprefix(_IPV4_IN_IPV6)
        certificate = link.getpeercert(binary_form=True)
        self.remote_id = certificate_id(certificate) if certificate else None
        """The id of the machine at the other end, if it has shown a certificate."""
        self.remote_certificate = ssl.DER_cert_to_PEM_cert(certificate) if certificate else ""
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @classmethod
    def dial(cls, address: Address, purpose: bytes, context: ssl.SSLContext) -> Self:
        """Connect to another machine. *purpose* is TO_SYNC or TO_PAIR. Raise OSError if it cannot be reached."""
        try:
            plain_socket = socket.create_connection(address, _CONNECT_SECONDS)
        except UnicodeError:
            raise OSError("that is not a host's name") from None
        with plain_socket:
            plain_socket.settimeout(GREETING_SECONDS)
            plain_socket.sendall(purpose)
            return cls(context.wrap_socket(plain_socket))

    def set_timeout(self, seconds: float) -> None:
        """Set how long the other side may be silent before a send or a receive fails."""
        self._socket.settimeout(seconds)

    def wait_for_data(self, seconds: float) -> bool:
        """Wait at most *seconds* for something to receive, and return whether there is something."""
        return bool(self._socket.pending() or wait([self._socket], seconds))  # Not every Python on macOS has `poll`.

    def send(self, frame: Frame) -> None:
        """Send one frame."""
        body = memoryview(zstandard.compress(msgspec.msgpack.encode(frame), _FASTEST_COMPRESSION))
        self._socket.sendall(_HEADER.pack(len(body), FORMAT))
        # The timeout applies to each call, and a large frame on a slow network must not run into it.
        for start in range(0, len(body), _PIECE_BYTES):
            self._socket.sendall(body[start : start + _PIECE_BYTES])

    def receive(self, max_bytes: int = _MAX_FRAME_BYTES) -> Frame:
        """Wait for the next frame, and return it.

        Raises:
            Unavailable: The other machine syncs in another format.
            Invalid: The frame is unreadable, or has more than *max_bytes* before or after it is decompressed.
            Denied: The frame is the other machine's refusal.
        """
        length, their_format = _HEADER.unpack(self._read(_HEADER.size))
        self._check_format(their_format)
        frame = self._read_frame(length, max_bytes)
        if self._is_interrupted:
            raise ConnectionAbortedError
        if frame.refusal:
            raise Denied(frame.refusal)
        return frame

    def refuse(self, error: MemdError) -> None:
        """Tell the other machine why this one will not go on, if it can still be told."""
        with suppress(OSError):
            self.send(Frame(refusal=str(error)))

    def interrupt(self) -> None:
        """End the connection. The thread that uses the channel gets an OSError at once, and must then `release` it."""
        self._is_interrupted = True
        with suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # SSLSocket's own would go on without TLS.

    def release(self) -> None:
        """Close the socket. Only the thread that uses the channel may do so."""
        self._socket.close()

    def _check_format(self, their_format: int) -> None:
        if their_format == FORMAT:
            return
        with suppress(OSError):
            self.send(Frame())  # Its header shows the mismatch to the other side too.
        older = "this machine" if their_format > FORMAT else "that machine"
        raise Unavailable(f"It syncs in format {their_format}, and this memd in {FORMAT}. Upgrade memd on {older}.")

    def _read_frame(self, length: int, max_bytes: int) -> Frame:
        too_large = "It sent more at once than memd takes."
        if length > max_bytes:
            raise Invalid(too_large)
        body = self._read(length)
        try:
            if not 0 <= zstandard.frame_content_size(body) <= max_bytes:  # A size that is not stated is -1.
                raise Invalid(too_large)
            return msgspec.msgpack.decode(zstandard.decompress(body), type=Frame)
        except (zstandard.ZstdError, msgspec.DecodeError, RecursionError, UnicodeError):
            raise Invalid("It sent something that this memd cannot read. Upgrade memd on both machines.") from None

    def _read(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            piece = self._socket.recv(min(size - len(data), _PIECE_BYTES))
            if not piece:
                raise ConnectionResetError("the connection was closed")
            data += piece
        return data
