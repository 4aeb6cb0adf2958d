"""Fit a statement into what is known: as more evidence, as a new value, as history, or as a new memory.

The outcome depends on when things were said, and not on the order in which they were read.
"""

from collections.abc import Collection

from msgspec.structs import replace

from memd.memories.compare import (
    ParsedStatement,
    amends,
    competes,
    contrasts,
    is_same_point,
    may_replace,
    parse_statement,
    replaces,
    restates,
)
from memd.memories.memory import Memory, as_parents, is_reviewed
from memd.memories.memory_set import MemorySet
from memd.memories.statement import REPLACES, Statement
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import make_id
from memd.model.memories import BY_DISTILLER, Citation, Revision
from memd.protocol import State
from memd.system import times

_CROWD = 40
"""A word that more memories than this share says little about which of them is meant."""


def drafted(statement: Statement, citation: Citation, actor: str, project: str | None) -> Revision:
    """Return the statement as the first revision of a memory of its own."""
    id = make_id("revision", str(citation.message), statement.text)
    return Revision(
        id,
        make_id("memory", str(id)),
        id,
        "",
        actor,
        None if statement.everywhere else project,
        statement.kind,
        statement.text,
        "active" if statement.sure else "suggested",
        False,
        "distilled",
        BY_DISTILLER,
        citation.time,
        times.now(),
        statement.change,
        statement.instead_of,
        written_in=project if statement.everywhere else None,
    )


def take(transaction: MemoryTransaction, new: Revision, citation: Citation) -> None:
    """File a distilled revision under its memory, or a new one. The citation's basis is filled in here."""
    if any(known.quote == citation.quote for _, known in transaction.citing(citation.message)):
        return None
    if new.state == "suggested":
        return _suggest(transaction, new, citation)
    if (suggestion := suggestion_of(transaction, new)) and not _overrules_rejection(new, suggestion):
        return _confirm(transaction, suggestion, new, citation)
    typed, shape = not citation.scripted, _shape(new)
    for memory in _sharing(transaction, new, [shape.key]):
        for known in sorted(memory.revisions.values(), key=memory.said, reverse=True):
            if _shape(known).key != shape.key:
                continue
            if contrasts(known.text, new.text):
                if _is_open(memory, new.time, typed) or new.time <= memory.time:
                    return _join(transaction, memory, new, [citation])
                break
            if known.basis == memory.current.basis or new.time <= memory.time:
                transaction.cite(memory, replace(citation, basis=known.basis))
                return _absorb(transaction, memory) if _may_overtake(memory, new) else None
            if _is_open(memory, new.time, typed):  # It has gone back to an earlier value.
                return _join(transaction, memory, new, [citation])
            break
    related = _related(transaction, new)
    for memory in related:
        if _is_outdated_by(memory, new, typed):
            return _join(transaction, memory, new, [citation])
    _absorb(transaction, transaction.add(new, [replace(citation, basis=new.id)]), related)
    return None


def suggestion_of(memories: MemorySet, new: Revision) -> Memory | None:
    """Return the suggestion, waiting or rejected, that makes the same point as a revision."""
    return next((memory for memory in _making_the_point(memories, new) if memory.is_suggestion), None)


def _suggest(transaction: MemoryTransaction, new: Revision, citation: Citation) -> None:
    """File a statement that is only plausible: as evidence for what is known already, or else as a suggestion."""
    known = _making_the_point(transaction, new)
    if not new.confined:
        everywhere = _making_the_point(transaction, replace(new, project=None))
        known += [memory for memory in everywhere if memory.current.state == "active"]
    if not known:
        transaction.add(new, [replace(citation, basis=new.id)])
        return
    memory = min(known, key=lambda each: each.is_suggestion)
    transaction.cite(memory, replace(citation, basis=memory.current.basis))
    if 0 < memory.lapses <= times.now():
        transaction.add(restated(memory, "suggested"))


