"""Answer a search: rank in memory, then read from the store only what is shown."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from msgspec import Struct

from memd.errors import Unavailable
from memd.index.arrays import ASSISTANT, USER, Array, Snapshot
from memd.index.embedding import EmbeddingWorker
from memd.index.indexer import Indexer
from memd.index.vectors import Vectors
from memd.model.ids import show_id
from memd.protocol import Hit, Mode
from memd.recall.query import Query, parse
from memd.recall.ranking import Ranked, SearchInputs, rank
from memd.recall.scope import Scope
from memd.recall.snippets import Snipper, Snippet
from memd.runtime.worker import run_in_thread
from memd.store import message_reads, session_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage, StoredSession
from memd.system import times

_PHRASE_CANDIDATES = 5000
"""How many messages with a phrase's stems are read, at most, to find those with its very words."""


class Kinds(Struct, frozen=True):
    """Masks of the messages that only scripted runs hold, and that only subagents' sessions hold."""

    scripted: Array
    delegated: Array


class Searcher:
    def __init__(self, db: Database, indexer: Indexer, semantic: EmbeddingWorker) -> None:
        self._db, self._indexer, self._semantic = db, indexer, semantic
        self._kinds: tuple[Snapshot, int, Kinds] | None = None

    @property
    def view(self) -> Snapshot:
        return self._indexer.view

    def vector(self, query: Query, *, patient: bool = True) -> Array | None:
        """Unless *patient*, a model that rests is woken for the next query, and this one goes without."""
        if not query.text:
            return None
        return self._semantic.query(query.text) if patient else self._semantic.query(query.text, 0)

    def evidence(self, query: Query, mode: Mode, scope: Scope, *, patient: bool = True) -> SearchInputs:
        meaning = (
            run_in_thread(lambda: self._meaning(query, mode, patient)) if mode != "keyword" and query.text else None
        )
        words, view = self._indexer.snapshot()
        return SearchInputs(view, scope.mask(self._db, view), words, self.kinds(view).scripted, meaning)

    def kinds(self, view: Snapshot) -> Kinds:
        """Return which messages no person had a part in. It is worked out again only when the store has changed."""
        known, seq = self._kinds, self._db.seq
        if not known or known[0] is not view or known[1] != seq:
            scripted, subagents = session_reads.unattended_sessions(self._db)
            known = self._kinds = view, seq, Kinds(view.only_in(scripted), view.only_in(subagents))
        return known[2]

    def hits(
        self, query: Query, mode: Mode, scope: Scope, evidence: SearchInputs, limit: int, *, explain: bool = False
    ) -> list[Hit]:
        ranked = rank(query, mode, evidence, limit, explain=explain)
        found = list(islice(self._read(query, ranked, limit, evidence.view, scope), limit))
        if len(found) < limit <= len(ranked) and query.is_exact:
            ranked = rank(query, mode, evidence, _PHRASE_CANDIDATES, explain=explain)
            found = list(islice(self._read(query, ranked, limit, evidence.view, scope), limit))
        snipper = Snipper(query, evidence.words.rarity)
        return [hit_of(message, home, place, snipper) for place, message, home in found]

    def recent(self, scope: Scope, limit: int) -> list[Hit]:
        """Return the last prompt or reply, or message of the scope's role, of each of the latest sessions."""
        view = self.view
        allowed = scope.mask(self._db, view)
        keys = np.flatnonzero(allowed if scope.role else allowed & ((view.role == USER) | (view.role == ASSISTANT)))
        latest = np.zeros(int(view.session.max()) + 1, np.int64)
        np.maximum.at(latest, view.session[keys], view.time[keys])
        keys = keys[view.time[keys] == latest[view.session[keys]]]
        keys = keys[np.lexsort((-keys, -view.time[keys]))]
        chosen = keys[np.sort(np.unique(view.session[keys], return_index=True)[1])[:limit]].tolist()
        homes, snipper = self.homes(chosen, view, scope), Snipper(parse(""), lambda _: 0)
        return [
            hit_of(message, homes[message.key], Ranked(message.key, 1, None, None), snipper)
            for message in message_reads.messages(self._db, chosen)
            if message.key in homes
        ]

    def homes(self, keys: list[int], view: Snapshot, scope: Scope) -> dict[int, StoredSession]:
        """Return for each message the session in scope where it was first said, going by the store and not an index."""
        holders = view.sessions_of(keys)
        sessions = session_reads.sessions(self._db, {key for each in holders.values() for key in each}, brief=True)
        admitted = {
            key: scope.without_hidden_title(session)
            for key, session in sessions.items()
            if scope.sessions.admits(session)
        }
        return {
            key: min(candidates, key=StoredSession.seniority)
            for key, each in holders.items()
            if (candidates := [admitted[session] for session in each if session in admitted])
        }

    def _meaning(self, query: Query, mode: Mode, patient: bool) -> tuple[Vectors, Array] | None:
        needed = mode == "semantic"
        vector = self._semantic.query(query.text, needed=True) if needed else self.vector(query, patient=patient)
        if vector is not None and (vectors := self._semantic.vectors):
            return vectors, vector
        if needed:
            model = self._semantic.embedder.status
            detail = f" ({model['detail']})" if model["detail"] else ""
            raise Unavailable(f"Search by meaning needs the model, which is {model['state']}{detail}. Keywords work.")
        return None

    def _read(
        self, query: Query, ranked: list[Ranked], first: int, view: Snapshot, scope: Scope
    ) -> Iterator[tuple[Ranked, StoredMessage, StoredSession]]:
        """Yield those that hold the phrases, and that the store still has in scope."""
        places = {place.key: place for place in ranked}
        for some in (list(places)[:first], list(places)[first:]):
            homes = run_in_thread(partial(self.homes, some, view, scope))
            for message in message_reads.messages(self._db, some):
                if (not query.is_exact or query.is_met_by(message.text)) and (home := homes.result().get(message.key)):
                    yield places[message.key], message, home


def hit_of(message: StoredMessage, session: StoredSession, place: Ranked, snipper: Snipper) -> Hit:
    return hit_showing(snipper.cut(message.text, place.passage), message, session, place)


def hit_showing(snippet: Snippet, message: StoredMessage, session: StoredSession, place: Ranked) -> Hit:
    hit = Hit(
        id=show_id(message.id),
        native_id=message.native_id,
        session=show_id(session.id),
        role=message.role,
        time=times.iso(message.time),
        snippet=snippet.text,
        highlights=snippet.highlights,
        agent=session.agent,
        actor=session.actor,
        project=session.project,
        title=session.name,
        machine=session.machine_name,
        score=place.score,
    )
    if place.explanation:
        hit["explanation"] = place.explanation
    return hit
