"""The only way to change memories. Each change is made in RAM at once, and noted for the store.

A *revision* is one state of a memory, and its *parents* are the revisions that it replaces. A *citation* links a
revision to a message that is its evidence. A revision's *basis* is the id under which its citations are kept, which its
edits share.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from memd.memories.memory import Memory, as_parents, parents_of
from memd.memories.memory_set import MemorySet
from memd.model.memories import Citation, Revision
from memd.store.memory_rows import MemoryChanges


class MemoryTransaction(MemorySet):
    """The memories, to be read and changed. `MemoryRepository.transaction` lends one, and stores its `changes`."""

    def __init__(self, memories: MemorySet) -> None:
        super().__init__(
            tombstones=memories.tombstones,
            confirmed_tombstones=memories.confirmed_tombstones,
            by_id=memories.by_id,
            index=memories.index,
            by_message=memories.by_message,
        )
        self.changes = MemoryChanges()

    def add(self, revision: Revision, citations: Sequence[Citation] = ()) -> Memory:
        """Add a revision with its evidence, and return its memory, which may be new. A known revision is left alone."""
        memory = self._memory_of(revision)
        if revision.id not in memory.revisions:
            memory.revisions[revision.id] = revision
            self.changes.revisions[revision.id] = revision
        self.cite(memory, *citations)
        return memory

    def put(self, memory: Memory, revision: Revision) -> None:
        """Store a revision again, in place of the revision with its id."""
        memory.revisions[revision.id] = revision
        self.changes.revisions[revision.id] = revision
        self.changes.deleted_revisions.add(revision.id)
        self._refresh(memory)

    def cite(self, memory: Memory, *citations: Citation) -> None:
        """Add evidence to a memory. A citation that it has already is left alone."""
        for citation in citations:
            if self._attach(memory, citation):
                self.changes.citations[citation.basis, citation.message] = citation
        self._refresh(memory)

    def uncite(self, memory: Memory, citations: Sequence[Citation]) -> None:
        """Take evidence from a memory. Its revisions stay."""
        for citation in citations:
            memory.citations.get(citation.basis, {}).pop(citation.message, None)
            self.changes.citations.pop((citation.basis, citation.message), None)
        for basis in {citation.basis for citation in citations}:
            remaining = memory.citations[basis].values()
            memory.last_cited_at.pop(basis, None)
            if remaining:
                memory.last_cited_at[basis] = max(citation.time for citation in remaining)
            # The store deletes all the citations of this basis, and adds those that remain again.
            self.changes.cleared_bases.add(basis)
            for citation in remaining:
                self.changes.citations[basis, citation.message] = citation
        self._refresh(memory)

    def delete(self, memory: Memory, revisions: Sequence[Revision]) -> None:
        """Remove revisions, and the citations that only they had. A memory that is left with none is removed too."""
        kept_bases = {revision.basis for revision in memory.revisions.values() if revision not in revisions}
        orphans = [citation for citation in memory.all_citations() if citation.basis not in kept_bases]
        self.uncite(memory, orphans)
        for revision in revisions:
            self._delete_revision(memory, revision.id)
        if memory.revisions:
            self._refresh(memory)
        else:
            del self.by_id[memory.id]
            self.index.remove(memory)

    def load(self, revisions: Iterable[Revision], citations: Iterable[Citation]) -> None:
        """Fill an empty set with rows that are stored already. Nothing is noted as a change."""
        by_basis = {}
        for revision in revisions:
            memory = self._memory_of(revision)
            memory.revisions[revision.id] = revision
            by_basis[revision.basis] = memory
        for citation in citations:
            if citation.basis in by_basis:
                self._attach(by_basis[citation.basis], citation)
        for memory in self.by_id.values():
            self._refresh(memory)

    def _delete_revision(self, memory: Memory, revision_id: int) -> None:
        """Remove one revision. Its children take over its parents, so that what it replaced stays replaced."""
        deleted = memory.revisions.pop(revision_id)
        self.changes.revisions.pop(revision_id, None)
        self.changes.deleted_revisions.add(revision_id)
        children = [revision for revision in memory.revisions.values() if revision_id in parents_of(revision)]
        for child in children:
            parents = [id for id in parents_of(child) + parents_of(deleted) if id != revision_id]
            self.put(memory, replace(child, parents=as_parents(parents)))

    def _memory_of(self, revision: Revision) -> Memory:
        """Return the memory that a revision belongs to, after making it if there is none."""
        if revision.memory not in self.by_id:
            self.by_id[revision.memory] = self.index.create_memory(revision)
        return self.by_id[revision.memory]

    def _attach(self, memory: Memory, citation: Citation) -> bool:
        """Give a memory a citation, and return whether that is new to it."""
        citing = self.by_message.get(citation.message, ())
        if memory not in citing:
            self.by_message[citation.message] = (*citing, memory)
        by_message = memory.citations.setdefault(citation.basis, {})
        if citation.message in by_message:
            return False
        by_message[citation.message] = citation
        memory.last_cited_at[citation.basis] = max(citation.time, memory.last_cited_at.get(citation.basis, 0))
        return True

    def _refresh(self, memory: Memory) -> None:
        memory.refresh()
        self.index.update(memory)
