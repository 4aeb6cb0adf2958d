"""Turn what a caller wants forgotten into tombstones. Each function here serves one kind of target.

A *tombstone* is the record that something was forgotten, up to a time in microseconds since the epoch. An *actor* is
the person whom a session or memory concerns.
"""

from collections.abc import Iterable

from memd.forget.widening import memory_tombstones
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.model.ids import make_id
from memd.model.tombstones import Tombstone
from memd.runtime.config import Exclude
from memd.store import forks, memory_rows, message_reads, project_rows, session_reads
from memd.store.database import Database
from memd.store.excluded import Hidden
from memd.store.rows import StoredSession
from memd.store.session_reads import SessionFilter
from memd.system import times


def for_message(db: Database, name: str) -> list[Tombstone]:
    """Return the tombstones of the message whose id starts with *name*, and of the messages that it is a copy of."""
    (message,) = message_reads.messages(db, [message_reads.find_message(db, name)])
    until = max(times.now(), message.time)
    originals = [original.id for original in forks.originals_of(db, message.id)]
    return [Tombstone("message", id, until, digest=message.digest) for id in [message.id, *originals]]


def for_session(db: Database, name: str) -> list[Tombstone]:
    """Return the tombstones of the session that goes by *name*, and of its subagents' sessions."""
    session = session_reads.find_session(db, name)
    # A subagent's prompt quotes its parent, so it has to be forgotten too.
    return for_sessions([session, *session_reads.descendants(db, [session.id])])


def for_sessions(sessions: Iterable[StoredSession]) -> list[Tombstone]:
    """Return the tombstones that cover these sessions up to their last stored message."""
    return [Tombstone("session", session.id, session.updated) for session in sessions]


def for_project(db: Database, memories: MemorySet, project: str) -> list[Tombstone]:
    """Return the tombstones for all that has been said or noted in a project so far."""
    own = [memory for memory in memories.by_id.values() if memory.current.project == project]
    return _for_scope(db, Tombstone("project", make_id(project), times.now()), own, SessionFilter(project=project))


def for_actor(db: Database, memories: MemorySet, actor: str) -> list[Tombstone]:
    """Return the tombstones for all that is stored of an actor so far."""
    own = [memory for memory in memories.by_id.values() if memory.current.actor == actor]
    return _for_scope(db, Tombstone("actor", make_id(actor), times.now()), own, SessionFilter(actor=actor))


def for_excluded(db: Database, memories: MemorySet, exclude: Exclude, hidden: Hidden) -> list[Tombstone]:
    """Return the tombstones for all that was stored before `[exclude]` covered it, which is what is *hidden*."""
    now = times.now()
    tombstones = [  # With "" for the agent, `covers` tests only the folder.
        Tombstone("project", make_id(name), now) for name in project_rows.projects(db) if exclude.covers("", name)
    ]
    tombstones += for_sessions(session_reads.sessions(db, hidden.sessions).values())
    for message in message_reads.messages(db, sorted(hidden.messages)):
        tombstones.append(Tombstone("message", message.id, max(now, message.time), digest=message.digest))
    for session in session_reads.sessions(db, hidden.titles).values():
        if session.title:
            tombstones.append(Tombstone("title", session.id, until=0))
    missing_evidence = memory_rows.missing_evidence(db)
    for memory_id in hidden.memories:
        memory = memories.by_id[memory_id]
        lacks_evidence = any(citation.message in missing_evidence for citation in memory.evidence())
        # What was distilled goes with its project or its messages, if those are still there.
        if memory.current.origin != "distilled" or lacks_evidence:
            tombstones += memory_tombstones(memory, now)
    return tombstones


def _for_scope(db: Database, of_scope: Tombstone, memories: list[Memory], sessions: SessionFilter) -> list[Tombstone]:
    """Return a project's or an actor's tombstone, with more for its sessions and for memories dated in the future."""
    tombstones = [of_scope]
    for memory in memories:
        if max(map(memory.last_stated_at, memory.revisions.values())) > of_scope.until:
            tombstones += memory_tombstones(memory, of_scope.until)
    keys = session_reads.session_keys(db, sessions).tolist()
    return tombstones + for_sessions(session_reads.sessions(db, keys).values())
