"""The feed: what has changed in the store, in order, for sync to send to peers.

A row gets a new seq, a number from one rising counter, whenever it changes. The feed is the rows in the order of their
seqs. A key is this store's number for a session or message, and a place says that a session holds a message.
"""

import secrets
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from zstandard import frame_content_size

from memd.model.tombstones import Tombstone
from memd.store import marks
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.queries import Sql, columns_of, insert, one_number, query_in, records, values
from memd.store.raw_entries import DeletedRange

_MAX_WINDOW_SEQS = 10_000
_ROW_OVERHEAD_BYTES = 200
"""Roughly what a row takes to send, besides its text."""
_ZSTD_HEADER_BYTES = 18
"""The start of a compressed entry, which tells its full size."""


class Placed(NamedTuple):
    """A message that a session holds, as a change in the feed. The session and the message are given by key."""

    seq: int
    session: int
    message: int
    part: int
    inherited: bool
    length: int
    """The length of the message's text."""


class ChangedEntry(NamedTuple):
    """One of the frameworks' raw entries, as a change in the feed."""

    seq: int
    key_id: int
    """The id of the key that the entry is stored under."""
    position: int


class Window(Struct):
    """What changed in a range of seqs."""

    through: int
    """The last seq of the range."""
    memories: list[int]
    """The ids of the memories that got a revision or a citation."""
    sessions: list[int] = []
    """The keys of the sessions whose own row changed."""
    places: list[Placed] = []
    """New places, and the older places of the messages whose text has changed."""
    entries: list[ChangedEntry] = []
    voids: list[DeletedRange] = []
    """The ranges of raw entries that were deleted."""


def last_stone(db: Database) -> int:
    """Return the seq of the newest tombstone (the record of something forgotten), or 0 if there is none."""
    with db.read() as sql:
        return one_number(sql, "SELECT coalesce(max(seq), 0) FROM tombstones")


def stones(db: Database, after: int, limit: int) -> list[tuple[int, Tombstone]]:
    """Return the first *limit* tombstones after a seq, each with its own seq."""
    query = f"SELECT seq, {columns_of(Tombstone)} FROM tombstones WHERE seq > {after:d} ORDER BY seq LIMIT {limit:d}"
    with db.read() as sql:
        return [(seq, Tombstone(*fields)) for seq, *fields in sql.execute(query).fetchall()]


def window(db: Database, after: int, max_bytes: int, *, memories_only: bool) -> Window:
    """Return the changes after a seq, tombstones aside, as far as they come to about *max_bytes*.

    The caller holds the store's write lock.
    """
    last_seq = min(db.seq, after + _MAX_WINDOW_SEQS)
    with db.read() as sql:
        in_range = _between(after, last_seq)
        places = [] if memories_only else _changed_places(sql, in_range)
        entry_sizes = {} if memories_only else _changed_entries(sql, in_range)
        sizes = sql.execute(f"SELECT seq, length(text) FROM revisions WHERE seq {in_range}").fetchall()
        sizes += [(place.seq, place.length) for place in places]
        sizes += [(entry.seq, size) for entry, size in entry_sizes.items()]
        last_seq = _first_seq_over(max_bytes, sizes) or last_seq

        in_range = _between(after, last_seq)
        newly_cited = f"basis IN (SELECT basis FROM citations WHERE seq {in_range})"
        memories = values(sql, f"SELECT DISTINCT memory FROM revisions WHERE seq {in_range} OR {newly_cited}")
        if memories_only:
            return Window(through=last_seq, memories=memories)
        return Window(
            through=last_seq,
            memories=memories,
            sessions=values(sql, f"SELECT key FROM sessions WHERE seq {in_range}"),
            places=[place for place in places if place.seq <= last_seq],
            entries=[entry for entry in entry_sizes if entry.seq <= last_seq],
            voids=records(sql, DeletedRange, f"voids WHERE seq {in_range}"),
        )


def _between(after: int, last_seq: int) -> str:
    """Return the SQL that follows a column of seqs, to test that it is in a range."""
    return f"BETWEEN {after + 1:d} AND {last_seq:d}"


def _changed_places(sql: Sql, in_range: str) -> list[Placed]:
    """Return, in order, the new places and the older places of changed messages."""
    columns = "session, message, part, inherited, length FROM places JOIN messages ON message = key"
    new_places = f"SELECT places.seq, {columns} WHERE places.seq {in_range}"
    of_changed_messages = f"SELECT messages.seq, {columns} WHERE messages.seq {in_range} AND places.seq < messages.seq"
    rows = sql.execute(new_places).fetchall() + sql.execute(of_changed_messages).fetchall()
    return sorted(Placed(*row) for row in rows)


def _changed_entries(sql: Sql, in_range: str) -> dict[ChangedEntry, int]:
    """Return the changed raw entries, each with its size in bytes."""
    query = (
        f"SELECT seq, holding, position, body[:{_ZSTD_HEADER_BYTES}] FROM records WHERE seq {in_range} AND piece = 0"
    )
    rows = sql.execute(query).fetchall()
    return {ChangedEntry(seq, key_id, position): frame_content_size(header) for seq, key_id, position, header in rows}


