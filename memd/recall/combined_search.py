"""Answer a caller's search with the messages and the memories that fit it."""

from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from memd import protocol
from memd.errors import Invalid, Unavailable
from memd.index.arrays import Array
from memd.index.indexer import Indexer
from memd.memories.repository import MemoryRepository
from memd.memories.vectors import MemoryVectors
from memd.recall import completion, memory_search, query, relevance, typos
from memd.recall.episodes import EpisodeReader
from memd.recall.hit_groups import GroupedPage, HitGrouper
from memd.recall.query import Query
from memd.recall.scope import Scope
from memd.recall.scope_resolver import ScopeResolver
from memd.recall.search import Searcher
from memd.recall.snippets import SnippetCutter

_DEFAULT_LIMIT = 10
_GROUPED_MATCHES = 150
"""How many of the best matches are folded, grouped and paged through, unless the limit is higher."""
_MOST_MEMORIES = 5
_LEAST_WORD_SHARE = 0.25
"""A memory with this share of the query's words is shown, whatever its meaning."""


class SearchResult(NamedTuple):
    """What a search found, best first."""

    hits: list[protocol.Hit]
    memories: list[protocol.Memory]
    used_model: bool
    grouped: GroupedPage | None
    corrected: list[str] | None


class CombinedSearch:
    """Reads the query, completing or correcting its words, and runs it over the messages and over the memories."""

    def __init__(
        self,
        searcher: Searcher,
        repository: MemoryRepository,
        *,
        indexer: Indexer,
        vectors: MemoryVectors,
        scopes: ScopeResolver,
        episodes: EpisodeReader,
        grouper: HitGrouper,
    ) -> None:
        self._searcher = searcher
        self._repository = repository
        self._indexer = indexer
        self._vectors = vectors
        self._scopes = scopes
        self._episodes = episodes
        self._grouper = grouper

    def search(self, params: protocol.SearchParams) -> SearchResult:
        """Return the best messages and memories within the scope that the parameters ask for."""
        mode = params.get("mode", "hybrid")
        limit = params.get("limit", _DEFAULT_LIMIT)
        is_typing = params.get("prefix", False)
        asked = self._query(params["query"], mode, is_typing=is_typing)
        scope = self._scopes.resolve(params)
        inputs = self._searcher.prepare(asked, mode, scope, wait_for_model=not is_typing)
        file, branch, cursor = params.get("file"), params.get("branch"), params.get("cursor")
        if file or branch:
            in_episodes = self._episodes.mask(scope, len(inputs.allowed), file=file, branch=branch)
            inputs = replace(inputs, allowed=inputs.allowed & in_episodes)
        if cursor and not params.get("grouped"):
            raise Invalid("cursor needs grouped.")

        wanted = max(limit, _GROUPED_MATCHES) if params.get("grouped") else limit
        explain = params.get("explain", False)
        matches = self._searcher.matches(asked, inputs, mode=mode, scope=scope, limit=wanted, explain=explain)
        cutter = SnippetCutter(asked, inputs.index.rarity)
        hits = [match.hit(cutter) for match in matches[:limit]]
        grouped = None
        if params.get("grouped"):
            grouped = self._grouper.page(matches, asked, inputs, scope=scope, limit=limit, cursor=cursor)
        corrected = None
        if params.get("corrections"):
            with suppress(Unavailable):  # The hits are still worth having, and `status` shows the failure.
                corrected = self._grouper.corrected(matches[:limit], scope)

        vector = inputs.query_vector()
        memories = []
        if not (file or branch or cursor):
            memories = self._memories(asked, scope, mode=mode, vector=vector, limit=min(limit, _MOST_MEMORIES))
        return SearchResult(hits, memories, used_model=vector is not None, grouped=grouped, corrected=corrected)

    def recent(self, params: protocol.RecentParams) -> list[protocol.Hit]:
        """Return the last thing that was said in each of the latest sessions."""
        return self._searcher.recent(self._scopes.resolve(params), params.get("limit", _DEFAULT_LIMIT))

    def _query(self, text: str, mode: protocol.Mode, *, is_typing: bool) -> Query:
        """Parse the query. Complete its last word while it is being typed, or else in hybrid mode correct typos."""
        if not is_typing and mode != "hybrid":
            return query.parse(text)
        keywords, _ = self._indexer.reader_and_snapshot()
        with self._repository.reading() as memories:
            if is_typing:
                return completion.parse_unfinished(text, keywords, memories.index)
            return typos.correct_typos(query.parse(text), keywords, memories.index)

    def _memories(
        self, asked: Query, scope: Scope, *, mode: protocol.Mode, vector: Array | None, limit: int
    ) -> list[protocol.Memory]:
        if scope.sessions.agent or scope.sessions.key or scope.role:
            return []  # A memory belongs to no one agent, session or role.
        with self._repository.reading() as memories:
            index = memories.index
            scores = memory_search.score_memories(
                index, self._vectors, asked, query_vector=vector, by_words=mode != "semantic"
            )
            allowed = scope.memories(memories, state="active") & scores.is_match()
            allowed &= (scores.share >= _LEAST_WORD_SHARE) | relevance.relevant_memories(scores, len(asked.units))
            allowed &= index.times >= (scope.since or 0)
            if scope.until is not None:
                allowed &= index.times <= scope.until
            best = memory_search.best_slots(index, asked, scores, allowed=allowed, limit=limit)
            return [memory.describe() for memory in index.memories_at(best)]
