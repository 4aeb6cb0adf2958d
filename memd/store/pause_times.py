"""The record of `memd pause`: when recording was paused, and the ids of the messages and sessions that were left out.

Those ids are in the table `unheard`. They keep the same messages out when their transcript is read again.
"""

from collections.abc import Collection

from msgspec import Struct

from memd.store.database import Database
from memd.store.queries import insert, values

Pause = tuple[int, int | None]
"""When a pause began and ended, in microseconds since the epoch. The end is None while it lasts."""


class _IdRow(Struct):
    id: int


def pauses(db: Database) -> tuple[list[Pause], set[int]]:
    """Return every pause, and the ids of all that was left out."""
    with db.read() as sql:
        spans = sql.execute("SELECT began, ended FROM pauses").fetchall()
        return spans, set(values(sql, "SELECT id FROM unheard"))


def set_paused(db: Database, now: int, *, paused: bool) -> None:
    """Record that a pause begins at *now*, or with *paused* false that the present pause ends then."""
    with db.write() as (sql, _):
        if paused:
            sql.execute("INSERT INTO pauses VALUES (?, NULL)", [now])
        else:
            sql.execute("UPDATE pauses SET ended = ? WHERE ended IS NULL", [now])


def add_pauses(db: Database, spans: Collection[Pause]) -> None:
    """Record pauses that another store had, as when a backup is restored."""
    with db.write() as (sql, _):
        for span in spans:
            sql.execute("INSERT INTO pauses VALUES (?, ?)", span)


def add_paused_ids(db: Database, ids: Collection[int]) -> None:
    """Record the ids of messages and sessions that were left out because of a pause."""
    with db.write() as (sql, _):
        insert(sql, "unheard", [_IdRow(id) for id in ids])
