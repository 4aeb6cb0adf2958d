"""What a person or an agent does to memories: write one, edit one, choose a revision, and undo.

Nothing is overwritten: each change adds a revision that names those it replaces. A head is a revision that no other
replaces. An edit that clashes with one made meanwhile stays a second head, which is a conflict until a person chooses.
An agent cannot see a suggestion, which is a memory that waits for review, and cannot change a pinned memory.

An actor is the person whom a session or memory concerns. A citation links a revision to a message that is its evidence,
and is kept under the revision's basis, an id that its edits share. A revision's standing is the rank of its author: of
several heads, the highest is shown.
"""

import secrets
from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace

from memd.errors import Conflict, Denied, Invalid, NotFound
from memd.memories import related
from memd.memories.memory import Memory, as_parents, is_reviewed
from memd.memories.memory_set import MemorySet
from memd.memories.statement import NO_CHANGE
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import show_id
from memd.model.memories import BY_AGENT, BY_PERSON, CONFLICTING, Citation, Revision
from memd.protocol import Kind, Origin
from memd.system import times
from memd.text.clean import sanitize

Fields = dict[str, Any]
"""New values for some of a revision's fields, by name."""


def sanitize_memory_text(text: str) -> str:
    """Return a text cleaned and redacted, as a memory holds it. Raise Invalid if nothing is left."""
    sanitized = sanitize(text)
    if not sanitized:
        raise Invalid("A memory needs a text.")
    return sanitized


def write(
    transaction: MemoryTransaction,
    text: str,
    kind: Kind | None,
    actor: str,
    project: str | None,
    cited: Sequence[Citation] = (),
    *,
    by_agent: bool = False,
    distinct: bool = False,
    written_in: str | None = None,
    hidden: Collection[int] = (),
) -> tuple[Memory, str | None]:
    """Write a text as a memory. Return the memory, and the text that it had before if it was active already.

    The same text again adds no copy. A new value for a memory that no person wrote revises that memory. A text that
    makes the point of a waiting suggestion takes its place.

    Args:
        kind: None keeps the kind of an existing memory, and makes a new one a fact.
        project: The project in which the memory applies, or None for all projects.
        cited: The messages that are its evidence.
        distinct: Make a new memory even if a stored one says the same.
        written_in: The project that the text came from, if it holds somewhere else.
        hidden: The ids of memories that the writer must not see or change.
    """
    revision_id = _new_id()
    now = times.now()
    draft = Revision(
        id=revision_id,
        memory=_new_id(),
        basis=revision_id,
        parents="",
        actor=actor,
        project=project,
        kind=kind or "fact",
        text=text,
        state="active",
        pinned=False,
        origin=_origin(by_agent),
        standing=_author_rank(by_agent),
        time=now,
        written=now,
        written_in=written_in,
    )
    if distinct:
        return _add_memory(transaction, draft, cited), None

    suggestion = _find_waiting_suggestion(transaction, draft)
    if suggestion and suggestion.id not in hidden:
        fields = {"text": text, "kind": kind or suggestion.current.kind, "written_in": written_in, "state": "active"}
        return _rewrite(transaction, suggestion, fields, cited=cited, by_agent=by_agent), None

    existing = related.find_existing(transaction, draft, hidden)
    if not existing:
        return _add_memory(transaction, draft, cited), None
    previous = existing.current
    if _changes_nothing(previous, text, kind, by_agent=by_agent):
        transaction.cite(existing, *(replace(citation, basis=previous.basis) for citation in cited))
    else:
        fields = {"text": text, "kind": kind or previous.kind, "written_in": written_in}
        _rewrite(transaction, existing, fields, cited=cited, by_agent=by_agent)
    return existing, previous.text


def supersede(
    transaction: MemoryTransaction,
    memory: Memory,
    fields: Fields,
    cited: Sequence[Citation] = (),
    *,
    by_agent: bool = False,
) -> Memory:
    """Give a memory a new value and make it active, whichever revision it shows. *cited* is the value's evidence."""
    if by_agent:
        _refuse_if_suggestion(memory)
        _refuse_if_pinned(memory)
    return _rewrite(transaction, memory, fields | {"state": "active"}, cited=cited, by_agent=by_agent)


def update(
    transaction: MemoryTransaction, name: str, revision: str, fields: Fields, *, by_agent: bool = False
) -> Memory | None:
    """Apply an edit that started from *revision* to the memory whose id starts with *name*, and return the memory.

    If one of the edited fields has changed since, keep the edit beside the shown revision, and return None.
    """
    memory = transaction.find(name)
    _check_edit(memory, fields, by_agent=by_agent)
    try:
        base: Revision | None = _find_revision(memory, revision)
    except NotFound:
        if "text" not in fields:
            raise
        base = None  # It may have been forgotten. The new text must not be lost with it.
    edits = {field: value for field, value in fields.items() if not base or value != getattr(base, field)}
    current = memory.current
    if _clashes(edits, base, current):
        conflicting = edited_revision(base or current, [base] if base else [], edits, by_agent=by_agent)
        transaction.add(replace(conflicting, standing=CONFLICTING))
        return None
    has_changes = any(getattr(current, field) != value for field, value in edits.items())
    settles_conflict = base is current and not by_agent and bool(memory.conflicting_heads())
    if has_changes or settles_conflict:
        parents = _heads_to_replace(memory, keep_conflicts=by_agent) if base is current else [current]
        transaction.add(edited_revision(current, parents, edits, by_agent=by_agent))
    return memory


