"""Tell what `local_projects` and `[exclude]` keep on this machine."""

from collections.abc import Collection
from functools import cached_property

from msgspec.structs import replace

from memd.memories.memory import Memory
from memd.model.memories import Revision
from memd.runtime.config import Config, Exclude
from memd.store import excluded, feed, message_reads, session_reads
from memd.store.database import Database
from memd.store.raw_entries import EntryKey
from memd.store.rows import StoredSession


class Privacy:
    """It holds for the store as it is, so make one for each batch."""

    def __init__(self, db: Database, config: Config) -> None:
        self._db = db
        self._kept = Exclude(config.exclude.agents, (*config.exclude.projects, *config.sync.local_projects))
        self._any = self._kept != Exclude()

    def keeps(self, *folders: str | None) -> bool:
        """Whether what is of any of these folders stays on this machine."""
        return self._kept.covers("", *folders)

    def keeps_revision(self, revision: Revision) -> bool:
        """Whether it holds in, or was written in, such a folder. For what was distilled, the evidence decides."""
        return self.keeps(revision.project, None if revision.origin == "distilled" else revision.written_in)

    def without_origin(self, revision: Revision) -> Revision:
        """Return a revision without the name of such a folder, where it was first said."""
        return replace(revision, written_in=None) if self.keeps(revision.written_in) else revision

    @cached_property
    def sessions(self) -> dict[int, StoredSession]:
        """By key. One that has been in such a folder stays whole, and a subagent was told what its parent was."""
        if not self._any:
            return {}
        with self._db.read() as sql:
            keys, turns = set(excluded.sessions(sql, self._kept)), excluded.messages(sql, self._kept)
        keys.update(session for session, _ in message_reads.places_of(self._db, turns))
        keys.update(feed.orphans(self._db) if self._kept.projects else ())
        kept = session_reads.sessions(self._db, keys)
        subagents = session_reads.descendants(self._db, {session.id for session in kept.values()})
        return kept | {session.key: session for session in subagents}

    def releases(self) -> int:
        """Return a number that rises when a session turns out to be of a shared project. Its rows were passed over."""
        return feed.withhold(self._db, set(self.sessions)) if self._any else 0

    def messages(self, ids: Collection[int]) -> set[int]:
        """Return those of these message ids that stay."""
        keys = message_reads.keys_of(self._db, ids) if self.sessions else {}
        kept = {key for session, key in message_reads.places_of(self._db, keys.values()) if session in self.sessions}
        return {id for id, key in keys.items() if key in kept}

    def absent_evidence(self, memory: Memory) -> set[int]:
        """Return the ids of a memory's messages that are no longer stored, if it was first said in such a folder."""
        bases = {revision.basis for revision in memory.revisions.values() if self.keeps(revision.written_in)}
        cited = {id for basis in bases for id in memory.citations.get(basis, {})}
        return cited - message_reads.keys_of(self._db, cited).keys() if cited else set()

    def keeps_holding(self, holding: EntryKey) -> bool:
        return self._kept.covers(holding.agent, holding.project) or (
            (holding.agent, holding.actor, holding.session, holding.project) in self._holders
        )

    @cached_property
    def _holders(self) -> set[tuple[str, str, str, str | None]]:
        return {(s.agent, s.actor, s.native_id, each) for s in self.sessions.values() for each in (s.project, None)}
