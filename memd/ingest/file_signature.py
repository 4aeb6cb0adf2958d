"""Tell cheaply whether a file has changed. A SQLite database's write-ahead log (`-wal`) counts as part of it."""

import os
from hashlib import blake2b
from typing import NamedTuple

from memd.system import files

_TEXT_SUFFIXES = (".json", ".jsonl", ".md", ".zst")
_WAL_INDEX_HEADER_BYTES = 48


class FileSignature(NamedTuple):
    """Differs whenever the file may have changed. The file's reading cursor stores it as a plain tuple."""

    inode: int = 0
    size: int = 0
    modified_ns: int = 0
    other_changes: int = 0
    """A number that differs after a change which the other fields do not show."""


def may_have_wal(path: str) -> bool:
    """Return whether a file could be a SQLite database, going by its name."""
    return not path.endswith(_TEXT_SUFFIXES)


def signature_of(path: str, info: os.stat_result) -> FileSignature:
    """Return the signature of the file at *path*, whose `os.stat` is *info*."""
    try:
        wal = os.stat(f"{path}-wal") if may_have_wal(path) else None
    except OSError:
        wal = None
    if not wal:
        return FileSignature(info.st_ino, info.st_size, info.st_mtime_ns, other_changes=info.st_ctime_ns)
    try:  # A commit is in the log a moment before the log's index lets readers see it.
        with files.open_regular(f"{path}-shm") as index:
            last_commit = index.read(_WAL_INDEX_HEADER_BYTES)
    except OSError:
        last_commit = b""
    return FileSignature(
        inode=info.st_ino,
        size=info.st_size + wal.st_size,
        modified_ns=max(info.st_mtime_ns, wal.st_mtime_ns),
        other_changes=short_hash((info.st_ctime_ns, info.st_mtime_ns, wal.st_mtime_ns, last_commit)),
    )


def short_hash(value: object) -> int:
    """Return a 48-bit hash of a value's `repr`, which is the same in every process."""
    return int.from_bytes(blake2b(repr(value).encode(), digest_size=6).digest())
