"""Choose anew the opener of stored sessions: the message whose words, the opening, stand in for a missing title."""

from collections.abc import Sequence

from msgspec.structs import replace

from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import marks
from memd.store.database import Database
from memd.store.marks import Mark
from memd.store.queries import insert, query_in, records
from memd.store.rows import StoredSession, best_possible_rank, opener_rank, unpack
from memd.store.sql import Sql
from memd.text.titles import Opener, title_of

GENERATION = 2
"""The version of the rules in `memd.text.titles`."""
_BATCH_SESSIONS = 64


def choose(sql: Sql, sessions: Sequence[StoredSession]) -> None:
    """Give each of these sessions the best opener among its stored messages. Nothing is written."""
    for session in sessions:
        session.opening = None
        session.opener = 0
        session.opener_rank = 0
    _consider(sql, sessions, "role IN ('user', 'other')")
    # Most of a session is replies and tools' results, which are read only if no prompt will do.
    unnamed = [session for session in sessions if not session.opener or session.opener_kind > Opener.COMMIT]
    _consider(sql, unnamed, "role NOT IN ('user', 'other') AND tool IS NULL")


def _consider(sql: Sql, sessions: Sequence[StoredSession], condition: str) -> None:
    by_key = {session.key: session for session in sessions}
    query = f"""SELECT session, key, role, time, body FROM places JOIN messages ON message = key
                WHERE session IN ({{}}) AND {condition} ORDER BY time, part, places.seq"""
    for session_key, key, role, time, body in query_in(sql, query, by_key):
        session = by_key[session_key]
        if session.opener and best_possible_rank(role, time) >= session.opener_rank:
            continue
        text = unpack(body)
        rank = opener_rank(role, text, time)
        if rank is not None and (not session.opener or rank < session.opener_rank):
            session.opening = title_of(role, text)
            session.opener = key
            session.opener_rank = rank


class OpenerUpgrade(WorkerPart):
    """Chooses every session's opener again when a release has better rules. Work that is cut short is done again."""

    def __init__(self, db: Database) -> None:
        self.worker = Worker("Renewing the titles", self._step)
        self._db = db
        self._is_done = marks.load(db)[Mark.TITLE_GENERATION] >= GENERATION
        self._next_key = 1
        self._last_key = db.counters.session

    def _step(self) -> float | None:
        if self._is_done:
            return None
        if self._next_key > self._last_key:
            marks.save(self._db, Mark.TITLE_GENERATION, GENERATION)
            self._is_done = True
            return None
        end = self._next_key + _BATCH_SESSIONS
        with self._db.write() as (sql, counters):
            stored = records(sql, StoredSession, f"sessions WHERE key >= {self._next_key:d} AND key < {end:d}")
            renewed = [replace(session) for session in stored]
            choose(sql, renewed)
            changed = [after for before, after in zip(stored, renewed, strict=True) if after != before]
            query_in(sql, "DELETE FROM sessions WHERE key IN ({})", [session.key for session in changed])
            insert(sql, "sessions", changed, counters)
        self._next_key = end
        return 0
