"""Fit a distilled statement into what is known: as more evidence, as a new value, as history, or as a new memory.

The outcome depends on when things were said, and not on the order in which they were read.

A draft is a statement as the first revision of a memory of its own, before it is consolidated. A statement that is only
plausible becomes a suggestion, which waits for a person's review. A citation is the message that made the statement.

An actor is the person whom a session or memory concerns. The distiller makes memories from people's messages. A
revision's basis is the id under which its citations are kept. A statement's key is the same for all its wordings. A
confined draft counts only in its own project, and a scripted citation is of a prompt that a program may have written.
"""

from msgspec.structs import replace

from memd.memories import related
from memd.memories.compare import amends, competes, contrasts, may_replace, restates
from memd.memories.joining import absorb_outdated, accepts_value, add_value, is_closed_to, join_memories
from memd.memories.memory import Memory, as_parents
from memd.memories.memory_set import MemorySet
from memd.memories.related import find_related, makes_untrue, parse_revision
from memd.memories.statement import REPLACES, Statement
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import make_id
from memd.model.memories import BY_DISTILLER, Citation, Revision
from memd.protocol import State
from memd.system import times


def draft_revision(statement: Statement, citation: Citation, actor: str, project: str | None) -> Revision:
    """Return the draft of a statement that *actor* made in *project*. Every machine gives it the same ids."""
    revision_id = make_id("revision", str(citation.message), statement.text)
    return Revision(
        id=revision_id,
        memory=make_id("memory", str(revision_id)),
        basis=revision_id,
        parents="",
        actor=actor,
        project=None if statement.everywhere else project,
        kind=statement.kind,
        text=statement.text,
        state="active" if statement.sure else "suggested",
        pinned=False,
        origin="distilled",
        standing=BY_DISTILLER,
        time=citation.time,
        written=times.now(),
        change=statement.change,
        instead_of=statement.instead_of,
        written_in=project if statement.everywhere else None,
    )


def scope_amendment(memories: MemorySet, draft: Revision, citation: Citation) -> Revision | None:
    """Return the draft of a change mentioned in passing, with the kind and project of the memory that it updates.

    If it updates none, return the draft as it is if it gives a detail such as a phone number, and else None.
    """
    said_in = draft.project or draft.written_in
    projects = [draft.project] if draft.confined or not said_in else [said_in, None]
    for project in projects:
        scoped = replace(draft, project=project, written_in=None if project else said_in)
        for memory in find_related(memories, scoped):
            if _is_amended_by(memory, scoped, from_person=not citation.scripted):
                return replace(scoped, kind=memory.current.kind)
    return draft if parse_revision(draft).details else None


def consolidate(transaction: MemoryTransaction, draft: Revision, citation: Citation) -> None:
    """File a draft under the memory that it belongs to, or as a new one. The citation's basis is filled in here.

    A statement of a message that has been filed before changes nothing.
    """
    if any(known.quote == citation.quote for _, known in transaction.citing(citation.message)):
        return
    if draft.state == "suggested":
        _file_plausible(transaction, draft, citation)
        return
    suggestion = related.find_suggestion(transaction, draft)
    if suggestion and not _overrules_rejection(draft, suggestion):
        _confirm_suggestion(transaction, suggestion, draft, citation)
        return
    for memory in related.find_with_same_key(transaction, draft):
        if _try_filing_as_repeat(transaction, memory, draft, citation):
            return
    _file_new_statement(transaction, draft, citation)


def consolidate_memory(transaction: MemoryTransaction, memory: Memory) -> list[Memory]:
    """Join a whole memory with any that it replaces or is replaced by. Return the memories that may have changed.

    It is for a memory that has come from a peer, or a suggestion that has become active.
    """
    if memory.is_suggestion:
        return [memory]
    others = find_related(transaction, memory.current)
    if not _try_joining_later_value(transaction, memory, others) and memory.current.origin == "distilled":
        absorb_outdated(transaction, memory, others)
    return [memory, *others]


def join_if_replaced(transaction: MemoryTransaction, older: Memory, newer: Memory) -> bool:
    """Join two memories that the embedding model finds to be on one subject, if the *newer* announced a change.

    Return whether they were joined.
    """
    has_one_value = len({revision.basis for revision in newer.revisions.values()}) == 1
    is_replacement = (
        has_one_value
        and "open_item" not in (newer.current.kind, older.current.kind)
        and newer.current.change == REPLACES
        and _is_in_scope_of(older, newer.current)
        and may_replace(parse_revision(newer.current), parse_revision(older.current))
    )
    return is_replacement and join_memories(transaction, older, newer)


def revision_in_state(memory: Memory, state: State) -> Revision:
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


def _file_plausible(transaction: MemoryTransaction, draft: Revision, citation: Citation) -> None:
    """File a statement that is only plausible: as evidence for what is known already, or else as a suggestion."""
    known = related.find_same_point(transaction, draft)
    if not draft.confined:
        for_all_projects = related.find_same_point(transaction, replace(draft, project=None))
        known += [memory for memory in for_all_projects if memory.current.state == "active"]
    if not known:
        transaction.add(draft, [replace(citation, basis=draft.id)])
        return
    memory = min(known, key=lambda candidate: candidate.is_suggestion)  # A real memory comes before a suggestion.
    transaction.cite(memory, replace(citation, basis=memory.current.basis))
    has_lapsed = 0 < memory.lapses_at <= times.now()
    if has_lapsed:
        transaction.add(revision_in_state(memory, "suggested"))