def keep(transaction: MemoryTransaction, name: str, revision: str) -> Memory:
    """Show a revision as a person's choice. That approves a new memory, settles a conflict or restores an old value."""
    memory = transaction.find(name)
    chosen = _find_revision(memory, revision)
    if chosen is not memory.current or not is_reviewed(chosen) or memory.conflicting_heads():
        transaction.add(edited_revision(chosen, memory.heads(), {}))
    return memory


def undo(transaction: MemoryTransaction, name: str, revision: str, to: str) -> Memory:
    """Replace the shown *revision* with a copy of the revision *to*, which counts as made by whoever made that.

    Raise Conflict if the memory shows another revision by now.
    """
    memory = transaction.find(name)
    if show_id(memory.current.id) != revision.lower():
        raise Conflict(f"Memory {memory.short_id} has been changed since, so nothing was undone.")
    earlier = _find_revision(memory, to)
    author_rank = BY_PERSON if is_reviewed(earlier) else earlier.standing
    copy = edited_revision(earlier, _heads_to_replace(memory, keep_conflicts=True), {})
    return transaction.add(replace(copy, standing=author_rank, state=earlier.state))


def edited_revision(base: Revision, parents: list[Revision], edits: Fields, *, by_agent: bool = False) -> Revision:
    """Return a new revision that is *base* with some *edits*, and replaces *parents*. It is not added to a memory.

    It keeps the evidence of *base*. The editor counts as the origin of the text only if the text changes.
    """
    now = max(times.now(), base.written + 1)
    edits = dict(edits)
    if edits.get("state", base.state) == "suggested":  # Whoever edits or keeps a suggestion approves it.
        base = replace(base, state="active")
        edits.pop("state", None)
    if edits.get("text", base.text) != base.text:
        # A new text no longer announces a change, nor names the value that it replaced.
        edits.update(origin=_origin(by_agent), time=now, change=NO_CHANGE, instead_of="", noted_by=None, model=None)
    is_moved = edits.get("project", base.project) != base.project
    if not by_agent and (is_moved or edits.get("state") == "active"):
        edits["confined"] = False  # It may now apply beyond the project that it was said in.
    return replace(
        base,
        id=_new_id(),
        parents=as_parents([parent.id for parent in parents]),
        standing=_author_rank(by_agent),
        written=now,
        **edits,
    )


def _add_memory(transaction: MemoryTransaction, first: Revision, cited: Sequence[Citation]) -> Memory:
    return transaction.add(first, [replace(citation, basis=first.id) for citation in cited])


def _find_waiting_suggestion(memories: MemorySet, written: Revision) -> Memory | None:
    """Return the suggestion whose place a written text takes, unless the text belongs in an active memory."""
    suggestion = related.find_suggestion(memories, written)
    if not suggestion or suggestion.current.state != "suggested" or related.find_existing(memories, written):
        return None
    return suggestion


def _changes_nothing(current: Revision, text: str, kind: Kind | None, *, by_agent: bool) -> bool:
    if by_agent:  # An agent's repeat of what the person said must not take the place of their words and evidence.
        return related.is_repeat(text, current.text)
    return current.text == text and current.origin == "person" and kind in (None, current.kind)


def _rewrite(
    transaction: MemoryTransaction, memory: Memory, fields: Fields, *, cited: Sequence[Citation], by_agent: bool
) -> Memory:
    """Give a memory a value with a basis of its own. It keeps the old value's evidence only if the text is the same."""
    edit = edited_revision(
        memory.current, _heads_to_replace(memory, keep_conflicts=by_agent), fields, by_agent=by_agent
    )
    kept_evidence = memory.evidence() if edit.text == memory.current.text else []
    citations = [replace(citation, basis=edit.id) for citation in [*kept_evidence, *cited]]
    rewritten = replace(edit, basis=edit.id, origin=_origin(by_agent), time=edit.written, noted_by=None, model=None)
    return transaction.add(rewritten, citations)


def _check_edit(memory: Memory, fields: Fields, *, by_agent: bool) -> None:
    if by_agent:
        _refuse_if_suggestion(memory)
    if fields.get("state") == "suggested" and memory.current.state != "suggested":
        raise Invalid("Only memd suggests a memory. To keep this one from agents, archive it.")
    only_marks_done = memory.current.kind == "open_item" and fields == {"state": "done"}
    if by_agent and not only_marks_done:
        _refuse_if_pinned(memory)


def _clashes(edits: Fields, base: Revision | None, current: Revision) -> bool:
    """Whether an edited field has been given yet another value since the revision that the edit started from."""
    for field, value in edits.items():
        value_at_start = getattr(base, field) if base else None
        if getattr(current, field) not in (value, value_at_start):
            return True
    return False


def _refuse_if_suggestion(memory: Memory) -> None:
    if memory.is_suggestion:
        raise NotFound(f"There is no memory {memory.short_id!r}.")


def _refuse_if_pinned(memory: Memory) -> None:
    if memory.current.pinned:
        raise Denied(f"Memory {memory.short_id} was pinned by the user, and only they can change it.")


def _heads_to_replace(memory: Memory, *, keep_conflicts: bool) -> list[Revision]:
    """Return the heads that an edit replaces. Only a person's choice ends a conflict."""
    kept = memory.conflicting_heads() if keep_conflicts else []
    return [head for head in memory.heads() if head not in kept]


def _find_revision(memory: Memory, revision_id: str) -> Revision:
    for revision in memory.revisions.values():
        if show_id(revision.id) == revision_id.lower():
            return revision
    raise NotFound(f"Memory {memory.short_id} has no revision {revision_id!r}.")


def _origin(by_agent: bool) -> Origin:
    return "agent" if by_agent else "person"


def _author_rank(by_agent: bool) -> int:
    return BY_AGENT if by_agent else BY_PERSON


def _new_id() -> int:
    return secrets.randbits(64) or 1  # 0 stands for no id.