def _overrules_rejection(new: Revision, suggestion: Memory) -> bool:
    """Whether a person has announced, since rejecting a suggestion, that it does hold from now on."""
    return suggestion.current.state == "archived" and bool(new.change) and new.time > suggestion.current.written


def _confirm(transaction: MemoryTransaction, suggestion: Memory, new: Revision, citation: Citation) -> None:
    """Give a suggestion the wording of a sure statement, and make it active unless a person has rejected it."""
    current = suggestion.current
    if current.state != "suggested":
        transaction.cite(suggestion, replace(citation, basis=current.basis))
        return
    parents = as_parents([head.id for head in suggestion.heads()])
    earlier = [each for head in suggestion.heads() for each in suggestion.evidence(head)]
    evidence = [replace(each, basis=new.id) for each in [citation, *earlier]]
    transaction.add(replace(new, memory=suggestion.id, parents=parents), evidence)
    fit_in(transaction, suggestion)


def restated(memory: Memory, state: State) -> Revision:
    """Return the distiller's revision that puts a memory in a state. Two machines give it the same id."""
    current = memory.current
    return replace(
        current,
        id=make_id(state, str(current.id)),
        parents=as_parents([head.id for head in memory.heads()]),
        state=state,
        standing=BY_DISTILLER,
        written=max(times.now(), current.written + 1),
    )


def _making_the_point(memories: MemorySet, new: Revision) -> list[Memory]:
    """Return the memories in a revision's scope, in any state, whose statement it repeats."""
    found = _with_clues(memories, new, [_shape(new).key, *_telling_clues(memories, new)])
    return [memory for memory in found if is_same_point(new.text, memory.current.text)]


def amended(memories: MemorySet, new: Revision, citation: Citation) -> Revision | None:
    """Return an amendment in the kind and scope of the memory that it bears on, or None if it is worth no memory."""
    said_in = new.project or new.written_in
    for project in [new.project] if new.confined else dict.fromkeys([said_in, None]):
        scoped = replace(new, project=project, written_in=None if project else said_in)
        for memory in _related(memories, scoped):
            if _is_amended_by(memory, scoped, typed=not citation.scripted):
                return replace(scoped, kind=memory.current.kind)
    return new if _shape(new).details else None


def _is_amended_by(memory: Memory, new: Revision, *, typed: bool) -> bool:
    known = memory.current
    if known.kind == "open_item" or known.state != "active" or new.time <= memory.time:
        return False
    if not typed and not _is_open(memory, new.time, typed):
        return False
    is_choice = new.kind == known.kind == "preference" or bool(_shape(new).contacts)
    if is_choice and competes(_shape(new), _shape(known)):
        return True
    is_close = restates(new.text, known.text) or amends(_shape(new), _shape(known))
    return is_close and _replaces(new, known)


def later_values(memories: MemorySet, memory: Memory) -> list[Memory]:
    """Return the later memories that may have made this one untrue, but stand beside it. It is not given without them.

    They stand beside it if a person wrote it, if they hold in another scope, or if it is unclear whether both hold.
    """
    known = memory.current
    scopes = [replace(known, project=project) for project in dict.fromkeys([known.project, known.written_in, None])]
    later = [other for scoped in scopes for other in _related(memories, scoped) if other.time > memory.time]
    return [
        other
        for other in dict.fromkeys(later)
        if _replaces(other.current, known) or (other.current.change and competes(_shape(other.current), _shape(known)))
    ]


def home_for_written(memories: MemorySet, written: Revision, hidden: Collection[int] = ()) -> Memory | None:
    """Return the active memory that has a hand-written text already, or one that it updates and no person wrote."""
    shape = _shape(written)
    for memory in _related(memories, written):
        current = memory.current
        if current.state == "active" and current.project == written.project and memory.id not in hidden:
            updates = _shape(current).key == shape.key or _replaces(written, current)
            guarded = written.origin == "agent" and current.pinned and not is_repeat(written.text, current.text)
            if current.text == written.text or (current.origin != "person" and updates and not guarded):
                return memory
    return None


