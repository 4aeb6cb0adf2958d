"""Tell whether tombstones cover a revision of a memory, or the statement that the revision makes.

A *tombstone* is the record that something was forgotten. A *revision* is one state of a memory, and its *statement* is
its text in a normal form, which close wordings share. A *rule* is a statement for one project. An *actor* is the
person whom a session or memory concerns. Times are microseconds since the epoch.
"""

from memd.memories.statement_ids import statement_id, statement_key
from memd.model.ids import make_id
from memd.model.memories import Revision
from memd.model.tombstones import Tombstone
from memd.store.tombstones import TombstoneSet


def covers_revision(tombstones: TombstoneSet, revision: Revision, time: int) -> bool:
    """Whether any of the tombstones covers a revision whose text was said at *time*."""
    if not tombstones:
        return False
    if tombstones.of("memory", revision.memory) or tombstones.of("revision", revision.id):
        return True
    if time <= tombstones.scope_until(revision.actor, revision.project):
        return True
    if revision.origin == "distilled" and time <= statement_until(tombstones, revision):
        return True
    return tombstones.covers_text(f"{revision.text}\n{revision.instead_of}", time)


def statement_tombstone(revision: Revision, until: int) -> Tombstone:
    """Return the tombstone that keeps a revision's statement from being distilled again.

    For a statement in one project, the project's hash has a field of its own, so that a paired machine can replace it
    with the hash of its own clone.
    """
    if not revision.project:
        return Tombstone("statement", statement_id(revision), until)
    wording = make_id(revision.actor, statement_key(revision.text)) >> 1  # 63 bits, to fit a signed column.
    return Tombstone("rule", make_id(revision.project), until, digest=wording)


def statement_until(tombstones: TombstoneSet, revision: Revision) -> int:
    """Return the time up to which a revision's statement is forgotten, or `NOT_FORGOTTEN`."""
    wanted = statement_tombstone(revision, until=0)
    rule_times = [rule.until for rule in tombstones.of("rule", wanted.target) if rule.digest == wanted.digest]
    # Stores of format 1 hold a statement's id for a project's rule too.
    return max([tombstones.until("statement", statement_id(revision)), *rule_times])
