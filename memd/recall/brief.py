"""Choose the lines of the *brief*, which a new session starts with: memories, and where the last session stopped.

An *exchange* is a request and all that came of it. An *item* is one line of the brief. A *scope* is what one call may
see. A *key* is a session's number in this store.
"""

from itertools import zip_longest
from typing import get_args

import numpy as np

from memd.index.arrays import Array
from memd.memories.index import MemoryIndex
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.memories.repository import MemoryRepository
from memd.protocol import Kind
from memd.recall import outdated
from memd.recall.exchange_finder import ExchangeFinder
from memd.recall.items import Item, fit_items, memory_item, most_lines, says_only
from memd.recall.scope import Scope

_KINDS = get_args(Kind)
_CONSIDERED_A_LINE = 4
"""How many of the newest memories are considered for each line that there is room for."""


class Brief:
    """Chooses what goes into a brief."""

    def __init__(self, repository: MemoryRepository, finder: ExchangeFinder) -> None:
        self._repository = repository
        self._finder = finder

    def choose(self, scope: Scope, own_sessions: list[int], budget: int) -> list[Item]:
        """Return the items that fit in *budget* characters. *own_sessions* are the keys of the session that asks.

        Pinned memories go in first. The kinds of memory and the last exchange then take turns, so that none crowds
        out the rest.
        """
        last_exchange = self._finder.last_exchange(scope, own_sessions)
        with self._repository.reading() as memories:
            index = memories.index
            active = scope.memories(memories, state="active")

            def items_under(heading: str, mask: Array) -> list[Item]:
                chosen = _most_important(index, active & mask, most_lines(budget))
                return [memory_item(memory, scope, heading) for memory in chosen]

            items = items_under("pinned", index.pinned > 0)
            groups = [items_under(kind, (index.pinned == 0) & index.where(kind=kind)) for kind in _KINDS]
            groups.append(_still_worth_showing(memories, last_exchange))
            for one_of_each in zip_longest(*groups):
                items += filter(None, one_of_each)
            return fit_items(items, budget)


def _most_important(index: MemoryIndex, mask: Array, limit: int) -> list[Memory]:
    """Return up to *limit* of the newest memories that the mask allows. Those said only once are ranked last."""
    slots = np.flatnonzero(mask)
    newest = slots[np.argsort(-index.times[slots], kind="stable")[: _CONSIDERED_A_LINE * limit]]
    return sorted(index.memories_at(newest), key=_was_said_only_once)[:limit]


def _was_said_only_once(memory: Memory) -> bool:
    """Return whether a memory was neither written on purpose nor said more than once."""
    return memory.current.origin == "distilled" and len(memory.evidence()) < 2


def _still_worth_showing(memories: MemorySet, exchange: list[Item]) -> list[Item]:
    """Return the items of an exchange that say more than the memories do, or none if any of it is out of date."""
    if any(outdated.was_revised(memories, item) for item in exchange):
        return []  # The reply to something that was corrected later would repeat it.
    kept = []
    for item in exchange:
        quotes = [citation.quote for memory, citation in memories.citing(item.message_id) if not memory.is_suggestion]
        if not says_only(item, quotes):
            kept.append(item)
    return kept
