"""How far each transcript has been read."""

import os
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from memd.model.cursor import Cursor
from memd.store.database import Database, Sql, insert


class _CursorRow(Struct):
    path: bytes
    cursor: bytes


def cursors(db: Database) -> dict[str, Cursor]:
    with db.read() as sql:
        found = sql.execute("SELECT path, cursor FROM cursors").fetchall()
    return {os.fsdecode(path): msgspec.msgpack.decode(cursor, type=Cursor) for path, cursor in found}


def save_cursors(sql: Sql, changes: Mapping[str, Cursor | None]) -> None:
    """None drops a file's cursor. An empty value stands for that here, so that one batch serves both steps."""
    if not changes:
        return
    rows = [_CursorRow(os.fsencode(path), msgspec.msgpack.encode(c) if c else b"") for path, c in changes.items()]
    sql.execute("CREATE OR REPLACE TEMP TABLE changes (path BLOB, cursor BLOB)")
    insert(sql, "changes", rows)
    sql.execute("DELETE FROM cursors WHERE path IN (SELECT path FROM changes)")
    sql.execute("INSERT INTO cursors SELECT * FROM changes WHERE cursor != ''::BLOB")
