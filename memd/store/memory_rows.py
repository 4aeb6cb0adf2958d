"""Read and write the rows of memories: their revisions, and the citations of the messages that those come from.

`memd.memories.repository` holds them all in RAM, and decides what is written. A revision is one state of a memory. Its
basis is the id under which its citations are stored: its own, or that of the revision that it was edited from. A seq is
a number from one rising counter, which a row gets when it is written.
"""

from collections.abc import Collection

from msgspec import Struct

from memd.model.memories import BY_DISTILLER, Citation, Revision
from memd.model.tombstones import Tombstone
from memd.store import marks
from memd.store.counters import Counters
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.queries import insert, query_in, records, values
from memd.store.sql import Sql


class MemoryChanges(Struct):
    """What one transaction does to memories. Deletes come first, so a row that is deleted and added is replaced."""

    revisions: dict[int, Revision] = {}
    """The revisions to add, by id."""
    citations: dict[tuple[int, int], Citation] = {}
    """The citations to add, by basis and message id."""
    deleted_revisions: set[int] = set()
    """The ids of the revisions to delete."""
    cleared_bases: set[int] = set()
    """The bases whose stored citations are all deleted. The citations to keep are added again from `citations`."""
    marks: dict[Mark, int] = {}
    """How far the job that made these changes has got."""
    tombstones: list[Tombstone] = []
    """Records of what memd deletes by itself, such as a retracted statement, so that peers delete it too."""


def save(sql: Sql, counters: Counters, changes: MemoryChanges) -> None:
    """Write changes to memories as part of a transaction."""
    query_in(sql, "DELETE FROM revisions WHERE id IN ({})", changes.deleted_revisions)
    query_in(sql, "DELETE FROM citations WHERE basis IN ({})", changes.cleared_bases)
    insert(sql, "revisions", changes.revisions.values(), counters)
    insert(sql, "citations", changes.citations.values(), counters)
    insert(sql, "tombstones", changes.tombstones, counters)
    marks.update(sql, changes.marks)


def load(db: Database) -> tuple[list[Revision], list[Citation]]:
    """Return every revision and every citation, in the order in which they were written."""
    with db.read() as sql:
        return records(sql, Revision, "revisions ORDER BY seq"), records(sql, Citation, "citations ORDER BY seq")


def revised_since(db: Database, after: int, up_to: int) -> list[int]:
    """Return the ids of the memories that the distiller (which turns prompts into memories) revised in a seq range."""
    if up_to <= after:
        return []
    query = f"""SELECT DISTINCT memory FROM revisions
                WHERE standing = {BY_DISTILLER} AND seq > {after:d} AND seq <= {up_to:d}"""
    with db.read() as sql:
        return values(sql, query)


def changed_since(db: Database, after: int, limit: int) -> list[int]:
    """Return the ids of up to *limit* memories that got a revision or a citation after a seq."""
    newly_cited = f"SELECT basis FROM citations WHERE seq > {after:d}"
    query = f"SELECT DISTINCT memory FROM revisions WHERE seq > {after:d} OR basis IN ({newly_cited}) LIMIT {limit:d}"
    with db.read() as sql:
        return values(sql, query)


def missing_evidence(db: Database) -> set[int]:
    """Return the ids of the cited messages that are not stored: they are too old, or only a peer has them."""
    with db.read() as sql:
        return set(values(sql, "SELECT message FROM citations EXCEPT SELECT id FROM messages"))


def sessions_by_actor_and_basis(
    db: Database, actors: Collection[str], project: str | None, without: Collection[int] = ()
) -> dict[tuple[str, int], list[str]]:
    """Return, by actor and basis, the sessions that hold the cited messages, each as the id that its agent gave it.

    Only the sessions of these people in *project* count, and no message whose key (local number) is in *without*.
    """
    query = """SELECT actor, basis, list(DISTINCT sessions.native_id)
               FROM sessions JOIN places ON session = sessions.key
               JOIN messages ON messages.key = places.message JOIN citations ON citations.message = messages.id
               WHERE list_contains(?, actor) AND project = ? AND messages.key NOT IN (SELECT unnest(?::BIGINT[]))
               GROUP BY actor, basis"""
    with db.read() as sql:
        rows = sql.execute(query, [list(actors), project, list(without)]).fetchall()
    return {(actor, basis): native_ids for actor, basis, native_ids in rows}
