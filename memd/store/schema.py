"""What the code must know of each table, beyond the columns that `migrations` gives it.

A new table needs a migration and one declaration here. Backups, recovery and bulk inserts go by the declaration.
"""

from enum import Enum, auto
from typing import NamedTuple


class Keeping(Enum):
    """How the second copy of the store, from which a damaged store is recovered, keeps a table."""

    BY_SEQ = auto()
    """Each row has a `seq`, a number that rises with every change. Only the changed ranges of seqs are copied."""
    WHOLE = auto()
    """The table is copied whole after every change, so it must be small."""
    NOT_KEPT = auto()
    """The table is not copied, because memd can rebuild it or do without it."""


class Table(NamedTuple):
    """The declaration of one table."""

    keeping: Keeping
    unsigned: tuple[str, ...] = ()
    """The columns of type UBIGINT, which hold 64-bit ids."""
    row_key: tuple[str, ...] = ()
    """The columns that identify a row. With them, recovery can gather the rows from several copies."""
    content_id: str | None = None
    """The column of ids by which two stores are compared, to tell whether one holds all that the other does."""
    has_body: bool = False
    """Whether the rows have a large `body`. Such a row must get a new seq with every change."""


TABLES = {
    # Keep the order of the BY_SEQ tables: it is part of the hashes that show if the second copy's files are current.
    "sessions": Table(Keeping.BY_SEQ, unsigned=("id", "parent"), row_key=("key",)),
    "messages": Table(Keeping.BY_SEQ, unsigned=("id",), row_key=("key",), content_id="id", has_body=True),
    "places": Table(Keeping.BY_SEQ, row_key=("session", "message")),
    "revisions": Table(Keeping.BY_SEQ, unsigned=("id", "memory", "basis"), row_key=("id",), content_id="id"),
    "citations": Table(Keeping.BY_SEQ, unsigned=("basis", "message"), row_key=("basis", "message")),
    "tombstones": Table(Keeping.BY_SEQ, unsigned=("target",), row_key=("seq",), content_id="target"),
    "records": Table(Keeping.BY_SEQ, unsigned=("holding",), row_key=("holding", "position", "piece"), has_body=True),
    "voids": Table(Keeping.BY_SEQ, unsigned=("holding",), row_key=("seq",)),
    "holdings": Table(Keeping.WHOLE, unsigned=("id",), row_key=("id",), content_id="id"),
    "counters": Table(Keeping.WHOLE),
    "marks": Table(Keeping.WHOLE),
    "sources": Table(Keeping.WHOLE),
    "buckets": Table(Keeping.WHOLE),
    "id_actors": Table(Keeping.WHOLE),
    "pauses": Table(Keeping.WHOLE),
    "unheard": Table(Keeping.WHOLE, unsigned=("id",)),
    "tokens": Table(Keeping.WHOLE),
    "traits": Table(Keeping.WHOLE, unsigned=("id",)),
    "joins": Table(Keeping.WHOLE),
    "join_choices": Table(Keeping.WHOLE, unsigned=("id", "merged_into")),
    "sightings": Table(Keeping.WHOLE, unsigned=("id",)),
    "revision_origins": Table(Keeping.WHOLE, unsigned=("id",)),
    "recoveries": Table(Keeping.WHOLE),
    "followed_notes": Table(Keeping.WHOLE, unsigned=("notebook", "place", "words", "about", "memory")),
    "mutes": Table(Keeping.WHOLE, unsigned=("id", "actor", "project", "item", "message")),
    "model_reads": Table(Keeping.WHOLE, unsigned=("message", "reader")),
    "cursors": Table(Keeping.NOT_KEPT),
    "objects": Table(Keeping.NOT_KEPT),
    "memory_vectors": Table(Keeping.NOT_KEPT, unsigned=("id",)),
    "injections": Table(Keeping.NOT_KEPT, unsigned=("memory", "revision", "message")),
    "runs": Table(Keeping.NOT_KEPT),
    "positions": Table(Keeping.NOT_KEPT),
    "withheld": Table(Keeping.NOT_KEPT),
}

STAMPED = tuple(name for name, table in TABLES.items() if table.keeping is Keeping.BY_SEQ)
"""The tables whose rows carry a seq."""
REBUILDABLE = tuple(name for name, table in TABLES.items() if table.keeping is Keeping.NOT_KEPT)
"""The tables that memd can do without."""
