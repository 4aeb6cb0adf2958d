"""Tell whether a message that is about to be recalled states a value which a memory has since replaced.

An example is "I live in Bern", after the memory has become "I moved to Ghent". The message is given as the `Item` that
would show it.

Terms are the stems of a text's meaningful words. A revision is one state of a memory.
"""

from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.memories.parsing import parse_statement, terms_of
from memd.recall.items import Item

_QUOTE_START_CHARS = 30
"""A snippet counts as showing a statement if it contains this many of the statement's first characters."""


def replacing_memories(memories: MemorySet, item: Item) -> list[Memory]:
    """Return the memories whose earlier value the item's snippet states, or echoes in reply to a prompt."""
    found = []
    for memory, quote in _replaced_statements(memories, item.message_id):
        if " ".join(quote.split())[:_QUOTE_START_CHARS] in item.snippet:
            found.append(memory)
    for memory, quote in _replaced_statements(memories, item.prompt_id):
        dropped_terms = set(parse_statement(quote).terms)
        if memory.current.state == "active":
            dropped_terms -= set(parse_statement(memory.current.text).terms)
        if not dropped_terms.isdisjoint(terms_of(item.snippet)):
            found.append(memory)
    return found + _revised_since(memories, item)


def was_revised(memories: MemorySet, item: Item) -> bool:
    """Return whether anything in an item's message, shown or not, has been replaced since."""
    return bool(_replaced_statements(memories, item.message_id) or _revised_since(memories, item))


def _replaced_statements(memories: MemorySet, message_id: int) -> list[tuple[Memory, str]]:
    """Return the statements in a message that have since been replaced, corrected or archived, with their memories."""
    return [
        (memory, citation.quote)
        for memory, citation in memories.citing(message_id)
        if citation.quote and memory.has_outdated(citation)
    ]


def _revised_since(memories: MemorySet, item: Item) -> list[Memory]:
    """Return the memories that were given a new value after a message spoke of an earlier one, cited or not."""
    assert item.hit
    if not memories.index.has_revised(item.hit["actor"]):
        return []
    terms = set(terms_of(item.snippet))
    revised = memories.index.revised_with_terms(item.hit["actor"], item.hit["project"], terms)
    found = [memory for memory in revised if item.time <= memory.time and _has_old_value(terms, memory)]
    return sorted(found, key=lambda memory: memory.id)


def _has_old_value(terms: set[str], memory: Memory) -> bool:
    """Return whether *terms* hold an old revision's dropped terms and half its kept ones, but not all the new ones."""
    current_terms = set(parse_statement(memory.current.text).terms)
    for revision in memory.revisions.values():
        old_terms = set(parse_statement(revision.text).terms)
        lost = old_terms - current_terms
        kept = old_terms & current_terms
        gained = current_terms - old_terms
        has_old_value = lost and lost <= terms
        has_subject = kept and 2 * len(kept & terms) >= len(kept)
        has_new_value = gained and gained <= terms
        if has_old_value and has_subject and not has_new_value:
            return True
    return False
