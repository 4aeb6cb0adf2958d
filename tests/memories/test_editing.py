"""Writing and editing memories through the API."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from memd.errors import Conflict, Invalid, NotFound
from tests.support.homes import API


def add(memd, text, **params):
    return memd.call("memories.add", text=text, **params)


def test_a_written_memory_is_the_owners_active_word_without_evidence(memd):
    memory = add(memd, "Renew the domain.", kind="open_item", project=API)
    assert memory.items() >= {"origin": "person", "actor": "owner", "state": "active"}.items()
    assert memory["evidence"] == []


def test_a_memory_that_is_done_is_no_longer_active(memd):
    memd.edit(add(memd, "Renew the domain.", kind="open_item"), state="done")
    assert memd.known() == []
    assert memd.known(state="done") == ["Renew the domain."]
    assert memd.call("status")["memories"] == 0


def test_every_edit_is_kept_across_a_restart(memd):
    first = add(memd, "Renew the domain.", kind="open_item", project=API)
    pinned = memd.edit(first, pinned=True)
    reworded = memd.edit(pinned, text="Renew both domains.")
    done = memd.edit(reworded, state="done")
    memd.stop()
    reopened = memd.edit(done, state="active", project=None)
    assert (reopened["id"], reopened["project"], reopened["pinned"]) == (first["id"], None, True)
    assert memd.history(reopened) == ["Renew the domain."] * 2 + ["Renew both domains."] * 3


def test_an_edit_that_changes_nothing_adds_no_revision(memd):
    pinned = memd.edit(add(memd, "Renew the domain."), pinned=True)
    assert memd.edit(pinned, pinned=True) == pinned


def make_conflict(memd):
    first = add(memd, "Deploy on Monday.")
    memd.edit(first, text="Deploy on Tuesday.")
    with pytest.raises(Conflict, match="saved beside"):
        memd.edit(first, text="Deploy on Friday.")


def test_an_edit_from_a_stale_revision_is_kept_beside_the_other(memd):
    make_conflict(memd)
    memd.stop()
    (shown,) = memd.memories()
    assert (shown["text"], shown["conflict"]) == ("Deploy on Tuesday.", True)
    assert memd.history(shown) == ["Deploy on Monday.", "Deploy on Friday.", "Deploy on Tuesday."]


def test_an_edit_of_the_shown_revision_settles_a_conflict(memd):
    make_conflict(memd)
    (shown,) = memd.memories()
    assert memd.edit(shown, text="Deploy on Friday.")["conflict"] is False


def test_stale_edits_of_different_fields_are_merged(memd):
    first = add(memd, "Deploy on Monday.")
    memd.edit(first, text="Deploy on Tuesday.")
    merged = memd.edit(first, text=first["text"], pinned=True)
    assert (merged["text"], merged["pinned"], merged["conflict"]) == ("Deploy on Tuesday.", True, False)


def test_no_edit_is_lost_when_many_race(memd):
    first = add(memd, "start")
    texts = [f"edit {number}" for number in range(6)]
    with ThreadPoolExecutor(len(texts)) as pool:
        edits = [pool.submit(memd.edit, first, text=text) for text in texts]
    conflicts = [edit for edit in edits if isinstance(edit.exception(), Conflict)]
    assert len(conflicts) == len(texts) - 1
    assert sorted(memd.history(first)) == [*texts, "start"]


def test_the_same_text_adds_no_copy(memd):
    first = add(memd, "The queue is called ferry.", kind="decision", project=API)
    assert add(memd, "The queue is called ferry.", project=API) == first | {"previous": first["text"]}


def test_replaces_gives_a_memory_a_new_value(memd):
    first = add(memd, "The queue is called ferry.", kind="decision", project=API)
    second = add(memd, "The queue is called barge.", replaces=first["id"][:8])
    assert (second["id"], second["kind"], second["project"]) == (first["id"], "decision", API)
    assert memd.known() == ["The queue is called barge."]


def test_another_actors_memory_cannot_be_replaced(memd):
    first = add(memd, "The queue is called ferry.")
    with pytest.raises(NotFound):
        add(memd, "Mine now.", replaces=first["id"], actor="guest")


def test_secrets_are_redacted_in_memories(memd, home):
    memory = memd.edit(add(memd, "my password is swordfish"), text="postgres://app:opensesame@db")
    assert memd.history(memory) == ["my password is [REDACTED]", "postgres://app:[REDACTED]@db"]
    assert home.files_holding("swordfish") == []
    assert home.files_holding("opensesame") == []


@pytest.mark.parametrize(
    ("params", "cause"),
    [({"text": " \n"}, "needs a text"), ({"text": "x" * 16_001}, "16,000"), ({"kind": "rumour"}, "kind")],
)
def test_a_wrong_memory_is_refused(memd, params, cause):
    with pytest.raises(Invalid, match=cause):
        memd.call("memories.add", **{"text": "fine", **params})
