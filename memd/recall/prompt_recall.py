"""Choose the memories and earlier messages that go with one prompt. Often there are none.

An *item* is one line for the agent. An *excerpt* is the items that show one earlier request and what came of it.

A message's or session's *id* is a hash that is the same on every machine, and its *key* is its number in this store.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from memd.index.arrays import USER, Array
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.memories.related import find_later_values
from memd.memories.repository import MemoryRepository
from memd.memories.vectors import MemoryVectors
from memd.recall import memory_search, outdated, relevance, visit_recall
from memd.recall.candidates import SearchInputs
from memd.recall.exchange_finder import ExchangeFinder
from memd.recall.items import Excerpt, Item, fit_excerpts, fit_items, memory_item, most_lines, says_only
from memd.recall.memory_search import MemoryScores
from memd.recall.query import Query, parse
from memd.recall.scope import Scope
from memd.recall.search import Searcher
from memd.recall.visit_reader import VisitReader
from memd.recall.visits import Visits
from memd.store import message_reads
from memd.store.database import Database
from memd.text import prompts, wrapping

_PLAN_CHARS = 900
"""How much of a plan's start is searched for, when the prompt is a plan."""
_MOST_NOTES = 3
_LEAST_MEMORY_CHARS = 500
"""Memories may take a third of the budget before messages get their turn, or this much if that is more."""


class PromptSearch(NamedTuple):
    """A search for a prompt's subject that has begun."""

    query: Query
    scope: Scope
    inputs: SearchInputs


class PromptRecall:
    """Chooses what is relevant to a prompt, in two calls: `begin`, and then `choose`."""

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        *,
        searcher: Searcher,
        finder: ExchangeFinder,
        visits: VisitReader,
        vectors: MemoryVectors,
    ) -> None:
        self._db = db
        self._repository = repository
        self._searcher = searcher
        self._finder = finder
        self._visits = visits
        self._vectors = vectors

    def begin(self, query: Query, scope: Scope, *, wait_for_model: bool) -> PromptSearch | None:
        """Have the prompt embedded in the background. Return None for small talk, to which nothing is relevant.

        Args:
            wait_for_model: Whether to wait for a stopped model to load, rather than go by keywords alone.
        """
        query = _subject_of(query)
        if relevance.is_small_talk(query):
            return None
        return PromptSearch(query, scope, self._searcher.prepare(query, "hybrid", scope, wait_for_model=wait_for_model))

    def choose(
        self, search: PromptSearch, *, own_sessions: list[int], budget: int, visits: Visits | None = None
    ) -> list[Item]:
        """Return the relevant items that fit in *budget* characters.

        Args:
            own_sessions: The keys of the asking session and its subagents. What only they have said is not recalled.
            visits: The scope's latest conversations, if they have been read already.
        """
        query, scope, inputs = search
        own = inputs.snapshot.in_sessions(np.array(own_sessions, np.int64))
        own_prompt_keys = np.flatnonzero(own & (inputs.snapshot.role == USER)).tolist()
        own_prompt_ids = set(message_reads.ids_of(self._db, own_prompt_keys).values())
        excerpts = self._finder.relevant_to(query, inputs, scope=scope, own=own, budget=budget)
        if scope.is_conversation and excerpts:
            session_ids = {int(item.hit["session"], 16) for excerpt in excerpts for item in excerpt.items if item.hit}
            if not visits or not session_ids <= visits.session_ids:
                visits = self._visits.read(scope, own_sessions, inputs, also=session_ids)
            excerpts = visit_recall.with_outcomes(visits, excerpts)

        with self._repository.reading() as memories:
            index = memories.index
            active = scope.memories(memories, state="active")
            scores = memory_search.score_memories(index, self._vectors, query, query_vector=inputs.query_vector())
            relevant = _relevant_mask(query, scores, active, is_subject_known=bool(excerpts))
            best = memory_search.best_slots(index, query, scores, allowed=relevant, limit=most_lines(budget))
            found: list[Memory] = []
            for memory in _with_few_notes(index.memories_at(best)):
                found += [*find_later_values(memories, memory), memory]
            excerpts, replacements = _replace_outdated(memories, excerpts)
            memory_items = [
                memory_item(memory, scope)
                for memory in dict.fromkeys(found + replacements)
                if active[memory.slot] and not _is_only_from(memory, own_prompt_ids)
            ]
            return _share_budget(memory_items, excerpts, budget)


def _subject_of(query: Query) -> Query:
    """Return the query for what was typed, or for the start of a plan, since all plans go on in the same way."""
    text = wrapping.typed_text(query.text)
    if start := prompts.plan_start(text):
        text = text[start : start + _PLAN_CHARS]
    return query if text == query.text else parse(text)


def _relevant_mask(query: Query, scores: MemoryScores, active: Array, *, is_subject_known: bool) -> Array:
    """Return which active memories are relevant. None is, unless a message or a memory shows a known subject."""
    relevant: Array = active & relevance.relevant_memories(scores, len(query.units))
    if is_subject_known or (relevant & relevance.convincing_memories(scores, len(query.units))).any():
        return relevant
    return np.zeros_like(relevant)


def _with_few_notes(memories: list[Memory]) -> list[Memory]:
    """Return the memories less all but the first few from agents' own files, where many share a heading's words."""
    notes = [memory for memory in memories if memory.current.noted_by]
    return [memory for memory in memories if memory not in notes[_MOST_NOTES:]]


def _replace_outdated(memories: MemorySet, excerpts: list[Excerpt]) -> tuple[list[Excerpt], list[Memory]]:
    """Return the excerpts less the lines that state an old value, and the memories that have the new ones."""
    items = chain.from_iterable(excerpt.items for excerpt in excerpts)
    replacements = {item.line: outdated.replacing_memories(memories, item) for item in items}
    outdated_lines = {line for line, replacing in replacements.items() if replacing}
    return [excerpt.without(outdated_lines) for excerpt in excerpts], list(chain.from_iterable(replacements.values()))


def _is_only_from(memory: Memory, message_ids: set[int]) -> bool:
    """Return whether a memory was distilled from these messages and no others."""
    if memory.current.origin != "distilled":
        return False
    return all(citation.message in message_ids for citation in memory.evidence())


def _share_budget(memory_items: list[Item], excerpts: list[Excerpt], budget: int) -> list[Item]:
    """Fit in the best memories, then the messages, and then more memories in whatever room is left."""
    first_memories = fit_items(memory_items, max(budget // 3, min(budget, _LEAST_MEMORY_CHARS)))
    taken = {item.memory for item in first_memories}
    other_memories = [item for item in memory_items if item.memory not in taken]
    excerpts = [_blank_if_quoted(excerpt, first_memories) for excerpt in excerpts]
    messages = fit_excerpts(excerpts, first_memories, budget)
    return fit_items([*first_memories, *messages, *other_memories], budget)


def _blank_if_quoted(excerpt: Excerpt, memory_items: list[Item]) -> Excerpt:
    """Empty the line of each message that says nothing but what these memories say, so that it takes no room."""
    citations = list(chain.from_iterable(item.memory.evidence() for item in memory_items if item.memory))
    items = []
    for item in excerpt.items:
        quotes = [citation.quote for citation in citations if citation.message == item.message_id]
        items.append(replace(item, line="") if says_only(item, quotes) else item)
    return replace(excerpt, items=items)
