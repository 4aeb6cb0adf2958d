"""Choose the lines of the *brief*, which a new session starts with: memories, experience, and where work stopped.

An *exchange* is a request and all that came of it. An *item* is one line of the brief. A *scope* is what one call may
see. A *key* is a session's number in this store.
"""

from itertools import zip_longest
from typing import get_args

import numpy as np

from memd.errors import Unavailable
from memd.index.arrays import Array
from memd.memories.index import MemoryIndex
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.memories.repository import MemoryRepository
from memd.protocol import OWNER, Kind
from memd.recall import outdated, visit_recall
from memd.recall.exchange_finder import ExchangeFinder
from memd.recall.items import Item, fit_groups, fit_items, memory_item, most_lines, says_only
from memd.recall.own_work import own_work
from memd.recall.scope import Scope
from memd.recall.visits import Visits
from memd.recall.work_brief import WorkBrief
from memd.store.database import Database
from memd.text import envelope

_KINDS = get_args(Kind)
_NOTES_SHARE = 0.25
"""The most of the budget that notes from agents' own files take. There are often hundreds."""
_OWN_WORK_SHARE = 0.65
"""The most of the budget that a session's own work takes after a compaction."""
_OUTCOMES_SHARE = 0.7
"""The most of the budget that the outcomes of earlier visits take, for a support agent or a scheduled job."""
_CONSIDERED_A_LINE = 4
"""How many of the newest memories are considered for each line that there is room for."""


class Brief:
    """Chooses what goes into a brief."""

    def __init__(self, db: Database, repository: MemoryRepository, finder: ExchangeFinder, work: WorkBrief) -> None:
        self._db = db
        self._repository = repository
        self._finder = finder
        self._work = work

    def choose(
        self, scope: Scope, own_sessions: list[int], budget: int, *, visits: Visits | None, is_compacted: bool
    ) -> list[Item]:
        """Return the items that fit in *budget* characters. *own_sessions* are the keys of the session that asks.

        Pinned memories go in first. The other groups then take turns, so that none crowds out the rest. After a
        compaction, the session's own work comes next to the pinned memories, in place of other sessions' work.
        *visits* are the latest conversations, for a support agent or a scheduled job.
        """
        own = own_work(self._db, scope, own_sessions) if is_compacted else []
        outcomes = visit_recall.for_brief(visits) if visits else []
        last_exchange = []
        if not own and (not outcomes or scope.sessions.actor == OWNER):  # Only the owner has other sessions too.
            last_exchange = self._finder.last_exchange(scope, own_sessions)
        if visits and outcomes:  # A visit is told once.
            last_exchange = [item for item in last_exchange if not visits.holding(item.message_id)]
        experience = self._experience(scope, own_sessions, with_recent=not own)
        with self._repository.reading() as memories:
            index = memories.index
            active = scope.memories(memories, state="active")

            unpinned = active & (index.pinned == 0)

            def items_of(mask: Array, heading: str = "") -> list[Item]:
                return _memory_items(index, mask, scope, budget=budget, heading=heading)

            items = items_of(active & (index.pinned > 0), "pinned")
            items += fit_items(own, int(budget * _OWN_WORK_SHARE))
            items += fit_groups((_still_valid(memories, group) for group in outcomes), int(budget * _OUTCOMES_SHARE))
            groups = [items_of(unpinned & (index.noted == 0) & index.where(kind=kind)) for kind in _KINDS]
            groups += [*experience, _still_worth_showing(memories, last_exchange)]
            for one_of_each in zip_longest(*groups):
                items += filter(None, one_of_each)
            notes = items_of(unpinned & (index.noted > 0))
            return _with_notes(items, notes, budget)

    def choose_for_subagent(self, scope: Scope, budget: int) -> list[Item]:
        """Return a subagent's items, on how work is done here: the person's rules, the commands and the stumbles."""
        habits = self._experience(scope, [], with_recent=False)
        with self._repository.reading() as memories:
            index = memories.index
            active = scope.memories(memories, state="active")
            rules = active & (index.pinned == 0) & (index.noted == 0) & index.where(kind="preference")
            items = _memory_items(index, active & (index.pinned > 0), scope, budget=budget, heading="pinned")
            for one_of_each in zip_longest(_memory_items(index, rules, scope, budget=budget), *habits):
                items += filter(None, one_of_each)
            return fit_items(items, budget)

    def _experience(self, scope: Scope, own_sessions: list[int], *, with_recent: bool) -> list[list[Item]]:
        """Return the groups of items that come from the work in the scope's project, if it has one."""
        if not scope.sessions.project:
            return []
        try:
            return self._work.habits(scope) + (self._work.lately(scope, own_sessions) if with_recent else [])
        except Unavailable:  # The memories are still worth telling, and `status` shows the failure.
            return []


def _memory_items(index: MemoryIndex, mask: Array, scope: Scope, *, budget: int, heading: str = "") -> list[Item]:
    """Return items for the most important memories that the mask allows, under *heading* or else under their kind."""
    chosen = _most_important(index, mask, most_lines(budget))
    return [
        memory_item(memory, scope, heading or memory.current.kind) for memory in chosen if not scope.has_loaded(memory)
    ]


def _with_notes(items: list[Item], notes: list[Item], budget: int) -> list[Item]:
    """Fit in the items, and some of the notes from agents' own files. Those on how the person works go first."""
    notes = sorted(notes, key=lambda note: note.heading != "preference")
    first_items = fit_items(items, int(budget * (1 - _NOTES_SHARE)))
    other_items = [item for item in items if item not in first_items]
    return fit_items(
        [*first_items, *fit_items(notes, int(budget * _NOTES_SHARE) + envelope.OVERHEAD), *other_items], budget
    )


def _most_important(index: MemoryIndex, mask: Array, limit: int) -> list[Memory]:
    """Return up to *limit* of the newest memories that the mask allows. Those said only once are ranked last."""
    slots = np.flatnonzero(mask)
    newest = slots[np.argsort(-index.times[slots], kind="stable")[: _CONSIDERED_A_LINE * limit]]
    return sorted(index.memories_at(newest), key=_was_said_only_once)[:limit]


def _was_said_only_once(memory: Memory) -> bool:
    """Return whether a memory was neither written on purpose nor said more than once."""
    return memory.current.origin == "distilled" and len(memory.evidence()) < 2


def _still_valid(memories: MemorySet, items: list[Item]) -> list[Item]:
    """Return an outcome's items less those that state a value which a memory has replaced. The last is essential."""
    valid = [item for item in items if not outdated.replacing_memories(memories, item)]
    return valid if items[-1] in valid else []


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
