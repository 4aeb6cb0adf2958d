"""What one machine forgets, while another has more, less or something else."""

from functools import cache

import msgspec
import pytest

from memd.sync import sending
from tests.support.homes import API
from tests.support.machines import held, only, put, sync
from tests.support.writers import Claude
from tests.sync.helpers import LYON, YEAR_SECONDS, add_subagent


def assert_gone(text, *stores):
    """Wait for each store's purge, after which neither a search nor any file may have the text."""
    for store in stores:
        store.core.forgetter.purge.wait()
        assert store.hits(text) == []
        assert store.home.files_holding(text) == []


@pytest.mark.parametrize("what", ["memory", "message", "session", "project", "actor", "text"])
@pytest.mark.long_cases
def test_what_is_forgotten_leaves_a_machine_that_edited_it_while_away(stores, what):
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
    for store in stores:
        assert store.memories(state="all") == []
        assert_gone("Ouagadougou", store)
    assert a.state() == b.state()
    assert b.snippets("unrelated") == ["Unrelated."]
    rest_of_message = ["[forgotten]. Where is the changelog?"] if what == "memory" else []
    assert b.snippets("changelog") == rest_of_message


def test_a_forget_also_takes_what_only_the_other_machine_had_heard(stores):
    a, b, _ = stores
    a.tell(LYON, 1, session="one")
    b.tell(LYON, 2, session="two")
    b.save("The osprey project is late.")
    a.call("forget", memory=only(a)["id"])
    a.call("forget", text="osprey")
    sent = msgspec.msgpack.encode(sync(b, a))
    assert b"osprey" not in sent
    assert b"Lyon" not in sent
    assert b.known() == []
    assert b.hits("osprey Lyon") == []


def test_a_batch_that_is_on_its_way_during_a_forget_is_dropped(stores):
    a, b, _ = stores
    a.save("The osprey project is late.", "Something else.")
    forget_once = cache(lambda: b.call("forget", text="osprey"))
    sync(b, a, meanwhile=forget_once)
    assert a.said() == b.said() == [("user", "Something else.")]


@pytest.mark.parametrize("ahead", [YEAR_SECONDS, -YEAR_SECONDS])
@pytest.mark.long_cases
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
    assert b.said() == [("user", "[withheld]")]
    assert a.memories(state="all") == b.memories(state="all") == []


def test_a_forgotten_session_takes_its_unsent_messages_raw_entries_and_subagents_but_not_what_is_said_later(stores):
    a, b, _ = stores
    b.ahead = -(10**7)
    session = b.save("The start.", agent="app")
    sync(a, b)
    b.save("More on the osprey.", agent="app")
    put(b, "raw osprey", session="chat")
    add_subagent(b, session, "Find the osprey.")
    a.call("forget", session=session["id"])
    sync(a, b)
    assert a.sessions() == b.sessions() == []
    assert held(a) == held(b) == []
    b.save("Afterwards.", agent="app")
    sync(a, b)
    assert a.said() == [("user", "Afterwards.")]


@pytest.mark.parametrize("what", [{"text": "osprey"}, {"project": API}])
@pytest.mark.long_cases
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
    assert a.state() == b.state()
    assert_gone("Ouagadougou", a, b)


def test_a_text_leaves_the_quotes_on_a_machine_that_has_only_memories(stores):
    a, b, _ = stores
    b.home.configure('[sync]\nshare = "memories"')
    a.tell("I live in Lyon.", 1)
    a.tell("I really live in Lyon.", 2)
    sync(a, b)
    assert len(only(b)["evidence"]) == 2
    b.call("forget", text="really live")
    assert len(only(b)["evidence"]) == 1
    assert_gone("really live", b)
    sync(a, b)
    assert only(a) == only(b)


def test_a_rule_that_the_first_release_forgot_stays_forgotten(memd):
    tombstone = {
        "type": "tombstone",
        "kind": "statement",
        "target": "3e221c3115b461a1",
        "until": "2026-01-01T00:00:00Z",
    }
    memd.call("import", rows=[tombstone], forget=True)
    memd.tell("We always use pnpm in this repo.", 1)
    assert memd.known() == []