def is_repeat(text: str, known: str) -> bool:
    return parse_statement(text).key == parse_statement(known).key and not contrasts(text, known)


def has_text(memories: MemorySet, revision: Revision) -> bool:
    """Whether a memory in the revision's scope has, or once had, its very text."""
    found = _sharing(memories, revision, [_shape(revision).key])
    return any(each.text == revision.text for memory in found for each in memory.revisions.values())


def link(transaction: MemoryTransaction, older: Memory, newer: Memory) -> bool:
    """Make one memory of two that the model finds to be about one thing, if the later announced a change."""
    later, earlier = newer.current, older.current
    alone = len({each.basis for each in newer.revisions.values()}) == 1
    if not (
        alone
        and "open_item" not in (later.kind, earlier.kind)
        and later.change == REPLACES
        and _fits(older, later)
        and may_replace(_shape(later), _shape(earlier))
    ):
        return False
    return _merge(transaction, older, newer)


def twin(memories: MemorySet, memory: Memory) -> Memory | None:
    """Return a memory that would be one with this, had one machine made both."""
    for own in memory.revisions.values():
        for other in _with_clues(memories, own, [_shape(own).key]):
            if other is not memory and any(_are_twins(memory, own, other, each) for each in other.revisions.values()):
                return other
    if memory.is_suggestion:
        alike = (other for other in _making_the_point(memories, memory.current) if other is not memory)
        return next((other for other in alike if other.is_suggestion), None)
    return None


def fit_in(transaction: MemoryTransaction, memory: Memory) -> list[Memory]:
    """Join a memory from a peer with any that it replaces or is replaced by. Return those that may have changed."""
    if memory.is_suggestion:
        return [memory]
    related = _related(transaction, memory.current)
    later = (each for each in related if each.time > memory.time and each.current.origin == "distilled")
    outdated = any(_replaces(each.current, memory.current) and _merge(transaction, memory, each) for each in later)
    if not outdated and memory.current.origin == "distilled":
        _absorb(transaction, memory, related)
    return [memory, *related]


def _are_twins(memory: Memory, own: Revision, other: Memory, theirs: Revision) -> bool:
    if own.project != theirs.project or not is_repeat(own.text, theirs.text):
        return False
    if memory.said(own) < other.said(theirs):
        return _are_twins(other, theirs, memory, own)
    if own.origin == "distilled":
        return theirs.basis == other.current.basis or memory.said(own) <= other.time
    shown = (own, theirs) == (memory.current, other.current) and own.state == theirs.state == "active"
    return shown and own.origin == "person" and own.text == theirs.text


def _absorb(transaction: MemoryTransaction, memory: Memory, related: list[Memory] | None = None) -> None:
    """Join *memory* with each of the others whose value it replaces."""
    new = memory.current
    for other in _related(transaction, new) if related is None else related:
        outdated = other is not memory and other.revisions and _replaces(new, other.current)
        if outdated and _merge(transaction, other, memory) and other.revisions:
            memory = other


def _merge(transaction: MemoryTransaction, older: Memory, newer: Memory) -> bool:
    if newer.current.state != "active" or not _is_open(older, newer.time, newer.is_typed(newer.current)):
        return False
    # The one that a person has touched keeps its id. If they have touched both, both stay.
    moved, kept = (newer, older) if is_untouched(newer) else (older, newer)
    if not is_untouched(moved):
        return False
    revisions = [(revision, moved.evidence(revision)) for revision in sorted(moved.revisions.values(), key=moved.said)]
    transaction.delete(moved, [revision for revision, _ in revisions])
    for revision, citations in revisions:
        _join(transaction, kept, revision, citations)
    return True


