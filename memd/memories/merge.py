"""Join a peer's state of a memory with this machine's. In whatever order states meet, all machines end with the same.

Revisions and citations only add up. Each machine also consolidates by itself, which files a revision under another
memory, so memories that share a revision are one.
"""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from memd.memories import consolidate
from memd.memories.memory import Memory, as_parents, parents_of
from memd.memories.transaction import MemoryTransaction
from memd.model.memories import Citation, Revision


class Merger:
    """Joins the memories of one batch, within one transaction."""

    def __init__(self, transaction: MemoryTransaction) -> None:
        self._transaction = transaction
        self._homes: dict[int, Memory] | None = None

    def join(self, revisions: Sequence[Revision], citations: Sequence[Citation], *, whole: bool) -> None:
        """Unless the state is *whole*, the two machines see different things, and might never agree on its id."""
        transaction, forgotten = self._transaction, self._transaction.confirmed_tombstones
        sent = [each for each in revisions if not forgotten.of("revision", each.id)]
        if not sent or any(forgotten.of("memory", id) for each in sent for id in (each.memory, each.basis)):
            return
        known = {
            transaction.by_id.get(sent[0].memory),
            *(self._home(id) for each in sent for id in (each.id, each.basis)),
        }
        before = {(c.basis, c.message) for m in known if m for by in m.citations.values() for c in by.values()}
        news = any(not self._home(each.id) for each in sent) or any(
            (c.basis, c.message) not in before for c in citations
        )
        memory = self._unite([each for each in known if each], sent, citations)
        if whole and any(_filing(memory.revisions[each.id]) != _filing(each) for each in sent):
            transaction.put(memory, memory.current)  # Stamping it anew tells the peer, whose filing has lost.
        while news and (twin := consolidate.twin(transaction, memory)):
            memory = self._unite([memory, twin], [], [])
        if news:
            for moved in consolidate.fit_in(transaction, memory):
                self._note(moved)

    def _unite(self, known: list[Memory], sent: Sequence[Revision], citations: Iterable[Citation]) -> Memory:
        """The id is that of the state with the most revisions, which is the one that people have been using."""
        states = [*(list(each.revisions.values()) for each in known), *filter(None, [sent])]
        id = max(states, key=lambda state: (len(state), -state[0].memory))[0].memory
        revisions: dict[int, Revision] = {}
        for revision in (each for state in states for each in state):
            revisions[revision.id] = replace(_joined(revisions.get(revision.id, revision), revision), memory=id)
        cited = [*(c for memory in known for by in memory.citations.values() for c in by.values()), *citations]
        for memory in known:
            if memory.id != id:
                self._transaction.delete(memory, list(memory.revisions.values()))
        for revision in revisions.values():
            if not (found := self._transaction.by_id.get(id)) or revision.id not in found.revisions:
                self._transaction.add(revision)
            elif found.revisions[revision.id] != revision:
                self._transaction.put(found, revision)
        memory, bases = self._transaction.by_id[id], {each.basis for each in revisions.values()}
        self._transaction.cite(memory, *(each for each in cited if each.basis in bases))
        self._note(memory)
        return memory

    def _home(self, revision: int) -> Memory | None:
        if self._homes is None:
            self._homes = {}
            for memory in self._transaction.by_id.values():
                self._note(memory)
        return found if (found := self._homes.get(revision)) and found.revisions else None

    def _note(self, memory: Memory) -> None:
        if self._homes is not None:
            self._homes |= {id: memory for each in memory.revisions.values() for id in (each.id, each.basis)}


def _joined(own: Revision, other: Revision) -> Revision:
    """Filing a distilled revision under a memory gives it parents, and that memory's pin, kind and project."""
    chosen = other if _rank(other) > _rank(own) else own
    return replace(chosen, parents=as_parents(parents_of(own) + parents_of(other)))


def _rank(revision: Revision) -> tuple[object, ...]:
    return revision.pinned, revision.project is None, revision.kind, -revision.written


def _filing(revision: Revision) -> tuple[object, ...]:
    return revision.memory, set(parents_of(revision)), _rank(revision)
