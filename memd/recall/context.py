"""Put together the text that an agent is given: the brief for a new session, and what is relevant to a prompt.

`brief` and `prompt_recall` choose the lines. This module drops those that the session has already, puts the rest under
headings, and wraps them in the envelope that marks them as recalled.
"""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from memd import protocol
from memd.memories.repository import MemoryRepository
from memd.memories.vectors import MemoryVectors
from memd.model.ids import show_id
from memd.model.mutes import message_item
from memd.recall.brief import Brief
from memd.recall.exchange_finder import ExchangeFinder
from memd.recall.items import HEADINGS, Item
from memd.recall.prompt_recall import PromptRecall
from memd.recall.query import Query
from memd.recall.repeating_messages import RepeatFinder
from memd.recall.scope import Scope
from memd.recall.search import Searcher
from memd.recall.shared_knowledge import SharedKnowledge
from memd.recall.visit_reader import VisitReader
from memd.recall.work_brief import WorkBrief
from memd.store import message_reads
from memd.store.database import Database
from memd.text import envelope

# The default budgets, in characters.
BRIEF_BUDGET = 4000
SUBAGENT_BRIEF_BUDGET = 1500
QUERY_BUDGET = 2000
SHARED_BUDGET = 2000
_RELEVANT_HEADING = "On this prompt"


class AlreadyInjected(Struct):
    """What a session has been given."""

    memories: dict[int, int] = {}
    """By a memory's id, the id of the revision that was given."""
    messages: set[int] = set()
    """The ids of the messages that were given."""
    has_brief: bool = False

    def copy(self) -> "AlreadyInjected":
        """Return a copy that can be changed by itself."""
        return AlreadyInjected(dict(self.memories), set(self.messages), self.has_brief)


class ContextBuilder:
    """Makes the context for one call."""

    def __init__(
        self,
        db: Database,
        searcher: Searcher,
        repository: MemoryRepository,
        *,
        vectors: MemoryVectors,
        work: WorkBrief,
        repeats: RepeatFinder,
        visits: VisitReader,
    ) -> None:
        finder = ExchangeFinder(db, searcher, repeats, work.has_edits)
        self._visits = visits
        self._repository = repository
        self._brief = Brief(db, repository, finder, work)
        self._prompt_recall = PromptRecall(
            db, repository, searcher=searcher, finder=finder, visits=visits, vectors=vectors
        )
        self._shared = SharedKnowledge(repository, self._prompt_recall)

    @message_reads.reading_each_once()
    def compose(
        self,
        query: Query | None,
        scope: Scope,
        *,
        own_sessions: list[int],
        brief_budget: int,
        prompt_budget: int,
        already_injected: AlreadyInjected | None = None,
        is_compacted: bool = False,
        is_subagent: bool = False,
        shared: Sequence[Scope] = (),
        shared_budget: int = SHARED_BUDGET,
        wants_standing: bool = False,
    ) -> protocol.Context:
        """Return the brief and what is relevant to *query*, with nothing in it twice.

        Args:
            own_sessions: The store's keys of the asking session and its subagents. Their messages are not recalled.
            brief_budget: The characters for the brief, or 0 for none.
            prompt_budget: The characters for what is relevant to *query*.
            already_injected: What to leave out. A running session passes this. It cannot wait for the model to load,
                and so may be served by keywords alone.
            is_compacted: Whether the session's context has been compacted since it last had a brief.
            is_subagent: Whether a subagent asks, whose brief has only how work is done here.
            shared: The scopes of the actors whose knowledge is shared.
            shared_budget: The characters for that knowledge.
            wants_standing: Whether to give the shared knowledge that is not relevant to *query* too.
        """
        wait_for_model = already_injected is None
        search = None
        if query and prompt_budget:
            search = self._prompt_recall.begin(query, scope, wait_for_model=wait_for_model)
        brief = []
        visits = None
        if brief_budget and is_subagent:
            brief = self._brief.choose_for_subagent(scope, brief_budget)
        elif brief_budget:
            if scope.is_conversation:
                visits = self._visits.read(scope, own_sessions, search.inputs if search else None)
            brief = self._brief.choose(scope, own_sessions, brief_budget, visits=visits, is_compacted=is_compacted)
        relevant = []
        if search:
            relevant = self._prompt_recall.choose(
                search, own_sessions=own_sessions, budget=prompt_budget, visits=visits
            )
        brief += self._shared.choose(
            query, shared, budget=shared_budget, with_brief=wants_standing, wait_for_model=wait_for_model
        )
        with self._repository.reading():  # The items hold memories, which must not change while they are read.
            given = already_injected.copy() if already_injected else AlreadyInjected()
            brief = _take_new(_without_muted(brief, scope), given, scope)
            relevant = _take_new(_without_muted(relevant, scope), given, scope)
            brief, relevant = _join_visits(brief, relevant)
            return _make_context(_lay_out(brief, relevant), brief + relevant)


