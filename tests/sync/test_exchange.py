"""What stores agree on after an exchange. They are synced by hand, without a network."""

import os
import shutil

import pytest

from memd.errors import Invalid
from memd.sync import sending
from tests.support.machines import held, only, put, sync
from tests.support.writers import Claude
from tests.sync.helpers import LYON, PORTO, YEAR_SECONDS


def test_sessions_pass_through_a_third_machine_in_batches_and_in_order(stores, monkeypatch):
    a, b, c = stores
    monkeypatch.setattr(sending, "BATCH_BYTES", 1000)
    chat = Claude(a.home)
    for number in range(6):
        chat.user(f"Question {number} about the walrus")
        chat.tool("Bash", {"command": f"ls {number}"}, "nothing")
    sizes = [sum(len(row.messages) for row in batch.sessions) for batch in sync(a, b)]
    assert sum(sizes) == 18
    assert max(sizes) <= 5
    sync(b, c)
    assert c.said() == a.said()
    assert [store.hits("walrus")[0]["machine"] for store in stores] == [None, "a", "a"]
    assert "on a" in c.context("question about the walrus")
    with pytest.raises(Invalid, match="ran on a"):
        c.call("sessions.resume", id=c.sessions()[0]["id"])
    chat.user("One more.")
    sent = [row for batch in sync(a, b) for row in batch.sessions]
    assert [message.text for row in sent for message in row.messages] == ["One more."]
    assert sync(a, b) == []


def test_a_fact_that_two_machines_distil_is_one_memory_that_a_later_value_replaces(stores):
    a, b, c = stores
    a.tell(LYON, 1)
    b.tell(LYON, 2)
    c.tell(PORTO, 3)
    sync(a, b)
    assert only(a) == only(b)
    assert not only(a)["conflict"]
    sync(b, c)
    sync(a, b)
    assert [only(store)["text"] for store in stores] == [PORTO] * 3
    assert a.state() == b.state() == c.state()


def test_edits_made_apart_are_both_kept_until_a_person_chooses(stores):
    a, b, _ = stores
    a.call("memories.add", text="Deploys are on Monday.")
    sync(a, b)
    b.ahead = -YEAR_SECONDS
    a.edit(only(a), text="Deploys are on Tuesday.")
    b.edit(only(b), text="Deploys are on Friday.")
    sync(a, b)
    assert only(a) == only(b)
    assert only(a)["conflict"]
    revisions = b.call("memories.history", id=only(b)["id"])["revisions"]
    (friday,) = [revision for revision in revisions if "Friday" in revision["text"]]
    b.call("memories.keep", id=friday["id"], revision=friday["revision"])
    sync(a, b)
    assert (only(a)["text"], only(a)["conflict"]) == ("Deploys are on Friday.", False)
    for store in (a, b):
        store.edit(only(store), pinned=True)
    sync(a, b)
    assert not only(a)["conflict"]


def test_raw_entries_that_are_added_replaced_or_deleted_apart_are_merged(stores):
    a, b, _ = stores
    put(a, "1:first", "2:second")
    put(a, "old", key="snapshot")
    sync(a, b)
    put(a, "3:from a", "5:from both")
    put(b, "4:from b", "5:from both")
    b.call("records.delete", agent="app", space="s", key="log", id="1")
    put(b, "new", key="snapshot", replace=True)
    sync(a, b)
    assert held(a) == held(b)
    assert sorted(held(a)) == ["2:second", "3:from a", "4:from b", "5:from both"]
    assert held(a, "snapshot") == ["new"]
    a.call("forget", text="second")
    a.call("records.delete", agent="app", space="s", key="snapshot")
    sync(a, b)
    assert held(b)[0] == "2:[forgotten]"
    assert [listed["key"] for listed in b.call("records.list", agent="app", space="s")["keys"]] == ["log"]


def test_each_entry_that_fills_a_batch_before_compression_is_sent_once_and_alone(stores, monkeypatch):
    a, b, _ = stores
    monkeypatch.setattr(sending, "BATCH_BYTES", 50_000)
    put(a, *(f"{number}:" + "a" * 60_000 for number in range(3)), "3:" + os.urandom(100_000).hex())
    assert [len(row.entries) for batch in sync(a, b) for row in batch.raw_entries] == [1] * 4
    assert held(a) == held(b)


def test_a_store_that_is_restored_from_an_old_copy_gets_back_its_own_rows_that_are_not_forgotten(stores):
    a, b, _ = stores
    a.save("The osprey project is late.", session="old")
    sync(a, b)
    a.stop()
    copy = shutil.copytree(a.home.data, a.home.root / "copy")
    a.save(*(f"Lost {number}" for number in range(5)), session="lost")
    a.call("forget", text="osprey")
    sync(a, b)
    a.stop()
    shutil.rmtree(a.home.data)
    copy.rename(a.home.data)
    a.save(*(f"New {number}" for number in range(20)), session="new")
    a.stop()
    sync(b, a)
    assert a.state() == b.state()
    sessions = {session["native_id"]: (session["messages"], session["machine"]) for session in a.sessions()}
    assert sessions == {"lost": (5, None), "new": (20, None)}
