"""Find the memories that a revision repeats, replaces or is replaced by. Nothing is changed here.

Every search stays within the revision's scope: its actor, and its project or else all projects. A statement's key is
the same for all wordings of it. A suggestion is a memory that is only plausible, and waits for a person's review.

A revision is one state of a memory, and its actor is the person whom it concerns. Lookup terms are the words under
which the index lists statements on one subject. A confined revision counts only in its own project.
"""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from memd.memories.compare import competes, contrasts, is_same_point, replaces
from memd.memories.memory import Memory
from memd.memories.memory_set import MemorySet
from memd.memories.parsing import ParsedStatement, parse_statement
from memd.memories.statement import REPLACES
from memd.model.memories import Revision

_COMMON_TERM_MEMORIES = 40
"""A term that more memories than this share says little about which of them is meant."""


def parse_revision(revision: Revision) -> ParsedStatement:
    """Return a revision's statement, parsed for comparing. The result is cached."""
    return parse_statement(revision.text, revision.instead_of)


def is_repeat(text: str, known: str) -> bool:
    """Whether a text says what the *known* text says, in the same or other words."""
    return parse_statement(text).key == parse_statement(known).key and not contrasts(text, known)


def makes_untrue(new: Revision, old: Revision) -> bool:
    """Whether the statement of *new*, if it was made later, makes that of *old* untrue."""
    if "open_item" in (new.kind, old.kind):
        # Two things to do can differ in a number alone, so one replaces another only if that is announced.
        is_announced = new.kind == old.kind and new.change >= REPLACES
        if not is_announced:
            return False
    return replaces(parse_revision(new), parse_revision(old), new.change)


def find_related(memories: MemorySet, revision: Revision) -> list[Memory]:
    """Return the memories that may be on the subject of a revision, the latest first.

    Suggestions are left out: they neither replace nor are replaced.
    """
    found = _find_with_terms(memories, revision, _distinctive_terms(memories, revision))
    return [memory for memory in found if not memory.is_suggestion]


def find_with_same_key(memories: MemorySet, revision: Revision) -> list[Memory]:
    """Return the memories that have, or once had, a statement with a revision's key. Suggestions are left out."""
    found = _find_with_terms(memories, revision, [parse_revision(revision).key])
    return [memory for memory in found if not memory.is_suggestion]


def find_same_point(memories: MemorySet, revision: Revision) -> list[Memory]:
    """Return the memories, in any state, whose shown text makes the same point as a revision."""
    terms = [parse_revision(revision).key, *_distinctive_terms(memories, revision)]
    found = _find_with_terms(memories, revision, terms)
    return [memory for memory in found if is_same_point(revision.text, memory.current.text)]


def find_suggestion(memories: MemorySet, revision: Revision) -> Memory | None:
    """Return the suggestion, waiting or rejected, that makes the same point as a revision."""
    for memory in find_same_point(memories, revision):
        if memory.is_suggestion:
            return memory
    return None


def find_existing(memories: MemorySet, written: Revision, hidden: Collection[int] = ()) -> Memory | None:
    """Return the active memory in which a text that a person or an agent has *written* belongs, if any.

    That memory has the exact text already, or is one that the text updates and that no person wrote.

    Args:
        hidden: The ids of memories to pass over.
    """
    for memory in find_related(memories, written):
        current = memory.current
        if current.state != "active" or current.project != written.project or memory.id in hidden:
            continue
        if current.text == written.text or _may_update(written, current):
            return memory
    return None


def find_duplicate(memories: MemorySet, memory: Memory) -> Memory | None:
    """Return another memory that would be one with *memory*, had a single machine made both."""
    if memory.current.noted_by:
        return _find_same_note(memories, memory)
    for revision in memory.revisions.values():
        for other in _find_with_terms(memories, revision, [parse_revision(revision).key]):
            if other is not memory and _has_duplicate_revision(other, memory, revision):
                return other
    if memory.is_suggestion:
        for other in find_same_point(memories, memory.current):
            if other is not memory and other.is_suggestion:
                return other
    return None


def is_known_text(memories: MemorySet, revision: Revision) -> bool:
    """Whether a memory has, or once had, a revision's exact text."""
    for memory in find_with_same_key(memories, revision):
        if any(known.text == revision.text for known in memory.revisions.values()):
            return True
    return False


