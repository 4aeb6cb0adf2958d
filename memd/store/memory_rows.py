"""Read and write the rows of memories: their revisions, and the citations of the messages that those come from.

`memd.memories.repository` holds them all in memory, and decides what is written. A basis is the id of the revision that
citations belong to, and that its edits share. A seq is a number from one rising counter, which a row gets when written.
"""

from collections.abc import Collection

from msgspec import Struct

from memd.model.memories import BY_DISTILLER, Citation, Revision
from memd.model.messages import SPEAKERS, TAKEN_BACK, Speaker
from memd.model.tombstones import Tombstone
from memd.store import marks
from memd.store.counters import Counters
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.queries import Sql, insert, query_in, records, records_in, values


class MemoryChanges(Struct):
    """What one transaction does to memories. Deletes come first, so a row that is deleted and added is replaced."""

    revisions: dict[int, Revision] = {}
    """The revisions to add, by id."""
    citations: dict[tuple[int, int], Citation] = {}
    """The citations to add, by basis and message id."""
    deleted_revisions: set[int] = set()
    """The ids of the revisions to delete."""
    recited: set[int] = set()
    """The bases whose stored citations are all deleted. Those that stay are in `citations` again."""
    marks: dict[Mark, int] = {}
    """How far the job that made these changes has got."""
    tombstones: list[Tombstone] = []
    """The records of what is deleted here without a forget, so that the peers delete it too."""


def save(sql: Sql, counters: Counters, changes: MemoryChanges) -> None:
    """Write changes to memories as part of a transaction."""
    query_in(sql, "DELETE FROM revisions WHERE id IN ({})", changes.deleted_revisions)
    query_in(sql, "DELETE FROM citations WHERE basis IN ({})", changes.recited)
    insert(sql, "revisions", changes.revisions.values(), counters)
    insert(sql, "citations", changes.citations.values(), counters)
    insert(sql, "tombstones", changes.tombstones, counters)
    marks.update(sql, changes.marks)


def load(db: Database) -> tuple[list[Revision], list[Citation]]:
    """Return every revision and every citation, in the order in which they were written."""
    with db.read() as sql:
        return records(sql, Revision, "revisions ORDER BY seq"), records(sql, Citation, "citations ORDER BY seq")


def revised_since(db: Database, after: int, up_to: int) -> list[int]:
    """Return the ids of the memories that the distiller gave a revision in a range of seqs."""
    query = f"""SELECT DISTINCT memory FROM revisions
                WHERE standing = {BY_DISTILLER} AND seq > {after:d} AND seq <= {up_to:d}"""
    with db.read() as sql:
        return values(sql, query)


def changed(db: Database, after: int, limit: int) -> list[int]:
    """Return the ids of up to *limit* memories that got a revision or a citation after a seq."""
    newly_cited = f"SELECT basis FROM citations WHERE seq > {after:d}"
    query = f"SELECT DISTINCT memory FROM revisions WHERE seq > {after:d} OR basis IN ({newly_cited}) LIMIT {limit:d}"
    with db.read() as sql:
        return values(sql, query)


def missing_evidence(db: Database) -> set[int]:
    """Return the ids of the cited messages that are not stored: they are too old, or only a peer has them."""
    with db.read() as sql:
        return set(values(sql, "SELECT message FROM citations EXCEPT SELECT id FROM messages"))


def said_in(db: Database, actor: str, project: str | None, without: Collection[int] = ()) -> dict[int, list[str]]:
    """Return, by basis, the agents' own ids of the actor's sessions in *project* in which the statement was made.

    The messages whose keys are in *without* do not count.
    """
    query = """SELECT basis, list(DISTINCT sessions.native_id) FROM sessions JOIN places ON session = sessions.key
               JOIN messages ON messages.key = places.message JOIN citations ON citations.message = messages.id
               WHERE actor = ? AND project = ? AND messages.key NOT IN (SELECT unnest(?::BIGINT[])) GROUP BY basis"""
    with db.read() as sql:
        return dict(sql.execute(query, [actor, project, list(without)]).fetchall())


class Prompt(Struct):
    """A stored message as the distiller needs it. The fields are those of `StoredMessage`."""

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
        """Whether the person undid the prompt in their agent."""
        return self.detail == TAKEN_BACK


