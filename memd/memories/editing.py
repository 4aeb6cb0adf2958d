"""What a person or an agent does to memories: write one, and revise one."""

import secrets
from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace

from memd.errors import Conflict, Denied, Invalid, NotFound
from memd.memories import consolidate
from memd.memories.memory import Memory, as_parents, is_reviewed
from memd.memories.memory_set import MemorySet
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import show_id
from memd.model.memories import BY_AGENT, BY_PERSON, CONFLICTING, Citation, Revision
from memd.protocol import Kind, Origin
from memd.system import times
from memd.text.clean import sanitize

_AUTHORS: dict[bool, tuple[Origin, int]] = {False: ("person", BY_PERSON), True: ("agent", BY_AGENT)}


def memory_text(text: str) -> str:
    if not (text := sanitize(text)):
        raise Invalid("A memory needs a text.")
    return text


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
    """Add a memory. Unless it is *distinct*, the same text again adds no copy, and a new value for one that no person
    wrote revises that. Also return the text that it had, if it is not new."""
    now, id, (origin, standing) = times.now(), _new_id(), _AUTHORS[by_agent]
    first = Revision(
        id,
        _new_id(),
        id,
        "",
        actor,
        project,
        kind or "fact",
        text,
        "active",
        False,
        origin,
        standing,
        now,
        now,
        written_in=written_in,
    )
    if not distinct and (suggestion := _waiting_suggestion(transaction, first)) and suggestion.id not in hidden:
        fields = {"text": text, "kind": kind or suggestion.current.kind, "written_in": written_in}
        return _rewrite(transaction, suggestion, fields | {"state": "active"}, cited, by_agent), None
    if distinct or not (known := consolidate.home_for_written(transaction, first, hidden)):
        return transaction.add(first, [replace(each, basis=id) for each in cited]), None
    current = known.current
    if by_agent:  # Its repeat of what the person said must not take the place of their words and evidence.
        unchanged = consolidate.is_repeat(text, current.text)
    else:
        unchanged = (current.text, current.origin, current.kind) == (text, origin, kind or current.kind)
    if unchanged:
        transaction.cite(known, *(replace(each, basis=current.basis) for each in cited))
        return known, current.text
    fields = {"text": text, "kind": kind or current.kind, "written_in": written_in}
    return _rewrite(transaction, known, fields, cited, by_agent), current.text


def _waiting_suggestion(memories: MemorySet, written: Revision) -> Memory | None:
    """Return the suggestion whose place a written text takes, unless an active memory is the text's home."""
    suggestion = consolidate.suggestion_of(memories, written)
    if not suggestion or suggestion.current.state != "suggested" or consolidate.home_for_written(memories, written):
        return None
    return suggestion


def supersede(
    transaction: MemoryTransaction,
    memory: Memory,
    fields: dict[str, Any],
    cited: Sequence[Citation] = (),
    *,
    by_agent: bool = False,
) -> Memory:
    """Give a memory a new value, whatever its revision is now."""
    _guard_suggestion(memory, by_agent)
    _guard_pin(memory, by_agent)
    return _rewrite(transaction, memory, fields | {"state": "active"}, cited, by_agent)


def update(
    transaction: MemoryTransaction, name: str, revision: str, fields: dict[str, Any], *, by_agent: bool = False
) -> Memory | None:
    """Apply an edit that started from *revision*, and return the memory.

    If the edited fields have changed since, the edit is kept beside the shown revision, and the result is None.
    """
    memory = transaction.find(name)
    current = memory.current
    _guard_suggestion(memory, by_agent)
    if fields.get("state") == "suggested" != current.state:
        raise Invalid("Only memd suggests a memory. To keep this one from agents, archive it.")
    _guard_pin(memory, by_agent and not (current.kind == "open_item" and fields == {"state": "done"}))
    try:
        base: Revision | None = _revision(memory, revision)
    except NotFound:
        if "text" not in fields:
            raise
        base = None
    # Without its base, which may have been forgotten, an edit can only be kept beside the rest.
    edits = {field: value for field, value in fields.items() if not base or value != getattr(base, field)}
    clashes = [f for f, value in edits.items() if getattr(current, f) not in (value, base and getattr(base, f))]
    if not clashes:
        if any(getattr(current, field) != value for field, value in edits.items()) or (
            base is current and memory.rivals() and not by_agent
        ):
            transaction.add(
                revised(current, _settled(memory, by_agent) if base is current else [current], edits, by_agent)
            )
        return memory
    transaction.add(replace(revised(base or current, [base] if base else [], edits, by_agent), standing=CONFLICTING))
    return None


