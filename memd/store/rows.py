"""The rows of the tables `sessions`, `messages` and `places`, and how a message's text is kept in its row.

A row's id is the same on every machine, whereas its key is valid only in this store. A seq is a number from one rising
counter, which a row gets whenever it changes. Times are microseconds since the epoch. The fields that
`memd.model.messages` also has are explained there.
"""

import threading
from functools import lru_cache
from operator import attrgetter
from zlib import crc32

import zstandard
from msgspec import Struct

from memd.model.messages import Speaker
from memd.protocol import Role
from memd.text.clean import sanitize
from memd.text.redact import GENERATION, MARKER
from memd.text.titles import Opener, has_subject, opener_kind

_MIN_COMPRESSED_BYTES = 512
"""Longer texts are compressed one by one. DuckDB's own zstd unpacks 2,048 rows to fetch one, which took 3 ms a hit."""
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # No valid UTF-8 starts with these bytes, so they mark a compressed body.
_LENGTH_BITS = 31
"""The low bits of a digest, which hold the text's length in bytes."""
_TIME_BITS = 59
"""The low bits of an `opener_rank`, which hold the message's time. The high bits hold its `Opener` kind."""
_BEST_KIND = {"user": Opener.PLAN, "other": Opener.PLAN, "assistant": Opener.REPLY, "tool": Opener.COMMIT}


class StoredSession(Struct):
    """A row of `sessions`: one conversation with an agent."""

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
    """For a subagent's session, the id of the session that started it. Otherwise 0."""
    title: str | None = None
    started: int = 0
    """The time of its first message."""
    updated: int = 0
    """The time of its last message."""
    messages: int = 0
    """How many messages it has."""
    opening: str | None = None
    """A line from the `opener` message, which stands in for a missing title."""
    opener: int = 0
    """The key of the message that names the session when the agent gave it no title, or 0."""
    opener_rank: int = 0
    """How well that message names the session. A message of a lower rank takes its place."""
    machine: str | None = None
    """If it is from another machine, that machine's id, a space, and its name."""
    edition: int = 0
    """How often its title, folder, parent, speaker or actor has changed. In a sync, the higher edition wins."""
    speaker: Speaker = "assumed"
    folder_hint: str | None = None
    checkout: str | None = None
    """The project that its folder has by itself, while that is joined to `project`. Otherwise None."""
    origin_remote: int = 0
    """With `upstream_remote`, the git remotes that it has shown for its folder. See `checkouts.ShownRemotes`."""
    upstream_remote: int = 0

    @property
    def own_project(self) -> str | None:
        """The project that its folder has by itself, whatever that has been joined to."""
        return self.checkout or self.project

    @property
    def is_scripted(self) -> bool:
        """Whether a program passed its prompts in, and nothing says that a person wrote them."""
        return self.speaker == "unknown"

    @property
    def machine_name(self) -> str | None:
        """The name of the machine that the session is from, or None for this machine."""
        return self.machine and self.machine.partition(" ")[2]

    @property
    def name(self) -> str:
        """What to call the session: its title, unless it has none or one that says less than its opening."""
        if self.title and self.opening and not self.parent and self.opener_kind <= Opener.COMMIT:
            return self.title if has_subject(self.title) else self.opening
        return self.title or self.opening or ""

    @property
    def opener_kind(self) -> Opener:
        """What kind of message the opener is, if there is one."""
        return Opener(self.opener_rank >> _TIME_BITS)

    def seniority(self) -> tuple[bool, int, int]:
        """Return a sort key. Of the sessions that share a message, the first is where the message was first said."""
        return bool(self.parent), self.started, self.updated


class _CopiedFields(Struct, gc=False):
    """The fields of a stored message that are copied as they are from the `MessageRow` field of the same name."""

    id: int
    native_id: str | None
    role: Role
    scripted: bool
    tool: str | None
    call: str | None
    detail: str | None
    settled: bool
    """Whether the distiller is to skip the message."""


copied_fields = attrgetter(*_CopiedFields.__struct_fields__)
"""Returns those fields of a `MessageRow`, as the first arguments for a `StoredMessage`."""


class StoredMessage(_CopiedFields, gc=False):
    """A row of `messages`. A message is stored once, however many sessions hold it."""

    key: int
    seq: int
    version: int
    """0 for a second-hand record, which the original will replace. Otherwise 1, and one more for each change."""
    digest: int
    """The checksum of the role and text, from `digest_of`."""
    time: int
    length: int
    """The length of the text, in characters."""
    body: bytes
    """The text as `pack` returns it."""
    folders: str | None
    branch: str | None = None

    @property
    def text(self) -> str:
        """The message's text, which is unpacked at each use."""
        return unpack(self.body)


class Place(Struct, gc=False):
    """A row of `places`, which says that a session holds a message. A session's order is by `part`, then by `seq`."""

    seq: int
    session: int
    """The session's key."""
    message: int
    """The message's key."""
    part: int
    """Which part of the session the message is in, for sessions that span several files."""
    inherited: bool
    """Whether the session only copied the message from another session, as a fork does."""


def opener_rank(role: str, text: str, time: int) -> int | None:
    """Return how well a message would name its session, or None if it cannot. The lowest is the best kind's first."""
    kind = opener_kind(role, text)
    return None if kind is None else kind << _TIME_BITS | time


def best_possible_rank(role: str, time: int) -> int:
    """Return the lowest `opener_rank` that a message can have, whatever its text."""
    return _BEST_KIND[role] << _TIME_BITS | time


def digest_of(role: str, raw: bytes) -> int:
    """Return the checksum of a message's role and UTF-8 text.

    Tombstones, the records of what was forgotten, hold these checksums, so the formula must never change.
    """
    return crc32(raw, crc32(role.encode())) << _LENGTH_BITS | len(raw)


def length_in_digest(digest: int) -> int:
    """Return the length in bytes of the text that has this digest."""
    return digest & ((1 << _LENGTH_BITS) - 1)


def earlier_digests(role: str, text: str, stored: str, limit: int) -> tuple[int, ...]:
    """Return the other digests that *text* had under earlier generations (versions) of the redaction rules.

    *stored* is what the current rules make of *text*, and *limit* is the length in characters to which it was cut.
    """
    if MARKER not in stored:
        return ()
    earlier_texts = {sanitize(text, limit, generation) for generation in range(1, GENERATION)} - {stored}
    return tuple(digest_of(role, earlier.encode()) for earlier in earlier_texts)


def new_compressor() -> zstandard.ZstdCompressor:
    """Return a compressor for `pack`. Two threads cannot share one."""
    return zstandard.ZstdCompressor(level=1)


def pack(raw: bytes, compressor: zstandard.ZstdCompressor) -> bytes:
    """Return a UTF-8 text as it is kept in a message's `body`: compressed, unless it is short."""
    return compressor.compress(raw) if len(raw) >= _MIN_COMPRESSED_BYTES else raw


def unpack(body: bytes) -> str:
    """Return the text that is kept in a message's `body`."""
    if body.startswith(_ZSTD_MAGIC):
        body = _decompressor(threading.get_ident()).decompress(body)
    return body.decode()


@lru_cache(16)
def _decompressor(thread: int) -> zstandard.ZstdDecompressor:
    """Return a thread's own decompressor. Making one takes longer than using it, and two threads cannot share one."""
    return zstandard.ZstdDecompressor()
