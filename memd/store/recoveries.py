"""The table `recoveries`: a report of each time that a damaged, missing or outdated store was recovered."""

from msgspec import Struct

from memd.store.database import Database
from memd.store.queries import columns_of, insert


class Recovery(Struct, frozen=True):
    """One recovery of the store."""

    time: int
    """In microseconds since the epoch."""
    aside: str | None
    """The name under which the old file was set aside in the data folder, if there was one."""
    whole: bool
    """Whether it is certain that nothing was lost."""
    report: str
    """What happened, in words for the user."""


def add(db: Database, recovery: Recovery) -> None:
    """Record a recovery."""
    with db.write() as (sql, _):
        insert(sql, "recoveries", [recovery])


def load(db: Database) -> list[Recovery]:
    """Return every recovery, oldest first."""
    rows = db.cached_rows("recoveries", f"SELECT {columns_of(Recovery)} FROM recoveries ORDER BY time")
    return [Recovery(*row) for row in rows]
