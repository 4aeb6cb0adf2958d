"""The tokens for HTTP. Each is random, so a plain hash is enough to keep it from being read back."""

from hashlib import sha256

import msgspec
from msgspec import Struct

from memd.protocol.grants import Grant
from memd.store.database import Database


class Stored(Struct, frozen=True):
    name: str
    created: int
    grant: Grant


def add(db: Database, token: str, stored: Stored) -> None:
    with db.write() as (sql, _):
        values = [stored.name, _hash(token), stored.created, msgspec.json.encode(stored.grant).decode()]
        sql.execute("INSERT INTO tokens VALUES (?, ?, ?, ?)", values)


def remove(db: Database, name: str) -> None:
    with db.write() as (sql, _):
        sql.execute("DELETE FROM tokens WHERE name = ?", [name])


def find(db: Database, token: str | None = None) -> list[Stored]:
    """Return the one that is *token*, or without that all of them."""
    query = 'SELECT name, created, "grant" FROM tokens WHERE hash = coalesce(?, hash) ORDER BY created'
    with db.read() as sql:
        found = sql.execute(query, [None if token is None else _hash(token)]).fetchall()
    return [Stored(name, created, msgspec.json.decode(grant, type=Grant)) for name, created, grant in found]


def _hash(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
