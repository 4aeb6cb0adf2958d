"""Answer one call's questions about sessions: with a query each, or from the sessions of an actor who has only a few.

A recall asks seven such questions, and a query takes 2 ms however little it reads. A *key* is a session's number in
this store. A *scripted* run is a session whose prompts came from a program.
"""

from collections.abc import Collection

import numpy as np

from memd.index.arrays import Array
from memd.model.ids import show_id
from memd.protocol import OWNER
from memd.store import session_reads
from memd.store.database import Database
from memd.store.rows import StoredSession
from memd.store.session_reads import SessionFilter

FEW_SESSIONS = 200
"""Reading this many takes as long as one more query."""


class SessionLookup:
    """Asks the store each time."""

    def passing_keys(self, db: Database, only: SessionFilter) -> Array:
        """Return the keys of the sessions that pass a filter."""
        keys: Array = session_reads.session_keys(db, only)
        return keys

    def latest(self, db: Database, only: SessionFilter, limit: int, *, scripted: bool = True) -> list[StoredSession]:
        """Return the latest sessions that pass a filter, without subagents' and, unless *scripted*, scripted runs."""
        return session_reads.list_sessions(db, only, limit=limit, subagents=False, scripted=scripted)

    def with_keys(self, db: Database, keys: Collection[int]) -> list[StoredSession]:
        """Return the sessions that have these keys. Their `native_id`, `cwd` and `path` may be left empty."""
        return list(session_reads.sessions(db, keys, brief=True).values())

    def with_ids(self, db: Database, ids: Collection[int]) -> list[StoredSession]:
        """Return the sessions that have these ids."""
        return session_reads.sessions_by_id(db, ids)

    def named_keys(self, db: Database, name: str) -> list[int]:
        """Return the keys of the sessions whose id or native id is *name*, and of their direct subagents."""
        return session_reads.named_sessions(db, name)


class FewSessions(SessionLookup):
    """Knows one actor's sessions, the latest first, as they were when the call began. It finds no others."""

    def __init__(self, sessions: list[StoredSession]) -> None:
        self._sessions = sessions

    def passing_keys(self, db: Database, only: SessionFilter) -> Array:
        """Return the keys of the sessions that pass a filter."""
        return _keys(self._passing(only))

    def latest(self, db: Database, only: SessionFilter, limit: int, *, scripted: bool = True) -> list[StoredSession]:
        """Return the latest sessions that pass a filter, without subagents' and, unless *scripted*, scripted runs."""
        roots = [session for session in self._passing(only) if not session.parent]
        return [session for session in roots if scripted or not session.is_scripted][:limit]

    def with_keys(self, db: Database, keys: Collection[int]) -> list[StoredSession]:
        """Return the sessions that have these keys."""
        return [session for session in self._sessions if session.key in keys]

    def with_ids(self, db: Database, ids: Collection[int]) -> list[StoredSession]:
        """Return the sessions that have these ids."""
        return [session for session in self._sessions if session.id in ids]

    def named_keys(self, db: Database, name: str) -> list[int]:
        """Return the keys of the sessions whose id or native id is *name*, and of their direct subagents."""
        ids = {each.id for each in self._sessions if each.native_id == name or show_id(each.id) == name.lower()}
        return [session.key for session in self._sessions if session.id in ids or session.parent in ids]

    def unattended_keys(self) -> tuple[Array, Array]:
        """Return the keys of the scripted runs with their subagents, and those of all subagents."""
        ids = {session.id for session in self._sessions if session.is_scripted}
        scripted = [session for session in self._sessions if session.id in ids or session.parent in ids]
        return _keys(scripted), _keys([session for session in self._sessions if session.parent])

    def _passing(self, only: SessionFilter) -> list[StoredSession]:
        return [session for session in self._sessions if session.messages and only.admits(session)]


def lookup_for(db: Database, actor: str) -> SessionLookup:
    """Return the quicker look-up for one call that sees only this actor's sessions. The owner mostly has many."""
    few = None if actor == OWNER else session_reads.sessions_if_few(db, actor, FEW_SESSIONS)
    return SessionLookup() if few is None else FewSessions(few)


def _keys(sessions: list[StoredSession]) -> Array:
    return np.array([session.key for session in sessions], np.int64)
