"""List and read memories.

A *scope* is what one call may see. An *actor* is the person whom a session or memory concerns. A *slot* is a memory's
position in the arrays of the `MemoryIndex`. A *mask* such as `allowed` has a boolean for each slot.
"""

from collections.abc import Sequence

import numpy as np

from memd import protocol
from memd.index.arrays import Array
from memd.memories.index import MemoryIndex
from memd.memories.repository import MemoryRepository
from memd.memories.vectors import MemoryVectors
from memd.protocol import MAX_EVIDENCE, OWNER, Filters
from memd.protocol.paging import format_cursor, parse_cursor
from memd.recall import completion, memory_search, query
from memd.recall.scope_resolver import ScopeResolver
from memd.recall.search import Searcher
from memd.recall.views import describe_message
from memd.store import memory_rows, message_reads, session_reads
from memd.store.database import Database

_PAGE_MEMORIES = 100


class MemoryReader:
    """Reads memories within the scope that a call's parameters ask for."""

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        *,
        vectors: MemoryVectors,
        searcher: Searcher,
        scopes: ScopeResolver,
    ) -> None:
        self._db = db
        self._repository = repository
        self._vectors = vectors
        self._searcher = searcher
        self._scopes = scopes

    def page(self, params: protocol.ListMemoriesParams) -> protocol.MemoryPage:
        """Return a page of memories: those that match a query, best first, or else all of them, newest first."""
        is_typing = params.get("prefix", False)
        asked = self._query(params.get("query") or "", is_typing=is_typing)
        vector = self._searcher.query_vector(asked, wait_for_model=not is_typing)
        scope = self._scopes.resolve(
            Filters(actor=params.get("actor"), project=params.get("project"), confined=params.get("confined", False))
        )
        state = params.get("state", "active")
        limit = params.get("limit", _PAGE_MEMORIES)
        with self._repository.reading() as memories:
            index = memories.index
            allowed = scope.memories(memories, kind=params.get("kind"), state=None if state == "all" else state)
            if params.get("reviewed") is not None:
                allowed &= index.reviewed == params["reviewed"]
            if not asked.text:
                return _page_by_time(index, allowed, params.get("cursor"), limit)
            scores = memory_search.score_memories(index, self._vectors, asked, query_vector=vector)
            matches = memory_search.best_slots(index, asked, scores, allowed=allowed & scores.is_match())
            return _page_by_rank(index, matches, params.get("cursor"), limit)

    def get(self, name: str, actor: str | None = None) -> protocol.Memory:
        """Return the memory whose id starts with *name*. With *actor*, another actor's is not found."""
        with self._repository.reading() as memories:
            return memories.find(name, actor).describe()

    def with_evidence(self, name: str, actor: str | None) -> protocol.Sourced:
        """Return a memory as `get` does, with the latest messages that it cites, unless `[exclude]` hides them."""
        memory = self.get(name, actor)
        ids = [int(id, 16) for id in memory["evidence"][-MAX_EVIDENCE:]]
        keys = message_reads.keys_of(self._db, ids)
        hidden = self._scopes.resolve(Filters()).hidden
        messages = []
        for message in message_reads.messages(self._db, [keys[id] for id in ids if id in keys]):
            session = session_reads.first_session_of(self._db, message.key)
            if session and session.key not in hidden.sessions and message.key not in hidden.messages:
                messages.append(describe_message(message, session))
        return protocol.Sourced(memory=memory, messages=messages)

    def history(self, name: str) -> list[protocol.Memory]:
        """Return a memory's revisions, oldest first."""
        with self._repository.reading() as memories:
            memory = memories.find(name)
            return [memory.describe(revision) for revision in memory.history()]

    def learned_in(self, calls: Sequence[protocol.LearnedParams]) -> list[list[protocol.Learned]]:
        """Return for each call the memories that belong to its project or were said in it, scored against any query.

        Unlike `page`, this leaves out what applies everywhere but was said elsewhere.
        """
        names = {params["project"] for params in calls}
        projects = {name: self._scopes.resolve(Filters(project=name)).sessions.project for name in names}
        actors = {params.get("actor") or OWNER for params in calls}
        said = {name: memory_rows.sessions_by_actor_and_basis(self._db, actors, projects[name]) for name in names}
        return [self._learned(params, projects[params["project"]], said[params["project"]]) for params in calls]

    def _learned(
        self, params: protocol.LearnedParams, project: str | None, said_in: dict[tuple[str, int], list[str]]
    ) -> list[protocol.Learned]:
        actor = params.get("actor") or OWNER
        of_actor = self._scopes.resolve(Filters(actor=actor))
        asked = self._query(params.get("query") or "", is_typing=False)
        vector = self._searcher.query_vector(asked)
        learned = []
        with self._repository.reading() as memories:
            index = memories.index
            scores = np.tanh(memory_search.score_memories(index, self._vectors, asked, query_vector=vector).score)
            for memory in index.memories_at(np.flatnonzero(of_actor.memories(memories, state="active"))):
                sessions = said_in.get((actor, memory.current.basis), [])
                if sessions or memory.current.project == project:
                    score = round(float(scores[memory.slot]), 4)
                    learned.append(protocol.Learned(memory=memory.describe(), sessions=sessions, score=score))
        return learned

    def _query(self, text: str, *, is_typing: bool) -> query.Query:
        if not is_typing:
            return query.parse(text.strip())
        with self._repository.reading() as memories:
            return completion.parse_unfinished(text, memories.index)


def _page_by_rank(index: MemoryIndex, slots: Array, cursor: str | None, limit: int) -> protocol.MemoryPage:
    """Return a page of the memories in *slots*, in that order. The cursor is a position among them."""
    (start,) = parse_cursor(cursor, 1) or [0]
    end = start + limit
    described = [memory.describe() for memory in index.memories_at(slots[start:end])]
    return protocol.MemoryPage(
        memories=described, total=len(slots), next=format_cursor(end) if end < len(slots) else None
    )


def _page_by_time(index: MemoryIndex, allowed: Array, cursor: str | None, limit: int) -> protocol.MemoryPage:
    """Return a page of the *allowed* memories, newest first. The cursor is a time and a slot, so edits skip nothing."""
    total = int(allowed.sum())
    if last := parse_cursor(cursor, 2):
        last_time, last_slot = last
        is_tied = (index.times == last_time) & (np.arange(len(index)) < last_slot)
        allowed = allowed & ((index.times < last_time) | is_tied)
    slots = np.flatnonzero(allowed)
    slots = slots[np.lexsort((-slots, -index.times[slots]))]
    following = None
    if len(slots) > limit:
        following = format_cursor(index.times[slots[limit - 1]], slots[limit - 1])
    described = [memory.describe() for memory in index.memories_at(slots[:limit])]
    return protocol.MemoryPage(memories=described, total=total, next=following)
