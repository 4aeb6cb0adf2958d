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
from msgspec.structs import astuple

from memd.model.ids import make_id
from memd.store.counters import Counters
from memd.store.database import Database
from memd.store.queries import (
    insert,
    number_list,
    one_row,
    query_in,
    records,
    records_in,
    values,
    values_in,
)
from memd.store.sql import Sql
from memd.system import times

PIECE_BYTES = 32 * 1024
"""A compressed entry is stored in pieces of this size, since large values exhaust the memory of a checkpoint."""
_PIECES_PER_FETCH = 200
_SMALL_KEY_BYTES = 128 * 1024
_CONDITIONS_A_STATEMENT = 50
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


def new_positions(db: Database, key_ids: Collection[int]) -> dict[int, Iterator[int]]:
    """Return for each key rising positions above all that it has had. A random part keeps two machines' distinct."""
    with db.read() as sql:
        last_positions = _last_positions(sql, key_ids)
    return {key_id: _positions_after(last) for key_id, last in last_positions.items()}


def save(sql: Sql, counters: Counters, changes: Sequence[EntryChange]) -> None:
    """Make changes to entries as part of a transaction."""
    if not changes:
        return
    delete_ranges(sql, counters, _ranges_to_delete(sql, changes))
    query_in(sql, "DELETE FROM holdings WHERE id IN ({})", [change.entry_key.id for change in changes])
    insert(sql, "holdings", [change.entry_key for change in changes if change.entries or not change.clear])
    compressor = zstandard.ZstdCompressor(level=3)
    replaced = []
    pieces: list[_Piece] = []
    for change in changes:
        key_id = change.entry_key.id
        if change.entries and not change.clear:
            positions = number_list([entry.position for entry in change.entries])
            replaced.append(f"holding = {key_id:d} AND position IN ({positions})")
        for entry in change.entries:
            pieces += _cut_in_pieces(key_id, entry, compressor)
    _delete_where_any(sql, "records", replaced)
    insert(sql, "records", pieces, counters)


def delete_ranges(sql: Sql, counters: Counters, ranges: Sequence[DeletedRange]) -> None:
    """Delete the entries in these ranges and the keys that this leaves empty, and record the ranges for the peers."""
    in_range = [
        f"holding = {key_id:d} AND position BETWEEN {low:d} AND {high:d}" for key_id, low, high in map(astuple, ranges)
    ]
    covered = [
        f"holding = {key_id:d} AND first >= {low:d} AND last <= {high:d}" for key_id, low, high in map(astuple, ranges)
    ]
    _delete_where_any(sql, "records", in_range)
    _delete_where_any(sql, "voids", covered)
    key_ids = {deleted.holding for deleted in ranges}
    with_entries = values_in(sql, "SELECT DISTINCT holding FROM records WHERE holding IN ({})", key_ids)
    query_in(sql, "DELETE FROM holdings WHERE id IN ({})", key_ids.difference(with_entries))
    insert(sql, "voids", ranges, counters)


def deleted_ranges_of(db: Database, key_ids: Collection[int]) -> dict[int, list[DeletedRange]]:
    """Return, for each of these keys, the ranges of positions that have been deleted under it."""
    ranges: dict[int, list[DeletedRange]] = {key_id: [] for key_id in key_ids}
    with db.read() as sql:
        for deleted in records_in(sql, DeletedRange, "voids WHERE holding IN ({})", key_ids):
            ranges[deleted.holding].append(deleted)
    return ranges


def all_keys(db: Database) -> list[EntryKey]:
    """Return every key, in the order of their ids."""
    with db.read() as sql:
        return records(sql, EntryKey, "holdings ORDER BY id")


def find_key(db: Database, key_id: int) -> EntryKey | None:
    """Return the key with this id, or None if it is not stored."""
    return find_keys(db, [key_id]).get(key_id)


def find_keys(db: Database, key_ids: Collection[int]) -> dict[int, EntryKey]:
    """Return, by id, those of these keys that are stored."""
    with db.read() as sql:
        return {key.id: key for key in records_in(sql, EntryKey, "holdings WHERE id IN ({})", key_ids)}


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
    return names_by_key(db, [key_id])[key_id]


