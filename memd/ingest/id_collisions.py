"""Keep apart the sessions of two projects whose agent gives them one id, as two copies of a starter app do.

The first project keeps the plain id, which therefore survives a move of its folder.
"""

import os

from msgspec.structs import replace

from memd.model.ids import make_id, message_id
from memd.model.messages import SessionRow
from memd.store import message_reads, session_reads, tombstones
from memd.store.database import Database


def kept_apart(db: Database, row: SessionRow, projects: dict[int, str | None]) -> SessionRow:
    """Return *row*, under ids of its own if another project has its id. *projects* notes those of unsaved rows."""
    own_id = make_id("session in project", str(row.id), row.project or "")
    if not _is_known(db, own_id) and not _is_taken(db, row) and projects.setdefault(row.id, row.project) == row.project:
        return row
    messages = [
        replace(each, id=message_id(row.actor, own_id, each.native_id or str(each.id))) for each in row.messages
    ]
    return replace(row, id=own_id, messages=messages)


def _is_known(db: Database, id: int) -> bool:
    with db.read() as sql:
        forgotten = tombstones.with_targets(sql, [id])
    return bool(forgotten or session_reads.session_by_id(db, id))


def _is_taken(db: Database, row: SessionRow) -> bool:
    """Whether the stored session is another project's, and not this one before its folder was moved."""
    stored = session_reads.session_by_id(db, row.id)
    if not stored or stored.project == row.project or stored.path == row.path:
        return False
    if stored.path and os.path.exists(stored.path):
        return True
    return not message_reads.keys_of(db, [message.id for message in row.messages if message.role == "user"])
