"""The table `tokens`: the bearer tokens of HTTP clients, each with its grant, which says what the client may do.

Only a token's hash is stored. A token is random, so a plain hash is enough to keep it from being read back.
"""

import secrets
from hashlib import sha256

import msgspec
from msgspec import Struct

from memd.errors import Conflict, NotFound, suggest
from memd.protocol.grants import Grant
from memd.store.database import Database
from memd.store.row_cache import Rows
from memd.system import times

_RANDOM_BYTES = 24


class StoredToken(Struct):
    """What is stored of a token, besides its hash."""

    name: str
    created: int
    """In microseconds since the epoch."""
    grant: Grant


class TokenStore:
    """Makes, finds and revokes tokens."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def create(self, name: str, grant: Grant) -> tuple[str, StoredToken]:
        """Make a token, and return it with what is stored of it. Raise Conflict if the name is taken."""
        token = f"memd_{secrets.token_hex(_RANDOM_BYTES)}"
        stored = StoredToken(name, times.now(), grant)
        with self._db.write() as (sql, _):
            if sql.execute("SELECT 1 FROM tokens WHERE name = ?", [name]).fetchall():
                raise Conflict(f"There is a token named {name!r} already. Choose another name, or revoke that one.")
            values = [name, _hash(token), stored.created, msgspec.json.encode(grant).decode()]
            sql.execute("INSERT INTO tokens VALUES (?, ?, ?, ?)", values)
        return token, stored

    def listing(self) -> list[StoredToken]:
        """Return every token, oldest first."""
        return [_stored(*fields) for _, *fields in self._rows()]

    def find(self, token: str) -> StoredToken | None:
        """Return what is stored of a token, or None if it is unknown or was revoked."""
        wanted = _hash(token)
        return next((_stored(*fields) for hash, *fields in self._rows() if hash == wanted), None)

    def revoke(self, name_or_token: str) -> None:
        """Delete a token, given its name or the token itself, which may be all that one has. Or raise NotFound."""
        found = self.find(name_or_token)
        name = found.name if found else name_or_token
        names = [stored.name for stored in self.listing()]
        if name not in names:
            raise NotFound(f"There is no such token. {suggest(name, names)}")
        with self._db.write() as (sql, _):
            sql.execute("DELETE FROM tokens WHERE name = ?", [name])

    def _rows(self) -> Rows:
        return self._db.cached_rows("tokens", 'SELECT hash, name, created, "grant" FROM tokens ORDER BY created')


def _stored(name: str, created: int, grant: str) -> StoredToken:
    return StoredToken(name, created, msgspec.json.decode(grant, type=Grant))


def _hash(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
