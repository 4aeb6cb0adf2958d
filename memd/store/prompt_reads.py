"""Read stored messages as the distiller, which turns prompts into memories, needs them: their text, and who said them.

A message has two identifiers: its id is the same on every machine, and its key is valid only in this store. A seq is a
number from one rising counter, which a message gets whenever it changes. The table `places` says which sessions hold
which messages. Times are microseconds since the epoch.
"""

from collections.abc import Collection

from msgspec import Struct

from memd.model.messages import SPEAKERS, TAKEN_BACK, Speaker
from memd.store.database import Database
from memd.store.queries import query_in, records, records_in


class Prompt(Struct):
    """A stored message as the distiller needs it. It is a person's prompt only if its `role` is "user"."""

    key: int
    id: int
    role: str
    time: int
    scripted: bool
    """Whether a program may have written it."""
    version: int
    """More than 1 if the message has changed since it was first stored."""
    body: bytes
    """The text, which may be compressed. `rows.unpack` reads it."""
    detail: str | None
    """JSON about a tool call or its result, or TAKEN_BACK for a prompt that was undone."""

    def __post_init__(self) -> None:
        if self.is_taken_back:  # An undone prompt must not be distilled as something that the person said.
            self.role = "other"

    @property
    def is_taken_back(self) -> bool:
        """Whether the person undid the prompt in their agent."""
        return self.detail == TAKEN_BACK


class Authorship(Struct, frozen=True):
    """Who said a message, and where."""

    actor: str
    """The person whose session it was."""
    project: str | None
    """The project of the earliest session that holds the message and has a project."""
    speaker: Speaker
    """How sure memd is that the actor said it. If its sessions differ, this is the value that is last in SPEAKERS."""
    scripted: bool
    """Whether a program may have written it."""
    is_changed: bool
    """Whether it has changed since it was first stored, as when it was edited, undone or given to another actor."""

    @property
    def is_confined(self) -> bool:
        """Whether the message may make memories only in its own project.

        That is so if it came with a token for one project ("limited"), or if a program may have written it and nobody
        has stated who spoke (it is not "named").
        """
        return self.speaker == "limited" or (self.scripted and self.speaker != "named")


class Occurrence(Struct, frozen=True):
    """When and where a message was said, which tells whether it was written anew, or only copied or sent again."""

    time: int
    digest: int
    """The checksum of the message's text."""
    length: int
    """The length of the text, in characters."""
    sessions: frozenset[int]
    """The ids of the sessions that hold it. For a subagent's session, that of the session that started it too."""
    is_inherited: bool
    """Whether every session that holds it only copied it from another session, as a forked session does."""


def prompts_to_distill(db: Database, after: int, up_to: int, also: Collection[int] = ()) -> list[Prompt]:
    """Return what the distiller has to read in a range of seqs: people's prompts, and changed messages of any role.

    Messages marked `settled` are left out, since their memories were made elsewhere or earlier. *also* has the keys of
    prompts from before that range that are to be read again, such as those that were still waiting for an answer.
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
    # The sessions that hold a message normally have the same actor. If they do not, `min` makes the choice stable.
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
