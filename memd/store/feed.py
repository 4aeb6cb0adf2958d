"""The feed: what has changed in the store, in order, for sync to send to peers.

A row gets a new seq, a number from one rising counter, whenever it changes. The feed is the rows in the order of their
seqs. A key is this store's number for a session or message, and a place says that a session holds a message.
A raw entry is data that an agent framework keeps in memd, at a position under a name of its choosing, the entry key.
"""

from typing import NamedTuple

from msgspec import Struct
from zstandard import frame_content_size

from memd.model.tombstones import Tombstone
from memd.store.database import Database
from memd.store.queries import columns_of, records, values
from memd.store.raw_entries import DeletedRange
from memd.store.sql import Sql

_MAX_WINDOW_SEQS = 10_000
_ROW_OVERHEAD_BYTES = 200
"""Roughly what a row takes to send, besides its text."""
_ZSTD_HEADER_BYTES = 18
"""How much of a compressed entry must be read to learn its uncompressed size."""


class ChangedPlace(NamedTuple):
    """A message that a session holds, as a change in the feed. The session and the message are given by key."""

    seq: int
    session: int
    message: int
    part: int
    """A session's messages are ordered by part, then by seq."""
    inherited: bool
    """Whether the session only copied the message from another session."""
    length: int
    """The length of the message's text, in characters."""


class ChangedEntry(NamedTuple):
    """One of the frameworks' raw entries, as a change in the feed."""

    seq: int
    key_id: int
    """The id of the entry key that it is stored under."""
    position: int


class Window(Struct):
    """What changed in a range of seqs."""

    last_seq: int
    """The last seq of the range."""
    memories: list[int]
    """The ids of the memories that got a revision or a citation."""
    sessions: list[int] = []
    """The keys of the sessions whose own row changed."""
    places: list[ChangedPlace] = []
    """New places, and the older places of the messages whose text has changed."""
    entries: list[ChangedEntry] = []
    deleted_ranges: list[DeletedRange] = []
    """The ranges of raw entries that were deleted."""


def last_tombstone_seq(db: Database) -> int:
    """Return the seq of the newest tombstone (the record of something forgotten), or 0 if there is none."""
    [(seq,)] = db.cached_rows("tombstones", "SELECT coalesce(max(seq), 0) FROM tombstones")
    return int(seq)


def tombstones_after(db: Database, after: int, limit: int) -> list[tuple[int, Tombstone]]:
    """Return the first *limit* tombstones after a seq, each with its own seq."""
    query = f"SELECT seq, {columns_of(Tombstone)} FROM tombstones WHERE seq > {after:d} ORDER BY seq LIMIT {limit:d}"
    with db.read() as sql:
        return [(seq, Tombstone(*fields)) for seq, *fields in sql.execute(query).fetchall()]


def changes_after(db: Database, after: int, max_bytes: int, *, memories_only: bool) -> Window:
    """Return the changes after a seq, other than tombstones, up to a total size of about *max_bytes*.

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
            return Window(last_seq=last_seq, memories=memories)
        return Window(
            last_seq=last_seq,
            memories=memories,
            sessions=values(sql, f"SELECT key FROM sessions WHERE seq {in_range}"),
            places=[place for place in places if place.seq <= last_seq],
            entries=[entry for entry in entry_sizes if entry.seq <= last_seq],
            deleted_ranges=records(sql, DeletedRange, f"voids WHERE seq {in_range}"),
        )


def _between(after: int, last_seq: int) -> str:
    """Return the SQL that follows a column of seqs, to test that it is in a range."""
    return f"BETWEEN {after + 1:d} AND {last_seq:d}"


def _changed_places(sql: Sql, in_range: str) -> list[ChangedPlace]:
    """Return, in order, the new places and the older places of changed messages."""
    columns = "session, message, part, inherited, length FROM places JOIN messages ON message = key"
    new_places = f"SELECT places.seq, {columns} WHERE places.seq {in_range}"
    of_changed_messages = f"SELECT messages.seq, {columns} WHERE messages.seq {in_range} AND places.seq < messages.seq"
    rows = sql.execute(new_places).fetchall() + sql.execute(of_changed_messages).fetchall()
    return sorted(ChangedPlace(*row) for row in rows)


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
