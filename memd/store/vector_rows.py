"""The table `memory_vectors`: the embeddings of the memories' texts, kept so that a restart need not compute them."""

from collections.abc import Collection

from msgspec import Struct

from memd.store.database import Database
from memd.store.queries import insert, query_in


class _VectorRow(Struct):
    id: int
    vector: bytes


def load_vectors(db: Database) -> dict[int, bytes]:
    """Return every stored embedding of a memory's text, by its id, which depends on the text and the model."""
    with db.read() as sql:
        return dict(sql.execute("SELECT id, vector FROM memory_vectors").fetchall())


def change_vectors(db: Database, added: dict[int, bytes], dropped: Collection[int]) -> None:
    """Delete the embeddings whose ids are in *dropped*, and store those in *added*, in one transaction."""
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM memory_vectors WHERE id IN ({})", dropped)
        insert(sql, "memory_vectors", [_VectorRow(id, vector) for id, vector in added.items()])
