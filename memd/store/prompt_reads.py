"""Read stored messages as the distiller, which makes memories of prompts, needs them: their text, and who said them.

An id names a message on every machine, and a key in this store only. A seq is a number from one rising counter, which
a message gets whenever it changes.
"""

from collections.abc import Collection

from msgspec import Struct

from memd.model.messages import SPEAKERS, TAKEN_BACK, Speaker
from memd.store.database import Database
from memd.store.queries import query_in, records, records_in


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


class Authorship(Struct, frozen=True):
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


class Occurrence(Struct, frozen=True):
    """When and where a message was said, which tells whether it was written anew, or only copied or sent again."""

    time: int
    digest: int
    """The checksum of the message's text."""
    length: int
    sessions: frozenset[int]
    """The ids of the sessions that hold it, and of their parents."""
    is_inherited: bool
    """Whether every session that holds it only copied it, as a fork does."""


def prompts_to_distill(db: Database, after: int, up_to: int, also: Collection[int] = ()) -> list[Prompt]:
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


def authorship_by_id(db: Database, ids: Collection[int]) -> dict[int, Authorship]:
    """Return, by id, who said each of these messages that is stored, and where."""
    query = """SELECT messages.id, version, scripted, min(actor), arg_min(project, started), list(speaker)
               FROM messages JOIN places ON message = messages.key JOIN sessions ON session = sessions.key
               WHERE messages.id IN ({}) GROUP BY ALL"""
    with db.read() as sql:
        rows = query_in(sql, query, ids)
    by_id = {}
    for id, version, scripted, actor, project, speakers in rows:
        speaker = max(speakers, key=SPEAKERS.index)
        by_id[id] = Authorship(actor=actor, project=project, speaker=speaker, scripted=scripted, is_changed=version > 1)
    return by_id


def occurrences_by_id(db: Database, ids: Collection[int]) -> dict[int, Occurrence]:
    """Return, by id, when and in which sessions each of these messages that is stored was said."""
    query = """SELECT messages.id, time, digest, length, list(sessions.id), list(parent), bool_and(inherited)
               FROM messages JOIN places ON message = messages.key JOIN sessions ON session = sessions.key
               WHERE messages.id IN ({}) GROUP BY ALL"""
    with db.read() as sql:
        rows = query_in(sql, query, ids)
    by_id = {}
    for id, time, digest, length, session_ids, parent_ids, is_inherited in rows:
        sessions = frozenset(filter(None, session_ids + parent_ids))  # A session without a parent has 0.
        by_id[id] = Occurrence(time=time, digest=digest, length=length, sessions=sessions, is_inherited=is_inherited)
    return by_id
