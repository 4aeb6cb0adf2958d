"""Hold the memories that an earlier release distilled against today's distillers. Nothing is deleted."""

from collections.abc import Callable

from msgspec.structs import replace

from memd.memories import consolidate, suggestions
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.memories.statement import Amendment, Statement
from memd.memories.transaction import MemoryTransaction
from memd.model.memories import Citation
from memd.store.database import Database
from memd.store.memory_rows import Prompt

Reader = Callable[[Citation], list[Statement]]
"""Returns what the distillers find today in a cited message."""


def unreviewed(memories: MemorySet) -> list[Memory]:
    """Return the active memories that only the distiller has had a hand in."""
    active = (memory for memory in memories.by_id.values() if _was_always_active(memory))
    return [memory for memory in active if memory.current.origin == "distilled" and consolidate.is_untouched(memory)]


def judge_again(db: Database, transaction: MemoryTransaction, memory: Memory, read: Reader) -> None:
    """Turn a memory into a suggestion unless it would be made today."""
    current, evidence = memory.current, memory.evidence()
    found = [statement for citation in evidence for statement in read(citation)]
    if len(memory.citations) == 1:  # A change counts only as the new value of something.
        found = [each for each in found if not isinstance(each, Amendment) or each.everywhere]
    same = [each for each in found if each.sure and consolidate.is_repeat(each.text, current.text)]
    is_habit = any(not each.sure for each in found) and suggestions.was_said_again(db, memory)
    if evidence and not same and not is_habit:
        transaction.add(consolidate.restated(memory, "suggested"))
    elif same and current.written_in and not any(each.everywhere for each in same):
        transaction.add(replace(consolidate.restated(memory, "active"), project=current.written_in, written_in=None))


def without_settled(memories: MemorySet, prompt: Prompt, statements: list[Statement]) -> list[Statement]:
    """Leave out of a prompt that is read again the words that, cut in another place, have made a memory already."""
    cited = memories.citing(prompt.id) if prompt.version == 1 else []
    quotes = [each.quote for memory, each in cited if each.quote and not _is_waiting(memory)]
    return [each for each in statements if not any(quote in each.quote or each.quote in quote for quote in quotes)]


def _is_waiting(memory: Memory) -> bool:
    return memory.current.state == "suggested" and consolidate.is_untouched(memory)


def _was_always_active(memory: Memory) -> bool:
    return all(revision.state == "active" for revision in memory.revisions.values())
