"""The stored mutes. A mute is a person's choice that agents are not told one lesson, command, message or open item.

The table holds hashes and no text. It is never sent to a peer.
"""

from collections.abc import Collection

from msgspec import Struct

from memd.store.database import Database
from memd.store.queries import columns_of, insert, query_in


class MuteRow(Struct, frozen=True):
    """A row of `mutes`. A mute that is lifted keeps its row, so that restoring an older backup does not renew it."""

    id: int
    actor: int
    """The hash of the name of the person whose agents are meant."""
    project: int
    """The hash of the project's name, or 0 for a message that was said in none."""
    item: int
    """The hash of what is muted."""
    message: int
    """The id of the message that the item is or comes from, or 0 for a lesson or a command."""
    is_muted: bool
    time: int
    """When it was last muted or brought back."""


def load(db: Database) -> list[MuteRow]:
    """Return all rows, the latest first."""
    query = f"SELECT {columns_of(MuteRow)} FROM mutes ORDER BY time DESC"
    return [MuteRow(*row) for row in db.cached_rows("mutes", query)]


def save(db: Database, rows: Collection[MuteRow]) -> None:
    """Store rows in place of any with the same ids."""
    if not rows:
        return
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM mutes WHERE id IN ({})", [row.id for row in rows])
        insert(sql, "mutes", rows)


def delete(db: Database, ids: Collection[int]) -> None:
    """Delete the rows with these ids."""
    if not ids:
        return
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM mutes WHERE id IN ({})", ids)


def add_newer(source: Database, target: Database) -> None:
    """Copy the rows that the target store lacks, or has only in an earlier state."""
    times = {row.id: row.time for row in load(target)}
    save(target, [row for row in load(source) if row.time > times.get(row.id, 0)])
