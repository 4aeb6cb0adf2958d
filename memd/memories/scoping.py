"""Keep distilled memories with the person who spoke, and within the project where nobody knows who that was.

An actor is someone whom memories are about, and the owner is the actor who runs memd. A message's voice is who said it,
and where. A revision is confined if its speaker's words count in its project alone, as do those of a program's prompt.

A revision is one state of a memory, and a draft is the first revision of a statement that the distiller has found in a
message. A citation links a revision to such a message, and is kept under the revision's basis. A tombstone is the
record that something was removed for good.
"""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from memd.memories import retraction
from memd.memories.consolidate import revision_in_state
from memd.memories.memory import Memory, as_parents, is_reviewed, is_untouched, parents_of
from memd.memories.memory_set import MemorySet
from memd.memories.related import is_overruled
from memd.memories.repository import MemoryRepository
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import make_id
from memd.model.memories import BY_DISTILLER, Citation, Revision
from memd.model.tombstones import Tombstone
from memd.protocol import OWNER
from memd.store import prompt_reads, retention
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.prompt_reads import Authorship
from memd.system import times


def limit_to_speaker(memories: MemorySet, draft: Revision, voice: Authorship) -> Revision | None:
    """Return a statement's first revision, confined to its project if its speaker is. None if it may make no memory."""
    if voice.is_changed:
        draft = _with_unused_id(memories, draft)
    if not voice.is_confined:
        return draft
    if not voice.project:
        return None
    return replace(draft, project=voice.project, written_in=None, confined=True)


def withdraw_misfiled(repository: MemoryRepository, voices: dict[int, Authorship]) -> bool:
    """Take back what was distilled from messages whose speaker has been named since. Return whether anything was.

    The distiller then makes it anew. What a person has edited moves to the new actor as it is.

    Args:
        voices: By message id, who is now known to have said the message.
    """
    with repository.frozen() as memories:
        misfiled = _misfiled_citations(memories, voices)
        if not misfiled:
            return False
        erasure = Erasure([])
        with repository.transaction(erasure=erasure) as transaction:
            for memory, citations in misfiled.items():
                new_actor = voices[citations[0].message].actor
                erasure.tombstones += _withdraw(transaction, memory, citations, new_actor=new_actor)
    return True


def confine_unattributed(db: Database, transaction: MemoryTransaction, memory_ids: Collection[int]) -> None:
    """Confine those of these memories that hold in all projects, but rest only on what nobody is known to have said.

    Earlier releases made such memories, which arrive in the store, a backup or an export. One that was said in no
    project is archived.
    """
    with db.read() as sql:
        age_cutoff = retention.cutoffs(sql).conversation
    suspects = [memory for memory in _still_stored(transaction, memory_ids) if _may_be_unattributed(memory)]
    message_ids: set[int] = set()
    for memory in suspects:
        message_ids.update(citation.message for citation in memory.evidence())
    voices_by_message = prompt_reads.authorship_by_id(db, message_ids)
    for memory in suspects:
        cited_ids = [citation.message for citation in memory.evidence()]
        voices = [voices_by_message[message_id] for message_id in cited_ids if message_id in voices_by_message]
        if voices:
            if all(voice.speaker == "unknown" for voice in voices):
                transaction.add(_confining_revision(memory, voices[0].project))
        elif memory.time < age_cutoff and memory.current.actor == OWNER and not memory.current.written_in:
            # Its messages are past the age limit, so nothing tells who spoke. Only an earlier release omits where.
            transaction.add(_confining_revision(memory, None))


def demote_overruled(transaction: MemoryTransaction, memory_ids: Collection[int]) -> None:
    """Make a suggestion of what a program's prompt said about "me", where the owner has said otherwise.

    Args:
        memory_ids: The memories that have changed. If one of them holds in all projects, every memory is checked.
    """
    changed = [memory for memory in _still_stored(transaction, memory_ids) if memory.current.actor == OWNER]
    has_news_for_all = any(memory.current.project is None for memory in changed)
    to_check = list(transaction.by_id.values()) if has_news_for_all else changed
    for memory in to_check:
        current = memory.current
        is_doubtful = current.confined and current.actor == OWNER and not memory.is_from_person(current)
        if is_doubtful and current.state == "active" and is_untouched(memory) and is_overruled(transaction, current):
            transaction.add(revision_in_state(memory, "suggested"))


