"""Tell which rows stay on this machine, and are sent to no peer.

A folder is local if `local_projects` or `[exclude]` in the settings covers it. What was said or written in a local
folder stays here, and so do the sessions and raw entries of an excluded agent.

Raw entries are the data that a framework keeps in memd, under an `EntryKey`. The key of a session or a message is
something else: its number in this store, whereas its id is the same on every machine. A revision is one state of a
memory. It is distilled if memd took it from a message, which it then cites as evidence.
"""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from memd.memories.memory import Memory
from memd.model.memories import Revision
from memd.runtime.config import Config, Exclude
from memd.store import excluded, message_reads, session_reads, withheld_sessions
from memd.store.database import Database
from memd.store.raw_entries import EntryKey
from memd.store.rows import StoredSession


class _EntryOwner(NamedTuple):
    """What ties a key of raw entries to a session."""

    agent: str
    actor: str
    native_session_id: str | None
    project: str | None


class PrivacyFilter:
    """Answers what is local. It caches what it reads from the store, so make one for each batch."""

    def __init__(self, db: Database, config: Config) -> None:
        self._db = db
        self._local = Exclude(config.exclude.agents, (*config.exclude.projects, *config.sync.local_projects))
        self._shares_everything = self._local == Exclude()

    def is_local_folder(self, *folders: str | None) -> bool:
        """Whether any of these folders is local."""
        return self._local.covers("", *folders)

    def is_local_revision(self, revision: Revision) -> bool:
        """Whether a revision holds in, or was written in, a local folder, or is a note of an excluded agent.

        For a distilled one, its evidence decides.
        """
        written_in = None if revision.origin == "distilled" else revision.written_in
        return self._local.covers(revision.noted_by or "", revision.project, written_in)

    def is_local_entry_key(self, key: EntryKey) -> bool:
        """Whether the raw entries under a key stay here, for their agent, their project or their session."""
        if self._local.covers(key.agent, key.project):
            return True
        owner = _EntryOwner(agent=key.agent, actor=key.actor, native_session_id=key.session, project=key.project)
        return owner in self._local_entry_owners

    def hide_local_origin(self, revision: Revision) -> Revision:
        """Return a revision without the name of the folder where it was first said, if that folder is local."""
        return replace(revision, written_in=None) if self.is_local_folder(revision.written_in) else revision

    @cached_property
    def local_sessions(self) -> dict[int, StoredSession]:
        """The sessions that stay here, by key.

        A session that has ever been in a local folder stays whole. So do its subagents, whose prompts quote it.
        """
        if self._shares_everything:
            return {}
        with self._db.read() as sql:
            session_keys = set(excluded.sessions(sql, self._local))
            message_keys = excluded.messages(sql, self._local)
        session_keys.update(session_key for session_key, _ in message_reads.places_of(self._db, message_keys))
        if self._local.projects:
            session_keys.update(
                withheld_sessions.orphaned_subagents(self._db)
            )  # Their folder is not known yet, and may be local.
        sessions = session_reads.sessions(self._db, session_keys)
        subagents = session_reads.descendants(self._db, {session.id for session in sessions.values()})
        return sessions | {session.key: session for session in subagents}

    def record_local_sessions(self) -> int:
        """Note in the store which sessions stay here. Return a count that rises when one of them no longer does.

        Such a session's rows were passed over, so the peers have to be offered all rows again.
        """
        if self._shares_everything:
            return 0
        return withheld_sessions.withhold(self._db, set(self.local_sessions))

    def local_messages(self, message_ids: Collection[int]) -> set[int]:
        """Return those of these message ids that are in a session that stays here."""
        if not self.local_sessions:
            return set()
        keys_by_id = message_reads.keys_of(self._db, message_ids)
        places = message_reads.places_of(self._db, keys_by_id.values())
        local_keys = {message_key for session_key, message_key in places if session_key in self.local_sessions}
        return {message_id for message_id, key in keys_by_id.items() if key in local_keys}

    def deleted_local_evidence(self, memory: Memory) -> set[int]:
        """Return the ids of the deleted messages that a memory cites for what was first said in a local folder.

        No session is left to show that they were local, and their quotes must stay here all the same.
        """
        cited_ids: set[int] = set()
        for revision in memory.revisions.values():
            if self.is_local_folder(revision.written_in):
                cited_ids.update(memory.citations.get(revision.basis, {}))
        if not cited_ids:
            return set()
        return cited_ids - message_reads.keys_of(self._db, cited_ids).keys()

    @cached_property
    def _local_entry_owners(self) -> set[_EntryOwner]:
        owners = set()
        for session in self.local_sessions.values():
            owner = _EntryOwner(
                agent=session.agent, actor=session.actor, native_session_id=session.native_id, project=session.project
            )
            owners.add(owner)
            owners.add(owner._replace(project=session.own_project))
            owners.add(owner._replace(project=None))  # A framework need not give its entries a project.
        return owners
