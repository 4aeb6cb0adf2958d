"""Check the memories that an earlier release distilled against today's distillers. Nothing is deleted.

A distiller finds the statements in a message that are worth remembering. A memory that none would make today becomes
a suggestion, which no agent is given until a person approves it. A statement is `sure` if it would become a memory
without approval, and `everywhere` if it applies in every project.
"""

from collections.abc import Callable

from msgspec.structs import replace

from memd.memories.consolidate import revision_in_state
from memd.memories.memory import Memory, is_untouched
from memd.memories.memory_set import MemorySet
from memd.memories.related import is_repeat
from memd.memories.statement import Amendment, Statement
from memd.memories.suggestions import was_said_again
from memd.memories.transaction import MemoryTransaction
from memd.model.memories import Citation
from memd.store.database import Database
from memd.store.prompt_reads import Prompt


def find_unreviewed(memories: MemorySet) -> list[Memory]:
    """Return the memories that have always been active, and that no person, agent or model has had a hand in."""
    active = (memory for memory in memories.by_id.values() if _was_always_active(memory) and not memory.current.model)
    return [memory for memory in active if memory.current.origin == "distilled" and is_untouched(memory)]


def judge_again(
    db: Database, transaction: MemoryTransaction, memory: Memory, read: Callable[[Citation], list[Statement]]
) -> None:
    """Turn a memory into a suggestion unless it would be made today. If it would be made for one project, narrow it.

    Args:
        read: Returns the statements that today's distillers find in a cited message.
    """
    current = memory.current
    evidence = memory.evidence()
    found: list[Statement] = []
    for citation in evidence:
        found += read(citation)
    has_one_value = len(memory.citations) == 1
    if has_one_value:  # A change that is told in passing counts only as the new value of something.
        found = [statement for statement in found if not isinstance(statement, Amendment) or statement.everywhere]
    confirming = [statement for statement in found if statement.sure and is_repeat(statement.text, current.text)]
    if confirming:
        if current.written_in and not any(statement.everywhere for statement in confirming):
            transaction.add(replace(revision_in_state(memory, "active"), project=current.written_in, written_in=None))
        return
    would_be_promoted = any(not statement.sure for statement in found) and was_said_again(db, memory)
    if evidence and not would_be_promoted:
        transaction.add(revision_in_state(memory, "suggested"))


def drop_already_filed(memories: MemorySet, prompt: Prompt, statements: list[Statement]) -> list[Statement]:
    """Return a prompt's statements without those whose words have made a memory already.

    When an unchanged prompt is read again, today's distillers may cut the same words in another place.
    """
    if prompt.version != 1:  # It has changed since it was first stored.
        return statements
    quotes = [
        citation.quote
        for memory, citation in memories.citing(prompt.id)
        if citation.quote and not _is_waiting_for_review(memory)
    ]
    return [statement for statement in statements if not _overlaps(statement.quote, quotes)]


def _overlaps(quote: str, others: list[str]) -> bool:
    return any(other in quote or quote in other for other in others)


def _is_waiting_for_review(memory: Memory) -> bool:
    return memory.current.state == "suggested" and is_untouched(memory)


def _was_always_active(memory: Memory) -> bool:
    return all(revision.state == "active" for revision in memory.revisions.values())
