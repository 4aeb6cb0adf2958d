"""The table `cursors`: for each transcript file, the bookmark that says how far it has been read."""

import os
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from memd.model.cursor import Cursor
from memd.store.database import Database
from memd.store.queries import as_arrays, as_batch
from memd.store.sql import Sql

_DROPPED = b""
"""Stands for a dropped bookmark, so that one batch of rows serves both the delete and the insert."""


class _CursorRow(Struct):
    path: bytes
    cursor: bytes


def cursors(db: Database) -> dict[str, Cursor]:
    """Return the cursor of every file, by the file's path."""
    with db.read() as sql:
        rows = sql.execute("SELECT path, cursor FROM cursors").fetchall()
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