def is_overruled(memories: MemorySet, revision: Revision) -> bool:
    """Whether a revision of one project is contradicted by a memory for all projects that is not only from scripts."""
    for memory in find_related(memories, replace(revision, project=None, confined=False)):
        current = memory.current
        holds_everywhere = current.state == "active" and current.project is None
        if holds_everywhere and memory.is_from_person(current) and makes_untrue(current, revision):
            return True
    return False


def _find_same_note(memories: MemorySet, memory: Memory) -> Memory | None:
    """Return another active memory that shows the same note of an agent, as when two machines have the same file."""
    index = memories.index
    note = memory.current
    if note.state != "active":
        return None
    active = index.where(actor=note.actor, project=note.project, state="active")
    for other in index.memories_at(np.flatnonzero(active & (index.noted > 0))):
        shown = other.current
        if other is not memory and (shown.text, shown.noted_by, shown.project) == (
            note.text,
            note.noted_by,
            note.project,
        ):
            return other
    return None


def _may_update(written: Revision, current: Revision) -> bool:
    if current.origin == "person":
        return False
    if written.origin == "agent" and current.pinned and not is_repeat(written.text, current.text):
        return False
    return parse_revision(current).key == parse_revision(written).key or makes_untrue(written, current)


def _has_duplicate_revision(other: Memory, memory: Memory, revision: Revision) -> bool:
    """Whether *other* has a revision that one machine would have put in the same memory as *memory*'s *revision*."""
    for candidate in other.revisions.values():
        if candidate.project != revision.project or not is_repeat(revision.text, candidate.text):
            continue
        if memory.last_stated_at(revision) >= other.last_stated_at(candidate):
            would_join = _would_have_joined(memory, revision, earlier_memory=other, earlier=candidate)
        else:
            would_join = _would_have_joined(other, candidate, earlier_memory=memory, earlier=revision)
        if would_join:
            return True
    return False


def _would_have_joined(later_memory: Memory, later: Revision, *, earlier_memory: Memory, earlier: Revision) -> bool:
    """Whether the *later* of two revisions that say the same would have gone to the memory of the *earlier*."""
    if later.origin == "distilled":
        repeats_shown_value = earlier.basis == earlier_memory.current.basis
        return repeats_shown_value or later_memory.last_stated_at(later) <= earlier_memory.time
    are_shown = later == later_memory.current and earlier == earlier_memory.current
    are_active = later.state == earlier.state == "active"
    return are_shown and are_active and later.origin == "person" and later.text == earlier.text


def _distinctive_terms(memories: MemorySet, revision: Revision) -> list[str]:
    """Return a revision's lookup terms that few memories share, and those that name an attribute, such as a home."""
    statement = parse_revision(revision)
    return [
        term
        for term in statement.lookup_terms
        if term in statement.attributes
        or len(memories.index.with_lookup_term(revision.actor, revision.project, term)) <= _COMMON_TERM_MEMORIES
    ]


def _find_with_terms(memories: MemorySet, revision: Revision, terms: list[str]) -> list[Memory]:
    """Return the memories in a revision's scope that have any of the lookup terms, the latest first."""
    listed: set[Memory] = set()
    for term in terms:
        listed |= memories.index.with_lookup_term(revision.actor, revision.project, term)
    # The index still lists those that were removed, and those that have gone back to the text of an agent's file.
    found = [memory for memory in listed if memory.revisions and not memory.current.noted_by]
    if revision.confined:  # It counts in its project alone, and a memory that began there may have been moved out.
        found = [memory for memory in found if memory.current.project == revision.project]
    return sorted(found, key=lambda memory: (-memory.time, memory.id))


def find_later_values(memories: MemorySet, memory: Memory) -> list[Memory]:
    """Return the later memories that may have made this one untrue. An agent is not given it without them.

    They were not joined with it because a person wrote it, they hold in another project, or both may hold.
    """
    known = memory.current
    later: list[Memory] = []
    for project in dict.fromkeys([known.project, known.written_in, None]):
        later += [
            other for other in find_related(memories, replace(known, project=project)) if other.time > memory.time
        ]
    return [other for other in dict.fromkeys(later) if _casts_doubt_on(other.current, known)]


def _casts_doubt_on(later: Revision, known: Revision) -> bool:
    if makes_untrue(later, known):
        return True
    return bool(later.change) and competes(parse_revision(later), parse_revision(known))
