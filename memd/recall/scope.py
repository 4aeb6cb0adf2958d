"""A scope: the sessions, messages and memories that one call may see.

A *key* is the number of a message or session in this store. A *slot* is a memory's position in the arrays of the
`MemoryIndex`. *Hidden* is what this call must not see, mostly because `[exclude]` covers it. A memory is *confined* if
it was said by someone whose words count in one project only. Times are microseconds since the epoch.
"""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from memd.index.arrays import Array, Snapshot
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.model.messages import ROLES
from memd.recall.session_lookup import SessionLookup
from memd.store import message_reads, session_reads
from memd.store.database import Database
from memd.store.excluded import Hidden
from memd.store.rows import StoredSession
from memd.store.session_reads import SessionFilter
from memd.text import memory_list


class Scope(Struct, frozen=True):
    """The default scope lets everything through. `ScopeResolver` makes one from a call's parameters."""

    sessions: SessionFilter = SessionFilter()
    role: str | None = None
    since: int | None = None
    until: int | None = None
    hidden: Hidden = Hidden()
    said_here: frozenset[int] | None = None
    """Set if only one project may be read: the `basis` of each memory that was said in it.

    A memory for all projects is then in scope only if its basis, the id that its citations are kept under, is here.
    """
    is_conversation: bool = False
    """Whether it is recalled for a support agent or a scheduled job, and not for a coding agent."""
    is_shared: bool = False
    """Whether its actor is not the person who is talking, but knowledge that is shared, such as a handbook."""
    lookup: SessionLookup = SessionLookup()
    muted: frozenset[int] = frozenset()
    """The hashes of the lessons, commands, messages and open items that the actor's agents are not to be told."""
    loaded: frozenset[str] = frozenset()
    """The wordings of the list items that the asking agent loads by itself, from a file such as AGENTS.md."""

    def has_loaded(self, memory: Memory) -> bool:
        """Return whether the asking agent has a memory's present text from a file of the project's."""
        if not self.loaded:
            return False
        return memory_list.wording(memory_list.item_text(memory.current.text, memory.current.kind)) in self.loaded

    def memories(self, memories: MemorySet, **fields: str | None) -> Array:
        """Return, by slot, whether each memory is in scope and has these field values, such as `state="active"`."""
        index = memories.index
        allowed = index.where(actor=self.sessions.actor, project=self.sessions.project, **fields)
        if not self.sessions.with_confined and self.sessions.project is None:
            allowed &= index.confined == 0
        for memory_id in self.hidden.memories & memories.by_id.keys():
            allowed[memories.by_id[memory_id].slot] = False
        if self.said_here is not None:
            for memory in index.memories_at(np.flatnonzero(allowed)):
                allowed[memory.slot] = memory.current.project is not None or memory.current.basis in self.said_here
        return allowed

    def message_keys(self, db: Database, session: StoredSession) -> list[int]:
        """Return the keys of a session's messages in order, without those that are hidden."""
        return [key for key in message_reads.message_keys(db, session.key) if key not in self.hidden.messages]

    def find_session(self, db: Database, name: str) -> StoredSession:
        """Return the session in scope that *name* stands for: an id, the start of one, or the agent's own id."""
        return self.without_hidden_title(session_reads.find_session(db, name, self.sessions))

    def without_hidden_title(self, session: StoredSession) -> StoredSession:
        """Return a session as it may be shown. It loses a title that may sum up hidden messages."""
        if session.key not in self.hidden.titles:
            return session
        opening = None if session.opener in self.hidden.messages else session.opening
        return replace(session, title=None, opening=opening)

    def mask(self, db: Database, snapshot: Snapshot) -> Array:
        """Return, by key, whether each message is in scope."""
        allowed: Array = snapshot.seq > 0  # 0 marks a key that has no message.
        if self.sessions != SessionFilter():
            allowed &= snapshot.in_sessions(self.lookup.passing_keys(db, self.sessions))
        if self.hidden.messages:
            allowed[[key for key in self.hidden.messages if key < len(allowed)]] = False
        if self.role:
            allowed &= snapshot.role == np.int8(ROLES.index(self.role))
        if self.since is not None:
            allowed &= snapshot.time >= self.since
        if self.until is not None:
            allowed &= snapshot.time <= self.until
        return allowed
