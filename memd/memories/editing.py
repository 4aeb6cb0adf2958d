"""What a person does to memories: write one, and revise one."""

import secrets
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from memd import times
from memd.errors import Conflict, Invalid, NotFound
from memd.memories import consolidate
from memd.memories.library import Library
from memd.memories.memory import Memory, as_parents, is_reviewed
from memd.model import BESIDE, BY_PERSON, Citation, Revision, show_id
from memd.protocol import Kind
from memd.text.clean import storable


def memory_text(text: str) -> str:
    if not (text := storable(text)):
        raise Invalid("A memory needs a text.")
    return text


def write(
    library: Library, text: str, kind: Kind | None, actor: str, project: str | None, cited: Sequence[Citation] = ()
) -> Memory:
    """Add a memory. The same text again adds no copy, and a new value for a distilled one revises that."""
    now, id = times.now(), _new_id()
    first = Revision(
        id, _new_id(), id, "", actor, project, kind or "fact", text, "active", False, "person", BY_PERSON, now, now
    )
    with library.changing():
        if not (known := consolidate.home_for_written(library, first)):
            return library.add(first, [replace(each, basis=id) for each in cited])
        if (known.current.text, known.current.origin, known.current.kind) == (
            text,
            "person",
            kind or known.current.kind,
        ):
            library.cite(known, *(replace(each, basis=known.current.basis) for each in cited))
            return known
        return _rewrite(library, known, {"text": text, "kind": kind or known.current.kind}, cited)


def supersede(library: Library, memory: Memory, fields: dict[str, Any], cited: Sequence[Citation] = ()) -> Memory:
    """Give a memory a new value, whatever its revision is now."""
    with library.changing():
        return _rewrite(library, memory, fields | {"state": "active"}, cited)


def update(library: Library, name: str, revision: str, fields: dict[str, Any]) -> Memory:
    """Apply an edit that started from *revision*. If its fields have changed since, keep it beside and raise."""
    with library.changing():
        memory = library.find(name)
        current = memory.current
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
                base is current and memory.rivals()
            ):
                library.add(revised(current, memory.heads() if base is current else [current], edits))
            return memory
        library.add(replace(revised(base or current, [base] if base else [], edits), standing=BESIDE))
    short = show_id(memory.id)[:8]
    raise Conflict(
        f"Memory {short} was changed while you were editing it. Your version is saved beside that one. "
        f"Compare them with: memd memory history {short}"
    )


def keep(library: Library, name: str, revision: str) -> Memory:
    """Show a revision as a person's choice. That approves a new memory, settles a conflict or restores an old value."""
    with library.changing():
        memory = library.find(name)
        chosen = _revision(memory, revision)
        if chosen is not memory.current or not is_reviewed(chosen) or memory.rivals():
            library.add(revised(chosen, memory.heads(), {}))
        return memory


def undo(library: Library, name: str, revision: str, to: str) -> Memory:
    """Replace the shown *revision* with a copy of an earlier one, which counts as made by whoever made that."""
    with library.changing():
        memory = library.find(name)
        if show_id(memory.current.id) != revision.lower():
            raise Conflict(f"Memory {show_id(memory.id)[:8]} has been changed since, so nothing was undone.")
        earlier = _revision(memory, to)
        # An older value that stands beside it must not come to the top, and a rival edit must not be lost.
        replaced = [head for head in memory.heads() if head not in memory.rivals()]
        standing = BY_PERSON if is_reviewed(earlier) else earlier.standing
        return library.add(replace(revised(earlier, replaced, {}), standing=standing))


def revised(base: Revision, parents: list[Revision], edits: dict[str, Any]) -> Revision:
    """Return a person's revision. It keeps the evidence, and takes over the text only if that changes."""
    now = max(times.now(), base.written + 1)
    if edits.get("text", base.text) != base.text:
        edits = edits | {"origin": "person", "time": now, "change": 0, "instead_of": ""}
    return replace(
        base, id=_new_id(), parents=as_parents([each.id for each in parents]), standing=BY_PERSON, written=now, **edits
    )


def _rewrite(library: Library, memory: Memory, fields: dict[str, Any], cited: Sequence[Citation]) -> Memory:
    """A value that is written anew stands by itself, and does not rest on the old one's evidence."""
    revision = revised(memory.current, memory.heads(), fields)
    same = revision.text == memory.current.text
    citations = [replace(each, basis=revision.id) for each in [*(memory.evidence() if same else []), *cited]]
    return library.add(replace(revision, basis=revision.id, origin="person", time=revision.written), citations)


def _revision(memory: Memory, name: str) -> Revision:
    for revision in memory.revisions.values():
        if show_id(revision.id) == name.lower():
            return revision
    raise NotFound(f"Memory {show_id(memory.id)[:8]} has no revision {name!r}.")


def _new_id() -> int:
    return secrets.randbits(64) or 1
