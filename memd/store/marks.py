"""The table `marks`: single numbers by which the background jobs know where they stand.

Most marks are seqs: a row gets a new seq, from one rising counter, whenever it changes. The column that holds a mark's
value is named `seq`, also for the marks that are times or counts. A purge rewrites the files to remove deleted text.
"""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from memd.store.database import Database
from memd.store.sql import Sql

_ALL_MARKS = "SELECT name, seq FROM marks"


class Mark(StrEnum):
    """The rows of the table. The values are stored, so they never change."""

    # The last seq that a job has dealt with.
    DISTILLED_SEQ = "distilled"
    REVIEWED_SEQ = "reviewed"
    SCOPED_SEQ = "scoped"
    PURGED_SEQ = "purged"
    COPIED_SEQ = "copied"

    # The last seq at which text was erased, or a prompt was replaced in place. Either calls for a purge.
    ERASED_SEQ = "erased"
    REPLACED_SEQ = "replaced"

    # Times: the day that the age limit takes for today, and the cutoffs that follow from it.
    RETENTION_TODAY = "aged"
    TOOL_CUTOFF = "tool"
    CONVERSATION_CUTOFF = "conversation"

    # The generation of rules that all stored texts, or all stored memories, have passed.
    REDACTION_GENERATION = "redacted"
    DISTILLER_GENERATION = "distiller"

    # How often a session that was kept from the peers has become free to send.
    RELEASE_COUNT = "released"


def load(db: Database) -> dict[Mark, int]:
    """Return every mark's value."""
    return _by_mark(db.cached_rows("marks", _ALL_MARKS))


def read(sql: Sql) -> dict[Mark, int]:
    """Return every mark's value, using a cursor that the caller holds."""
    return _by_mark(sql.execute(_ALL_MARKS).fetchall())


def update(sql: Sql, values: Mapping[Mark, int]) -> None:
    """Set marks as part of a transaction."""
    for mark, value in values.items():
        sql.execute("UPDATE marks SET seq = ? WHERE name = ?", [value, mark.value])


def save(db: Database, mark: Mark, value: int) -> None:
    """Set one mark in a transaction of its own."""
    with db.write() as (sql, _):
        update(sql, {mark: value})


def _by_mark(rows: Iterable[tuple[str, int]]) -> dict[Mark, int]:
    return {Mark(name): value for name, value in rows}
