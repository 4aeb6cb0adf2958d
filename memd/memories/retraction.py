"""Take back a distilled statement whose message no longer makes it, as when the message was redacted in place.

A *revision* is one state of a memory. A *citation* links a revision to a message that made its statement. A revision's
*basis* is the id under which its citations are kept, which its edits share. A *tombstone* is the record that something
was forgotten.
"""

from collections.abc import Sequence

from memd.memories.memory import Memory
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import make_id
from memd.model.memories import BY_DISTILLER, Citation, Revision
from memd.model.tombstones import Tombstone
from memd.system import times


def revisions_without_evidence(memory: Memory, lost: Sequence[Citation]) -> list[Revision]:
    """Return the revisions that go with the *lost* citations: those distilled from them alone, and edits of those."""
    written_by_hand = {revision.id for revision in memory.revisions.values() if revision.standing != BY_DISTILLER}
    distilled_bases = {citation.basis for citation in lost} - written_by_hand
    lost_set = set(lost)
    emptied_bases = {basis for basis in distilled_bases if lost_set.issuperset(memory.citations[basis].values())}
    return [revision for revision in memory.revisions.values() if revision.basis in emptied_bases]


def retract(transaction: MemoryTransaction, memory: Memory, citation: Citation) -> Tombstone:
    """Remove a citation, and the revisions that rest on it alone. Return the tombstone that tells the peers."""
    unsupported = revisions_without_evidence(memory, [citation])
    transaction.uncite(memory, [citation])
    transaction.delete(memory, unsupported)
    return Tombstone("citation", citation_id(citation), times.now())


def citation_id(citation: Citation) -> int:
    """Return the id by which a tombstone names a citation."""
    return make_id("citation", str(citation.basis), str(citation.message))
