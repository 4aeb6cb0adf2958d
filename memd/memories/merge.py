"""Merge a peer's state of a memory with this machine's. In whatever order states meet, all machines end with the same.

Revisions and citations only add up. Each machine also consolidates by itself, which can file a revision under another
memory. So two memories that share a revision are one. A revision's basis is the revision whose evidence it shares.

A peer is a paired machine. A revision is one state of a memory, and a citation links it to a message that is its
evidence. To consolidate is to join memories that repeat or replace each other.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from memd.memories.consolidate import consolidate_memory
from memd.memories.memory import Memory, as_parents, parents_of
from memd.memories.related import find_duplicate
from memd.memories.transaction import MemoryTransaction
from memd.model.memories import Citation, Revision


class _Precedence(NamedTuple):
    """What two copies of one revision can differ in, besides their parents. The greater copy is kept.

    Filing a distilled revision under a memory gives it that memory's pin, kind and project.
    """

    is_pinned: bool
    holds_everywhere: bool
    kind: str
    earliness: int
    """The time of writing, negated, so that the earlier copy wins."""


class Merger:
    """Merges the memories of one batch, within one transaction."""

    def __init__(self, transaction: MemoryTransaction) -> None:
        self._transaction = transaction
        self._memories_by_revision: dict[int, Memory] | None = None
        """By the id and by the basis of each revision. It is built at the first use, as most batches have no memory."""

    def merge(self, revisions: Sequence[Revision], citations: Sequence[Citation], *, is_whole: bool) -> None:
        """Add a peer's revisions and citations of one memory, without those that are forgotten here.

        Args:
            is_whole: Whether these are all the revisions that the peer has. If not, the two machines see different
                things and might never agree on the memory's id, so the peer is not corrected.
        """
        received = self._without_forgotten(revisions)
        if not received:
            return
        known = self._memories_sharing(received)
        has_news = self._has_news(known, received, citations)
        memory = self._unite(known, received, citations)
        if is_whole and not all(_are_filed_alike(memory.revisions[sent.id], sent) for sent in received):
            # The merged memory differs from the peer's. Storing a revision again makes sync send the memory back.
            self._transaction.put(memory, memory.current)
        if has_news:
            self._consolidate(memory)

    def _without_forgotten(self, revisions: Sequence[Revision]) -> list[Revision]:
        """Return the revisions that are not forgotten here, and none at all if their memory is."""
        tombstones = self._transaction.confirmed_tombstones
        kept = [revision for revision in revisions if not tombstones.of("revision", revision.id)]
        if any(
            tombstones.of("memory", revision.memory) or tombstones.of("memory", revision.basis) for revision in kept
        ):
            return []
        return kept

    def _memories_sharing(self, received: list[Revision]) -> list[Memory]:
        """Return the memories here that have the received memory's id, or one of its revisions."""
        found = {self._transaction.by_id.get(received[0].memory)}
        for revision in received:
            found.add(self._memory_with(revision.id))
            found.add(self._memory_with(revision.basis))
        return [memory for memory in found if memory]

    def _has_news(self, known: list[Memory], received: list[Revision], citations: Sequence[Citation]) -> bool:
        if any(not self._memory_with(revision.id) for revision in received):
            return True
        cited = {(citation.basis, citation.message) for citation in _citations_of(known)}
        return any((citation.basis, citation.message) not in cited for citation in citations)

    def _consolidate(self, memory: Memory) -> None:
        """Join a memory with those that this machine would have joined it with, had it made the memory itself."""
        while duplicate := find_duplicate(self._transaction, memory):
            memory = self._unite([memory, duplicate], received=[], citations=[])
        for changed in consolidate_memory(self._transaction, memory):
            self._index_revisions(changed)

    def _unite(self, known: list[Memory], received: list[Revision], citations: Iterable[Citation]) -> Memory:
        """Make one memory of the *known* ones and the *received* revisions, and return it."""
        states = [list(memory.revisions.values()) for memory in known]
        if received:
            states.append(received)
        memory_id = _surviving_id(states)
        revisions = _all_revisions(states, memory_id)
        all_citations = [*_citations_of(known), *citations]
        for memory in known:
            if memory.id != memory_id:
                self._transaction.delete(memory, list(memory.revisions.values()))
        for revision in revisions:
            self._store(revision)
        united = self._transaction.by_id[memory_id]
        bases = {revision.basis for revision in revisions}
        self._transaction.cite(united, *(citation for citation in all_citations if citation.basis in bases))
        self._index_revisions(united)
        return united

    def _store(self, revision: Revision) -> None:
        memory = self._transaction.by_id.get(revision.memory)
        if not memory or revision.id not in memory.revisions:
            self._transaction.add(revision)
        elif memory.revisions[revision.id] != revision:
            self._transaction.put(memory, revision)

    def _memory_with(self, revision_id: int) -> Memory | None:
        if self._memories_by_revision is None:
            self._memories_by_revision = {}
            for known in self._transaction.by_id.values():
                self._index_revisions(known)
        memory = self._memories_by_revision.get(revision_id)
        return memory if memory and memory.revisions else None  # One without revisions has been removed.

    def _index_revisions(self, memory: Memory) -> None:
        if self._memories_by_revision is not None:
            for revision in memory.revisions.values():
                self._memories_by_revision[revision.id] = memory
                self._memories_by_revision[revision.basis] = memory


def _citations_of(memories: list[Memory]) -> list[Citation]:
    citations = []
    for memory in memories:
        citations += memory.all_citations()
    return citations


def _surviving_id(states: list[list[Revision]]) -> int:
    """Return the id of the memory with the most revisions, which people have been using. The lowest wins a tie."""
    largest = max(states, key=lambda revisions: (len(revisions), -revisions[0].memory))
    return largest[0].memory


def _all_revisions(states: list[list[Revision]], memory_id: int) -> list[Revision]:
    """Return one copy of each revision in any of the states, filed under *memory_id*."""
    by_id: dict[int, Revision] = {}
    for revisions in states:
        for revision in revisions:
            merged = _merge_copies(by_id.get(revision.id, revision), revision)
            by_id[revision.id] = replace(merged, memory=memory_id)
    return list(by_id.values())


def _merge_copies(one: Revision, other: Revision) -> Revision:
    """Return the copy of a revision that takes precedence, with the parents of both."""
    chosen = max(one, other, key=_precedence)
    return replace(chosen, parents=as_parents(parents_of(one) + parents_of(other)))


def _precedence(revision: Revision) -> _Precedence:
    return _Precedence(
        is_pinned=revision.pinned,
        holds_everywhere=revision.project is None,
        kind=revision.kind,
        earliness=-revision.written,
    )


def _are_filed_alike(one: Revision, other: Revision) -> bool:
    return (
        one.memory == other.memory
        and set(parents_of(one)) == set(parents_of(other))
        and _precedence(one) == _precedence(other)
    )