def names_by_key(db: Database, key_ids: Collection[int]) -> dict[int, dict[int, str | None]]:
    """Return what `names` does for each of these keys."""
    query = "SELECT holding, position, name FROM records WHERE holding IN ({}) AND piece = 0"
    found: dict[int, dict[int, str | None]] = {key_id: {} for key_id in key_ids}
    with db.read() as sql:
        for key_id, position, name in query_in(sql, query, key_ids):
            found[key_id][position] = name
    return found


def entries(db: Database, key_id: int, start: int = 0) -> Iterator[Entry]:
    """Yield a key's entries in order, from the position *start* on, fetching them as they are needed."""
    while fetched := _fetch_pieces(db, key_id, start):
        yield from _joined(fetched)
        start = fetched[-1].position + 1


def entries_of_small_keys(db: Database, key_ids: Collection[int]) -> dict[int, Iterator[Entry]]:
    """Return, by id, the entries in order of those keys that hold little or nothing. They are fetched together."""
    query = f"""SELECT holding FROM records WHERE holding IN ({{}})
                GROUP BY holding HAVING sum(octet_length(body)) > {_SMALL_KEY_BYTES}"""
    with db.read() as sql:
        small = set(key_ids).difference(values_in(sql, query, key_ids))
        pieces = records_in(sql, _Piece, "records WHERE holding IN ({})", small)
    by_key: dict[int, list[_Piece]] = {key_id: [] for key_id in small}
    for piece in sorted(pieces, key=attrgetter("position", "piece")):
        by_key[piece.holding].append(piece)
    return {key_id: _joined(of_key) for key_id, of_key in by_key.items()}


def _joined(in_order: list[_Piece]) -> Iterator[Entry]:
    for position, group in groupby(in_order, key=attrgetter("position")):
        pieces = list(group)
        yield Entry(position, pieces[0].name, zstandard.decompress(b"".join(piece.body for piece in pieces)))


def _delete_where_any(sql: Sql, table: str, conditions: list[str]) -> None:
    for start in range(0, len(conditions), _CONDITIONS_A_STATEMENT):
        sql.execute(f"DELETE FROM {table} WHERE {' OR '.join(conditions[start : start + _CONDITIONS_A_STATEMENT])}")


def _positions_after(last: int) -> Iterator[int]:
    first_step = max((last >> _RANDOM_BITS) + 1, times.now() // times.MILLISECOND)
    random_part = secrets.randbits(_RANDOM_BITS)
    return (step << _RANDOM_BITS | random_part for step in count(first_step))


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
    emptied = [change.entry_key.id for change in changes if change.clear and not change.entries]
    last_positions = _last_positions(sql, emptied)
    for change in changes:
        if change.clear:  # New entries also replace those that another machine wrote before them.
            last = change.entries[0].position - 1 if change.entries else last_positions[change.entry_key.id]
            ranges.append(DeletedRange(change.entry_key.id, first=0, last=last))
    return ranges


def _cut_in_pieces(key_id: int, entry: Entry, compressor: zstandard.ZstdCompressor) -> Iterator[_Piece]:
    compressed = compressor.compress(entry.data)
    for number, start in enumerate(range(0, len(compressed), PIECE_BYTES)):
        body = compressed[start : start + PIECE_BYTES]
        yield _Piece(key_id, position=entry.position, piece=number, name=entry.name, body=body)


def _last_positions(sql: Sql, key_ids: Collection[int]) -> dict[int, int]:
    """Return the highest position that each key has had, or -1 if it has had none."""
    ever_used = "(SELECT holding, position FROM records UNION ALL SELECT holding, last FROM voids)"
    query = f"SELECT holding, max(position) FROM {ever_used} WHERE holding IN ({{}}) GROUP BY holding"
    return dict.fromkeys(key_ids, -1) | dict(query_in(sql, query, key_ids))
