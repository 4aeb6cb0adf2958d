"""Keep apart the sessions of two projects whose agent gives them one id, as two copies of a starter app do.

The first project keeps the plain id, which therefore survives a move of its folder.
"""

import os

from msgspec.structs import replace

from memd.model.ids import make_id, message_id
from memd.model.messages import SessionRow
from memd.store import message_reads, session_reads, tombstones
from memd.store.database import Database


def with_unique_ids(db: Database, row: SessionRow, unsaved_projects: dict[int, str | None]) -> SessionRow:
    """Return a session as it is, or with new ids for itself and its messages if another project has its id.

    Args:
        unsaved_projects: The project of each session id in the batch that is about to be stored. It is added to.
    """
    id_in_project = make_id("session in project", str(row.id), row.project or "")
    if not _is_stored_or_forgotten(db, id_in_project) and not _is_taken(db, row):
        first_project = unsaved_projects.setdefault(row.id, row.project)
        if first_project == row.project:
            return row
    messages = [
        replace(message, id=message_id(row.actor, id_in_project, message.native_id or str(message.id)))
        for message in row.messages
    ]
    return replace(row, id=id_in_project, messages=messages)


def _is_stored_or_forgotten(db: Database, session_id: int) -> bool:
    with db.read() as sql:
        forgotten = tombstones.with_targets(sql, [session_id])
    return bool(forgotten or session_reads.session_by_id(db, session_id))


def _is_taken(db: Database, row: SessionRow) -> bool:
    """Whether the stored session is another project's, and not this one before its folder was moved."""
    stored = session_reads.session_by_id(db, row.id)
    if not stored or stored.own_project == row.project or stored.path == row.path:
        return False
    if stored.path and os.path.exists(stored.path):
        return True
    return not message_reads.keys_of(db, [message.id for message in row.messages if message.role == "user"])
