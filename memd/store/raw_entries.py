"""The raw entries that frameworks ask memd to hold. They are the one thing stored unredacted, and never recalled."""

import secrets
from collections.abc import Collection, Iterator, Sequence
from itertools import count, groupby

import zstandard
from msgspec import Struct
from msgspec.structs import astuple

from memd.model.ids import make_id
from memd.store.database import Counters, Database, Sql, columns_of, insert, query_in, row
from memd.system import times

PIECE_BYTES = 32 * 1024
_FETCH_PIECES = 200
_RANDOM_BITS = 18


class EntryKey(Struct, frozen=True):
    """One key and whose it is."""

    id: int
    actor: str
    agent: str
    space: str
    key: str
    session: str | None
    """The agent's own id of the session that it belongs to."""
    project: str | None
    updated: int


class Entry(Struct, frozen=True):
    position: int
    name: str | None
    data: bytes


class EntryChange(Struct):
    holding: EntryKey
    entries: Sequence[Entry] = ()
    """Each takes the place of any that has its position."""
    clear: bool = False
    """The stored entries go first. With no new ones, the key goes too."""
    dropped: Sequence[int] = ()
    """The positions of single entries that go."""


class DeletedRange(Struct, frozen=True):
    """A range of a holding's positions whose entries are gone. It tells the peers."""

    holding: int
    first: int
    last: int


class _Piece(Struct):
    holding: int
    position: int
    piece: int
    name: str | None
    body: bytes


def holding_id(actor: str, agent: str, space: str, key: str) -> int:
    return make_id("holding", actor, agent, space, key)


def new_positions(db: Database, id: int) -> Iterator[int]:
    """Yield positions after all that a key has had. Two machines that add to it apart get different ones."""
    with db.read() as sql:
        step = max((_last(sql, id) >> _RANDOM_BITS) + 1, times.now() // 1000)
    own = secrets.randbits(_RANDOM_BITS)
    return (each << _RANDOM_BITS | own for each in count(step))


def save(sql: Sql, counters: Counters, changes: Sequence[EntryChange]) -> None:
    if not changes:
        return
    voids = [DeletedRange(each.holding.id, position, position) for each in changes for position in each.dropped]
    for each in changes:
        if each.clear:  # New entries also replace those that another machine wrote before them.
            last = each.entries[0].position - 1 if each.entries else _last(sql, each.holding.id)
            voids.append(DeletedRange(each.holding.id, 0, last))
    void(sql, counters, voids)
    query_in(sql, "DELETE FROM holdings WHERE id IN ({})", [each.holding.id for each in changes])
    insert(sql, "holdings", [each.holding for each in changes if each.entries or not each.clear])
    compressor = zstandard.ZstdCompressor(level=3)
    for change in changes:
        id, pieces = change.holding.id, []
        if not change.clear:
            positions = [entry.position for entry in change.entries]
            query_in(sql, f"DELETE FROM records WHERE holding = {id:d} AND position IN ({{}})", positions)
        for entry in change.entries:
            body = compressor.compress(entry.data)
            cuts = enumerate(range(0, len(body), PIECE_BYTES))
            pieces += [_Piece(id, entry.position, n, entry.name, body[at : at + PIECE_BYTES]) for n, at in cuts]
        insert(sql, "records", pieces, counters)


def void(sql: Sql, counters: Counters, voids: Sequence[DeletedRange]) -> None:
    """Delete the entries in these ranges, and the keys that this leaves empty."""
    for id, first, last in map(astuple, voids):
        sql.execute(f"DELETE FROM records WHERE holding = {id:d} AND position BETWEEN {first:d} AND {last:d}")
        sql.execute(f"DELETE FROM voids WHERE holding = {id:d} AND first >= {first:d} AND last <= {last:d}")
    for id in {each.holding for each in voids}:
        sql.execute(f"DELETE FROM holdings WHERE id = {id:d} AND NOT EXISTS (FROM records WHERE holding = {id:d})")
    insert(sql, "voids", voids, counters)


def voids_of(db: Database, ids: Collection[int]) -> dict[int, list[DeletedRange]]:
    found: dict[int, list[DeletedRange]] = {id: [] for id in ids}
    with db.read() as sql:
        for each in query_in(sql, f"SELECT {columns_of(DeletedRange)} FROM voids WHERE holding IN ({{}})", ids):
            found[each[0]].append(DeletedRange(*each))
    return found


def _last(sql: Sql, id: int) -> int:
    """Return the highest position that a key has had, or -1."""
    stored, gone = (
        f"(SELECT max({c}) FROM {t} WHERE holding = {id:d})" for c, t in (("position", "records"), ("last", "voids"))
    )
    return int(row(sql, f"SELECT greatest({stored}, {gone}, -1)")[0])


def any_held(db: Database) -> bool:
    with db.read() as sql:
        return bool(row(sql, "SELECT count(*) FROM holdings")[0])


def holdings(db: Database) -> list[EntryKey]:
    with db.read() as sql:
        return [
            EntryKey(*each)
            for each in sql.execute(f"SELECT {columns_of(EntryKey)} FROM holdings ORDER BY id").fetchall()
        ]


def holding(db: Database, id: int) -> EntryKey | None:
    with db.read() as sql:
        return next(
            (
                EntryKey(*each)
                for each in query_in(sql, f"SELECT {columns_of(EntryKey)} FROM holdings WHERE id IN ({{}})", [id])
            ),
            None,
        )


def under(
    db: Database, actor: str, agent: str, space: str, prefix: str, after: str = "", limit: int = 2**31
) -> list[EntryKey]:
    """Return the holdings whose key starts with *prefix*, in the order of their keys."""
    where = "actor = ? AND agent = ? AND space = ? AND starts_with(key, ?) AND key > ?"
    with db.read() as sql:
        query = f"SELECT {columns_of(EntryKey)} FROM holdings WHERE {where} ORDER BY key LIMIT {limit:d}"
        return [EntryKey(*each) for each in sql.execute(query, [actor, agent, space, prefix, after]).fetchall()]


def actors(db: Database, agent: str, space: str, prefix: str) -> list[str]:
    query = "SELECT DISTINCT actor FROM holdings WHERE agent = ? AND space = ? AND starts_with(key, ?) ORDER BY 1"
    with db.read() as sql:
        return [actor for (actor,) in sql.execute(query, [agent, space, prefix]).fetchall()]


def names(db: Database, id: int) -> dict[int, str | None]:
    """Return the name of each entry, by position."""
    with db.read() as sql:
        return dict(sql.execute(f"SELECT position, name FROM records WHERE holding = {id:d} AND piece = 0").fetchall())


def entries(db: Database, id: int, start: int = 0) -> Iterator[Entry]:
    """Yield a key's entries from a position on, fetching them as they are needed."""
    select = f"FROM records WHERE holding = {id:d} AND position >= {{:d}}"
    while True:
        with db.read() as sql:
            sql.begin()  # The bodies must be those of the positions.
            try:
                ends = f"SELECT position {select.format(start)} ORDER BY 1 LIMIT {_FETCH_PIECES}"
                last = row(sql, f"SELECT max(position) FROM ({ends})")[0]
                query = f"SELECT position, piece, name, body {select.format(start)} AND position <= {last or 0:d}"
                found = sorted(sql.execute(query).fetchall(), key=lambda piece: piece[:2])
            finally:
                sql.rollback()
        if last is None:
            return
        for position, group in groupby(found, key=lambda piece: piece[0]):
            pieces = list(group)
            yield Entry(position, pieces[0][2], zstandard.decompress(b"".join(piece[3] for piece in pieces)))
        start = last + 1
