"""The file format of memd's second copy of the store: frames that are each compressed and checked by themselves.

A frame is the magic bytes, the payload's length and CRC-32, and the payload, which is MessagePack under zstd. Damage
costs only the frames that it touches, since a reader goes on at the next magic bytes.
"""

import struct
from collections.abc import Iterator
from typing import Any
from zlib import crc32

import msgspec
import zstandard
from msgspec import Struct

MAGIC = b"\x89memd\r\n\x1a"
_PREFIX = struct.Struct(f"<{len(MAGIC)}sII")


class Summary(Struct, tag=True):
    """The first frame of a file, which says what the file is a copy of."""

    store: str
    """The store's identity."""
    format: int
    """The store's format: the number of migrations that it has had."""
    seq: int
    """The number of the store's latest change when the file was written."""
    time: int
    """When the file was written, in microseconds since the epoch."""
    fingerprint: str
    """A hash of the rows in the file, which shows whether the store still has the same."""
    counts: dict[str, int] = {}
    """How many rows each table of the store had. Only the file of the small tables (those with no seq) has this."""


class Rows(Struct, tag=True):
    """A frame with some rows of one table."""

    table: str
    columns: list[str]
    rows: list[Any]


class End(Struct, tag=True):
    """The last frame of a file, which shows that the file was not cut short."""


Frame = Summary | Rows | End
_DECODER = msgspec.msgpack.Decoder(Frame)


def encode(frame: Frame) -> bytes:
    """Return a frame as it is written to a file."""
    payload = zstandard.compress(msgspec.msgpack.encode(frame))
    return _PREFIX.pack(MAGIC, len(payload), crc32(payload)) + payload


def decode(payload: bytes) -> Frame:
    """Return the frame that has this payload."""
    frame: Frame = _DECODER.decode(zstandard.decompress(payload))
    return frame


def decode_all(raw: bytes) -> Iterator[Frame]:
    """Yield each intact frame in the bytes of a file."""
    return map(decode, payloads(raw))


def payloads(raw: bytes) -> Iterator[bytes]:
    """Yield the payload of each intact frame in the bytes of a file."""
    start = raw.find(MAGIC)
    while 0 <= start <= len(raw) - _PREFIX.size:
        _, length, checksum = _PREFIX.unpack_from(raw, start)
        end = start + _PREFIX.size + length
        payload = raw[start + _PREFIX.size : end]
        if payload and crc32(payload) == checksum:
            yield payload
            start = raw.find(MAGIC, end)
        else:
            start = raw.find(MAGIC, start + 1)


def is_intact(raw: bytes) -> bool:
    """Whether the bytes of a file are nothing but intact frames, of which the last is an end frame."""
    intact = list(payloads(raw))
    intact_bytes = sum(_PREFIX.size + len(payload) for payload in intact)
    return bool(intact) and intact_bytes == len(raw) and isinstance(decode(intact[-1]), End)
