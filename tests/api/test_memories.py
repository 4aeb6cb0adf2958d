import threading

import pytest

from memd.errors import Conflict, Invalid, NotFound
from tests.support.homes import API


def add(memd, text, **params):
    return memd.call("memories.add", text=text, **params)


def test_a_memory_goes_through_its_states_and_keeps_every_revision(memd):
    first = add(memd, "Renew the domain.", kind="open_item", project=API)
    assert (first["origin"], first["actor"], first["state"], first["evidence"]) == ("person", "owner", "active", [])
    done = memd.edit(memd.edit(memd.edit(first, pinned=True), text="Renew both domains."), state="done")
    assert (memd.known(), memd.known(state="done"), memd.call("status")["memories"]) == ([], ["Renew both domains."], 0)
    memd.stop()
    back = memd.edit(done, state="active", project=None)
    assert (back["id"], back["project"], back["pinned"]) == (first["id"], None, True)
    assert memd.history(back) == ["Renew the domain."] * 2 + ["Renew both domains."] * 3
    assert memd.edit(back, pinned=True) == back


def test_an_edit_from_a_stale_revision_is_kept_beside_the_other(memd):
    first = add(memd, "Deploy on Monday.")
    memd.edit(first, text="Deploy on Tuesday.")
    with pytest.raises(Conflict, match="saved beside"):
        memd.edit(first, text="Deploy on Friday.")
    memd.stop()
    (shown,) = memd.memories()
    assert (shown["text"], shown["conflict"]) == ("Deploy on Tuesday.", True)
    assert memd.history(shown) == ["Deploy on Monday.", "Deploy on Friday.", "Deploy on Tuesday."]
    assert memd.edit(shown, text="Deploy on Friday.")["conflict"] is False


def test_stale_edits_of_different_fields_are_merged(memd):
    first = add(memd, "Deploy on Monday.")
    memd.edit(first, text="Deploy on Tuesday.")
    merged = memd.edit(first, text=first["text"], pinned=True)
    assert (merged["text"], merged["pinned"], merged["conflict"]) == ("Deploy on Tuesday.", True, False)


def test_no_edit_is_lost_when_many_race(memd):
    first, refused = add(memd, "start"), []

    def edit(number):
        try:
            memd.edit(first, text=f"edit {number}")
        except Conflict:
            refused.append(number)

    threads = [threading.Thread(target=edit, args=(number,)) for number in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(refused) == 5 and sorted(memd.history(first)) == [*(f"edit {n}" for n in range(6)), "start"]


def test_the_same_text_adds_no_copy_and_replaces_gives_a_new_value(memd):
    first = add(memd, "The queue is called ferry.", kind="decision", project=API)
    assert add(memd, "The queue is called ferry.", project=API) == first | {"previous": first["text"]}
    second = add(memd, "The queue is called barge.", replaces=first["id"][:8])
    assert (second["id"], second["kind"], second["project"]) == (first["id"], "decision", API)
    assert memd.known() == ["The queue is called barge."]
    with pytest.raises(NotFound):
        add(memd, "Mine now.", replaces=first["id"], actor="guest")


def test_lists_are_filtered_searched_and_paged(memd):
    for number in range(5):
        add(memd, f"Shard {number} holds invoices.", project=API)
    add(memd, "Tabs, please.", kind="preference")
    add(memd, "Invoices are in euros.", project="/home/dev/web")
    add(memd, "Invoices go to the gate.", actor="guest")
    assert [len(memd.known(**only)) for only in ({}, {"project": API, "actor": "owner"}, {"kind": "preference"})] == [
        8,
        6,
        1,
    ]
    assert memd.memories(query="invoice euro")[0]["text"] == "Invoices are in euros."
    assert memd.known(query='"in euros"') == ["Invoices are in euros."]
    assert [m["text"] for m in memd.call("search", query="gate", actor="guest")["memories"]] == [
        "Invoices go to the gate."
    ]
    for query, count in ((None, 8), ("invoices", 7)):
        ids, page = [], {"next": None}
        while page["next"] or not ids:
            page = memd.call("memories.list", query=query, limit=3, cursor=page["next"])
            ids += [memory["id"] for memory in page["memories"]]
        assert len(ids) == len(set(ids)) == count


def test_memories_are_found_by_meaning_also_after_an_edit_and_a_restart(with_model, memd):
    cat, _ = add(memd, "The cat eats only salmon."), add(memd, "Invoices go out on the 3rd.")
    assert memd.known(query="what does my kitten like for dinner") == ["The cat eats only salmon."]
    memd.edit(cat, text="The server room floods in spring.")
    memd.stop()
    assert memd.known(query="what does my kitten like for dinner") == []
    assert memd.known(query="water damage in the data centre") == ["The server room floods in spring."]


def test_secrets_are_redacted_in_memories(memd, home):
    memory = memd.edit(add(memd, "my password is swordfish"), text="postgres://app:opensesame@db")
    assert memd.history(memory) == ["my password is [REDACTED]", "postgres://app:[REDACTED]@db"]
    assert home.files_holding("swordfish") == home.files_holding("opensesame") == []


@pytest.mark.parametrize(
    ("params", "cause"),
    [({"text": " \n"}, "needs a text"), ({"text": "x" * 16_001}, "16,000"), ({"kind": "rumour"}, "kind")],
)
def test_a_wrong_memory_is_refused(memd, params, cause):
    with pytest.raises(Invalid, match=cause):
        memd.call("memories.add", **{"text": "fine", **params})


def test_the_commands_write_edit_and_forget(home):
    id = home.json("remember", "Ship", "on", "Mondays.", "--kind", "decision", "--project", ".")["id"][:6]
    assert "Saved" in home.cli("memory", "edit", id, EDITOR="perl -pi -e s/Mon/Tues/").stdout
    assert "nothing was changed" in home.cli("memory", "edit", id, EDITOR="false").stderr
    for action in ("pin", "archive", "restore"):
        assert home.cli("memory", action, id).returncode == 0
    assert "[pinned] Ship on Tuesdays." in home.cli("memories", "tuesday").stdout
    assert "Ship on Mondays." in home.cli("memory", "history", id).stdout
    assert "Ship on Tuesdays." in home.cli("context").stdout
    assert "Ship on Tuesdays." in home.cli("search", "ship").stdout
    assert home.cli("context", cwd=home.tmp).stdout == ""
    assert home.json("memory", "edit", id, "--everywhere")["project"] is None
    unconfirmed = home.cli("forget", "--memory", id, stdin="y\n")
    assert unconfirmed.returncode == 1 and "1 memory and 0 messages" in unconfirmed.stderr
    assert home.json("memory", "show", id)["text"] == "Ship on Tuesdays."
    assert home.cli("forget", "--memory", id, "--yes").stdout == "Forgot 1 memory and 0 messages.\n"
    assert home.json("memories")["memories"] == []
