"""Change memories as the notes in an agent's own files change. What a person has done to such a memory holds.

A notebook is a folder or a file in which an agent keeps notes. A revision is one state of a memory. A memory changes
only when its note does, so machines that have different files, or none, do not undo each other's work.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from memd.ingest.markdown_notes import is_limiting
from memd.memories import related
from memd.memories.editing import Fields, edited_revision
from memd.memories.forgotten_statements import statement_until
from memd.memories.memory import Memory, is_reviewed
from memd.memories.memory_set import MemorySet
from memd.memories.note_matching import match_notes
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import make_id
from memd.model.memories import BY_AGENT, Revision
from memd.protocol import OWNER, Kind
from memd.store.followed_notes import KEPT_OUT, FollowedNote
from memd.store.tombstones import NOT_FORGOTTEN
from memd.system import times

_STATEMENT_CHARS = 300
"""A longer note says several things, so no one statement repeats or replaces it."""

_Wording = tuple[str | None, str | None, str]
"""An agent, a project and a text."""


class SeenNote(NamedTuple):
    """A note that is in a file now."""

    row: FollowedNote
    """Its `memory` is not known yet."""
    text: str
    kind: Kind
    time: int
    """When its file was last written, in microseconds since the epoch."""
    project: str | None
    is_placed: bool
    """Whether `project` is known. If it is, None stands for all projects."""
    is_paused: bool
    """Whether its file was last written while memd was paused."""


def follow(
    transaction: MemoryTransaction, before: list[FollowedNote], seen: list[SeenNote], elsewhere: Collection[int]
) -> list[FollowedNote]:
    """Bring one notebook's memories from the notes that it had *before* to those *seen* now, and return its rows.

    Args:
        elsewhere: The `memory` of each note that another notebook has now.
    """
    known = _by_revision(transaction)
    by_wording = {_wording(_last_noted(memory)): memory for memory in set(known.values())}
    memories = {position: known[row.memory] for position, row in enumerate(before) if row.memory in known}
    texts = {position: _last_noted(memory).text for position, memory in memories.items()}
    matches = match_notes(before, [note.row for note in seen], texts, [note.text for note in seen])

    rows = []
    for position, note in enumerate(seen):
        if position in matches:
            old = matches[position]
            rows.append(_follow_known(transaction, before[old], memories.get(old), note))
        elif note.is_placed or note.is_paused:
            rows.append(replace(note.row, memory=_add(transaction, note, by_wording)))

    still_noted = {known.get(id) for id in [*elsewhere, *(row.memory for row in rows)]}
    for old in sorted(set(range(len(before))) - set(matches.values())):
        if before[old].is_present and old in memories and memories[old] not in still_noted:
            archive(transaction, memories[old])
        rows.append(replace(before[old], is_present=False))
    return rows


def archive(transaction: MemoryTransaction, memory: Memory) -> None:
    """Stop telling a note, unless a person has pinned it or someone has given it another text."""
    current = memory.current
    if current.noted_by and current.state == "active" and not current.pinned:
        _revise(transaction, memory, {"state": "archived"})


def loaded_by_agent(memories: MemorySet, present: Collection[int]) -> dict[str, frozenset[int]]:
    """Return, by agent, the ids of the memories that its own files tell it. *present* is the `memory` of their notes.

    One that a person has reworded, or moved to other projects, is news to that agent too.
    """
    found: dict[str, set[int]] = {}
    for memory in memories.index.memories_at(np.flatnonzero(memories.index.noted)):
        revisions = memory.revisions.values()
        was_moved = any(revision.project != memory.current.project for revision in revisions)
        if not was_moved and any(revision.basis in present for revision in revisions):
            found.setdefault(memory.current.noted_by or "", set()).add(memory.id)
    return {agent: frozenset(ids) for agent, ids in found.items()}


def is_superseded(memories: MemorySet, memory: Memory) -> bool:
    """Whether a memory that is no note says the same as a note, or was made later and makes it untrue."""
    current = memory.current
    if not current.noted_by or current.pinned or is_reviewed(current) or len(current.text) > _STATEMENT_CHARS:
        return False
    for note in _with_and_without_heading(current):
        for project in dict.fromkeys([note.project, None]):
            for other in related.find_related(memories, replace(note, project=project)):
                if other.current.state != "active" or not other.is_from_person(other.current):
                    continue
                if related.is_repeat(note.text, other.current.text):
                    return True
                if other.time > memory.time and related.makes_untrue(other.current, note):
                    return True
    return False


def _by_revision(memories: MemorySet) -> dict[int, Memory]:
    """Return the memories that began as notes, by the id of each of their revisions that a file gave."""
    found = {}
    for memory in memories.by_id.values():
        for revision in memory.revisions.values():
            if revision.noted_by:
                found[revision.id] = found[revision.basis] = memory
    return found


def _follow_known(
    transaction: MemoryTransaction, old: FollowedNote, memory: Memory | None, note: SeenNote
) -> FollowedNote:
    """Revise the memory of a note that was seen before. One that is forgotten or kept out stays so, also if edited."""
    row = replace(note.row, memory=old.memory)
    if not memory or row == old:
        return row
    is_new_text = note.text != _last_noted(memory).text
    if is_new_text and (note.is_paused or _is_forgotten(transaction, _first_revision(note))):
        archive(transaction, memory)
        return replace(row, memory=KEPT_OUT)
    is_only_moved = old.is_present and not is_new_text
    if not is_only_moved and not _is_held(memory.current):
        was_reviewed = any(map(is_reviewed, memory.revisions.values()))
        kind = memory.current.kind if was_reviewed else note.kind
        _revise(transaction, memory, {"text": note.text, "kind": kind, "state": "active"}, noted_by=row.agent)
    return row


def _add(transaction: MemoryTransaction, note: SeenNote, by_wording: dict[_Wording, Memory]) -> int:
    """Make a new note's memory, unless it has one already. Return the id of its first revision, or KEPT_OUT."""
    first = _first_revision(note)
    if note.is_paused or _is_forgotten(transaction, first):
        return KEPT_OUT
    if same := by_wording.get(_wording(first)):  # From a backup, a folder that has moved, or a peer with the file.
        if same.current.noted_by and not _is_held(same.current):
            _revise(transaction, same, {"state": "active"})
        return _last_noted(same).basis
    while first.memory in transaction.by_id:  # The note that first had this text has been edited since.
        next_id = make_id("note", str(first.id))
        first = replace(first, id=next_id, memory=next_id, basis=next_id)
    if transaction.is_forgotten(first, first.time):
        return KEPT_OUT
    transaction.add(first)
    return first.id


