"""What has changed in the store, in the order of its seqs, and how far each peer's changes have been read."""

import secrets
from collections.abc import Collection
from typing import Any, NamedTuple

from msgspec import Struct
from zstandard import frame_content_size

from memd.model.tombstones import Tombstone
from memd.store.database import Database, columns_of, insert, query_in, row
from memd.store.raw_entries import DeletedRange

_RUNS_KEPT = 100
_WINDOW_SEQS = 10_000
_ROW_BYTES = 200
_HEAD_BYTES = 18
"""The start of a compressed entry, which tells its full size."""

Runs = dict[int, int]
"""The last seq of each run of a store. A copy that is restored goes on in a run of its own."""


class FeedPosition(Struct, frozen=True):
    """How far a store's feed has been read: its tombstones, and its other rows."""

    run: int = 0
    stones: int = 0
    rows: int = 0
    basis: int = 0
    """A fingerprint of the settings that chose the rows. With others, they are read again."""

    def is_in(self, runs: Runs) -> bool:
        return max(self.stones, self.rows) <= runs.get(self.run, -1)


class ProjectFingerprint(Struct, frozen=True):
    """What tells a project on other machines, as hashes. 0 is unknown."""

    id: int
    """Of its name."""
    remote: int = 0
    root: int = 0
    """Of the first commit."""
    leaf: int = 0
    """Of the repository's own name."""
    folder: int = 0
    """Of its path from the home folder."""
    own: bool = False
    """Whether the name is this machine's, and not one that a peer brought."""


class Placed(NamedTuple):
    seq: int
    session: int
    message: int
    part: int
    inherited: bool
    length: int


class Window(Struct):
    """The keys and ids of what was stamped in a range of seqs."""

    through: int
    sessions: list[int]
    places: list[Placed]
    """New places, and the older places of the messages whose text has changed."""
    entries: list[tuple[int, int, int]]
    """A seq, a holding and a position."""
    voids: list[DeletedRange]
    memories: list[int]


def begin_run(db: Database, opened_at: int) -> tuple[int, Runs]:
    """Return a new run, which began at the seq that the store had when it was opened, and the earlier ones."""
    with db.write() as (sql, _):
        earlier = sql.execute("SELECT number, run, seq FROM runs ORDER BY number").fetchall()
        number, run = earlier[-1][0] + 1 if earlier else 1, secrets.randbits(62) + 1
        sql.execute("INSERT INTO runs VALUES (?, ?, ?)", [number, run, opened_at])
        sql.execute("DELETE FROM runs WHERE number <= ?", [number - _RUNS_KEPT])
    ends = [*(seq for _, _, seq in earlier[1:]), opened_at]
    return run, {each[1]: end for each, end in zip(earlier, ends, strict=False)}


def has_runs(db: Database) -> bool:
    with db.read() as sql:
        return bool(row(sql, "SELECT count(*) FROM runs")[0])


def positions(db: Database) -> dict[str, FeedPosition]:
    with db.read() as sql:
        found = sql.execute(f"SELECT peer, {columns_of(FeedPosition)} FROM positions").fetchall()
    return {peer: FeedPosition(*rest) for peer, *rest in found}


def set_position(db: Database, peer: str, at: FeedPosition | None) -> None:
    with db.write() as (sql, _):
        sql.execute("DELETE FROM positions WHERE peer = ?", [peer])
        if at:
            sql.execute("INSERT INTO positions VALUES (?, ?, ?, ?, ?)", [peer, at.run, at.stones, at.rows, at.basis])


def last_stone(db: Database) -> int:
    with db.read() as sql:
        return int(row(sql, "SELECT coalesce(max(seq), 0) FROM tombstones")[0])


def stones(db: Database, after: int, limit: int) -> list[tuple[int, Tombstone]]:
    query = f"SELECT seq, {columns_of(Tombstone)} FROM tombstones WHERE seq > {after:d} ORDER BY seq LIMIT {limit:d}"
    with db.read() as sql:
        return [(seq, Tombstone(*rest)) for seq, *rest in sql.execute(query).fetchall()]


def waiting(db: Database, at: FeedPosition, *, memories_only: bool) -> int:
    """Return how many tombstones, revisions, messages and entries are past a position."""
    tables = {"tombstones": at.stones, "revisions": at.rows}
    tables |= {} if memories_only else {"messages": at.rows, "(FROM records WHERE piece = 0)": at.rows}
    with db.read() as sql:
        counts = " + ".join(f"(SELECT count(*) FROM {table} WHERE seq > {seq:d})" for table, seq in tables.items())
        return int(row(sql, f"SELECT {counts}")[0])


