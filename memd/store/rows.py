"""The tables' rows, and how a text is kept in one."""

import threading
from functools import lru_cache
from zlib import crc32

import zstandard
from msgspec import Struct

from memd.model.messages import Speaker
from memd.protocol import Role
from memd.text.clean import sanitize
from memd.text.redact import GENERATION, MARKER

TITLE_CHARS = 100
# DuckDB's own zstd unpacks 2,048 rows to fetch one, which took 3 ms a hit. So long texts are packed one by one.
_PACK_FROM_BYTES = 512
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # No UTF-8 text starts so.


class StoredSession(Struct):
    key: int
    seq: int
    id: int
    native_id: str
    agent: str
    actor: str
    project: str | None = None
    cwd: str | None = None
    path: str | None = None
    parent: int = 0
    title: str | None = None
    started: int = 0
    updated: int = 0
    messages: int = 0
    opening: str | None = None
    """The start of the message that names the session when the agent gave it no title."""
    opener: int = 0
    opener_rank: int = 0
    machine: str | None = None
    edition: int = 0
    speaker: Speaker = "assumed"
    folder_hint: str | None = None

    @property
    def machine_name(self) -> str | None:
        return self.machine and self.machine.partition(" ")[2]

    @property
    def name(self) -> str:
        return self.title or self.opening or ""

    def seniority(self) -> tuple[bool, int, int]:
        """Of the sessions that share a message, the least is the one where it was first said."""
        return bool(self.parent), self.started, self.updated


class StoredMessage(Struct, gc=False):
    key: int
    seq: int
    id: int
    native_id: str | None
    version: int
    """0 for a copy. Otherwise 1, and one more for each change."""
    digest: int
    role: Role
    time: int
    scripted: bool
    tool: str | None
    call: str | None
    detail: str | None
    settled: bool
    length: int
    body: bytes
    folders: str | None

    @property
    def text(self) -> str:
        return unpack(self.body)


class Place(Struct, gc=False):
    seq: int
    session: int
    message: int
    part: int
    inherited: bool


def opener_rank(role: str, text: str, time: int) -> int:
    """The earliest prompt names a session; failing that a command, another agent's prompt, or a reply."""
    return {"user": int(text.startswith(("/", "!"))), "other": 2}.get(role, 3) << 59 | time


def digest_of(role: str, raw: bytes) -> int:
    return crc32(raw, crc32(role.encode())) << 31 | len(raw)


def earlier_digests(role: str, text: str, stored: str, limit: int) -> tuple[int, ...]:
    """Return the other digests that earlier releases gave *text*, which today's redaction turns into *stored*."""
    if MARKER not in stored:
        return ()
    earlier = {sanitize(text, limit, generation) for generation in range(1, GENERATION)} - {stored}
    return tuple(digest_of(role, each.encode()) for each in earlier)


def pack(raw: bytes, compressor: zstandard.ZstdCompressor) -> bytes:
    return compressor.compress(raw) if len(raw) >= _PACK_FROM_BYTES else raw


@lru_cache(16)
def _decompressor(thread: int) -> zstandard.ZstdDecompressor:
    """Making one takes longer than using it, and two threads cannot share one."""
    return zstandard.ZstdDecompressor()


def unpack(body: bytes) -> str:
    return (_decompressor(threading.get_ident()).decompress(body) if body.startswith(_ZSTD_MAGIC) else body).decode()
