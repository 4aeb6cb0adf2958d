"""What machines agree on after taking turns. The network is in test_peers.py."""

import os
import random
import shutil
from itertools import combinations

import msgspec
import pytest

from memd.errors import Invalid
from memd.sync import sending
from tests.support.homes import API
from tests.support.machines import held, only, put, sync
from tests.support.writers import Claude

YEAR = 365 * 86400
LYON, PORTO = "I live in Lyon.", "I moved to Porto."


def test_sessions_pass_through_a_third_machine_in_order_and_in_batches_and_are_not_sent_back(stores, monkeypatch):
    a, b, c = stores
    monkeypatch.setattr(sending, "BATCH_BYTES", 1000)
    chat = Claude(a.home)
    for number in range(6):
        chat.user(f"Question {number} about the walrus")
        chat.tool("Bash", {"command": f"ls {number}"}, "nothing")
    sizes = [sum(len(row.messages) for row in batch.sessions) for batch in sync(a, b)]
    assert sum(sizes) == 18 and max(sizes) <= 5
    sync(b, c)
    assert c.said() == a.said()
    assert [each.hits("walrus")[0]["machine"] for each in stores] == [None, "a", "a"]
    assert "on a" in c.context("question about the walrus")
    with pytest.raises(Invalid, match="ran on a"):
        c.call("sessions.resume", id=c.sessions()[0]["id"])
    chat.user("One more.")
    assert [m.text for batch in sync(a, b) for row in batch.sessions for m in row.messages] == ["One more."]
    assert sync(a, b) == []


def test_a_fact_that_two_machines_distil_is_one_memory_and_a_later_value_replaces_it(stores):
    a, b, c = stores
    a.tell(LYON, 1)
    b.tell(LYON, 2)
    c.tell(PORTO, 3)
    sync(a, b)
    assert only(a) == only(b) and not only(a)["conflict"]
    sync(b, c)
    sync(a, b)
    assert [only(each)["text"] for each in stores] == [PORTO] * 3
    assert a.state() == b.state() == c.state()


def test_edits_made_apart_are_both_kept_until_a_person_chooses(stores):
    a, b, _ = stores
    a.call("memories.add", text="Deploys are on Monday.")
    sync(a, b)
    b.ahead = -YEAR
    a.edit(only(a), text="Deploys are on Tuesday.")
    b.edit(only(b), text="Deploys are on Friday.")
    sync(a, b)
    assert only(a) == only(b) and only(a)["conflict"]
    friday = next(r for r in b.call("memories.history", id=only(b)["id"])["revisions"] if "Friday" in r["text"])
    b.call("memories.keep", id=friday["id"], revision=friday["revision"])
    sync(a, b)
    assert (only(a)["text"], only(a)["conflict"]) == ("Deploys are on Friday.", False)
    for each in (a, b):
        each.edit(only(each), pinned=True)
    sync(a, b)
    assert not only(a)["conflict"]


@pytest.mark.parametrize("what", ["memory", "message", "session", "project", "actor", "text"])
def test_what_is_forgotten_leaves_a_machine_that_was_away_and_beats_its_edit(stores, what):
    a, b, c = stores
    c.home.configure('[sync]\nshare = "memories"' if what in ("session", "text") else "")
    session = a.tell("I live in Ouagadougou. Where is the changelog?", 1, session="s")
    a.save("Unrelated.", session="other", project="/home/dev/web", actor="guest")
    sync(a, b)
    sync(b, c)
    c.edit(only(c), pinned=True)
    names = {"memory": only(a)["id"], "message": only(a)["evidence"][0], "session": session["id"]}
    a.call("forget", **{what: (names | {"project": API, "actor": "owner", "text": "Ouagadougou"})[what]})
    for one, two in ((c, b), (a, b), (b, c), (a, b)):
        sync(one, two)
    for each in stores:
        assert each.memories(state="all") == []
        each.core.purge.wait()
        assert not each.home.files_holding("Ouagadougou")
    assert a.state() == b.state() and b.snippets("unrelated") == ["Unrelated."]
    assert b.snippets("changelog") == ["[forgotten]. Where is the changelog?"] * (what == "memory")