class Voice(Struct, frozen=True):
    """Who said a message, and where."""

    actor: str
    project: str | None
    """The project of the earliest session that holds the message."""
    speaker: Speaker
    """How sure memd is that the actor said it."""
    scripted: bool
    """Whether a program may have written it."""
    is_changed: bool
    """Whether its text or its speaker has changed since it was first stored."""

    @property
    def is_confined(self) -> bool:
        """Whether the message may make memories only in its own project."""
        return self.speaker == "limited" or (self.scripted and self.speaker != "named")


class Saying(Struct, frozen=True):
    """When and where a message was said, which tells whether it was written anew, or only copied or sent again."""

    time: int
    digest: int
    """The checksum of the message's text."""
    length: int
    sessions: frozenset[int]
    """The ids of the sessions that hold it, and of their parents."""
    is_inherited: bool
    """Whether every session that holds it only copied it, as a fork does."""


def prompts(db: Database, after: int, up_to: int, also: Collection[int] = ()) -> list[Prompt]:
    """Return what the distiller has to read in a range of seqs: people's messages, and any whose text was replaced.

    The messages whose keys are in *also* are added, if they lie before that range.
    """
    is_new = f"seq > {after:d} AND seq <= {up_to:d} AND NOT settled AND (role = 'user' OR version > 1)"
    with db.read() as sql:
        new = records(sql, Prompt, f"messages WHERE {is_new}")
        return new + records_in(sql, Prompt, f"messages WHERE seq <= {after:d} AND key IN ({{}})", also)


def prompts_by_id(db: Database, ids: Collection[int]) -> dict[int, Prompt]:
    """Return, by id, those of these messages that are stored."""
    with db.read() as sql:
        return {prompt.id: prompt for prompt in records_in(sql, Prompt, "messages WHERE id IN ({})", ids)}


def voices(db: Database, ids: Collection[int]) -> dict[int, Voice]:
    """Return, by id, who said each of these messages that is stored, and where."""
    query = """SELECT messages.id, version, scripted, min(actor), arg_min(project, started), list(speaker)
               FROM messages JOIN places ON message = messages.key JOIN sessions ON session = sessions.key
               WHERE messages.id IN ({}) GROUP BY ALL"""
    with db.read() as sql:
        rows = query_in(sql, query, ids)
    by_id = {}
    for id, version, scripted, actor, project, speakers in rows:
        speaker = max(speakers, key=SPEAKERS.index)
        by_id[id] = Voice(actor=actor, project=project, speaker=speaker, scripted=scripted, is_changed=version > 1)
    return by_id


def sayings(db: Database, ids: Collection[int]) -> dict[int, Saying]:
    """Return, by id, when and in which sessions each of these messages that is stored was said."""
    query = """SELECT messages.id, time, digest, length, list(sessions.id), list(parent), bool_and(inherited)
               FROM messages JOIN places ON message = messages.key JOIN sessions ON session = sessions.key
               WHERE messages.id IN ({}) GROUP BY ALL"""
    with db.read() as sql:
        rows = query_in(sql, query, ids)
    by_id = {}
    for id, time, digest, length, session_ids, parent_ids, is_inherited in rows:
        sessions = frozenset(filter(None, session_ids + parent_ids))  # A session without a parent has 0.
        by_id[id] = Saying(time=time, digest=digest, length=length, sessions=sessions, is_inherited=is_inherited)
    return by_id


class _VectorRow(Struct):
    id: int
    vector: bytes


def vectors(db: Database) -> dict[int, bytes]:
    """Return every stored embedding of a memory's text, by the id that it was saved under."""
    with db.read() as sql:
        return dict(sql.execute("SELECT id, vector FROM memory_vectors").fetchall())


def change_vectors(db: Database, added: dict[int, bytes], dropped: Collection[int]) -> None:
    """Delete the embeddings whose ids are in *dropped*, and store those in *added*, in one transaction."""
    with db.write() as (sql, _):
        query_in(sql, "DELETE FROM memory_vectors WHERE id IN ({})", dropped)
        insert(sql, "memory_vectors", [_VectorRow(id, vector) for id, vector in added.items()])