def _overrules_rejection(draft: Revision, suggestion: Memory) -> bool:
    """Whether a person has announced, since rejecting a suggestion, that it does hold from now on."""
    return suggestion.current.state == "archived" and bool(draft.change) and draft.time > suggestion.current.written


def _confirm_suggestion(
    transaction: MemoryTransaction, suggestion: Memory, draft: Revision, citation: Citation
) -> None:
    """Give a suggestion the wording of a sure statement, and make it active, unless a person has rejected it."""
    if suggestion.current.state != "suggested":
        transaction.cite(suggestion, replace(citation, basis=suggestion.current.basis))
        return
    heads = suggestion.heads()
    evidence = [citation]
    for head in heads:
        evidence += suggestion.evidence(head)
    confirmed = replace(draft, memory=suggestion.id, parents=as_parents([head.id for head in heads]))
    transaction.add(confirmed, [replace(cited, basis=draft.id) for cited in evidence])
    consolidate_memory(transaction, suggestion)


def _try_filing_as_repeat(transaction: MemoryTransaction, memory: Memory, draft: Revision, citation: Citation) -> bool:
    """File a draft under a memory that has, or once had, a statement with its key. Return whether it was filed."""
    known = _last_stated_with_key(memory, parse_revision(draft).key)
    if not known:
        return False
    is_history = draft.time <= memory.time
    if not contrasts(known.text, draft.text) and (is_history or known.basis == memory.current.basis):
        transaction.cite(memory, replace(citation, basis=known.basis))
        if _may_outdate_others(memory, draft):
            absorb_outdated(transaction, memory, find_related(transaction, memory.current))
        return True
    # The draft differs in a small word that matters, or goes back to an earlier value.
    is_accepted = accepts_value(memory, draft.time, from_person=not citation.scripted)
    if is_history or (is_accepted and not is_closed_to(memory, draft)):
        add_value(transaction, memory, draft, [citation])
        return True
    return False


def _last_stated_with_key(memory: Memory, key: str) -> Revision | None:
    for revision in sorted(memory.revisions.values(), key=memory.last_stated_at, reverse=True):
        if parse_revision(revision).key == key:
            return revision
    return None


def _may_outdate_others(memory: Memory, repeat: Revision) -> bool:
    """Whether saying a memory's statement again can outdate a memory that stood beside it, or was said in between."""
    statement = parse_revision(repeat)
    can_have_alternatives = bool(repeat.change or statement.topics or statement.attributes or statement.dropped)
    return can_have_alternatives and repeat.time == memory.time and memory.current.origin == "distilled"


def _file_new_statement(transaction: MemoryTransaction, draft: Revision, citation: Citation) -> None:
    """File a draft as the history of a memory that has outdated it, or else as a memory that may outdate others."""
    others = find_related(transaction, draft)
    for other in others:
        if _has_later_value(other, draft, from_person=not citation.scripted):
            add_value(transaction, other, draft, [citation])
            return
    memory = transaction.add(draft, [replace(citation, basis=draft.id)])
    absorb_outdated(transaction, memory, others)


def _has_later_value(memory: Memory, draft: Revision, *, from_person: bool) -> bool:
    """Whether a revision of *memory* was said after a draft, and replaces it. A program's never replaces a person's."""
    for revision in memory.revisions.values():
        if memory.last_stated_at(revision) <= draft.time or (from_person and not memory.is_from_person(revision)):
            continue
        if makes_untrue(revision, draft):
            return True
    return False


def _try_joining_later_value(transaction: MemoryTransaction, memory: Memory, others: list[Memory]) -> bool:
    """Join *memory* with the first of the *others* that is a later, distilled value of it. Return whether one was."""
    for other in others:
        is_later = other.time > memory.time and other.current.origin == "distilled"
        if is_later and makes_untrue(other.current, memory.current) and join_memories(transaction, memory, other):
            return True
    return False


def _is_amended_by(memory: Memory, draft: Revision, *, from_person: bool) -> bool:
    known = memory.current
    if known.kind == "open_item" or known.state != "active" or draft.time <= memory.time:
        return False
    if not from_person and not accepts_value(memory, draft.time, from_person=False):
        return False
    new_statement = parse_revision(draft)
    known_statement = parse_revision(known)
    is_choice = draft.kind == known.kind == "preference" or bool(new_statement.contacts)
    if is_choice and competes(new_statement, known_statement):
        return True
    is_close = restates(draft.text, known.text) or amends(new_statement, known_statement)
    return is_close and makes_untrue(draft, known)


def _is_in_scope_of(memory: Memory, revision: Revision) -> bool:
    """Whether a revision may replace a memory: one of the same actor that applies, or once applied, where it does."""
    if memory.current.actor != revision.actor:
        return False
    if revision.confined:
        return memory.current.project == revision.project
    return any(known.project == revision.project for known in memory.revisions.values())
