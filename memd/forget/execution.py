"""Take out of the store what a plan names, in one transaction that also writes the tombstones.

A *tombstone* is the record that something was forgotten. A *revision* is one state of a memory. A *citation* links a
revision to a message that made its statement. A *purge* rewrites the files that still hold erased text. A *fork* is a
session that began as a copy of another.
"""

from msgspec.structs import replace

from memd.forget.plan import Plan
from memd.memories.editing import edited_revision
from memd.memories.memory import Memory
from memd.memories.repository import MemoryRepository
from memd.model.memories import BY_DISTILLER, Revision
from memd.model.tombstones import Tombstone, TombstoneKind
from memd.system import times


def execute(repository: MemoryRepository, plan: Plan) -> None:
    """Erase the plan's messages, revisions, citations, titles and raw entries. They are in the files until a purge."""
    erasure = plan.erasure
    erasure.tombstones += _message_tombstones(plan) + _revision_tombstones(plan)
    erasure.needs_purge |= bool(plan.revisions or plan.citations or plan.shortened)
    with repository.transaction(erasure=erasure, shortened=plan.shortened) as transaction:
        for memory, citations in plan.citations.items():
            transaction.uncite(memory, citations)
        for memory, lost in plan.revisions.items():
            was_shown = memory.current in lost
            transaction.delete(memory, lost)
            if was_shown and memory.revisions and memory.current.state == "active":
                transaction.add(_archiving(memory, from_other_store=plan.from_other_store))


def _message_tombstones(plan: Plan) -> list[Tombstone]:
    """Return a tombstone for each erased message that has none of its own yet."""
    erasure = plan.erasure
    named = {tombstone.target for tombstone in erasure.tombstones if tombstone.kind in ("message", "excerpt")}
    now = times.now()
    added = []
    for message in erasure.messages:
        if message.id not in named:
            kind: TombstoneKind = "copy" if message.id in erasure.copies else "message"
            added.append(Tombstone(kind, message.id, max(now, message.time), digest=message.digest))
    return added


def _revision_tombstones(plan: Plan) -> list[Tombstone]:
    now = times.now()
    added = []
    for memory, lost in plan.revisions.items():
        added += [
            Tombstone("revision", revision.id, now) for revision in lost if not _was_only_copied(plan, memory, revision)
        ]
    return added


def _was_only_copied(plan: Plan, memory: Memory, revision: Revision) -> bool:
    """Whether a revision rests on nothing but a fork's copies. The original messages may still make it."""
    evidence = memory.evidence(revision)
    return bool(evidence) and all(citation.message in plan.erasure.copies for citation in evidence)


def _archiving(memory: Memory, *, from_other_store: bool) -> Revision:
    """Return the revision that archives an old value. Forgetting its replacement must not bring it back."""
    archived = edited_revision(memory.current, memory.heads(), {"state": "archived"})
    # The machine that forgot may have gone on from the old value, and its revision must win over this.
    return replace(archived, standing=BY_DISTILLER if from_other_store else memory.current.standing)
