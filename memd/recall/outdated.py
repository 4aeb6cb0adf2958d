"""Find the messages that state a value which a memory has since replaced."""

from memd.memories.compare import parse_statement, terms_of
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.recall.items import Item


def newer(memories: MemorySet, item: Item) -> list[Memory]:
    """Return the memories whose earlier value a message's item states, or echoes in reply."""
    assert item.hit
    shown = item.hit["snippet"]
    stated = _old_statements(memories, int(item.hit["id"], 16))
    found = [memory for memory, quote in stated if " ".join(quote.split())[:30] in shown]
    for memory, quote in _old_statements(memories, item.answers):
        still = parse_statement(memory.current.text).terms if memory.current.state == "active" else ()
        gone = set(parse_statement(quote).terms) - set(still)
        found += [memory] if not gone.isdisjoint(terms_of(shown)) else []
    return found + _superseding(memories, item)


def was_revised(memories: MemorySet, item: Item) -> bool:
    """Whether anything in an item's message, shown or not, has been replaced since."""
    assert item.hit
    return bool(_old_statements(memories, int(item.hit["id"], 16)) or _superseding(memories, item))


def _old_statements(memories: MemorySet, message: int) -> list[tuple[Memory, str]]:
    """Return the statements in a message that have since been replaced, corrected or put away."""
    return [
        (memory, citation.quote)
        for memory, citation in memories.citing(message)
        if citation.quote and memory.outdates(citation)
    ]


def _superseding(memories: MemorySet, item: Item) -> list[Memory]:
    """Return the memories that were given a new value after a message spoke of an earlier one, cited or not."""
    assert item.hit
    terms = set(terms_of(item.hit["snippet"]))
    revised = memories.index.revised(item.hit["actor"], item.hit["project"], terms)
    found = [memory for memory in revised if item.time <= memory.time and _has_old_value(terms, memory)]
    return sorted(found, key=lambda memory: memory.id)


def _has_old_value(terms: set[str], memory: Memory) -> bool:
    """Whether *terms* hold all that a revision has lost, at least half of what it has kept, and not its new value."""
    now = set(parse_statement(memory.current.text).terms)
    for revision in memory.revisions.values():
        then = set(parse_statement(revision.text).terms)
        lost, kept, gained = then - now, then & now, now - then
        if lost and kept and lost <= terms and 2 * len(kept & terms) >= len(kept) and not (gained and gained <= terms):
            return True
    return False
