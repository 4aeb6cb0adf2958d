"""The table `cursors`: for each transcript file, the bookmark that says how far it has been read."""

import os
from collections.abc import Collection, Mapping

import msgspec
from msgspec import Struct

from memd.model.cursor import Cursor, Progress
from memd.store.database import Database
from memd.store.queries import as_arrays, as_batch
from memd.store.sql import Sql

_ROWS_AT_ONCE = 500
_DROPPED = b""
"""Stands for a dropped bookmark, so that one batch of rows serves both the delete and the insert."""


class _CursorRow(Struct):
    path: bytes
    cursor: bytes


def progress(db: Database) -> dict[str, Progress]:
    """Return how far every file has been read, by the file's path."""
    found: dict[str, Progress] = {}
    with db.read() as sql:
        result = sql.execute("SELECT path, cursor FROM cursors")
        while rows := result.fetchmany(_ROWS_AT_ONCE):  # All at once would leave the heap full of holes.
            found |= {os.fsdecode(path): msgspec.msgpack.decode(cursor, type=Progress) for path, cursor in rows}
    return found


def cursors(db: Database, paths: Collection[str]) -> dict[str, Cursor]:
    """Return, by path, the cursors of those of these files that have one."""
    if not paths:
        return {}
    query = f"SELECT path, cursor FROM cursors WHERE path IN ({', '.join('?' * len(paths))})"
    with db.read() as sql:
        rows = sql.execute(query, list(map(os.fsencode, paths))).fetchall()
    return {os.fsdecode(path): msgspec.msgpack.decode(cursor, type=Cursor) for path, cursor in rows}


def save_cursors(sql: Sql, changes: Mapping[str, Cursor | None]) -> None:
    """Replace the cursors of these paths as part of a transaction. None drops a file's cursor."""
    if not changes:
        return
    rows = []
    for path, cursor in changes.items():
        encoded = msgspec.msgpack.encode(cursor) if cursor else _DROPPED
        rows.append(_CursorRow(os.fsencode(path), encoded))
    with as_batch(sql, as_arrays("cursors", rows)):
        sql.execute("DELETE FROM cursors WHERE path IN (SELECT path FROM batch)")
        sql.execute("INSERT INTO cursors SELECT path, cursor FROM batch WHERE cursor != ''::BLOB")
