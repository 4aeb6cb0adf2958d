"""The stored mutes. A mute is a person's choice that agents are not told one lesson, command, message or open item.

The table holds hashes and no text. It is never sent to a peer.
"""

from collections.abc import Collection

from msgspec import Struct

from memd.store.database import Database
from memd.store.queries import columns_of, insert, query_in

_NEVER = 2**63 - 1
"""The time of an erased row, which is later than that of any other."""


class MuteRow(Struct, frozen=True):
    """A row of `mutes`. A mute that is lifted keeps its row, so that restoring an older backup does not renew it."""

    id: int
    """A random number."""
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
    """Return the rows that are not erased."""
    return [row for row in _all_rows(db) if row.time != _NEVER]


def save(db: Database, rows: Collection[MuteRow]) -> None:
    """Store rows in place of any with the same ids."""
    if not rows:
        return
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM mutes WHERE id IN ({})", [row.id for row in rows])
        insert(sql, "mutes", rows)


def erase(db: Database, rows: Collection[MuteRow]) -> None:
    """Keep nothing of these rows but their ids, by which no backup can bring them back."""
    save(db, [MuteRow(row.id, actor=0, project=0, item=0, message=0, is_muted=False, time=_NEVER) for row in rows])


def add_newer(source: Database, target: Database) -> None:
    """Copy the rows that the target store lacks, or has only in an earlier state."""
    times = {row.id: row.time for row in _all_rows(target)}
    save(target, [row for row in _all_rows(source) if row.time > times.get(row.id, 0)])


def _all_rows(db: Database) -> list[MuteRow]:
    return [MuteRow(*row) for row in db.cached_rows("mutes", f"SELECT {columns_of(MuteRow)} FROM mutes")]
