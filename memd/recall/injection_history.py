"""Show what sessions were given unasked. The log holds only ids and offsets, so what is forgotten is not shown.

An *injection* is the memories and messages that a hook put into an agent's prompt at one time. The log has a row for
each of them.
"""

from itertools import groupby

from memd import protocol
from memd.memories.repository import MemoryRepository
from memd.model.ids import session_id
from memd.recall.ranking import Ranked
from memd.recall.scope import Scope
from memd.recall.search import Searcher, make_hit
from memd.recall.snippets import Snippet
from memd.recall.views import describe_session
from memd.store import injections, message_reads, session_reads
from memd.store.database import Database
from memd.store.injections import InjectionRow
from memd.store.rows import StoredMessage, StoredSession
from memd.store.session_reads import SessionFilter
from memd.system import times

_DEFAULT_LIMIT = 20


class InjectionHistory:
    """Puts the log's rows together with the memories and messages that they name."""

    def __init__(self, db: Database, repository: MemoryRepository, searcher: Searcher) -> None:
        self._db = db
        self._repository = repository
        self._searcher = searcher

    def latest(self, params: protocol.ListInjectionsParams) -> list[protocol.Injection]:
        """Return the latest injections that held anything, newest first."""
        rows = self._rows(params)
        hits = self._hits(rows)
        session_ids = {session_id(row.agent, row.actor, row.session) for row in rows}
        sessions = {session.id: session for session in session_reads.sessions_by_id(self._db, session_ids)}
        found = []
        for _, group in groupby(rows, key=lambda row: (row.time, row.session)):
            items = list(group)
            first = items[0]
            session = sessions.get(session_id(first.agent, first.actor, first.session))
            injection = protocol.Injection(
                time=times.iso(first.time),
                agent=first.agent,
                actor=first.actor,
                native_id=first.session,
                session=describe_session(session) if session else None,
                occasion=first.occasion,
                memories=self._memories(items),
                hits=[hits[row] for row in items if row in hits],
            )
            found.append(injection)
        return found

    def _rows(self, params: protocol.ListInjectionsParams) -> list[InjectionRow]:
        agent = params.get("agent")
        actor = params.get("actor")
        native_id = None
        if name := params.get("session"):
            session = session_reads.find_session(self._db, name, SessionFilter(actor=actor))
            agent = agent or session.agent
            actor = session.actor
            native_id = session.native_id
        limit = params.get("limit", _DEFAULT_LIMIT)
        return injections.latest(self._db, limit, agent=agent, actor=actor, session=native_id)

    def _memories(self, rows: list[InjectionRow]) -> list[protocol.Memory]:
        """Return each memory as it was when it was injected."""
        described = []
        with self._repository.reading() as memories:
            for row in rows:
                memory = memories.by_id.get(row.memory)
                if memory and row.revision in memory.revisions:
                    described.append(memory.describe(memory.revisions[row.revision]))
        return described

    def _hits(self, rows: list[InjectionRow]) -> dict[InjectionRow, protocol.Hit]:
        keys = list(message_reads.keys_of(self._db, {row.message for row in rows if row.message}).values())
        messages = {message.id: message for message in message_reads.messages(self._db, keys)}
        sessions = self._searcher.homes(keys, self._searcher.snapshot, Scope())
        hits = {}
        for row in rows:
            message = messages.get(row.message)
            if message and message.key in sessions:
                hits[row] = _hit(row, message, sessions[message.key])
        return hits


def _hit(row: InjectionRow, message: StoredMessage, session: StoredSession) -> protocol.Hit:
    """Return a message with the part of it that was injected as its snippet."""
    text = " ".join(message.text.split())
    end = row.start + row.length
    before = "…" if row.start else ""
    after = "…" if end < len(text) else ""
    snippet = Snippet(before + text[row.start : end] + after, [])
    return make_hit(message, session, snippet=snippet, ranked=Ranked(message.key, score=1))