def _first_revision(note: SeenNote) -> Revision:
    id = make_id("note", note.row.agent, note.project or "", note.text)
    return Revision(
        id=id,
        memory=id,
        basis=id,
        parents="",
        actor=OWNER,
        project=note.project,
        kind=note.kind,
        text=note.text,
        state="active",
        pinned=False,
        origin="agent",
        standing=BY_AGENT,
        time=note.time,
        written=times.now(),
        noted_by=note.row.agent,
    )


def _revise(transaction: MemoryTransaction, memory: Memory, fields: Fields, noted_by: str | None = None) -> None:
    """Add a revision, if it changes anything. A conflict stays for a person to settle."""
    current = memory.current
    if all(getattr(current, name) == value for name, value in fields.items()):
        return
    conflicting = memory.conflicting_heads()
    parents = [head for head in memory.heads() if head not in conflicting or not is_reviewed(head)]
    revision = edited_revision(current, parents, fields, by_agent=True)
    transaction.add(replace(revision, noted_by=noted_by or current.noted_by))


def _is_held(current: Revision) -> bool:
    """Whether a person has pinned a memory, given it their own text, or put it away."""
    return current.pinned or current.origin != "agent" or (is_reviewed(current) and current.state != "active")


def _is_forgotten(memories: MemorySet, revision: Revision) -> bool:
    """Whether a note holds what was ever forgotten. A file's time does not show when each of its lines was written."""
    tombstones = memories.tombstones
    if not tombstones:
        return False
    if tombstones.covers_text(revision.text, 0):
        return True
    return any(statement_until(tombstones, wording) > NOT_FORGOTTEN for wording in _with_and_without_heading(revision))


def _with_and_without_heading(note: Revision) -> list[Revision]:
    """Return a note, and the same without its heading unless that forbids or restricts."""
    heading, _, rest = note.text.partition(": ")
    return [note, replace(note, text=rest)] if rest and not is_limiting(heading) else [note]


def _wording(note: Revision) -> _Wording:
    return note.noted_by, note.project, note.text


def _last_noted(memory: Memory) -> Revision:
    """Return the latest revision whose text came from a file."""
    return [revision for revision in memory.history() if revision.noted_by][-1]
