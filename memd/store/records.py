"""The raw entries that frameworks ask memd to hold. They are the one thing stored unredacted, and never recalled."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import zstandard
from msgspec import Struct

from memd.model import make_id
from memd.store.database import Counters, Database, Sql, among, columns_of, insert, row

_PIECE_BYTES = 32 * 1024
_FETCH_PIECES = 200


class Holding(Struct, frozen=True):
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


class Change(Struct):
    holding: Holding
    entries: Sequence[Entry] = ()
    """Each takes the place of any that has its position."""
    clear: bool = False
    """The stored entries go first. With no new ones, the key goes too."""
    dropped: Sequence[int] = ()
    """The positions of single entries that go."""


class _Piece(Struct):
    holding: int
    position: int
    piece: int
    name: str | None
    body: bytes


def holding_id(actor: str, agent: str, space: str, key: str) -> int:
    return make_id("holding", actor, agent, space, key)


def save(sql: Sql, counters: Counters, changes: Sequence[Change]) -> None:
    if not changes:
        return
    among(sql, "DELETE FROM holdings WHERE id IN ({})", [each.holding.id for each in changes])
    among(sql, "DELETE FROM records WHERE holding IN ({})", [each.holding.id for each in changes if each.clear])
    insert(sql, "holdings", [each.holding for each in changes if each.entries or not each.clear])
    compressor = zstandard.ZstdCompressor(level=3)
    for change in changes:
        id, pieces = change.holding.id, []
        if not change.clear:
            positions = [*change.dropped, *(entry.position for entry in change.entries)]
            among(sql, f"DELETE FROM records WHERE holding = {id:d} AND position IN ({{}})", positions)
        for entry in change.entries:
            body = compressor.compress(entry.data)
            cuts = enumerate(range(0, len(body), _PIECE_BYTES))
            pieces += [_Piece(id, entry.position, n, entry.name, body[at : at + _PIECE_BYTES]) for n, at in cuts]
        insert(sql, "records", pieces, counters)


def any_held(db: Database) -> bool:
    with db.read() as sql:
        return bool(row(sql, "SELECT count(*) FROM holdings")[0])


def holdings(db: Database) -> list[Holding]:
    with db.read() as sql:
        return [
            Holding(*each) for each in sql.execute(f"SELECT {columns_of(Holding)} FROM holdings ORDER BY id").fetchall()
        ]


def holding(db: Database, id: int) -> Holding | None:
    with db.read() as sql:
        return next(
            (
                Holding(*each)
                for each in among(sql, f"SELECT {columns_of(Holding)} FROM holdings WHERE id IN ({{}})", [id])
            ),
            None,
        )


def under(
    db: Database, actor: str, agent: str, space: str, prefix: str, after: str = "", limit: int = 2**31
) -> list[Holding]:
    """Return the holdings whose key starts with *prefix*, in the order of their keys."""
    where = "actor = ? AND agent = ? AND space = ? AND starts_with(key, ?) AND key > ?"
    with db.read() as sql:
        query = f"SELECT {columns_of(Holding)} FROM holdings WHERE {where} ORDER BY key LIMIT {limit:d}"
        return [Holding(*each) for each in sql.execute(query, [actor, agent, space, prefix, after]).fetchall()]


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
