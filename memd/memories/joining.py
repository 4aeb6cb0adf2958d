"""Give a memory a distilled value, and join two memories of which one turns out to be a new value of the other.

The distiller, which makes memories of messages, never replaces a text that a person wrote. Nor does a prompt that a
program may have written replace what a person typed. A language model's value replaces only an untouched memory's.

A revision is one state of a memory, and a memory's value is the text of the revision that it shows. A citation links a
revision to a message that said it. A memory is untouched if only the distiller has written to it.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from memd.memories.memory import Memory, as_parents, is_reviewed, is_untouched
from memd.memories.related import makes_untrue
from memd.memories.transaction import MemoryTransaction
from memd.model.memories import Citation, Revision


def accepts_value(memory: Memory, time: int, *, from_person: bool) -> bool:
    """Whether the distiller may show in a memory a new value that was said at *time*.

    Args:
        from_person: False if the value rests only on prompts that a program may have written.
    """
    current = memory.current
    if current.origin == "person" or current.state != "active" or time <= memory.time:
        return False
    if from_person:
        return True
    if current.origin != "agent":
        return not memory.is_from_person(current)
    # An agent's note gives way to a program's prompt, unless the note itself replaced something that was typed.
    others = [revision for revision in memory.revisions.values() if revision.origin != "agent"]
    return not any(memory.is_from_person(revision) for revision in others)


def is_closed_to(memory: Memory, revision: Revision) -> bool:
    """Whether a language model wrote a revision, which therefore may not be shown in a touched memory."""
    return bool(revision.model) and not is_untouched(memory)


def add_value(transaction: MemoryTransaction, memory: Memory, revision: Revision, citations: list[Citation]) -> None:
    """Add a distilled revision to a memory: in place of the shown one if it was said later, and else as history."""
    current = memory.current
    revision = replace(revision, memory=memory.id, parents="")
    can_be_replaced = current.origin != "person" and current.state == "active"
    if can_be_replaced and max(citation.time for citation in citations) > memory.time:
        revision = replace(revision, parents=as_parents([current.id]), pinned=current.pinned)
        if is_reviewed(current):  # A person's choice of kind and project holds for the new value.
            revision = replace(revision, kind=current.kind, project=current.project)
    transaction.add(revision, [replace(citation, basis=revision.basis) for citation in citations])


def join_memories(transaction: MemoryTransaction, older: Memory, newer: Memory) -> bool:
    """Make one memory of two, which shows the value of the *newer*. If that is not allowed, return False.

    The memory that a person or an agent has touched keeps its id. If both have been touched, both stay. So does a note
    from an agent's own file.
    """
    if newer.current.state != "active" or older.current.noted_by or newer.current.noted_by:
        return False
    if not accepts_value(older, newer.time, from_person=newer.is_from_person(newer.current)):
        return False
    if is_untouched(newer):
        if is_closed_to(older, newer.current):
            return False
        _move_revisions(transaction, source=newer, target=older)
    elif is_untouched(older):
        _move_revisions(transaction, source=older, target=newer)
    else:
        return False
    return True


def absorb_outdated(transaction: MemoryTransaction, memory: Memory, candidates: Iterable[Memory]) -> None:
    """Join *memory* with each of the *candidates* that its value makes untrue."""
    value = memory.current
    for other in candidates:
        if other is memory or not other.revisions or not makes_untrue(value, other.current):
            continue
        if join_memories(transaction, older=other, newer=memory) and other.revisions:
            memory = other  # The other one has kept its id.


def _move_revisions(transaction: MemoryTransaction, source: Memory, target: Memory) -> None:
    revisions = sorted(source.revisions.values(), key=source.last_stated_at)
    evidence = {revision.id: source.evidence(revision) for revision in revisions}
    transaction.delete(source, revisions)
    for revision in revisions:
        add_value(transaction, target, revision, evidence[revision.id])
