"""Read DuckDB's write-ahead log, to find damage in it and to get at the records behind the damage.

DuckDB mistakes some damage for a write that was cut off, and silently drops all that follows. It refuses the whole
store for other damage. The log is a header and then records, each a size, a checksum and a payload. If a later DuckDB
changes that layout, no record is recognised here, and the log is left to DuckDB.

A payload is a series of fields, each a two-byte number and a value. The first field says what type of record it is.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

_RECORD_PREFIX = struct.Struct("<QQ")
"""The payload's size and checksum."""

_TYPE_FIELD = b"d\x00"
"""The field number 100. The byte that follows it is the record's type."""
_END = b"\xff\xff"
"""Ends a payload, or the header."""
_USE_TABLE = _TYPE_FIELD + b"\x19"
"""Starts the record that names the table which the next records change."""
_INSERT = _TYPE_FIELD + b"\x1a"
_COMMIT = _TYPE_FIELD + b"d" + _END
_HEADER_START = _TYPE_FIELD + b"be\x00\x02"
_BARE_HEADER = _HEADER_START + _END
"""A header that names no database, so that any database will replay the log."""

_NUMBER = rb"[\x80-\xff]*[\x00-\x7f]"  # A varint, with seven bits to a byte: 05 is 5, and 80 01 is 128.
_DATABASE_ID = rb"f\x00\x10(?:[\x80-\xff]\x01|[\x00-\x7f]){16}"  # Sixteen bytes, each written as a number.
_CHECKPOINT_NUMBER = rb"g\x00" + _NUMBER
_ROW_COUNT = rb"e\x00d\x00" + _NUMBER

_HEADER = re.compile(_HEADER_START + b"(?:" + _DATABASE_ID + _CHECKPOINT_NUMBER + b")?" + _END)
_PAYLOAD_START = re.compile(_TYPE_FIELD + rb"[\x01-\x64]")
_TABLE_NAME = re.compile(rb"([a-z_]+)(?:\xff\xff)+\Z")  # Ends a _USE_TABLE record, as in "messages" FF FF
_COLUMN_COUNT = re.compile(_INSERT + _ROW_COUNT + rb"e\x00([\x01-\x7f])")

# The constants of DuckDB's checksum.
_WORD_BYTES = 8
_WORD_MASK = 2**64 - 1
_CHECKSUM_SEED = 5381
_WORD_FACTOR = 0xBF58476D1CE4E5B9
_MURMUR_SEED = 0xE17A1465
_MURMUR_FACTOR = 0xC6A4A7935BD1E995
_MURMUR_SHIFT = 47


@dataclass(frozen=True)
class Log:
    """What can be recovered from a write-ahead log."""

    intact_start: bytes
    """The log up to the last commit before any damage. It can be replayed on its database."""
    inserts: bytes
    """A log of every committed insert that can be read, for an empty database with the same tables.

    Deletes and updates are left out. They name rows by position, which is wrong once an earlier record is missing.
    """
    damaged_stretches: int
    """How many stretches of the log are damaged."""
    column_counts: dict[str, int]
    """How many columns the inserts into each table have."""


def read(raw: bytes) -> Log:
    """Parse a log. Bytes after the last commit are a write that was cut off, and do not count as damage."""
    header = _HEADER.match(raw)
    position = header.end() if header else 0
    intact_end = 0
    gaps = 0
    gaps_before_last_commit = 0
    committed: list[bytes] = []
    uncommitted: list[bytes] = []
    table_record = b""
    column_counts: dict[str, int] = {}
    for start, end in _intact_records(raw, position):
        record = raw[start:end]
        payload = record[_RECORD_PREFIX.size :]
        if start != position:
            gaps += 1
            table_record = b""  # A lost record may have named another table.
        position = end
        if payload.startswith(_USE_TABLE):
            table_record = record
        elif payload.startswith(_INSERT) and table_record:
            uncommitted += [table_record, record]
            column_counts |= _column_count(table_record, payload)
        elif payload == _COMMIT:
            committed += [*uncommitted, record]
            uncommitted = []
            gaps_before_last_commit = gaps
            if not gaps:
                intact_end = end
    if 0 < position < len(raw) and raw.endswith(_COMMIT):  # The last commit is itself damaged.
        committed += [*uncommitted, _RECORD_PREFIX.pack(len(_COMMIT), _checksum(_COMMIT)) + _COMMIT]
        gaps_before_last_commit = gaps + 1
    return Log(
        intact_start=raw[:intact_end],
        inserts=_BARE_HEADER + b"".join(committed),
        damaged_stretches=gaps_before_last_commit,
        column_counts=column_counts,
    )


def _intact_records(raw: bytes, position: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each record, from *position* on, whose checksum is right."""
    while found := _PAYLOAD_START.search(raw, position + _RECORD_PREFIX.size):
        payload_start = found.start()
        start = payload_start - _RECORD_PREFIX.size
        size, checksum = _RECORD_PREFIX.unpack_from(raw, start)
        end = payload_start + size
        is_complete = end <= len(raw) and raw.endswith(_END, 0, end)
        if is_complete and _checksum(raw[payload_start:end]) == checksum:
            yield start, end
            position = end
        else:
            position = start + 1


def _column_count(table_record: bytes, insert_payload: bytes) -> dict[str, int]:
    """Return an insert's number of columns by the name of its table, or nothing if either cannot be found."""
    name = _TABLE_NAME.search(table_record)
    count = _COLUMN_COUNT.match(insert_payload)
    return {name[1].decode(): ord(count[1])} if name and count else {}


def _checksum(payload: bytes) -> int:
    """Return DuckDB's checksum: a product for each whole word, and MurmurHash64A for the bytes that are left."""
    word_count = len(payload) // _WORD_BYTES
    words = np.frombuffer(payload, "<u8", word_count)
    checksum = _CHECKSUM_SEED ^ int(np.bitwise_xor.reduce(words * np.uint64(_WORD_FACTOR)))
    if rest := payload[_WORD_BYTES * word_count :]:
        hashed = _MURMUR_SEED ^ (len(rest) * _MURMUR_FACTOR & _WORD_MASK) ^ int.from_bytes(rest, "little")
        for _ in range(2):
            hashed = hashed * _MURMUR_FACTOR & _WORD_MASK
            hashed ^= hashed >> _MURMUR_SHIFT
        checksum ^= hashed
    return checksum
