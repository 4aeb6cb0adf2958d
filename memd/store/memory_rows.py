"""The SQL of memories. `memd.memories.repository` holds them in memory, and decides what is written."""

from collections.abc import Collection
from itertools import starmap

from msgspec import Struct

from memd.model.memories import Citation, Revision
from memd.model.messages import SPEAKERS, TAKEN_BACK, Speaker
from memd.model.tombstones import Tombstone
from memd.store import marks
from memd.store.database import Counters, Database, Sql, columns_of, insert, query_in
from memd.store.marks import Mark


class MemoryChanges(Struct):
    """What one transaction does. Rows are deleted first, so one that is deleted and added is replaced."""

    revisions: dict[int, Revision] = {}
    citations: dict[tuple[int, int], Citation] = {}
    deleted_revisions: set[int] = set()
    recited: set[int] = set()
    """The bases whose stored citations are all deleted. Those that stay are in `citations` again."""
    marks: dict[Mark, int] = {}
    tombstones: list[Tombstone] = []
    """Of what is deleted here without a forget, and so that the peers delete it too."""


class Prompt(Struct):
    """A message as the distiller needs it."""

    key: int
    id: int
    role: str
    time: int
    scripted: bool
    version: int
    body: bytes
    detail: str | None

    def __post_init__(self) -> None:
        if self.is_taken_back:  # It no longer counts as the person's word.
            self.role = "other"

    @property
    def is_taken_back(self) -> bool:
        return self.detail == TAKEN_BACK


class Voice(Struct, frozen=True):
    """Who said a message, and where."""

    actor: str
    project: str | None
    speaker: Speaker
    scripted: bool
    is_changed: bool
    """Whether its text or its speaker has changed since it was first stored."""

    @property
    def is_confined(self) -> bool:
        """Whether it may make memories only in its own project."""
        return self.speaker == "limited" or (self.scripted and self.speaker != "named")


class _Vector(Struct):
    id: int
    vector: bytes


class Saying(Struct, frozen=True):
    """What tells whether a message was written anew, or only copied or sent again."""

    time: int
    digest: int
    length: int
    sessions: frozenset[int]
    """The ids of the sessions that hold it, and of their parents."""
    is_inherited: bool
    """Whether every session that holds it only copied it, as a fork does."""


def save(sql: Sql, counters: Counters, changes: MemoryChanges) -> None:
    query_in(sql, "DELETE FROM revisions WHERE id IN ({})", changes.deleted_revisions)
    query_in(sql, "DELETE FROM citations WHERE basis IN ({})", changes.recited)
    insert(sql, "revisions", changes.revisions.values(), counters)
    insert(sql, "citations", changes.citations.values(), counters)
    insert(sql, "tombstones", changes.tombstones, counters)
    marks.update(sql, changes.marks)


def load(db: Database) -> tuple[list[Revision], list[Citation]]:
    with db.read() as sql:
        revisions = sql.execute(f"SELECT {columns_of(Revision)} FROM revisions ORDER BY seq").fetchall()
        citations = sql.execute(f"SELECT {columns_of(Citation)} FROM citations ORDER BY seq").fetchall()
    return [Revision(*each) for each in revisions], [Citation(*each) for each in citations]


def revised_since(db: Database, after: int, up_to: int) -> list[int]:
    """Return the memories that the distiller gave a revision in a range of seqs."""
    with db.read() as sql:
        query = f"SELECT DISTINCT memory FROM revisions WHERE standing = 0 AND seq > {after:d} AND seq <= {up_to:d}"
        return [memory for (memory,) in sql.execute(query).fetchall()]


def changed(db: Database, after: int, limit: int) -> list[int]:
    """Return the memories that got a revision or more evidence after a seq."""
    cited = f"SELECT basis FROM citations WHERE seq > {after:d}"
    with db.read() as sql:
        query = f"SELECT DISTINCT memory FROM revisions WHERE seq > {after:d} OR basis IN ({cited}) LIMIT {limit:d}"
        return [memory for (memory,) in sql.execute(query).fetchall()]


def missing_evidence(db: Database) -> set[int]:
    """Return the cited messages that are not stored, as they are past the age limit or only a peer has them."""
    with db.read() as sql:
        return {id for (id,) in sql.execute("SELECT message FROM citations EXCEPT SELECT id FROM messages").fetchall()}


def said_in(db: Database, actor: str, project: str | None, without: Collection[int] = ()) -> dict[int, list[str]]:
    """Return, by basis, the native ids of a project's sessions that made a statement, *without* some messages' keys."""
    query = """SELECT basis, list(DISTINCT sessions.native_id) FROM sessions JOIN places ON session = sessions.key
               JOIN messages ON messages.key = places.message JOIN citations ON citations.message = messages.id
               WHERE actor = ? AND project = ? AND messages.key NOT IN (SELECT unnest(?::BIGINT[])) GROUP BY basis"""
    with db.read() as sql:
        return dict(sql.execute(query, [actor, project, list(without)]).fetchall())


def prompts(db: Database, after: int, up_to: int, also: Collection[int] = ()) -> list[Prompt]:
    """Return the people's messages stamped in a range, any other whose text was replaced, and *also* some by key."""
    select = f"SELECT {columns_of(Prompt)} FROM messages"
    is_new = f"seq > {after:d} AND seq <= {up_to:d} AND NOT settled AND (role = 'user' OR version > 1)"
    with db.read() as sql:
        rows = sql.execute(f"{select} WHERE {is_new}").fetchall()
        rows += query_in(sql, f"{select} WHERE seq <= {after:d} AND key IN ({{}})", also)
    return [Prompt(*each) for each in rows]


def prompts_by_id(db: Database, ids: Collection[int]) -> dict[int, Prompt]:
    with db.read() as sql:
        rows = query_in(sql, f"SELECT {columns_of(Prompt)} FROM messages WHERE id IN ({{}})", ids)
    return {prompt.id: prompt for prompt in starmap(Prompt, rows)}


def voices(db: Database, ids: Collection[int]) -> dict[int, Voice]:
    """Return, by id, who said each of these messages that is stored, and where."""
    query = """SELECT messages.id, version, scripted, min(actor), arg_min(project, started), list(speaker)
               FROM messages JOIN places ON message = messages.key JOIN sessions ON session = sessions.key
               WHERE messages.id IN ({}) GROUP BY ALL"""
    with db.read() as sql:
        found = query_in(sql, query, ids)
    return {
        id: Voice(actor, project, max(speakers, key=SPEAKERS.index), scripted, is_changed=version > 1)
        for id, version, scripted, actor, project, speakers in found
    }


def sayings(db: Database, ids: Collection[int]) -> dict[int, Saying]:
    """Return, by id, how each of these messages that is stored was said."""
    query = """SELECT messages.id, time, digest, length, list(sessions.id), list(parent), bool_and(inherited)
               FROM messages JOIN places ON message = messages.key JOIN sessions ON session = sessions.key
               WHERE messages.id IN ({}) GROUP BY ALL"""
    with db.read() as sql:
        found = query_in(sql, query, ids)
    return {
        id: Saying(time, digest, length, frozenset(filter(None, sessions + parents)), is_inherited)
        for id, time, digest, length, sessions, parents, is_inherited in found
    }


def vectors(db: Database) -> dict[int, bytes]:
    with db.read() as sql:
        return dict(sql.execute("SELECT id, vector FROM memory_vectors").fetchall())


def change_vectors(db: Database, added: dict[int, bytes], dropped: Collection[int]) -> None:
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM memory_vectors WHERE id IN ({})", dropped)
        insert(sql, "memory_vectors", [_Vector(*each) for each in added.items()])