def _still_stored(memories: MemorySet, memory_ids: Collection[int]) -> list[Memory]:
    return [memories.by_id[memory_id] for memory_id in memory_ids if memory_id in memories.by_id]


def _with_unused_id(memories: MemorySet, draft: Revision) -> Revision:
    """Give a draft new ids if a tombstone covers its own, because it was filed under another actor or scope before."""
    revision_id = draft.id
    while memories.tombstones.of("revision", revision_id):
        revision_id = make_id("refiled", str(revision_id))
    if revision_id == draft.id:
        return draft
    return replace(draft, id=revision_id, basis=revision_id, memory=make_id("memory", str(revision_id)))


def _misfiled_citations(memories: MemorySet, voices: dict[int, Authorship]) -> dict[Memory, list[Citation]]:
    misfiled: dict[Memory, list[Citation]] = {}
    for message_id, voice in voices.items():
        for memory, citation in memories.citing(message_id):
            if _is_misfiled(memory, citation, voice):
                misfiled.setdefault(memory, []).append(citation)
    return misfiled


def _is_misfiled(memory: Memory, citation: Citation, voice: Authorship) -> bool:
    """Whether a statement is under another actor than its speaker, or is confined though its speaker is not."""
    if memory.current.actor != voice.actor:
        return True
    was_confined = any(revision.confined for revision in memory.revisions.values() if revision.basis == citation.basis)
    return was_confined and not voice.is_confined and is_untouched(memory)


def _withdraw(
    transaction: MemoryTransaction, memory: Memory, citations: list[Citation], *, new_actor: str
) -> list[Tombstone]:
    """Take citations, and the revisions that rest on them alone, from a memory. Return their tombstones."""
    withdrawn = retraction.revisions_without_evidence(memory, citations)
    if withdrawn and not is_untouched(memory):
        _copy_to_actor(transaction, withdrawn, citations, actor=new_actor)
    tombstones = [Tombstone("revision", revision.id, times.now()) for revision in withdrawn]
    for citation in citations:
        if memory.revisions:
            tombstones.append(retraction.retract(transaction, memory, citation))
    return tombstones


def _copy_to_actor(
    transaction: MemoryTransaction, revisions: Sequence[Revision], citations: Sequence[Citation], *, actor: str
) -> None:
    """Add the revisions to a memory of *actor*'s, under new ids that are the same on every machine."""

    def new_id(old_id: int) -> int:
        return make_id("moved", actor, str(old_id))

    for revision in revisions:
        copy = replace(
            revision,
            id=new_id(revision.id),
            memory=new_id(revision.memory),
            basis=new_id(revision.basis),
            parents=as_parents([new_id(parent) for parent in parents_of(revision)]),
            actor=actor,
        )
        evidence = [replace(citation, basis=copy.basis) for citation in citations if citation.basis == revision.basis]
        transaction.add(copy, evidence)


def _may_be_unattributed(memory: Memory) -> bool:
    current = memory.current
    is_shown_everywhere = current.project is None and current.state in ("active", "suggested")
    return (
        is_shown_everywhere
        and not is_reviewed(current)
        and not memory.is_from_person(current)
        and bool(memory.evidence())
    )


def _confining_revision(memory: Memory, project: str | None) -> Revision:
    """Return the revision that confines a memory to a project, or with None archives it. Machines agree on its id."""
    current = memory.current
    return replace(
        current,
        id=make_id("confined", str(current.id)),
        parents=as_parents([head.id for head in memory.heads()]),
        project=project,
        written_in=None,
        confined=True,
        state=current.state if project else "archived",
        standing=BY_DISTILLER,
        written=times.now(),
    )
