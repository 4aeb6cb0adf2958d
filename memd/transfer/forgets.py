"""Sort an export's tombstones into those that would erase something here, and those that would not."""

from collections import deque

from memd.forget import planning
from memd.forget.planning import Plan
from memd.memories.repository import MemoryRepository
from memd.model.tombstones import Tombstone
from memd.store import tombstones
from memd.store.database import Database

_MOST_TRIALS = 64
"""Each takes a plan. The tombstones that are still in doubt after so many are taken to erase something."""


def harmless(db: Database, repository: MemoryRepository, stones: list[Tombstone], plan: Plan) -> list[Tombstone]:
    """Return those of *stones* that erase nothing. *plan* is what all of them together erase."""
    if plan.is_empty:
        return stones
    hit = {message.id for message in plan.erasure.messages}
    hit |= {message.id for session in plan.shortened for message in session.messages}
    hit |= {id for memory in plan.revisions for id in (memory.id, *memory.revisions)}
    by_kind: dict[str, list[Tombstone]] = {}
    for stone in stones:
        if stone.target not in hit:
            by_kind.setdefault(stone.kind, []).append(stone)
    groups = deque(by_kind.values())
    cleared: set[Tombstone] = set()
    for _ in range(_MOST_TRIALS):
        if not groups:
            break
        group = groups.popleft()
        if planning.plan(db, repository, group, told=True).is_empty:
            cleared.update(group)
        elif half := len(group) // 2:
            groups += [group[:half], group[half:]]
    return [stone for stone in stones if stone in cleared]


def keep_unconfirmed(db: Database, repository: MemoryRepository, stones: list[Tombstone]) -> None:
    """Store tombstones that only keep out what is read or imported later."""
    if not stones:
        return
    with repository.writing():
        with db.write() as (sql, counters):
            tombstones.save_unconfirmed(sql, counters, stones)
        repository.reload()