def test_a_forget_also_takes_what_only_the_other_machine_had_heard(stores):
    a, b, _ = stores
    a.tell(LYON, 1, session="one")
    b.tell(LYON, 2, session="two")
    b.save("The osprey project is late.")
    a.call("forget", memory=only(a)["id"])
    a.call("forget", text="osprey")
    sent = msgspec.msgpack.encode(sync(b, a))
    assert b"osprey" not in sent and b"Lyon" not in sent
    assert (b.known(), b.hits("osprey Lyon")) == ([], [])


def test_a_batch_that_is_on_its_way_during_a_forget_is_dropped(stores):
    a, b, _ = stores
    a.save("The osprey project is late.", "Something else.")
    forgets = [lambda: b.call("forget", text="osprey")]
    sync(b, a, meanwhile=lambda: forgets and forgets.pop()())
    assert a.said() == b.said() == [("user", "Something else.")]


@pytest.mark.parametrize("ahead", [YEAR, -YEAR])
def test_a_wrong_clock_neither_saves_the_forgotten_nor_discards_what_is_said_later(stores, ahead):
    a, b, _ = stores
    b.ahead = ahead
    for forgetter, other, word in ((a, b, "osprey"), (b, a, "walrus")):
        other.save(f"Before: {word}", session=word)
        forgetter.call("forget", text=word)
        sync(a, b)
        other.save(f"After: {word}", session=f"{word} again")
        forgetter.save(f"Again: {word}", session=f"{word} anew")
        sync(a, b)
        assert sorted(a.snippets(word)) == sorted(b.snippets(word)) == [f"After: {word}", f"Again: {word}"]


def test_a_prompt_that_a_guardrail_redacts_loses_its_memory_on_the_peer(stores):
    a, b, _ = stores
    for text in (LYON, "[withheld]"):
        a.call("turns.save", session="s", messages=[{"role": "user", "text": text, "native_id": "1"}])
        sync(a, b)
    assert (b.said(), b.memories(state="all"), a.memories(state="all")) == ([("user", "[withheld]")], [], [])


def test_records_that_are_added_apart_are_all_kept_and_a_deleted_one_stays_gone(stores):
    a, b, _ = stores
    put(a, "1:first", "2:second")
    put(a, "old", key="snapshot")
    sync(a, b)
    put(a, "3:from a", "5:from both")
    put(b, "4:from b", "5:from both")
    b.call("records.delete", agent="app", space="s", key="log", id="1")
    put(b, "new", key="snapshot", replace=True)
    sync(a, b)
    assert held(a) == held(b) and sorted(held(a)) == ["2:second", "3:from a", "4:from b", "5:from both"]
    assert held(a, "snapshot") == ["new"]
    a.call("forget", text="second")
    a.call("records.delete", agent="app", space="s", key="snapshot")
    sync(a, b)
    assert held(b)[0] == "2:[forgotten]"
    assert [each["key"] for each in b.call("records.list", agent="app", space="s")["keys"]] == ["log"]


def test_settings_keep_a_project_or_all_but_memories_here_until_they_change(stores):
    a, b, c = stores
    a.home.configure('[sync]\nlocal_projects = ["secret"]')
    c.home.configure('[sync]\nshare = "memories"')
    a.tell("I am allergic to shellfish.", 1, project="/home/dev/secret/src")
    a.call("memories.add", text="The shellfish key is blue.", project="/home/dev/secret")
    put(a, "shellfish", project="/home/dev/secret")
    a.tell(LYON, 2)
    c.save("Said on the third.")
    assert b"shellfish" not in msgspec.msgpack.encode(sync(a, b))
    sync(b, c)
    assert (b.known(), c.known(), len(b.sessions()), c.hits("Lyon")) == ([LYON], [LYON], 1, [])
    for each in (a, c):
        each.home.configure("")
    for one, two in ((a, b), (b, c), (a, b)):
        sync(one, two)
    assert a.state() == b.state() == c.state() and held(c) == ["shellfish"]


