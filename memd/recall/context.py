"""The text that an agent is given: a brief for a new session, or what bears on a prompt."""

from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from memd import protocol
from memd.index.arrays import USER, Array
from memd.memories.consolidate import later_values
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.memories.repository import MemoryRepository
from memd.memories.vectors import MemoryVectors
from memd.model.ids import show_id
from memd.recall import memory_search, outdated, relevance
from memd.recall.items import HEADINGS, Excerpt, Item, fitting, fitting_excerpts, memory_item
from memd.recall.past import Past
from memd.recall.query import Query, parse
from memd.recall.scope import Scope
from memd.recall.search import Searcher
from memd.store import message_reads
from memd.store.database import Database
from memd.text import envelope, prompts, wrapping

BRIEF_BUDGET, QUERY_BUDGET = 4000, 2000
_SHORTEST_LINE = 50
_PLAN_CHARS = 900
_BEARING = "On this prompt"


class AlreadyInjected(Struct):
    """What a session has been given."""

    memories: dict[int, int]
    """The revision of each."""
    messages: set[int]


class ContextBuilder:
    def __init__(
        self, db: Database, searcher: Searcher, repository: MemoryRepository, memory_vectors: MemoryVectors
    ) -> None:
        self._db, self._searcher, self._repository, self._memory_vectors = db, searcher, repository, memory_vectors
        self._past = Past(db, searcher)

    def brief(self, scope: Scope, own: list[int], budget: int) -> protocol.Context:
        return self.compose(None, scope, own, budget, 0)

    def about(self, query: Query, scope: Scope, own: list[int], budget: int) -> protocol.Context:
        return self.compose(query, scope, own, 0, budget)

    def compose(
        self,
        query: Query | None,
        scope: Scope,
        own: list[int],
        brief_budget: int,
        budget: int,
        known: AlreadyInjected | None = None,
    ) -> protocol.Context:
        """Return the brief and what bears on *query*, each within its budget, less what is *known* or said twice.

        A running session passes what it knows, and cannot wait for a resting model.
        """
        briefing = self._brief(scope, own, brief_budget) if brief_budget else []
        bearing = self._about(query, scope, own, budget, patient=known is None) if query else []
        with self._repository.reading():
            told = AlreadyInjected(dict(known.memories), set(known.messages)) if known else AlreadyInjected({}, set())
            briefing, bearing = _news(briefing, told), _news(bearing, told)
            lines = []
            for name, heading in HEADINGS.items():
                if under := _lines(item for item in briefing if item.heading == name):
                    lines += [f"## {heading}", *under]
            latest_first = _lines(bearing)
            lines += [f"## {_BEARING}"] * bool(lines and latest_first) + latest_first
            return _context(lines, briefing + bearing)

    def _brief(self, scope: Scope, own: list[int], budget: int) -> list[Item]:
        """Pinned memories go in first. The kinds then take turns, newest first, so that none crowds out the rest."""
        last = self._past.last_exchange(scope, own)
        with self._repository.reading() as memories:
            index, most = memories.index, budget // _SHORTEST_LINE + 1
            active = self._in_scope(memories, scope)
            groups = {"pinned": active & (index.pinned > 0)}
            groups |= {kind: active & (index.pinned == 0) & index.where(kind=kind) for kind in list(HEADINGS)[1:-1]}
            pinned, *kinds = (
                [
                    memory_item(memory, scope, name)
                    for memory in _most_lasting(index.at(_newest(index.times, mask, 4 * most)))[:most]
                ]
                for name, mask in groups.items()
            )
            # The reply to something that was corrected later would repeat it.
            last = [] if any(outdated.was_revised(memories, item) for item in last) else last
            last = [item for item in last if not self._says_only_memories(memories, item)]
            return fitting(chain(pinned, filter(None, chain.from_iterable(zip_longest(*kinds, last)))), budget)

    def _about(self, query: Query, scope: Scope, own: list[int], budget: int, *, patient: bool) -> list[Item]:
        query = _subject_of(query)
        if relevance.is_small_talk(query):
            return []
        evidence = self._searcher.evidence(query, "hybrid", scope, patient=patient)
        view = evidence.view
        live = view.in_sessions(np.array(own, np.int64))
        live_ids = set(message_reads.ids_of(self._db, np.flatnonzero(live & (view.role == USER)).tolist()).values())
        excerpts = self._past.bearing_on(query, scope, evidence, live, budget)
        with self._repository.reading() as memories:
            index = memories.index
            found = memory_search.fit(index, self._memory_vectors, query, evidence.vector)
            active = self._in_scope(memories, scope)
            bearing = active & relevance.bearing_memories(found, len(query.units))
            bearing &= bool(excerpts) or (bearing & relevance.convincing_memories(found, len(query.units))).any()
            known = index.at(memory_search.best(index, query, found, bearing, budget // _SHORTEST_LINE + 1))
            known = [each for old in known for each in (*later_values(memories, old), old) if active[each.slot]]
            # What was said about an old value leads to the memory that has the new one.
            stale = {item.line: outdated.newer(memories, item) for each in excerpts for item in each.items}
            known += [memory for newer in stale.values() for memory in newer if active[memory.slot]]
            excerpts = [excerpt.without({line for line in stale if stale[line]}) for excerpt in excerpts]
            noted = [memory_item(each, scope) for each in dict.fromkeys(known) if not _is_only_from(each, live_ids)]
            # Memories may take a third before messages get their turn, and whatever is left after.
            first = fitting(noted, max(budget // 3, min(budget, 500)))
            taken = {item.memory for item in first}
            rest = [item for item in noted if item.memory not in taken]
            said = fitting_excerpts([_without_echoes(excerpt, first) for excerpt in excerpts], first, budget)
            return fitting(chain(first, said, rest), budget)

    def _says_only_memories(self, memories: MemorySet, item: Item) -> bool:
        assert item.hit
        cited = memories.citing(int(item.hit["id"], 16))
        quotes = [citation.quote for memory, citation in cited if not memory.is_suggestion]
        return _is_all_quoted(item.hit["snippet"], quotes)

    def _in_scope(self, memories: MemorySet, scope: Scope) -> Array:
        return scope.memories(memories, state="active")


def _subject_of(query: Query) -> Query:
    """Return the query for what was typed, or for the start of a plan, since all plans go on in the same way."""
    text = wrapping.typed_text(query.text)
    if start := prompts.plan_start(text):
        text = text[start : start + _PLAN_CHARS]
    return query if text == query.text else parse(text)


def _news(items: list[Item], told: AlreadyInjected) -> list[Item]:
    """Return the items that have not been told, and count them as told. A memory is new again with a new text."""
    found = []
    for item in items:
        if memory := item.memory:
            last = memory.revisions.get(told.memories.get(memory.id, 0))
            found += [] if last and last.text == memory.current.text else [item]
            told.memories[memory.id] = memory.current.id
        elif item.hit and (id := int(item.hit["id"], 16)) not in told.messages:
            found.append(item)
            told.messages.add(id)
    return found


def _lines(items: Iterable[Item]) -> list[str]:
    """Return the lines with the later first, but those of one exchange in the order in which they were said."""
    return [item.line for item in sorted(items, key=Item.order) if item.line]


def _without_echoes(excerpt: Excerpt, noted: list[Item]) -> Excerpt:
    """A message that says nothing but what a chosen memory says is there through that memory, and takes no line."""
    cited = [citation for item in noted if item.memory for citation in item.memory.evidence()]
    items = []
    for item in excerpt.items:
        assert item.hit
        quotes = [citation.quote for citation in cited if show_id(citation.message) == item.hit["id"]]
        items.append(replace(item, line="") if _is_all_quoted(item.hit["snippet"], quotes) else item)
    return replace(excerpt, items=items)


def _is_only_from(memory: Memory, messages: set[int]) -> bool:
    return memory.current.origin == "distilled" and all(each.message in messages for each in memory.evidence())


def _is_all_quoted(text: str, quotes: list[str]) -> bool:
    return bool(quotes) and len(text) - sum(map(len, quotes)) < 25


def _newest(when: Array, mask: Array, limit: int) -> Array:
    slots = np.flatnonzero(mask)
    return slots[np.argsort(-when[slots], kind="stable")[:limit]]


def _most_lasting(memories: list[Memory]) -> list[Memory]:
    """What was written on purpose or said more than once goes before what was only said lately."""
    return sorted(memories, key=lambda memory: memory.current.origin == "distilled" and len(memory.evidence()) < 2)


def _context(lines: list[str], items: list[Item]) -> protocol.Context:
    text = envelope.wrap(lines)
    ids = {item.line: item.hit["id"] for item in items if item.hit}
    ids |= {item.line: show_id(item.memory.id) for item in items if item.memory}
    return protocol.Context(
        text=text,
        lines=[ids.get(line) for line in text.split("\n") if line],
        memories=[item.memory.view() for item in items if item.memory],
        hits=[item.hit for item in items if item.hit],
    )
