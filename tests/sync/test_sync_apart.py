"""What one machine forgets or keeps to itself, while the other has more, less or something else."""

import os
from hashlib import sha256

import msgspec
import pytest

from memd.model.messages import MessageRow, SessionRow
from memd.store.apply import apply
from memd.sync import sending
from tests.support.homes import API
from tests.support.machines import held, only, put, sync
from tests.support.writers import Claude, Gemini


def subagent(store, parent, text, id=7):
    """It names no folder."""
    said = [MessageRow(id, "user", 10**15, text)]
    apply(store.core.db, [SessionRow(id, f"agent-{id}", "app", "owner", said, parent=int(parent["id"], 16))])
    store.core.saved()


def gone(word, *machines):
    for each in machines:
        each.core.purge.wait()
    return not any(each.hits(word) or each.home.files_holding(word) for each in machines)


def test_a_forgotten_session_takes_its_unsent_messages_records_and_subagents_but_not_what_is_said_later(stores):
    a, b, _ = stores
    b.ahead = -(10**7)
    session = b.save("The start.", agent="app")
    sync(a, b)
    b.save("More on the osprey.", agent="app")
    put(b, "raw osprey", session="chat")
    subagent(b, session, "Find the osprey.")
    a.call("forget", session=session["id"])
    sync(a, b)
    assert (a.sessions(), b.sessions(), held(a), held(b)) == ([], [], [], [])
    b.save("Afterwards.", agent="app")
    sync(a, b)
    assert a.said() == [("user", "Afterwards.")]


@pytest.mark.parametrize("what", [{"text": "osprey"}, {"project": API}])
def test_a_forget_beats_a_rewording_that_is_made_before_it_arrives(stores, what):
    a, b, _ = stores
    a.call("memories.add", text="The osprey is late.", project=API)
    sync(a, b)
    a.call("forget", **what)
    b.edit(only(b), text="The osprey is very late.")
    sync(a, b)
    assert a.memories(state="all") == b.memories(state="all") == []


def test_forgetting_an_old_value_that_a_peer_still_shows_makes_no_conflict(stores):
    a, b, _ = stores
    a.edit(a.call("memories.add", text="The code name is undecided."), text="The code name is osprey.")
    sync(a, b)
    a.edit(only(a), text="The code name is walrus.")
    a.call("forget", text="osprey")
    sync(a, b)
    assert (only(b)["text"], only(b)["conflict"]) == ("The code name is walrus.", False)


def test_a_forgotten_memory_leaves_the_title_on_a_machine_that_has_only_its_session(stores, monkeypatch):
    a, b, _ = stores
    chat = Claude(a.home).user("I live in Ouagadougou. Any tips?")
    chat.write({"type": "custom-title", "customTitle": "I live in Ouagadougou. Tips", "sessionId": chat.id})
    monkeypatch.setattr(sending.Sender, "_memories", lambda *_: [])
    sync(a, b)
    assert "Ouagadougou" in b.sessions()[0]["title"]
    a.call("forget", memory=only(a)["id"])
    sync(a, b)
    assert a.state() == b.state() and gone("Ouagadougou", a, b)


def test_a_text_leaves_the_quotes_on_a_machine_that_has_only_memories(stores):
    a, b, _ = stores
    b.home.configure('[sync]\nshare = "memories"')
    a.tell("I live in Lyon.", 1)
    a.tell("I really live in Lyon.", 2)
    sync(a, b)
    assert len(only(b)["evidence"]) == 2
    b.call("forget", text="really live")
    assert len(only(b)["evidence"]) == 1 and gone("really live", b)
    sync(a, b)
    assert only(a) == only(b)


def test_a_local_projects_subagents_and_records_stay_though_they_name_no_folder(stores):
    a, b, _ = stores
    a.home.configure('[sync]\nlocal_projects = ["secret"]')
    subagent(a, a.save("Hello.", agent="app", project="/home/dev/secret"), "I am allergic to shellfish.")
    subagent(a, {"id": "7"}, "Look for shellfish.", id=8)
    put(a, "shellfish", session="chat")
    put(a, "shared", key="other", session="another")
    assert b"shellfish" not in msgspec.msgpack.encode(sync(a, b))
    assert a.known() and held(b, "other") == ["shared"]