def test_clones_of_a_repository_are_one_project_also_one_that_is_made_later(stores):
    def repository(store, name, source=None, remote=None):
        if source:
            store.home.git(store.home.path, "clone", source, name)
        else:
            store.home.git(store.home / name, "init")
            store.home.git(store.home / name, "commit", "--allow-empty", "-m", store.name + name)
        if remote:
            store.home.git(store.home / name, "config", "remote.origin.url", remote)
        return str(store.home / name)

    def decisions(store, project):
        return store.known(project=project)

    a, b, c = stores
    first = repository(a, "api", remote="git@git.example.org:Shop/api.git")
    clone = repository(b, "work-api", first, "https://git.example.org/shop/api")
    namesake, from_template = repository(b, "api"), repository(b, "blog", first, "git@git.example.org:me/blog")
    for folder in (clone, namesake, from_template):
        b.save("Hello.", session=folder, project=folder)
    a.tell(rule := "We decided to use Postgres for the queue.", 1, project=first)
    sync(a, b)
    sync(b, c)
    assert [decisions(b, each) for each in (clone, namesake, from_template)] == [[rule], [], []]
    assert len(a.sessions(project=first)) == 2
    later = repository(c, "checkout", first)
    c.home.git(c.home / "checkout", "config", "remote.origin.url", "ssh://git@git.example.org:22/shop/api.git/")
    c.core.peers.replica.projects.notice([later])
    assert decisions(c, later) == [rule]
    c.call("forget", project=later)
    sync(b, c)
    assert sorted(each["project"] for each in b.sessions()) == [namesake, from_template]


def test_a_store_that_is_restored_from_an_old_copy_gets_its_own_rows_back_and_no_forgotten_one(stores):
    a, b, _ = stores
    a.save("The osprey project is late.", session="old")
    sync(a, b)
    a.stop()
    shutil.copytree(a.home.data, copy := a.home.root / "copy")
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
    assert {each["native_id"]: (each["messages"], each["machine"]) for each in a.sessions()} == {
        "lost": (5, None),
        "new": (20, None),
    }


_SAID = [LYON, PORTO, "I live in Graz.", "My editor is Helix.", "My editor is now Zed.", "I am allergic to kiwi."]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MEMD_TEST_SEEDS", "3"))))
def test_any_order_of_edits_forgets_and_syncs_converges_and_loses_no_edit(stores, seed):
    pick, edits, forgotten, buried = random.Random(seed), {}, set(), set()
    for each in stores:
        each.ahead = pick.choice([0, 0, YEAR, -YEAR])
    for step in range(40):
        store, other = pick.sample(stores, 2)
        action = pick.choices(["say", "add", "edit", "flag", "forget", "sync", "cut"], [6, 1, 5, 2, 1, 6, 2])[0]
        memories = sorted(store.memories(state="all"), key=lambda each: (each["text"], each["time"]))
        memory = pick.choice(memories) if memories else None
        if action == "say":
            store.save(pick.choice(_SAID), session=f"chat {step}")
        elif action == "add":
            memory = store.call("memories.add", text=f"Note number n{step}x.")
        elif action in ("sync", "cut"):
            sync(store, other, turns=pick.randint(2, 4) if action == "cut" else None)
        elif memory and action == "forget":
            forgotten |= {r["revision"] for r in store.call("memories.history", id=memory["id"])["revisions"]}
            store.call("forget", memory=memory["id"])
        elif memory:
            fields = {"text": f"Edit e{step}x."} if action == "edit" else {"pinned": not memory["pinned"]}
            memory = store.edit(memory, **fields)
        if memory and action in ("add", "edit"):
            edits[memory["revision"]] = memory["text"]
        for each in stores:  # An edit goes with any revision that has been in one memory with it.
            buried = _spread(each, buried | forgotten)
    for _ in range(6):
        if not [batch for one, two in combinations(stores, 2) for batch in sync(one, two)]:
            break
    else:
        pytest.fail("they go on sending")
    states = [each.state() for each in stores]
    assert states[0] == states[1] == states[2]
    kept = {revision for _, revisions in states[0][0].values() for revision in revisions}
    assert not kept & forgotten
    assert [text for revision, text in edits.items() if revision not in kept | buried] == []


def _spread(store, revisions):
    with store.core.repository.lock:
        memories = [{f"{id:016x}" for id in each.revisions} for each in store.core.repository.by_id.values()]
    return revisions.union(*(each for each in memories if each & revisions))