def _join(transaction: MemoryTransaction, memory: Memory, revision: Revision, citations: list[Citation]) -> None:
    """Add a distilled revision to a memory: in place of the shown one if it was said later, and else as history."""
    current = memory.current
    revision = replace(revision, memory=memory.id, parents="")
    if current.origin != "person" and current.state == "active" and max(c.time for c in citations) > memory.time:
        chosen = is_reviewed(current)  # A person's choice of kind and project holds for the new value.
        revision = replace(
            revision,
            parents=as_parents([current.id]),
            pinned=current.pinned,
            kind=current.kind if chosen else revision.kind,
            project=current.project if chosen else revision.project,
        )
    transaction.add(revision, [replace(citation, basis=revision.basis) for citation in citations])


def _may_overtake(memory: Memory, repeat: Revision) -> bool:
    """Whether saying it again can outdate a rival that stood beside it, or that was said in between."""
    shape = _shape(repeat)
    contested = bool(repeat.change or shape.topics or shape.slots or shape.dropped)
    return contested and repeat.time == memory.time and memory.current.origin == "distilled"


def _replaces(new: Revision, old: Revision) -> bool:
    """Two things to do can differ in a number alone, so one replaces another only if that is announced."""
    if "open_item" in (new.kind, old.kind) and (new.kind != old.kind or new.change < REPLACES):
        return False
    return replaces(_shape(new), _shape(old), new.change)


def _is_open(memory: Memory, time: int, typed: bool) -> bool:
    """Whether the distiller may give a memory a value that was said at *time*."""
    current = memory.current
    # An agent's note gives way to a script's prompt, unless the note itself replaced something that was typed.
    behind = (
        [each for each in memory.revisions.values() if each.origin != "agent"]
        if current.origin == "agent"
        else [current]
    )
    trusted = typed or not any(map(memory.is_typed, behind))
    return current.origin != "person" and current.state == "active" and time > memory.time and trusted


def is_overruled(memories: MemorySet, revision: Revision) -> bool:
    """Whether a typed memory for all projects gives another value than a revision of one project."""
    general = _related(memories, replace(revision, project=None, confined=False))
    typed = (each.current for each in general if each.current.state == "active" and each.is_typed(each.current))
    return any(each.project is None and _replaces(each, revision) for each in typed)


def is_untouched(memory: Memory) -> bool:
    return all(revision.standing == BY_DISTILLER for revision in memory.revisions.values())


def _is_outdated_by(memory: Memory, old: Revision, typed: bool) -> bool:
    """Whether a later revision of *memory* replaces a statement that is only now being read."""
    return any(
        memory.said(later) > old.time and (memory.is_typed(later) or not typed) and _replaces(later, old)
        for later in memory.revisions.values()
    )


def _related(memories: MemorySet, new: Revision) -> list[Memory]:
    """Return the memories in the statement's scope that it could bear on, the latest first."""
    return _sharing(memories, new, _telling_clues(memories, new))


def _telling_clues(memories: MemorySet, new: Revision) -> list[str]:
    shape = _shape(new)
    return [clue for clue in shape.clues if clue in shape.slots or len(memories.index.sharing(new, clue)) <= _CROWD]


def _sharing(memories: MemorySet, new: Revision, clues: list[str]) -> list[Memory]:
    """Return the memories with any of the clues. Suggestions are left out: they neither replace nor are replaced."""
    return [memory for memory in _with_clues(memories, new, clues) if not memory.is_suggestion]


def _with_clues(memories: MemorySet, new: Revision, clues: list[str]) -> list[Memory]:
    found = {memory for clue in clues for memory in memories.index.sharing(new, clue) if memory.revisions}
    if new.confined:  # A memory that began in the project may have been moved out of it.
        found = {memory for memory in found if memory.current.project == new.project}
    return sorted(found, key=lambda memory: (-memory.time, memory.id))


def _fits(memory: Memory, new: Revision) -> bool:
    """A project's rule does not overturn another project's, or what holds everywhere."""
    same_scope = any(each.project == new.project for each in memory.revisions.values())
    if new.confined:
        same_scope = memory.current.project == new.project
    return same_scope and memory.current.actor == new.actor


def _shape(revision: Revision) -> ParsedStatement:
    return parse_statement(revision.text, revision.instead_of)
