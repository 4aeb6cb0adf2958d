"""Store a batch of sessions, memories and raw entries that comes from a peer or from a backup.

Storing a batch again changes nothing. The caller must hold the store's write lock.

A peer is a paired machine, and raw entries are the data that frameworks keep in memd. A revision is one state of a
memory. A tombstone is the record of something forgotten.
"""

from msgspec.structs import replace

from memd.ingest.intake import Route
from memd.ingest.redacted_rows import redacted_citation, redacted_revision
from memd.memories.merge import Merger
from memd.model.memories import Revision
from memd.model.messages import SessionRow
from memd.sync.local_store import LocalStore
from memd.sync.projects import ProjectMatcher
from memd.sync.receiving_entries import merge_entries, unknown_deletions
from memd.sync.wire import Batch, KeyEntries, MemoryState

_ProjectNames = dict[str, str]
"""This machine's name for each of the sender's names of projects."""


class Receiver:
    """Puts a batch's rows under this machine's names of projects, and stores those that the settings let in.

    Args:
        route: Where the batches come from, which decides what the intake lets in.
        own_id: This machine's short id, by which it knows a session of its own that comes back.
    """

    def __init__(self, store: LocalStore, projects: ProjectMatcher, route: Route, own_id: str) -> None:
        self._db = store.db
        self._repository = store.repository
        self._intake = store.intake
        self._projects = projects
        self._route = route
        self._own_id = own_id

    def receive(self, batch: Batch, peer_name: str) -> None:
        """Store a batch that holds no tombstones."""
        project_names = self._projects.names_here(batch.project_names(), batch.projects, peer_name)
        sessions = [self._as_stored_here(session, project_names) for session in batch.sessions]
        deletions = unknown_deletions(self._db, batch.deleted_entries)
        self._intake.store([self._intake.admit(sessions, self._route)], self._route, deleted_entries=deletions)
        self._store_entries(batch.raw_entries, project_names)
        self._store_memories(batch.memories, project_names)

    def _as_stored_here(self, session: SessionRow, project_names: _ProjectNames) -> SessionRow:
        began_here = (session.machine or "").startswith(f"{self._own_id} ")
        return replace(
            session,
            project=project_names.get(session.project or ""),
            path=None,
            machine=None if began_here else session.machine,
        )

    def _store_entries(self, received: list[KeyEntries], project_names: _ProjectNames) -> None:
        admitted = []
        for of_key in received:
            key = replace(of_key.key, project=project_names.get(of_key.key.project or ""))
            if self._intake.admits(self._route, key.agent, key.project):
                admitted.append(KeyEntries(key, of_key.entries))
        merged = merge_entries(self._db, admitted)
        self._intake.store([], self._route, entries=merged.changes, needs_purge=merged.replaces_forgotten_words)

    def _store_memories(self, memories: list[MemoryState], project_names: _ProjectNames) -> None:
        with self._repository.transaction() as transaction:
            merger = Merger(transaction)
            for memory in memories:
                revisions = self._admit_revisions(memory.revisions, project_names)
                citations = [redacted_citation(citation) for citation in memory.citations]
                is_whole = memory.is_whole and len(revisions) == len(memory.revisions)
                merger.merge(revisions, citations, is_whole=is_whole)

    def _admit_revisions(self, revisions: list[Revision], project_names: _ProjectNames) -> list[Revision]:
        """Return the revisions that may be stored, redacted by today's rules.

        One that applies in an excluded project is left out. So is one that comes from there, unless a person wrote it.
        """
        admitted = []
        for revision in revisions:
            project = project_names.get(revision.project or "")
            source = None if revision.origin == "person" else revision.written_in
            agent = revision.noted_by or ""
            if self._intake.admits(self._route, agent, project, source, project_names.get(source or "")):
                admitted.append(redacted_revision(replace(revision, project=project)))
        return admitted