def window(db: Database, after: int, most_bytes: int, *, memories_only: bool) -> Window:
    """Return the changes after a seq, as far as they come to about *most_bytes*. Be the store's sole writer."""
    through = min(db.seq, after + _WINDOW_SEQS)

    def within(column: str = "seq") -> str:
        return f"{column} > {after:d} AND {column} <= {through:d}"

    with db.read() as sql:
        places, entries = list[Placed](), list[tuple[Any, ...]]()
        if not memories_only:
            joined = "session, message, part, inherited, length FROM places JOIN messages ON message = key"
            new = f"SELECT places.seq, {joined} WHERE {within('places.seq')}"
            old = f"SELECT messages.seq, {joined} WHERE {within('messages.seq')} AND places.seq < messages.seq"
            places = sorted(Placed(*each) for query in (new, old) for each in sql.execute(query).fetchall())
            heads = f"SELECT seq, holding, position, body[:{_HEAD_BYTES}] FROM records WHERE {within()} AND piece = 0"
            entries = [(*each[:3], frame_content_size(each[3])) for each in sql.execute(heads).fetchall()]
        revised = sql.execute(f"SELECT seq, length(text) FROM revisions WHERE {within()}").fetchall()
        sizes = [*((each.seq, each.length) for each in places), *((each[0], each[3]) for each in entries), *revised]
        for seq, size in sorted(sizes):
            if (most_bytes := most_bytes - size - _ROW_BYTES) < 0:
                through = seq
                break
        cited = f"basis IN (SELECT basis FROM citations WHERE {within()})"
        memories = sql.execute(f"SELECT DISTINCT memory FROM revisions WHERE {within()} OR {cited}").fetchall()
        sessions, voids = (
            [] if memories_only else sql.execute(f"SELECT {columns} WHERE {within()}").fetchall()
            for columns in ("key FROM sessions", f"{columns_of(DeletedRange)} FROM voids")
        )
    return Window(
        through,
        [key for (key,) in sessions],
        [each for each in places if each.seq <= through],
        [each[:3] for each in entries if each[0] <= through],
        [DeletedRange(*each) for each in voids],
        [id for (id,) in memories],
    )


def orphans(db: Database) -> list[int]:
    """Return the keys of this machine's subagents whose folder only a parent can tell that has not been read."""
    query = """SELECT key FROM sessions WHERE cwd IS NULL AND project IS NULL AND machine IS NULL
               AND parent != 0 AND parent NOT IN (SELECT id FROM sessions)"""
    with db.read() as sql:
        return [key for (key,) in sql.execute(query).fetchall()]


def withhold(db: Database, sessions: set[int]) -> int:
    """Note the keys of all sessions that are now kept here. Return how often one has been let go."""
    with db.read() as sql:
        before = {
            key for (key,) in sql.execute("SELECT session FROM withheld JOIN sessions ON session = key").fetchall()
        }
        releases = int(row(sql, "SELECT seq FROM marks WHERE name = 'released'")[0]) + bool(before - sessions)
    if before != sessions:
        with db.write() as (sql, _):
            query_in(sql, "DELETE FROM withheld WHERE session IN ({})", before - sessions)
            query_in(sql, "INSERT INTO withheld SELECT key FROM sessions WHERE key IN ({})", sessions - before)
            sql.execute(f"UPDATE marks SET seq = {releases:d} WHERE name = 'released'")
    return releases


def traits(db: Database) -> dict[int, ProjectFingerprint]:
    with db.read() as sql:
        return {
            each[0]: ProjectFingerprint(*each)
            for each in sql.execute(f"SELECT {columns_of(ProjectFingerprint)} FROM traits").fetchall()
        }


def save_traits(db: Database, changed: Collection[ProjectFingerprint]) -> None:
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM traits WHERE id IN ({})", [each.id for each in changed])
        insert(sql, "traits", changed)


def projects(db: Database) -> dict[str, bool]:
    """Return every project that a row names, and whether a session of this machine ran in it."""
    others = " UNION ".join(f"SELECT project, false FROM {table}" for table in ("holdings", "revisions"))
    with db.read() as sql:
        found = sql.execute(f"SELECT project, machine IS NULL FROM sessions UNION {others} ORDER BY 2").fetchall()
    return {name: own for name, own in found if name}


def rename_project(db: Database, old: str, new: str) -> None:
    """A project's name is each machine's own, so nothing is stamped."""
    with db.write() as (sql, _):
        for table in ("sessions", "holdings", "revisions"):
            sql.execute(f"UPDATE {table} SET project = ? WHERE project = ?", [new, old])
