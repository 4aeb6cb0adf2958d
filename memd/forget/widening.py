"""Add the tombstones that follow from others, so that a forget covers the same things on every machine.

A *tombstone* is the record that something was forgotten. A *peer* is a paired machine. A *revision* is one state of a
memory. A revision's *basis* is the id under which its citations are kept, which its edits share. Times are microseconds
since the epoch.
"""

from memd.memories.forgotten_statements import statement_tombstone
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.model.tombstones import Tombstone
from memd.store import session_reads
from memd.store.database import Database
from memd.store.rows import StoredSession
from memd.store.tombstones import TombstoneSet
from memd.system import times


def memory_tombstones(memory: Memory, now: int) -> list[Tombstone]:
    """Return the tombstones that forget a memory.

    A peer may have the memory under another id, so the bases of its revisions are named too. The fingerprints of its
    statements keep an old transcript that is read later from bringing the memory back.
    """
    revisions = memory.revisions.values()
    until = max(now, *map(memory.last_stated_at, revisions))
    bases = {revision.basis for revision in revisions}
    of_ids = [Tombstone("memory", id, until) for id in [memory.id, *bases]]
    of_statements = {statement_tombstone(revision, until) for revision in revisions}
    return of_ids + sorted(of_statements, key=lambda tombstone: (tombstone.target, tombstone.digest))


def widened(db: Database, memories: MemorySet, given: list[Tombstone], *, from_other_store: bool) -> list[Tombstone]:
    """Return the *given* tombstones, and those that follow from them in this store."""
    of_sessions = _of_ended_sessions(db, given) if from_other_store else _endings(db, given)
    return [*given, *_of_whole_memories(memories, given), *of_sessions]


def whole_sessions(db: Database, given: list[Tombstone]) -> list[StoredSession]:
    """Return the stored sessions that the *given* tombstones cover up to their last message."""
    tombstones = TombstoneSet(given)
    session_ids = {tombstone.target for tombstone in given if tombstone.kind == "session"}
    sessions = session_reads.sessions_by_id(db, session_ids)
    return [session for session in sessions if session.updated <= tombstones.until("session", session.id)]


def _of_whole_memories(memories: MemorySet, given: list[Tombstone]) -> list[Tombstone]:
    """Return the tombstones for what this machine has added to a memory that a peer has forgotten."""
    named = {tombstone.target for tombstone in given if tombstone.kind == "memory"}
    if not named:
        return []
    known = {(tombstone.kind, tombstone.target, tombstone.digest) for tombstone in given}
    added = []
    for memory in memories.by_id.values():
        if named & {memory.id, *memory.revisions, *memory.citations}:
            added += memory_tombstones(memory, times.now())
    return [tombstone for tombstone in added if (tombstone.kind, tombstone.target, tombstone.digest) not in known]


def _endings(db: Database, given: list[Tombstone]) -> list[Tombstone]:
    """Mark the moment at which whole sessions are forgotten, since a peer may have later messages of them."""
    if any(tombstone.kind != "session" for tombstone in given):
        return []
    return [Tombstone("ending", session.id, times.now()) for session in whole_sessions(db, given)]


def _of_ended_sessions(db: Database, given: list[Tombstone]) -> list[Tombstone]:
    """Return the tombstones for what this machine has of the sessions that a peer has ended, and of their subagents."""
    added = []
    for ending in given:
        if ending.kind != "ending":
            continue
        family = session_reads.sessions_by_id(db, [ending.target]) + session_reads.descendants(db, [ending.target])
        for session in family:
            if session.started <= ending.until:
                # Another machine's clock dates its sessions. This machine's may have lines that are yet to be read.
                until = min(session.updated, ending.until) if session.machine else ending.until
                added.append(Tombstone("session", session.id, until))
    return added
