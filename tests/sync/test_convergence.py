"""Three stores that say, edit, forget and sync in a random order. MEMD_TEST_SEEDS sets how many orders are tried."""

import os
import random
from itertools import combinations

import pytest

from tests.support.machines import sync
from tests.sync.helpers import LYON, PORTO, YEAR_SECONDS

STATEMENTS = [LYON, PORTO, "I live in Graz.", "My editor is Helix.", "My editor is now Zed.", "I am allergic to kiwi."]
ACTION_WEIGHTS = {"say": 6, "add": 1, "edit": 5, "pin": 2, "forget": 1, "sync": 6, "interrupted sync": 2}


class RandomHistory:
    """Acts on the stores at random, and notes what must and must not be left in the end."""

    def __init__(self, stores, seed):
        self.stores = stores
        self.pick = random.Random(seed)
        self.edits = {}
        """The text of each revision that a person wrote, by its id."""
        self.forgotten = set()
        """The ids of the revisions that a forgotten memory had."""
        self.may_be_gone = set()
        """The ids of the revisions that have been in one memory with a forgotten revision, on any store."""
        for store in stores:
            store.ahead = self.pick.choice([0, 0, YEAR_SECONDS, -YEAR_SECONDS])

    def act(self, step):
        store, other = self.pick.sample(self.stores, 2)
        (action,) = self.pick.choices(list(ACTION_WEIGHTS), list(ACTION_WEIGHTS.values()))
        memories = sorted(store.memories(state="all"), key=lambda memory: (memory["text"], memory["time"]))
        memory = self.pick.choice(memories) if memories else None
        if action == "say":
            store.save(self.pick.choice(STATEMENTS), session=f"chat {step}")
        elif action == "add":
            self._note_edit(store.call("memories.add", text=f"Note number n{step}x."))
        elif action == "sync":
            sync(store, other)
        elif action == "interrupted sync":
            sync(store, other, turns=self.pick.randint(2, 4))
        elif memory and action == "forget":
            history = store.call("memories.history", id=memory["id"])["revisions"]
            self.forgotten |= {revision["revision"] for revision in history}
            store.call("forget", memory=memory["id"])
        elif memory and action == "edit":
            self._note_edit(store.edit(memory, text=f"Edit e{step}x."))
        elif memory:
            store.edit(memory, pinned=not memory["pinned"])
        for store in self.stores:
            self.may_be_gone = with_fellow_revisions(store, self.may_be_gone | self.forgotten)

    def _note_edit(self, memory):
        self.edits[memory["revision"]] = memory["text"]


def with_fellow_revisions(store, ids):
    """Return the ids of some revisions, and of all that share a memory with one of them."""
    with store.core.repository.reading() as stored:
        memories = [{f"{id:016x}" for id in memory.revisions} for memory in stored.by_id.values()]
    return ids.union(*(revisions for revisions in memories if revisions & ids))


def sync_until_nothing_is_sent(stores):
    for _ in range(6):
        sent = [sync(one, two) for one, two in combinations(stores, 2)]
        if not any(sent):
            return
    pytest.fail("they go on sending")


@pytest.mark.parametrize("seed", range(int(os.environ.get("MEMD_TEST_SEEDS", "3"))))
@pytest.mark.long_cases
def test_any_order_of_edits_forgets_and_syncs_converges_with_no_edit_lost(stores, seed):
    history = RandomHistory(stores, seed)
    for step in range(40):
        history.act(step)
    sync_until_nothing_is_sent(stores)
    states = [store.state() for store in stores]
    assert states[0] == states[1] == states[2]
    memories, _ = states[0]
    kept = set().union(*(revisions for _, revisions in memories.values()))
    assert not kept & history.forgotten
    assert [text for id, text in history.edits.items() if id not in kept | history.may_be_gone] == []