def _first_seq_over(max_bytes: int, sizes: list[tuple[int, int]]) -> int | None:
    """Given the seq and size of each row, return the seq at which their total passes *max_bytes*, if it does."""
    total = 0
    for seq, size in sorted(sizes):
        total += size + _ROW_OVERHEAD_BYTES
        if total > max_bytes:
            return seq
    return None


_RUNS_KEPT = 100

Runs = dict[int, int]
"""The last seq of each run of a store, by the run's id.

A run begins each time that the store is opened for sync. An older copy that is put back gives out seqs a second time,
but in a run of its own. So a run and a seq together name one point in a store's history.
"""


class FeedPosition(Struct, frozen=True):
    """How far a store's feed has been read. Its tombstones are read ahead of its other rows."""

    run: int = 0
    """The id of the run that the seqs belong to."""
    stones: int = 0
    """The seq up to which the tombstones have been read."""
    rows: int = 0
    """The seq up to which the other rows have been read."""
    basis: int = 0
    """A hash of the settings that chose the rows. If the settings change, the rows are read again."""

    def is_in(self, runs: Runs) -> bool:
        """Whether this position is part of the history of the store that has these runs."""
        return max(self.stones, self.rows) <= runs.get(self.run, -1)


def begin_run(db: Database, opened_at: int) -> tuple[int, Runs]:
    """Record a new run, and return its id and the earlier runs. *opened_at* is the store's seq when it was opened."""
    run_id = secrets.randbits(62) + 1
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
            row = [peer, position.run, position.stones, position.rows, position.basis]
            sql.execute("INSERT INTO positions VALUES (?, ?, ?, ?, ?)", row)


def waiting(db: Database, position: FeedPosition, *, memories_only: bool) -> int:
    """Return how many of this store's tombstones, revisions, messages and raw entries lie past a position."""
    sources = [f"tombstones WHERE seq > {position.stones:d}", f"revisions WHERE seq > {position.rows:d}"]
    if not memories_only:
        sources.append(f"messages WHERE seq > {position.rows:d}")
        sources.append(f"records WHERE seq > {position.rows:d} AND piece = 0")
    total = " + ".join(f"(SELECT count(*) FROM {source})" for source in sources)
    with db.read() as sql:
        return one_number(sql, f"SELECT {total}")


def orphans(db: Database) -> list[int]:
    """Return the keys of this machine's subagent sessions that have no folder, and whose parent is not stored.

    Only the parent can tell which project such a session belongs to.
    """
    query = """SELECT key FROM sessions WHERE cwd IS NULL AND project IS NULL AND machine IS NULL
               AND parent != 0 AND parent NOT IN (SELECT id FROM sessions)"""
    with db.read() as sql:
        return values(sql, query)


def withhold(db: Database, session_keys: set[int]) -> int:
    """Record that these sessions, and no others, are kept from the peers.

    Return a count that rises whenever a session that was kept back has become free to send.
    """
    with db.read() as sql:
        before = set(values(sql, "SELECT session FROM withheld JOIN sessions ON session = key"))
        release_count = marks.read(sql)[Mark.RELEASE_COUNT]
    released = before - session_keys
    if released:
        release_count += 1
    if before != session_keys:
        with db.write() as (sql, _):
            query_in(sql, "DELETE FROM withheld WHERE session IN ({})", released)
            query_in(sql, "INSERT INTO withheld SELECT key FROM sessions WHERE key IN ({})", session_keys - before)
            marks.update(sql, {Mark.RELEASE_COUNT: release_count})
    return release_count


class ProjectFingerprint(Struct, frozen=True):
    """A row of the table `traits`: the hashes by which a project is recognised on other machines. 0 is unknown."""

    id: int
    """The hash of the project's name."""
    remote: int = 0
    """The hash of its repository's remote address."""
    root: int = 0
    """The hash of its repository's first commit."""
    leaf: int = 0
    """The hash of the repository's own name."""
    folder: int = 0
    """The hash of its path from the home folder."""
    own: bool = False
    """Whether the name is this machine's, and not one that a peer brought."""


def traits(db: Database) -> dict[int, ProjectFingerprint]:
    """Return the fingerprint of every project, by the hash of the project's name."""
    with db.read() as sql:
        return {fingerprint.id: fingerprint for fingerprint in records(sql, ProjectFingerprint, "traits")}


def save_traits(db: Database, changed: Collection[ProjectFingerprint]) -> None:
    """Store projects' fingerprints, in place of any that those projects had."""
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM traits WHERE id IN ({})", [fingerprint.id for fingerprint in changed])
        insert(sql, "traits", changed)


def projects(db: Database) -> dict[str, bool]:
    """Return every project that a row names, and whether a session of this machine ran in it."""
    # A project can come up with both values. True is sorted last, so it is the one that the dict keeps.
    query = """SELECT project, machine IS NULL AS ran_here FROM sessions
               UNION SELECT project, false FROM holdings UNION SELECT project, false FROM revisions ORDER BY ran_here"""
    with db.read() as sql:
        return {name: ran_here for name, ran_here in sql.execute(query).fetchall() if name}


def rename_project(db: Database, old: str, new: str) -> None:
    """Rename a project in every row. Each machine has its own names for projects, so the peers are not told."""
    with db.write() as (sql, _):
        for table in ("sessions", "holdings", "revisions"):
            sql.execute(f"UPDATE {table} SET project = ? WHERE project = ?", [new, old])