def keep(transaction: MemoryTransaction, name: str, revision: str) -> Memory:
    """Show a revision as a person's choice. That approves a new memory, settles a conflict or restores an old value."""
    memory = transaction.find(name)
    chosen = _revision(memory, revision)
    if chosen is not memory.current or not is_reviewed(chosen) or memory.rivals():
        transaction.add(revised(chosen, memory.heads(), {}))
    return memory


def undo(transaction: MemoryTransaction, name: str, revision: str, to: str) -> Memory:
    """Replace the shown *revision* with a copy of an earlier one, which counts as made by whoever made that."""
    memory = transaction.find(name)
    if show_id(memory.current.id) != revision.lower():
        raise Conflict(f"Memory {show_id(memory.id)[:8]} has been changed since, so nothing was undone.")
    earlier = _revision(memory, to)
    standing = BY_PERSON if is_reviewed(earlier) else earlier.standing
    copy = revised(earlier, _settled(memory, leave_rivals=True), {})
    return transaction.add(replace(copy, standing=standing, state=earlier.state))


def revised(base: Revision, parents: list[Revision], edits: dict[str, Any], by_agent: bool = False) -> Revision:
    """Return an edit. It keeps the evidence, and takes over the text only if that changes."""
    now, (origin, standing) = max(times.now(), base.written + 1), _AUTHORS[by_agent]
    if edits.get("state", base.state) == "suggested":  # Whoever edits or keeps a suggestion approves it.
        base, edits = replace(base, state="active"), {name: edits[name] for name in edits.keys() - {"state"}}
    if edits.get("text", base.text) != base.text:
        edits = edits | {"origin": origin, "time": now, "change": 0, "instead_of": ""}
    if not by_agent and (edits.get("project", base.project) != base.project or edits.get("state") == "active"):
        edits = edits | {"confined": False}  # The person has chosen where it holds.
    return replace(
        base, id=_new_id(), parents=as_parents([each.id for each in parents]), standing=standing, written=now, **edits
    )


def _rewrite(
    transaction: MemoryTransaction, memory: Memory, fields: dict[str, Any], cited: Sequence[Citation], by_agent: bool
) -> Memory:
    """A value that is written anew stands by itself, and does not rest on the old one's evidence."""
    revision = revised(memory.current, _settled(memory, by_agent), fields, by_agent)
    same = revision.text == memory.current.text
    citations = [replace(each, basis=revision.id) for each in [*(memory.evidence() if same else []), *cited]]
    return transaction.add(
        replace(revision, basis=revision.id, origin=_AUTHORS[by_agent][0], time=revision.written), citations
    )


def _guard_suggestion(memory: Memory, by_agent: bool) -> None:
    if by_agent and memory.is_suggestion:
        raise NotFound(f"There is no memory {show_id(memory.id)[:8]!r}.")


def _guard_pin(memory: Memory, by_agent: bool) -> None:
    if by_agent and memory.current.pinned:
        raise Denied(f"Memory {show_id(memory.id)[:8]} was pinned by the user, and only they can change it.")


def _settled(memory: Memory, leave_rivals: bool) -> list[Revision]:
    """Return the heads that an edit replaces. Only a person's choice ends a conflict."""
    return [head for head in memory.heads() if not (leave_rivals and head in memory.rivals())]


def _revision(memory: Memory, name: str) -> Revision:
    for revision in memory.revisions.values():
        if show_id(revision.id) == name.lower():
            return revision
    raise NotFound(f"Memory {show_id(memory.id)[:8]} has no revision {name!r}.")


def _new_id() -> int:
    return secrets.randbits(64) or 1
