"""Search the messages: rank them in memory, then read from the store only those that are shown.

A message's *home* is the session that it is shown with. A fork shares messages with its origin, so there may be a
choice. A *mask* is an array of booleans, indexed by message key.

A *key* is the number of a message or session in this store. A *scope* is what one call may see. A *scripted* run is a
session whose prompts came from a program. A *snapshot* holds each message's time, role and session, in arrays indexed
by message key.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from memd.errors import Unavailable
from memd.index.arrays import ASSISTANT, USER, Array, Snapshot, first_occurrences
from memd.index.embedding import EmbeddingWorker
from memd.index.indexer import Indexer
from memd.index.keywords import KeywordReader
from memd.model.ids import show_id
from memd.protocol import Hit, Mode
from memd.recall.candidates import EmbeddedQuery, SearchInputs
from memd.recall.query import Query
from memd.recall.ranking import Ranked, rank
from memd.recall.scope import Scope
from memd.recall.session_lookup import FewSessions
from memd.recall.snippets import Snippet, SnippetCutter
from memd.runtime.worker import run_in_thread
from memd.store import message_reads, session_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage, StoredSession
from memd.system import times

_PHRASE_CANDIDATES = 5000
"""How many messages with a phrase's stems are read, at most, to find those with its exact words."""


class UnattendedMessages(NamedTuple):
    """Masks of the messages that only scripted runs hold, and of those that only subagents' sessions hold."""

    scripted: Array
    delegated: Array


class _CachedUnattended(NamedTuple):
    snapshot: Snapshot
    store_seq: int
    """The number of the store's last write when the masks were worked out."""
    masks: UnattendedMessages


class Match(NamedTuple):
    """A message that fits a query, as the store has it."""

    ranked: Ranked
    message: StoredMessage
    home: StoredSession

    def hit(self, cutter: SnippetCutter) -> Hit:
        """Return the protocol's record of it."""
        snippet = cutter.cut(self.message.text, self.ranked.passage)
        return make_hit(self.message, self.home, snippet=snippet, ranked=self.ranked)


