"""What a person does to memories: write one, and revise one."""

import secrets
from typing import Any

from msgspec.structs import replace

from memd import times
from memd.errors import Conflict, Invalid, NotFound
from memd.memories import consolidate
from memd.memories.library import Library
from memd.memories.memory import Memory, as_parents
from memd.model import BESIDE, BY_PERSON, Revision, show_id
from memd.protocol import Kind
from memd.text.clean import storable


def memory_text(text: str) -> str:
    if not (text := storable(text)):
        raise Invalid("A memory needs a text.")
    return text


def write(library: Library, text: str, kind: Kind | None, actor: str, project: str | None) -> Memory:
    """Add a memory. The same text again adds no copy, and a new value for a distilled one revises that."""
    now, id = times.now(), _new_id()
    first = Revision(
        id, _new_id(), id, "", actor, project, kind or "fact", text, "active", False, "person", BY_PERSON, now, now
    )
    with library.changing():
        if not (known := consolidate.home_for_written(library, first)):
            return library.add(first)
        if (known.current.text, known.current.origin, known.current.kind) == (
            text,
            "person",
            kind or known.current.kind,
        ):
            return known
        return _rewrite(library, known, {"text": text, "kind": kind or known.current.kind})


def supersede(library: Library, memory: Memory, fields: dict[str, Any]) -> Memory:
    """Give a memory a new value, whatever its revision is now."""
    with library.changing():
        return _rewrite(library, memory, fields | {"state": "active"})


def update(library: Library, name: str, revision: str, fields: dict[str, Any]) -> Memory:
    """Apply an edit that started from *revision*. If its fields have changed since, keep it beside and raise."""
    with library.changing():
        memory = library.find(name)
        current = memory.current
        base = next((each for each in memory.revisions.values() if show_id(each.id) == revision.lower()), None)
        if not base and "text" not in fields:
            raise NotFound(f"Memory {name} has no revision {revision!r}.")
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


def revised(base: Revision, parents: list[Revision], edits: dict[str, Any]) -> Revision:
    """Return a person's revision. It keeps the evidence, and takes over the text only if that changes."""
    now = max(times.now(), base.written + 1)
    if edits.get("text", base.text) != base.text:
        edits = edits | {"origin": "person", "time": now, "change": 0, "instead_of": ""}
    return replace(
        base, id=_new_id(), parents=as_parents([each.id for each in parents]), standing=BY_PERSON, written=now, **edits
    )


def _rewrite(library: Library, memory: Memory, fields: dict[str, Any]) -> Memory:
    """A value that is written anew stands by itself, and does not rest on the old one's evidence."""
    revision = revised(memory.current, memory.heads(), fields)
    same = revision.text == memory.current.text
    citations = [replace(each, basis=revision.id) for each in memory.evidence() if same]
    return library.add(replace(revision, basis=revision.id, origin="person", time=revision.written), citations)


def _new_id() -> int:
    return secrets.randbits(64) or 1
