"""Every memory, held in memory and written through to the store."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from memd.errors import Invalid, NotFound
from memd.memories.index import MemoryIndex
from memd.memories.memory import Memory, as_parents, parents_of
from memd.memories.statement_ids import statement_id, statement_key
from memd.model.ids import make_id, show_id
from memd.model.memories import Citation, Revision
from memd.model.messages import SessionRow
from memd.model.tombstones import Tombstone
from memd.protocol import State
from memd.store import memories, tombstone_clock, tombstones
from memd.store.apply import apply
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.id_prefixes import MIN_PREFIX
from memd.store.memories import MemoryChanges
from memd.store.tombstones import OF_TEXTS, TombstoneSet
from memd.system import times

_COVERING_MEMORIES = ("project", "actor", *OF_TEXTS, "memory", "revision", "statement", "rule")


class MemoryRepository:
    """Hold `lock` to read. Change it only inside `changing`, and never ask for that while holding only `lock`."""

    def __init__(self, db: Database, on_change: Callable[[], None]) -> None:
        self.lock = threading.RLock()
        self.erasures = 0
        """Rises when messages are erased, so that what was worked out from them before can be thrown away."""
        self._db, self._on_change = db, on_change
        self._changes = MemoryChanges()
        self._load()

    def find(self, name: str, actor: str | None = None) -> Memory:
        """Return the only memory whose id starts with *name*."""
        found = [self.by_id[int(name, 16)]] if _is_id(name) and int(name, 16) in self.by_id else []
        if not found and len(name) >= MIN_PREFIX:
            found = [memory for memory in self.by_id.values() if show_id(memory.id).startswith(name.lower())]
        if len(found) > 1:
            raise Invalid(f"{name!r} fits several memories. Give more of the id.")
        if not found or actor not in (None, found[0].current.actor):
            raise NotFound(f"There is no memory {name!r}.")
        return found[0]

    def count(self, state: State = "active") -> int:
        """Return how many memories are in a state. It takes no lock, so that `status` never waits."""
        return int(self.index.where(state=state).sum())

    def projects(self) -> set[str]:
        with self.lock:
            return self.index.values("project")

    def citing(self, message: int) -> list[tuple[Memory, Citation]]:
        return [
            (memory, cited[message])
            for memory in self._by_message.get(message, ())
            for cited in memory.citations.values()
            if message in cited
        ]

    def is_forgotten(self, revision: Revision, time: int, tombstone_set: TombstoneSet | None = None) -> bool:
        """Whether a tombstone covers a revision whose text was said at *time*."""
        tombstone_set = self.tombstone_set if tombstone_set is None else tombstone_set
        return bool(tombstone_set) and bool(
            tombstone_set.of("memory", revision.memory)
            or tombstone_set.of("revision", revision.id)
            or time <= tombstone_set.scope_until(revision.actor, revision.project)
            or (revision.origin == "distilled" and time <= statement_until(tombstone_set, revision))
            or tombstone_set.cover_text(f"{revision.text}\n{revision.instead_of}", time)
        )

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Be the only one to change anything. Waiting for the store first keeps readers from waiting behind us."""
        with self._db.write_lock(), self.lock:
            yield

    @contextmanager
    def changing(self, rows: Sequence[SessionRow] = (), erasure: Erasure | None = None) -> Iterator[MemoryChanges]:
        """Store what is done inside as one transaction. If that fails, the library is again what the store holds."""
        with self.writing():
            if not erasure and self.tombstone_set.latest > times.now():
                tombstone_clock.date_back(self._db)
                self._load_graves()
            self._changes = changes = MemoryChanges()
            try:
                yield changes
                if written := bool(changes != MemoryChanges() or rows or erasure):
                    apply(self._db, rows, changes=changes, erasure=erasure)
            except BaseException:
                if changes.revisions or changes.citations or changes.deleted_revisions or changes.recited:
                    self._load()
                raise
            if erasure:
                self.erasures += 1
                self._load_graves()
        if written:
            self._on_change()

    def add(self, revision: Revision, citations: Sequence[Citation] = ()) -> Memory:
        memory = self._memory_of(revision)
        if revision.id not in memory.revisions:
            memory.revisions[revision.id] = self._changes.revisions[revision.id] = revision
        self.cite(memory, *citations)
        return memory

    def put(self, memory: Memory, revision: Revision) -> None:
        """Store a revision again, in place of the one with its id."""
        memory.revisions[revision.id] = self._changes.revisions[revision.id] = revision
        self._changes.deleted_revisions.add(revision.id)
        self._refresh(memory)

    def reload(self) -> None:
        """Call inside `writing`, after the store's revisions were changed directly."""
        self._load()
        self._on_change()

    def cite(self, memory: Memory, *citations: Citation) -> None:
        for citation in citations:
            if self._attach(memory, citation):
                self._changes.citations[citation.basis, citation.message] = citation
        self._refresh(memory)

    def uncite(self, memory: Memory, citations: Sequence[Citation]) -> None:
        for citation in citations:
            memory.citations.get(citation.basis, {}).pop(citation.message, None)
            self._changes.citations.pop((citation.basis, citation.message), None)
        for basis in {citation.basis for citation in citations}:
            memory.latest.pop(basis, None)
            if left := memory.citations[basis].values():
                memory.latest[basis] = max(each.time for each in left)
            self._changes.recited.add(basis)
            self._changes.citations |= {(basis, each.message): each for each in memory.citations[basis].values()}
        self._refresh(memory)

    def delete(self, memory: Memory, doomed: Sequence[Revision]) -> None:
        """Remove revisions, and the citations that only they had. What they replaced stays replaced."""
        bases = {each.basis for each in memory.revisions.values() if each not in doomed}
        self.uncite(
            memory, [c for basis, cited in memory.citations.items() if basis not in bases for c in cited.values()]
        )
        for gone in (memory.revisions.pop(each.id) for each in doomed):
            self._changes.revisions.pop(gone.id, None)
            self._changes.deleted_revisions.add(gone.id)
            for child in [each for each in memory.revisions.values() if gone.id in parents_of(each)]:
                parents = as_parents([id for id in parents_of(child) + parents_of(gone) if id != gone.id])
                self.put(memory, replace(child, parents=parents))
        if memory.revisions:
            self._refresh(memory)
        else:
            del self.by_id[memory.id]
            self.index.remove(memory)

    def _memory_of(self, revision: Revision) -> Memory:
        if revision.memory not in self.by_id:
            self.by_id[revision.memory] = self.index.new(revision)
        return self.by_id[revision.memory]

    def _attach(self, memory: Memory, citation: Citation) -> bool:
        cited = memory.citations.setdefault(citation.basis, {})
        if memory not in (citing := self._by_message.get(citation.message, ())):
            self._by_message[citation.message] = (*citing, memory)
        if new := citation.message not in cited:
            cited[citation.message] = citation
            memory.latest[citation.basis] = max(citation.time, memory.latest.get(citation.basis, 0))
        return new

    def _refresh(self, memory: Memory) -> None:
        memory.refresh()
        self.index.place(memory)

    def _load(self) -> None:
        revisions, citations = memories.load(self._db)
        self.by_id: dict[int, Memory] = {}
        self.index = MemoryIndex()
        self._by_message: dict[int, tuple[Memory, ...]] = {}
        by_basis = {}
        for revision in revisions:
            by_basis[revision.basis] = memory = self._memory_of(revision)
            memory.revisions[revision.id] = revision
        for citation in citations:
            if citation.basis in by_basis:
                self._attach(by_basis[citation.basis], citation)
        for memory in self.by_id.values():
            self._refresh(memory)
        self._load_graves()

    def _load_graves(self) -> None:
        with self._db.read() as sql:
            self.tombstone_set = TombstoneSet(tombstones.load(sql, _COVERING_MEMORIES))
            self.confirmed_graves = TombstoneSet(tombstones.load(sql, ("memory", "revision"), confirmed_only=True))


def statement_stone(revision: Revision, until: int) -> Tombstone:
    """Return the tombstone that keeps a revision's statement from being distilled again, in any wording.

    That of a project's rule names the project apart, so that a peer can put its own clone's id in that place.
    """
    if not revision.project:
        return Tombstone("statement", statement_id(revision), until)
    wording = make_id(revision.actor, statement_key(revision.text)) >> 1
    return Tombstone("rule", make_id(revision.project), until, wording)


def statement_until(tombstone_set: TombstoneSet, revision: Revision) -> int:
    """Return the time up to which a revision's statement is forgotten, or -1."""
    stone = statement_stone(revision, 0)
    rules = [each.until for each in tombstone_set.of("rule", stone.target) if each.digest == stone.digest]
    # Stores of the first release hold a statement's id for a project's rule too.
    return max([tombstone_set.until("statement", statement_id(revision)), *rules])


def _is_id(name: str) -> bool:
    return len(name) == 16 and not name.lower().strip("0123456789abcdef")