class Searcher:
    """Finds messages by keyword and by meaning. A search is two calls: `prepare`, and then `hits`."""

    def __init__(self, db: Database, indexer: Indexer, embedding: EmbeddingWorker) -> None:
        self._db = db
        self._indexer = indexer
        self._embedding = embedding
        self._unattended: _CachedUnattended | None = None

    @property
    def snapshot(self) -> Snapshot:
        """The current snapshot of the message arrays."""
        return self._indexer.snapshot

    def indexes(self) -> tuple[KeywordReader, Snapshot]:
        """Return the keyword index, and a snapshot that knows every message in it."""
        return self._indexer.reader_and_snapshot()

    def query_vector(self, query: Query, *, wait_for_model: bool = True) -> Array | None:
        """Return the query's vector, or None if it is empty or there is no model.

        Without *wait_for_model*, a stopped model is loaded for the next query, and this one goes without.
        """
        if not query.text:
            return None
        if wait_for_model:
            return self._embedding.embed_query(query.text)
        return self._embedding.embed_query(query.text, timeout=0)

    def prepare(self, query: Query, mode: Mode, scope: Scope, *, wait_for_model: bool = True) -> SearchInputs:
        """Take the indexes as they are, work out which messages are in scope, and begin to embed the query."""
        embedding = None
        if mode != "keyword" and query.text:
            embedding = run_in_thread(partial(self._embed, query, mode, wait_for_model=wait_for_model))
        index, snapshot = self._indexer.reader_and_snapshot()
        return SearchInputs(
            snapshot=snapshot,
            allowed=scope.mask(self._db, snapshot),
            index=index,
            scripted=self.unattended(snapshot, scope).scripted,
            embedding=embedding,
        )

    def unattended(self, snapshot: Snapshot, scope: Scope) -> UnattendedMessages:
        """Return which messages in a scope no person had a part in. Outside the scope, the masks mean nothing."""
        if isinstance(scope.lookup, FewSessions):
            return UnattendedMessages(*map(snapshot.only_in, scope.lookup.unattended_keys()))
        cached = self._unattended
        store_seq = self._db.seq
        if not cached or cached.snapshot is not snapshot or cached.store_seq != store_seq:
            scripted, subagents = session_reads.unattended_sessions(self._db)
            masks = UnattendedMessages(snapshot.only_in(scripted), snapshot.only_in(subagents))
            cached = _CachedUnattended(snapshot, store_seq, masks)
            self._unattended = cached
        return cached.masks

    def hits(
        self, query: Query, inputs: SearchInputs, *, mode: Mode, scope: Scope, limit: int, explain: bool = False
    ) -> list[Hit]:
        """Return up to *limit* hits, best first. Raise Unavailable for a search by meaning without the model."""
        matches = self.matches(query, inputs, mode=mode, scope=scope, limit=limit, explain=explain)
        cutter = SnippetCutter(query, inputs.index.rarity)
        return [match.hit(cutter) for match in matches]

    def matches(
        self, query: Query, inputs: SearchInputs, *, mode: Mode, scope: Scope, limit: int, explain: bool = False
    ) -> list[Match]:
        """Return the messages that `hits` would show, before their snippets are cut."""

        def read_best(ranked: list[Ranked]) -> list[Match]:
            # The others are read only if some of the best turn out not to be hits.
            found = chain.from_iterable(
                self._read(query, batch, inputs.snapshot, scope) for batch in (ranked[:limit], ranked[limit:])
            )
            return list(islice(found, limit))

        ranked = rank(query, mode, inputs, wanted=limit, explain=explain)
        best = read_best(ranked)
        if query.is_exact and len(best) < limit <= len(ranked):
            best = read_best(rank(query, mode, inputs, wanted=_PHRASE_CANDIDATES, explain=explain))
        return best

    def recent(self, scope: Scope, limit: int) -> list[Hit]:
        """Return the last prompt or reply, or message of the scope's role, of each of the latest sessions."""
        snapshot = self.snapshot
        allowed = scope.mask(self._db, snapshot)
        if not scope.role:
            allowed &= (snapshot.role == USER) | (snapshot.role == ASSISTANT)
        keys = _last_of_each_session(snapshot, np.flatnonzero(allowed))[:limit].tolist()
        homes = self.homes(keys, snapshot, scope)
        cutter = SnippetCutter.without_query()
        return [
            make_hit(message, homes[message.key], snippet=cutter.cut(message.text), ranked=Ranked(message.key, 1))
            for message in message_reads.messages(self._db, keys)
            if message.key in homes
        ]

    def homes(self, keys: list[int], snapshot: Snapshot, scope: Scope) -> dict[int, StoredSession]:
        """Return for each message key the session in scope where it was first said, if there is any.

        The scope is checked against the store, since an index may be behind.
        """
        sessions_by_message = snapshot.sessions_of(keys)
        session_keys = set(chain.from_iterable(sessions_by_message.values()))
        in_scope = {
            session.key: scope.without_hidden_title(session)
            for session in scope.lookup.with_keys(self._db, session_keys)
            if scope.sessions.admits(session)
        }
        homes = {}
        for key, holders in sessions_by_message.items():
            choices = [in_scope[session] for session in holders if session in in_scope]
            if choices:
                homes[key] = min(choices, key=StoredSession.seniority)
        return homes

    def _embed(self, query: Query, mode: Mode, *, wait_for_model: bool) -> EmbeddedQuery | None:
        if mode == "semantic":
            vector = self._embedding.embed_query(query.text, needed=True)
        else:
            vector = self.query_vector(query, wait_for_model=wait_for_model)
        passages = self._embedding.vectors
        if vector is not None and passages:
            return EmbeddedQuery(vector, passages)
        if mode == "semantic":
            model = self._embedding.embedder.status
            detail = f" ({model['detail']})" if model["detail"] else ""
            raise Unavailable(f"Search by meaning needs the model, which is {model['state']}{detail}. Keywords work.")
        return None

    def _read(self, query: Query, ranked: list[Ranked], snapshot: Snapshot, scope: Scope) -> Iterator[Match]:
        """Yield, in order, those of the messages that hold the query's phrases and that the store has in scope."""
        by_key = {result.key: result for result in ranked}
        keys = list(by_key)
        homes = run_in_thread(partial(self.homes, keys, snapshot, scope))
        for message in message_reads.messages(self._db, keys):
            if query.is_exact and not query.is_met_by(message.text):
                continue
            if home := homes.result().get(message.key):
                yield Match(by_key[message.key], message, home)


def make_hit(message: StoredMessage, session: StoredSession, *, snippet: Snippet, ranked: Ranked) -> Hit:
    """Return the protocol's record of a message that was found."""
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
        score=ranked.score,
    )
    if ranked.explanation:
        hit["explanation"] = ranked.explanation
    return hit


def _last_of_each_session(snapshot: Snapshot, keys: Array) -> Array:
    """Return the latest of *keys* in each session, newest first."""
    latest_times = np.zeros(int(snapshot.session.max()) + 1, np.int64)
    np.maximum.at(latest_times, snapshot.session[keys], snapshot.time[keys])
    keys = keys[snapshot.time[keys] == latest_times[snapshot.session[keys]]]
    keys = keys[np.lexsort((-keys, -snapshot.time[keys]))]
    last: Array = keys[first_occurrences(snapshot.session[keys])]  # Several may share the latest time.
    return last
