"""Have memories follow their checkouts into a project and out of it.

A revision is one state of a memory. Its origin is the checkout in which it was said or written. Revisions with one
basis are edits of one text, and share their evidence.
"""

from collections.abc import Callable, Mapping

from msgspec.structs import replace

from memd.memories.consolidate import consolidate_memory
from memd.memories.memory import Memory, as_parents, parents_of
from memd.memories.memory_set import MemorySet
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import make_id
from memd.model.memories import Revision
from memd.store import checkouts
from memd.store.checkouts import Join
from memd.store.database import Database
from memd.system.projects import project_of


class OriginFinder:
    """Works out where new revisions come from. *joined* returns the project that a checkout belongs to."""

    def __init__(self, db: Database, home: str, joined: Callable[[str], str]) -> None:
        self._db = db
        self._home = home
        self._joined = joined
        self._examined: set[int] = set()

    def origins(self, memories: MemorySet, stored: Mapping[int, str]) -> dict[int, str]:
        """Return the origin of each revision that comes from another checkout than its project, by its id."""
        origins = {}
        by_basis = {}
        new = []
        for memory in memories.by_id.values():
            for revision in memory.revisions.values():
                if revision.id in stored:
                    origins[revision.id] = by_basis[revision.basis, revision.project] = stored[revision.id]
                elif revision.project and revision.id not in self._examined:
                    new.append(revision)
        with self._db.read() as sql:
            said_in = checkouts.first_said_in(sql, {revision.basis for revision in new})
        for revision in new:
            written_in = revision.written_in and project_of(revision.written_in, self._home)
            origin = by_basis.get((revision.basis, revision.project)) or written_in or said_in.get(revision.basis)
            if origin and origin != revision.project and self._joined(origin) == revision.project:
                origins[revision.id] = origin
            else:
                self._examined.add(revision.id)
        return origins


def misplaced(memories: MemorySet, origins: Mapping[int, str], joins: Mapping[str, Join]) -> dict[Revision, str]:
    """Return the revisions that are not in the project of their origin, each with that project."""
    moves = {}
    for memory in memories.by_id.values():
        for revision in memory.revisions.values():
            origin = origins.get(revision.id, revision.project)
            project = joins[origin].project if origin and origin in joins else origin
            if project and project != revision.project:
                moves[revision] = project
    return moves


def move(transaction: MemoryTransaction, moves: Mapping[Revision, str], joins: Mapping[str, Join]) -> None:
    """Put revisions into their projects. Where projects have been joined, a later value replaces an earlier one."""
    by_memory: dict[int, dict[Revision, str]] = {}
    for revision, project in moves.items():
        by_memory.setdefault(revision.memory, {})[revision] = project
    for memory_id, of_memory in by_memory.items():
        _move_memory(transaction, transaction.by_id[memory_id], of_memory)

    joined_projects = {join.project for join in joins.values()}
    for memory_id in by_memory:
        memory = transaction.by_id.get(memory_id)
        if memory and memory.current.project in joined_projects and memory.current.state == "active":
            consolidate_memory(transaction, memory)


def _move_memory(transaction: MemoryTransaction, memory: Memory, moves: Mapping[Revision, str]) -> None:
    """Move some of a memory's revisions. A project that the shown value leaves gets its own value back."""
    project_before = memory.current.project
    together = [revision for revision in memory.revisions.values() if revision.project == project_before]
    shown_basis = memory.current.basis
    shown_in = moves.get(memory.current, project_before)
    parting: dict[str | None, list[int]] = {}
    for revision in together:
        project = moves.get(revision, project_before)
        if project != shown_in and revision.basis != shown_basis:
            parting.setdefault(project, []).append(revision.id)

    for revision, project in moves.items():
        transaction.put(memory, replace(revision, project=project))
    for ids in parting.values():
        _make_own_memory(transaction, memory, [memory.revisions[id] for id in ids])


def _make_own_memory(transaction: MemoryTransaction, memory: Memory, revisions: list[Revision]) -> None:
    """Make a new memory of some revisions. They get new ids, or a peer would put them back where it has them."""
    old_ids = {id for revision in revisions for id in (revision.id, revision.basis)}
    new_ids = {id: make_id(str(memory.id), str(id)) for id in old_ids}
    memory_id = new_ids[revisions[0].basis]
    if memory_id in memory.revisions:  # A peer that still has one project has joined the two memories again.
        return
    for revision in revisions:
        parents = as_parents([new_ids[parent] for parent in parents_of(revision) if parent in new_ids])
        basis = new_ids[revision.basis]
        copy = replace(revision, id=new_ids[revision.id], memory=memory_id, basis=basis, parents=parents)
        transaction.add(copy, [replace(citation, basis=basis) for citation in memory.evidence(revision)])
    transaction.delete(memory, revisions)
