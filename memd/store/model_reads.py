"""The ids of the prompts that have been sent to a language model, so that none is paid for twice."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from memd.store import marks
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.queries import insert, query_in, records, records_in


class ModelRead(Struct, frozen=True):
    """What has come of sending one prompt."""

    message: int
    """The prompt's id."""
    tries: int = 0
    """How many requests for it have brought no answer, since the last one that did."""
    reader: int = 0
    """The hash of the name of the last model that answered, or 0."""


def load(db: Database, message_ids: Collection[int] | None = None) -> dict[int, ModelRead]:
    """Return, by id, the records of these prompts or of all. A prompt that was never sent has none."""
    with db.read() as sql:
        if message_ids is None:
            reads = records(sql, ModelRead, "model_reads")
        else:
            reads = records_in(sql, ModelRead, "model_reads WHERE message IN ({})", message_ids)
    return {read.message: read for read in reads}


def save(db: Database, reads: Collection[ModelRead], new_marks: Mapping[Mark, int]) -> None:
    """Replace the records of some prompts, and set marks in the same transaction."""
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM model_reads WHERE message IN ({})", [read.message for read in reads])
        insert(sql, "model_reads", [read for read in reads if read.tries or read.reader])
        marks.update(sql, new_marks)


def add_missing(db: Database, reads: Collection[ModelRead]) -> None:
    """Add another store's records of the prompts that have none here."""
    with db.write_lock():
        known = load(db)
        if missing := [read for read in reads if read.message not in known]:
            save(db, missing, {})
