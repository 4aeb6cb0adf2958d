"""Read and write raw entries: the data that agent frameworks keep in memd, such as snapshots of their sessions.

Entries are the one thing that is stored unredacted, and no search returns them. They are kept in order of position
under a key that the framework chooses. The table `holdings` has the keys, `records` the entries in pieces, and `voids`
the ranges of positions that were deleted. A column named `holding` is the id of a key.

The agent is the framework, and the actor is the person whose data it is. Peers are the machines that this one syncs
with. Times are microseconds since the epoch.
"""

import secrets
from collections.abc import Collection, Iterator, Sequence
from itertools import count, groupby
from operator import attrgetter

import zstandard
from msgspec import Struct

from memd.model.ids import make_id
from memd.store.counters import Counters
from memd.store.database import Database
from memd.store.queries import insert, one_number, one_row, query_in, records, records_in, values
from memd.store.sql import Sql
from memd.system import times

PIECE_BYTES = 32 * 1024
"""A compressed entry is stored in pieces of this size, since large values exhaust the memory of a checkpoint."""
_PIECES_PER_FETCH = 200
_RANDOM_BITS = 18
"""The low bits of a position, which tell apart the positions that two machines give out at the same moment.

The bits above them count up from the time in milliseconds.
"""
_NO_LIMIT = 2**31


class EntryKey(Struct, frozen=True):
    """A key that entries are stored under, and whose it is."""

    id: int
    actor: str
    agent: str
    space: str
    """The framework's name for a group of keys."""
    key: str
    session: str | None
    """The agent's own id of the session that the entries belong to."""
    project: str | None
    updated: int
    """When the entries last changed."""


class Entry(Struct, frozen=True):
    """One entry under a key."""

    position: int
    """Orders the entries of one key. Positions rise, with gaps."""
    name: str | None
    """The framework's own id of the entry, if it gave one."""
    data: bytes


class EntryChange(Struct):
    """A change to the entries under one key."""

    entry_key: EntryKey
    """The key, as it is to be stored."""
    entries: Sequence[Entry] = ()
    """The entries to store. An entry replaces any stored one that has its position."""
    clear: bool = False
    """Whether the stored entries are deleted first. With no new entries, the key is deleted too."""
    dropped: Sequence[int] = ()
    """The positions of single entries to delete."""


class DeletedRange(Struct, frozen=True):
    """A range of a key's positions whose entries are gone. It is stored so that the peers delete them too."""

    holding: int
    """The id of the key."""
    first: int
    last: int


class _Piece(Struct):
    """A row of `records`: one piece of a compressed entry."""

    holding: int
    position: int
    piece: int
    name: str | None
    body: bytes


def entry_key_id(actor: str, agent: str, space: str, key: str) -> int:
    """Return the id of a key, which is the same on every machine."""
    return make_id("holding", actor, agent, space, key)


