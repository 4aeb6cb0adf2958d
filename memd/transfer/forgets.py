"""Sort an export's tombstones into those that would erase something here, and those that would not.

A tombstone is the record of something forgotten. An import erases nothing unasked, but keeps the harmless tombstones,
so that what they cover stays out if it is read later.
"""

from collections import deque

from memd.forget.forgetter import Forgetter
from memd.forget.plan import Plan
from memd.model.tombstones import Tombstone

_MOST_TRIALS = 64
"""Each trial previews an erasure, which is slow. A tombstone still in doubt after this many counts as harmful."""


def find_harmless(forgetter: Forgetter, tombstones: list[Tombstone], plan: Plan) -> list[Tombstone]:
    """Return those of the *tombstones* that erase nothing. *plan* is what all of them together erase."""
    if plan.is_empty:
        return tombstones
    erased_ids = _erased_ids(plan)
    by_kind: dict[str, list[Tombstone]] = {}
    for tombstone in tombstones:
        if tombstone.target not in erased_ids:
            by_kind.setdefault(tombstone.kind, []).append(tombstone)
    # A group that erases something is halved, until the tombstones that do so stand alone.
    groups = deque(by_kind.values())
    harmless: set[Tombstone] = set()
    for _ in range(_MOST_TRIALS):
        if not groups:
            break
        group = groups.popleft()
        if forgetter.preview(group, from_other_store=True).is_empty:
            harmless.update(group)
        elif len(group) > 1:
            half = len(group) // 2
            groups += [group[:half], group[half:]]
    return [tombstone for tombstone in tombstones if tombstone in harmless]


def _erased_ids(plan: Plan) -> set[int]:
    """Return the ids of the messages, memories and revisions that a plan takes, in whole or in part."""
    ids = {message.id for message in plan.erasure.messages}
    for session in plan.shortened:
        ids.update(message.id for message in session.messages)
    for memory in plan.revisions:
        ids.update([memory.id, *memory.revisions])
    return ids
