"""Keep distilled memories with the person who spoke, and within the project where nobody knows who that was."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from memd.memories import retraction
from memd.memories.consolidate import is_overruled, is_untouched, restated
from memd.memories.memory import Memory, as_parents, is_reviewed, parents_of
from memd.memories.memory_set import MemorySet
from memd.memories.repository import MemoryRepository
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import make_id
from memd.model.memories import BY_DISTILLER, Citation, Revision
from memd.model.tombstones import Tombstone
from memd.protocol import OWNER
from memd.store import memory_rows, retention
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.memory_rows import Voice
from memd.system import times


def within_limits(memories: MemorySet, draft: Revision, voice: Voice) -> Revision | None:
    """Return a statement's draft as its speaker may have it, or None if it may make no memory."""
    id = draft.id
    while voice.is_changed and memories.tombstones.of(
        "revision", id
    ):  # It was filed under another actor or scope before.
        id = make_id("refiled", str(id))
    if id != draft.id:
        draft = replace(draft, id=id, basis=id, memory=make_id("memory", str(id)))
    if not voice.is_confined:
        return draft
    return replace(draft, project=voice.project, written_in=None, confined=True) if voice.project else None


def withdraw_misfiled(repository: MemoryRepository, voices: dict[int, Voice]) -> bool:
    """Take back what was made of messages, given by id, whose speaker has been named since. Return whether any was.

    The distiller then makes it anew. What a person has edited moves to the new actor as it is.
    """
    with repository.frozen() as memories:
        misfiled: dict[Memory, list[Citation]] = {}
        for message, voice in voices.items():
            for memory, citation in memories.citing(message):
                if _is_misfiled(memory, citation, voice):
                    misfiled.setdefault(memory, []).append(citation)
        if not misfiled:
            return False
        erasure = Erasure([])
        with repository.transaction(erasure=erasure) as transaction:
            for memory, citations in misfiled.items():
                withdrawn = retraction.revisions_without_evidence(memory, citations)
                if withdrawn and not is_untouched(memory):
                    _copy_to(transaction, voices[citations[0].message].actor, withdrawn, citations)
                erasure.tombstones += [Tombstone("revision", revision.id, times.now()) for revision in withdrawn]
                for citation in citations:
                    if memory.revisions:
                        erasure.tombstones.append(retraction.retract(transaction, memory, citation))
    return True


def confine_unattributed(db: Database, transaction: MemoryTransaction, memory_ids: Collection[int]) -> None:
    """Narrow those memories for all projects that rest only on what nobody is known to have said.

    They come from earlier releases, by way of the store, a backup or an export. One with no project is archived.
    """
    with db.read() as sql:
        too_old = retention.cutoffs(sql).conversation
    suspects = [memory for id in memory_ids if (memory := transaction.by_id.get(id)) and _is_suspect(memory)]
    evidence = {citation.message for memory in suspects for citation in memory.evidence()}
    voices = memory_rows.voices(db, evidence)
    for memory in suspects:
        heard = [voices[each.message] for each in memory.evidence() if each.message in voices]
        # Of messages past the age limit, nothing tells who spoke. Today's releases note where that was.
        is_aged = memory.time < too_old and memory.current.actor == OWNER and not memory.current.written_in
        if (heard or is_aged) and all(voice.speaker == "unknown" for voice in heard):
            transaction.add(_narrowed(memory, heard[0].project if heard else None))


def put_owner_first(transaction: MemoryTransaction, memory_ids: Collection[int]) -> None:
    """Make a suggestion of what a program's prompt said about "me", where the owner has said otherwise."""
    revised = [memory for id in memory_ids if (memory := transaction.by_id.get(id)) and memory.current.actor == OWNER]
    has_news = any(memory.current.project is None for memory in revised)
    for memory in list(transaction.by_id.values()) if has_news else revised:
        current = memory.current
        is_doubtful = current.confined and current.actor == OWNER and not memory.is_typed(current)
        if is_doubtful and current.state == "active" and is_untouched(memory) and is_overruled(transaction, current):
            transaction.add(restated(memory, "suggested"))


def _is_misfiled(memory: Memory, citation: Citation, voice: Voice) -> bool:
    revisions = [revision for revision in memory.revisions.values() if revision.basis == citation.basis]
    if memory.current.actor != voice.actor:
        return True
    was_confined = any(revision.confined for revision in revisions)
    return was_confined and not voice.is_confined and is_untouched(memory)


def _is_suspect(memory: Memory) -> bool:
    current = memory.current
    is_shown_everywhere = current.project is None and current.state in ("active", "suggested")
    return is_shown_everywhere and not is_reviewed(current) and not memory.is_typed(current) and bool(memory.evidence())


def _narrowed(memory: Memory, project: str | None) -> Revision:
    """Its id follows from the last revision's, so that two machines make the same one."""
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


def _copy_to(
    transaction: MemoryTransaction, actor: str, revisions: Sequence[Revision], citations: Sequence[Citation]
) -> None:
    def moved(id: int) -> int:
        return make_id("moved", actor, str(id))

    for revision in revisions:
        copy = replace(
            revision,
            id=moved(revision.id),
            memory=moved(revision.memory),
            basis=moved(revision.basis),
            parents=as_parents(list(map(moved, parents_of(revision)))),
            actor=actor,
        )
        transaction.add(copy, [replace(each, basis=copy.basis) for each in citations if each.basis == revision.basis])
