"""Choose the lines of shared knowledge: what another actor, such as a handbook, holds for everyone to read.

An *item* is one line for the agent. A *scope* is what one call may see, here that of the shared actor.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from memd.index.arrays import Array
from memd.memories.repository import MemoryRepository
from memd.recall.items import Item, fit_items, memory_item, most_lines
from memd.recall.prompt_recall import PromptRecall
from memd.recall.query import Query
from memd.recall.scope import Scope

_HEADING = "shared"


class SharedKnowledge:
    """Only reads. Its lines come under a heading of their own, and each label names the shared actor."""

    def __init__(self, repository: MemoryRepository, prompt_recall: PromptRecall) -> None:
        self._repository = repository
        self._prompt_recall = prompt_recall

    def choose(
        self, query: Query | None, scopes: Sequence[Scope], *, budget: int, with_brief: bool, wait_for_model: bool
    ) -> list[Item]:
        """Return the items that fit in *budget* characters: what is relevant to *query*, and then the standing ones."""
        relevant: list[Item] = []
        standing: list[Item] = []
        for scope in scopes:
            share = budget // len(scopes)
            if query and (search := self._prompt_recall.begin(query, scope, wait_for_model=wait_for_model)):
                relevant += self._prompt_recall.choose(search, own_sessions=[], budget=share)
            if with_brief:
                standing += self._standing(scope, share)
        by_line = {item.line: replace(item, heading=_HEADING) for item in relevant + standing if item.line}
        return fit_items(by_line.values(), budget)

    def _standing(self, scope: Scope, budget: int) -> list[Item]:
        """Return all of an actor's memories if they fit, and else the pinned ones. Any others would be a random few."""
        with self._repository.reading() as memories:
            index = memories.index
            active = scope.memories(memories, state="active")

            def items_of(slots: Array) -> list[Item]:
                return [memory_item(memory, scope) for memory in index.memories_at(slots[: most_lines(budget)])]

            everything = items_of(np.flatnonzero(active))
            if len(fit_items(everything, budget)) == active.sum():
                return everything
            return items_of(np.flatnonzero(active & (index.pinned > 0)))
