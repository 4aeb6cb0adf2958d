"""Record how far each peer's feed has been read. A feed is a store's list of changes, which other machines sync from.

A seq is a number from one rising counter, which a row gets whenever it changes. A tombstone is the record of something
forgotten.
"""

import secrets
from itertools import pairwise

from msgspec import Struct, field

from memd.store.database import Database
from memd.store.queries import columns_of, one_number

_RUNS_KEPT = 100
Runs = dict[int, int]
"""The last seq of each run of a store, by the run's id.

A run begins each time that the store is opened for sync. A store that is restored from an older copy reuses seqs, but
in a new run. So a run and a seq together name one point in a store's history.
"""


class FeedPosition(Struct, frozen=True):
    """How far a store's feed has been read. Its tombstones are read ahead of its other rows."""

    run: int = 0
    """The id of the run that the seqs belong to."""
    tombstones: int = field(name="stones", default=0)
    """The seq up to which the tombstones have been read."""
    rows: int = 0
    """The seq up to which the other rows have been read."""
    basis: int = 0
    """A hash of the settings that decided which rows were sent. If the settings change, the rows are read again."""

    def is_in(self, runs: Runs) -> bool:
        """Whether this position is part of the history of the store that has these runs."""
        return max(self.tombstones, self.rows) <= runs.get(self.run, -1)  # No position is in an unknown run.


def begin_run(db: Database, opened_at: int) -> tuple[int, Runs]:
    """Record a new run, and return its id and the earlier runs. *opened_at* is the store's seq when it was opened."""
    run_id = secrets.randbits(62) + 1  # It fits a BIGINT, and is never 0, which stands for no run.
    with db.write() as (sql, _):
        earlier = sql.execute("SELECT run, seq FROM runs ORDER BY number").fetchall()
        number = one_number(sql, "SELECT coalesce(max(number), 0) + 1 FROM runs")
        sql.execute("INSERT INTO runs VALUES (?, ?, ?)", [number, run_id, opened_at])
        sql.execute("DELETE FROM runs WHERE number <= ?", [number - _RUNS_KEPT])
    # A run ends where the next one starts.
    neighbours = pairwise([*earlier, (run_id, opened_at)])
    return run_id, {earlier_id: next_start for (earlier_id, _), (_, next_start) in neighbours}


def has_runs(db: Database) -> bool:
    """Whether the store has ever been opened for sync."""
    with db.read() as sql:
        return one_number(sql, "SELECT count(*) FROM runs") > 0


def positions(db: Database) -> dict[str, FeedPosition]:
    """Return how far each peer's feed has been read, by the peer's id."""
    with db.read() as sql:
        rows = sql.execute(f"SELECT peer, {columns_of(FeedPosition)} FROM positions").fetchall()
    return {peer: FeedPosition(*fields) for peer, *fields in rows}


def set_position(db: Database, peer: str, position: FeedPosition | None) -> None:
    """Record how far a peer's feed has been read. With None, it will be read from the start."""
    with db.write() as (sql, _):
        sql.execute("DELETE FROM positions WHERE peer = ?", [peer])
        if position:
            row = [peer, position.run, position.tombstones, position.rows, position.basis]
            sql.execute("INSERT INTO positions VALUES (?, ?, ?, ?, ?)", row)


def count_unread(db: Database, position: FeedPosition, *, memories_only: bool) -> int:
    """Return how many of this store's tombstones, memory revisions, messages and raw entries lie past a position.

    A raw entry is data that a framework keeps in memd. It is stored in pieces, of which only the first is counted.
    """
    sources = [f"tombstones WHERE seq > {position.tombstones:d}", f"revisions WHERE seq > {position.rows:d}"]
    if not memories_only:
        sources.append(f"messages WHERE seq > {position.rows:d}")
        sources.append(f"records WHERE seq > {position.rows:d} AND piece = 0")
    total = " + ".join(f"(SELECT count(*) FROM {source})" for source in sources)
    with db.read() as sql:
        return one_number(sql, f"SELECT {total}")