def test_a_session_whose_project_is_learned_late_waits_and_is_then_sent_whole_or_not_at_all(stores):
    a, b, _ = stores
    a.home.configure('[sync]\nlocal_projects = ["secret"]')
    for name in ("secret", "api"):
        Gemini(a.home, name, sha256(f"/home/dev/{name}".encode()).hexdigest()).say("user", f"The walrus of {name}")
    a.save("First.", project="/home/dev/secret")
    sync(a, b)
    assert b.sessions() == []
    a.save("Second.", project=API)
    for name in ("secret", "api"):
        Claude(a.home, f"/home/dev/{name}").user("Hello.")
    sync(a, b)
    assert b.snippets("walrus") == ["The walrus of api"]
    assert [("user", "First."), ("user", "Second.")] in map(b.said, b.sessions())


def test_a_batch_is_bounded_by_its_entries_full_size_and_a_large_entry_is_sent_once(stores, monkeypatch):
    a, b, _ = stores
    monkeypatch.setattr(sending, "BATCH_BYTES", 50_000)
    put(a, *(f"{number}:" + "a" * 60_000 for number in range(3)), "3:" + os.urandom(100_000).hex())
    assert [len(each.entries) for batch in sync(a, b) for each in batch.held] == [1] * 4
    assert held(a) == held(b)


def test_a_folder_that_becomes_a_repository_after_a_sync_is_one_project_with_its_clone(stores):
    a, b, _ = stores
    (first := a.home / "api").mkdir()
    a.tell(rule := "We decided to use Postgres for the queue.", 1, project=str(first))
    sync(a, b)
    a.home.git(first, "init")
    a.home.git(first, "commit", "--allow-empty", "-m", "First")
    b.home.git(b.home.path, "clone", first, "work")
    b.save("Hello.", project=(clone := str(b.home / "work")))
    a.save("Pushed.", project=str(first))
    sync(a, b)
    sync(a, b)
    assert b.known(project=clone) == [rule]
    assert [{each["project"] for each in store.sessions()} for store in (a, b)] == [{str(first)}, {clone}]


RULE = "We decided to use Postgres for the queue."


def clones(a, b):
    """Return a repository of *a*'s, *b*'s clone of it under another name, and an unrelated one under the same name."""
    for store in (a, b):
        store.home.git(store.home / "api", "init")
        store.home.git(store.home / "api", "commit", "--allow-empty", "-m", f"First on {store.name}")
    b.home.git(b.home.path, "clone", a.home / "api", "work")
    return str(a.home / "api"), str(b.home / "work"), str(b.home / "api")


@pytest.mark.parametrize("heard", ["before the sync", "after it", "after it, in a clone that was not known"])
def test_a_forgotten_rule_leaves_a_clone_of_another_name_and_no_other_project(stores, heard):
    a, b, c = stores
    first, clone, namesake = clones(a, b)
    a.tell(RULE, 1, project=first)
    b.tell(RULE, 2, project=namesake)
    if heard == "before the sync":
        Claude(b.home, clone).user(RULE)
    elif heard == "after it":
        Claude(b.home, clone).user("Hello.")
    a.call("forget", memory=only(a)["id"])
    sync(a, c)
    sync(c, b)
    if heard != "before the sync":
        Claude(b.home, clone).user(RULE)
    sync(a, b)
    assert [each["project"] for each in b.memories()] == [namesake] and len(a.memories()) == 1
    assert [hit["project"] for hit in b.hits("Postgres")] == [namesake]
    b.save(RULE, session="anew", project=clone)
    assert b.known(project=clone) == [RULE]


def test_a_project_that_was_forgotten_before_the_pairing_is_found_in_its_clone(stores):
    a, b, _ = stores
    first, clone, namesake = clones(a, b)
    for store, project in ((a, first), (b, clone), (b, namesake)):
        store.tell("Hello.", 1, session=project, project=project)
    a.call("forget", project=first)
    sync(a, b)
    assert [each["project"] for each in b.sessions()] == [namesake]


def test_a_rule_that_the_first_release_forgot_stays_forgotten(memd):
    stone = {"type": "tombstone", "kind": "statement", "target": "3e221c3115b461a1", "until": "2026-01-01T00:00:00Z"}
    memd.call("import", rows=[stone], forget=True)
    memd.tell("We always use pnpm in this repo.", 1)
    assert memd.known() == []
