"""Keeping, undoing and citing, as a client that reviews memories does them."""

import pytest

from memd.errors import Conflict, Invalid

PORT = "Our staging database is on port 5433."


def test_a_kept_memory_still_takes_a_new_value_which_is_new_again(memd):
    memd.tell(PORT, 1)
    (memory,) = memd.memories(reviewed=False)
    kept = memd.call("memories.keep", id=memory["id"], revision=memory["revision"])
    assert (kept["reviewed"], kept["origin"], kept["evidence"]) == (True, "distilled", memory["evidence"])
    assert memd.memories(reviewed=False) == []
    memd.tell("Our staging database is now on port 6543.", 2)
    assert memd.known(reviewed=False) == memd.known() == ["Our staging database is now on port 6543."]
    with pytest.raises(Conflict, match="nothing was undone"):
        memd.call("memories.undo", id=memory["id"], revision=kept["revision"], to=memory["revision"])


def test_an_undone_edit_leaves_the_memory_to_the_distiller_also_after_a_restart(memd):
    memd.tell(PORT, 1)
    (memory,) = memd.memories()
    edited = memd.edit(memory, text="Wrong.")
    memd.call("memories.undo", id=memory["id"], revision=edited["revision"], to=memory["revision"])
    memd.stop()
    memd.tell("Our staging database is now on port 6543.", 2)
    assert memd.known() == ["Our staging database is now on port 6543."]


def test_forgetting_a_memory_cuts_only_its_very_text_from_the_message_that_it_cites(memd):
    memd.save("Backups run at night. Restores take an hour.", role="assistant")
    (hit,) = memd.hits("backups")
    with pytest.raises(Invalid, match="another actor's"):
        memd.call("memories.add", text="Theirs.", actor="guest", evidence=[hit["id"]])
    for text in ("A restore is slow.", "Backups run at night."):
        memory = memd.call("memories.add", text=text, evidence=[hit["id"]])
        assert memory["evidence"] == [hit["id"]]
        memd.call("forget", memory=memory["id"])
    assert memd.said() == [("assistant", "[forgotten] Restores take an hour.")]
