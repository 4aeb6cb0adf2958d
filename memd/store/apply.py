"""The transaction in which sessions, messages, memories, raw entries and tombstones are written to the store.

A raw entry is data that an agent framework keeps in memd. A tombstone is the record of something forgotten.
"""

from collections.abc import Mapping, Sequence

from memd.model.cursor import Cursor
from memd.model.messages import SessionRow
from memd.store import (
    admission,
    checkouts,
    deletion,
    file_cursors,
    memory_rows,
    raw_entries,
    retention,
    tombstone_clock,
)
from memd.store.checkouts import ShownRemotes
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.memory_rows import MemoryChanges
from memd.store.merge import merge_rows
from memd.store.rows import StoredSession


def apply(
    db: Database,
    rows: Sequence[SessionRow] = (),
    cursors: Mapping[str, Cursor | None] | None = None,
    *,
    changes: MemoryChanges | None = None,
    erasure: Erasure | None = None,
    entry_changes: Sequence[raw_entries.EntryChange] = (),
    deleted_ranges: Sequence[raw_entries.DeletedRange] = (),
) -> dict[int, StoredSession]:
    """Write all of the arguments in one transaction, and return by id the sessions that *rows* were merged into.

    Storing the same rows again changes nothing.

    Args:
        rows: Sessions and their messages. What is forgotten, or past the age limit, is left out.
        cursors: By path, how far each transcript has been read once the rows are stored. None drops a cursor.
        changes: Changes to memories.
        erasure: What to erase first. With it, *rows* are stored messages that have had forgotten text cut out.
        entry_changes: Changes to the raw entries that frameworks keep in memd.
        deleted_ranges: Ranges of raw entries to delete, before those changes are made.
    """
    if rows and not erasure:
        tombstone_clock.clamp_future_tombstones(db)
    sessions = {}
    with db.write() as (sql, counters):
        if erasure:
            deletion.execute(sql, counters, erasure)
        rows = retention.within_retention(sql, rows)
        rows = admission.admit(sql, counters, rows, erasing=bool(erasure))
        if rows:
            sessions = merge_rows(sql, counters, rows)
            checkouts.note_remotes(sql, counters, _recorded_remotes(rows, cursors or {}))
        raw_entries.delete_ranges(sql, counters, deleted_ranges)
        raw_entries.save(sql, counters, entry_changes)
        if changes:
            memory_rows.save(sql, counters, changes)
        file_cursors.save_cursors(sql, cursors or {})
    return sessions


def _recorded_remotes(rows: Sequence[SessionRow], cursors: Mapping[str, Cursor | None]) -> dict[int, ShownRemotes]:
    """Return, by the session's id, the git remote that its agent has recorded in the transcript."""
    remotes = {}
    for row in rows:
        cursor = cursors.get(row.path or "")
        if cursor and cursor.remote:
            remotes[row.id] = ShownRemotes(origin=cursor.remote)
    return remotes