def new_positions(db: Database, key_id: int) -> Iterator[int]:
    """Yield rising positions above all that a key has had. A random part keeps two machines' positions distinct."""
    with db.read() as sql:
        last_step = _last_position(sql, key_id) >> _RANDOM_BITS
    first_step = max(last_step + 1, times.now() // times.MILLISECOND)
    random_part = secrets.randbits(_RANDOM_BITS)
    return (step << _RANDOM_BITS | random_part for step in count(first_step))


def save(sql: Sql, counters: Counters, changes: Sequence[EntryChange]) -> None:
    """Make changes to entries as part of a transaction."""
    if not changes:
        return
    delete_ranges(sql, counters, _ranges_to_delete(sql, changes))
    query_in(sql, "DELETE FROM holdings WHERE id IN ({})", [change.entry_key.id for change in changes])
    insert(sql, "holdings", [change.entry_key for change in changes if change.entries or not change.clear])
    compressor = zstandard.ZstdCompressor(level=3)
    for change in changes:
        key_id = change.entry_key.id
        if not change.clear:
            positions = [entry.position for entry in change.entries]
            query_in(sql, f"DELETE FROM records WHERE holding = {key_id:d} AND position IN ({{}})", positions)
        pieces: list[_Piece] = []
        for entry in change.entries:
            pieces += _cut_in_pieces(key_id, entry, compressor)
        insert(sql, "records", pieces, counters)


def delete_ranges(sql: Sql, counters: Counters, ranges: Sequence[DeletedRange]) -> None:
    """Delete the entries in these ranges and the keys that this leaves empty, and record the ranges for the peers."""
    for deleted in ranges:
        of_key = f"holding = {deleted.holding:d}"
        sql.execute(f"DELETE FROM records WHERE {of_key} AND position BETWEEN {deleted.first:d} AND {deleted.last:d}")
        sql.execute(f"DELETE FROM voids WHERE {of_key} AND first >= {deleted.first:d} AND last <= {deleted.last:d}")
    for key_id in {deleted.holding for deleted in ranges}:
        is_empty = f"NOT EXISTS (FROM records WHERE holding = {key_id:d})"
        sql.execute(f"DELETE FROM holdings WHERE id = {key_id:d} AND {is_empty}")
    insert(sql, "voids", ranges, counters)


def deleted_ranges_of(db: Database, key_ids: Collection[int]) -> dict[int, list[DeletedRange]]:
    """Return, for each of these keys, the ranges of positions that have been deleted under it."""
    ranges: dict[int, list[DeletedRange]] = {key_id: [] for key_id in key_ids}
    with db.read() as sql:
        for deleted in records_in(sql, DeletedRange, "voids WHERE holding IN ({})", key_ids):
            ranges[deleted.holding].append(deleted)
    return ranges


def has_any_key(db: Database) -> bool:
    """Whether any key is stored."""
    with db.read() as sql:
        return one_number(sql, "SELECT count(*) FROM holdings") > 0


def all_keys(db: Database) -> list[EntryKey]:
    """Return every key, in the order of their ids."""
    with db.read() as sql:
        return records(sql, EntryKey, "holdings ORDER BY id")


def find_key(db: Database, key_id: int) -> EntryKey | None:
    """Return the key with this id, or None if it is not stored."""
    with db.read() as sql:
        keys = records_in(sql, EntryKey, "holdings WHERE id IN ({})", [key_id])
    return keys[0] if keys else None


def keys_with_prefix(
    db: Database, actor: str, agent: str, space: str, prefix: str, after: str = "", limit: int = _NO_LIMIT
) -> list[EntryKey]:
    """Return, in order, the first *limit* keys in a space that start with *prefix* and sort after *after*."""
    condition = "actor = ? AND agent = ? AND space = ? AND starts_with(key, ?) AND key > ?"
    source = f"holdings WHERE {condition} ORDER BY key LIMIT {limit:d}"
    with db.read() as sql:
        return records(sql, EntryKey, source, [actor, agent, space, prefix, after])


def actors(db: Database, agent: str, space: str, prefix: str) -> list[str]:
    """Return, in order, the actors who have a key that starts with *prefix* in a space."""
    query = "SELECT DISTINCT actor FROM holdings WHERE agent = ? AND space = ? AND starts_with(key, ?) ORDER BY actor"
    with db.read() as sql:
        return values(sql, query, [agent, space, prefix])


def names(db: Database, key_id: int) -> dict[int, str | None]:
    """Return the name of each entry under a key, by position."""
    query = f"SELECT position, name FROM records WHERE holding = {key_id:d} AND piece = 0"
    with db.read() as sql:
        return dict(sql.execute(query).fetchall())


def entries(db: Database, key_id: int, start: int = 0) -> Iterator[Entry]:
    """Yield a key's entries in order, from the position *start* on, fetching them as they are needed."""
    while fetched := _fetch_pieces(db, key_id, start):
        for position, group in groupby(fetched, key=attrgetter("position")):
            pieces = list(group)
            data = zstandard.decompress(b"".join(piece.body for piece in pieces))
            yield Entry(position, pieces[0].name, data)
        start = fetched[-1].position + 1


def _fetch_pieces(db: Database, key_id: int, start: int) -> list[_Piece]:
    """Return, in order, all pieces of the next few entries from a position on."""
    source = f"records WHERE holding = {key_id:d} AND position >= {start:d}"
    next_positions = f"SELECT position FROM {source} ORDER BY position LIMIT {_PIECES_PER_FETCH}"
    with db.read() as sql:
        sql.begin()  # Both queries must see the same entries.
        try:
            (last,) = one_row(sql, f"SELECT max(position) FROM ({next_positions})")
            pieces = [] if last is None else records(sql, _Piece, f"{source} AND position <= {last:d}")
        finally:
            sql.rollback()
    return sorted(pieces, key=attrgetter("position", "piece"))


def _ranges_to_delete(sql: Sql, changes: Sequence[EntryChange]) -> list[DeletedRange]:
    ranges = []
    for change in changes:
        ranges += [DeletedRange(change.entry_key.id, first=position, last=position) for position in change.dropped]
    for change in changes:
        if change.clear:  # New entries also replace those that another machine wrote before them.
            last = change.entries[0].position - 1 if change.entries else _last_position(sql, change.entry_key.id)
            ranges.append(DeletedRange(change.entry_key.id, first=0, last=last))
    return ranges


def _cut_in_pieces(key_id: int, entry: Entry, compressor: zstandard.ZstdCompressor) -> Iterator[_Piece]:
    compressed = compressor.compress(entry.data)
    for number, start in enumerate(range(0, len(compressed), PIECE_BYTES)):
        body = compressed[start : start + PIECE_BYTES]
        yield _Piece(key_id, position=entry.position, piece=number, name=entry.name, body=body)


def _last_position(sql: Sql, key_id: int) -> int:
    """Return the highest position that a key has had, or -1 if it has had none."""
    last_stored = f"SELECT max(position) FROM records WHERE holding = {key_id:d}"
    last_deleted = f"SELECT max(last) FROM voids WHERE holding = {key_id:d}"
    return one_number(sql, f"SELECT greatest(({last_stored}), ({last_deleted}), -1)")