def _without_muted(items: list[Item], scope: Scope) -> list[Item]:
    """Return the items less each exchange with a muted message, whose other lines could mislead without that one."""
    if not scope.muted:
        return items
    muted = [item for item in items if item.hit and message_item(item.message_id) in scope.muted]
    exchanges = {item.exchange for item in muted if item.exchange}
    return [item for item in items if item not in muted and item.exchange not in exchanges]


def _take_new(items: list[Item], given: AlreadyInjected, scope: Scope) -> list[Item]:
    """Return the items that are not in *given*, and add them to it. A memory is new again once its text changes.

    One that the agent loads by itself is not new, unless the session was last told another text of it.
    """
    new = []
    for item in items:
        if memory := item.memory:
            given_revision = memory.revisions.get(given.memories.get(memory.id, 0))
            is_known = given_revision.text == memory.current.text if given_revision else scope.has_loaded(memory)
            if not is_known:
                new.append(item)
            given.memories[memory.id] = memory.current.id
        elif not item.hit:  # What comes from the work has no id, and is told once, with the brief.
            if not given.has_brief:
                new.append(item)
        elif item.message_id not in given.messages:
            new.append(item)
            given.messages.add(item.message_id)
    return new


def _join_visits(brief: list[Item], relevant: list[Item]) -> tuple[list[Item], list[Item]]:
    """Move a relevant message to the brief if that tells of its visit, so that the visit is read in order."""
    headings = {item.exchange: item.heading for item in brief if item.heading == "visits"}
    moved = [replace(item, heading=headings[item.exchange]) for item in relevant if item.exchange in headings]
    return brief + moved, [item for item in relevant if item.exchange not in headings]


def _lay_out(brief: list[Item], relevant: list[Item]) -> list[str]:
    """Return the lines under their headings. The lines for the prompt get a heading only if a brief precedes them."""
    lines = []
    for name, heading in HEADINGS.items():
        if section := _sorted_lines(item for item in brief if item.heading == name):
            lines += [f"## {heading}", *section]
    relevant_lines = _sorted_lines(relevant)
    if lines and relevant_lines:
        lines.append(f"## {_RELEVANT_HEADING}")
    return lines + relevant_lines


def _sorted_lines(items: Iterable[Item]) -> list[str]:
    return [item.line for item in sorted(items, key=Item.sort_key) if item.line]


def _make_context(lines: list[str], items: list[Item]) -> protocol.Context:
    text = envelope.wrap(lines)
    ids_by_line = {item.line: item.hit["id"] for item in items if item.hit}
    ids_by_line |= {item.line: show_id(item.memory.id) for item in items if item.memory}
    return protocol.Context(
        text=text,
        lines=[ids_by_line.get(line) for line in text.split("\n") if line],
        memories=[item.memory.describe() for item in items if item.memory],
        hits=[item.hit for item in items if item.hit],
    )
