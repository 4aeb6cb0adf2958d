"""What forgetting does to the history that a session shares with its forks."""

import json
import random
import uuid

import pytest

from tests.support.machines import sync
from tests.support.writers import Claude

SECRET = "Remember that the buyer is Kestrel Holdings."


def lines_of(chat):
    return [line for line in map(json.loads, chat.path.read_text().splitlines()) if "uuid" in line]


def fork(home, chat, *, marked=True, cwd=None, last_time=None):
    """Copy a session as `/branch` does or, unless *marked*, as `--fork-session` does."""
    copy = Claude(home, cwd or chat.cwd, day="2026-04-01")
    copy.count = chat.count
    lines = lines_of(chat)
    lines[-1]["timestamp"] = last_time or lines[-1]["timestamp"]
    for line in lines:
        origin = {"uuid": str(uuid.uuid4()), "forkedFrom": {"sessionId": chat.id, "messageUuid": line["uuid"]}}
        copy.write(line | {"sessionId": copy.id, "cwd": copy.cwd} | (origin if marked else {}))
    return copy


def texts(memd):
    return {session["native_id"]: [text for _, text in memd.said(session)] for session in memd.sessions()}


def shared_counts(result):
    """Return how many shared messages each other session keeps and loses by a forget."""
    return {session["native_id"]: (session["kept"], session["lost"]) for session in result["shared"]}


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.long_cases
def test_forgetting_a_fork_spares_its_original_on_every_machine(stores, marked):
    a, b, c = stores
    original = Claude(a.home).user(SECRET).assistant("Noted.")
    side = fork(a.home, original, marked=marked)
    sync(a, b)
    side.user("a side question on walruses")
    a.settle()
    c.call("import", rows=a.call("export")["rows"])
    preview = a.call("forget", session=side.id, preview=True)
    done = a.call("forget", session=side.id)
    assert (done["messages"], done["memories"]) == (1, 0)
    assert shared_counts(preview) == shared_counts(done) == {original.id: (2, 0)}
    sync(a, b)
    sync(b, c)
    a.call("reindex")
    for store in stores:
        assert texts(store) == {original.id: [SECRET, "Noted."]}
        assert store.known() == ["The buyer is Kestrel Holdings."]
        store.core.forgetter.purge.wait()
        assert len(store.hits("Kestrel")) == 1
        assert not store.hits("walruses")


def test_a_fork_with_nothing_of_its_own_is_no_longer_listed_or_found(memd, home):
    original = Claude(home).user(SECRET)
    side = fork(home, original)
    memd.call("forget", session=side.id)
    assert [hit["session"] for hit in memd.hits("Kestrel")] == [session["id"] for session in memd.sessions()]
    assert list(texts(memd)) == [original.id]


def test_forgetting_a_forks_project_spares_an_original_in_another(memd, home):
    original = Claude(home).user("plan the ferry")
    fork(home, original, cwd="/home/dev/scratch").user("try the bridge")
    assert shared_counts(memd.call("forget", project="/home/dev/scratch")) == {original.id: (1, 0)}
    assert texts(memd) == {original.id: ["plan the ferry"]}


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.long_cases
def test_forgetting_an_original_takes_all_of_it_from_its_forks(stores, marked):
    a, b, _ = stores
    original = Claude(a.home).user(SECRET).assistant("Noted.")
    side = fork(a.home, original, marked=marked).user("another plan")
    side.write({"type": "custom-title", "customTitle": "Kestrel (Branch)"})
    sync(a, b)
    assert shared_counts(a.call("forget", session=original.id)) == {side.id: (0, 2)}
    sync(a, b)
    for store in (a, b):
        assert texts(store) == {side.id: ["another plan"]}
        assert store.known() == []
        assert store.sessions()[0]["title"] == "another plan"


def test_between_unmarked_forks_what_is_in_doubt_is_reported_as_kept(memd, home):
    first = Claude(home).user("one")
    second = fork(home, first, marked=False).user("two")
    third = fork(home, second, marked=False).user("three")
    first.user("more")
    assert shared_counts(memd.call("forget", session=second.id)) == {first.id: (1, 0), third.id: (1, 1)}
    assert texts(memd) == {first.id: ["one", "more"], third.id: ["one", "three"]}


@pytest.mark.parametrize("what", ["session", "message", "memory", "text"])
@pytest.mark.long_cases
def test_forks_of_forks_from_before_or_after_a_forget_bring_nothing_back(stores, what):
    a, b, _ = stores
    original = Claude(a.home).user(SECRET).assistant("Noted: Kestrel.")
    first = fork(a.home, original).user("another plan")
    before = fork(a.home, fork(a.home, first), last_time="2026-05-01T00:00:00Z")
    sync(a, b)
    (hit,) = a.hits("Kestrel", role="user", session=before.id)
    names = {"session": original.id, "message": hit["id"], "memory": a.memories()[0]["id"], "text": "kestrel"}
    a.call("forget", **{what: names[what]})
    later = fork(a.home, before, last_time="2099-01-01T00:00:00Z")
    a.settle()
    later.write({"type": "custom-title", "customTitle": "Kestrel Holdings (Branch)"})
    sync(a, b)
    for store in (a, b):
        assert "Kestrel" not in json.dumps(store.call("export")["rows"])
        assert store.known() == []
        assert texts(store)[later.id][-1] == "another plan"


def test_a_short_last_line_with_a_new_time_goes_with_the_history_before_it(memd, home):
    original = Claude(home).user("what is the code of the door?").assistant("4711")
    fork(home, fork(home, original), last_time="2026-05-01T00:00:00Z")
    memd.call("forget", session=original.id)
    assert texts(memd) == {}


def test_forgetting_a_fork_of_a_fork_touches_no_other_session(memd, home):
    original = Claude(home).user(SECRET).assistant("Noted.")
    first = fork(home, original).user("another plan")
    second = fork(home, first).user("a third plan")
    sibling = fork(home, first)
    before = texts(memd)
    assert shared_counts(memd.call("forget", session=second.id)).keys() == {original.id, first.id, sibling.id}
    del before[second.id]
    assert texts(memd) == before
    assert len(memd.known()) == 1


def test_the_same_words_in_another_session_stay_in_that_ones_forks(memd, home):
    said = "Run the whole test suite and tell me what fails, please."
    gone = Claude(home).user(said).assistant("Done.")
    other = Claude(home, day="2026-03-02").user(said).assistant("Done.")
    first = fork(home, other)
    early = fork(home, first)
    memd.call("forget", session=gone.id)
    late = fork(home, early)
    assert texts(memd) == {chat.id: [said, "Done."] for chat in (other, first, early, late)}


def test_an_original_that_is_read_after_its_fork_was_forgotten_is_whole(memd, home):
    original = Claude(home, path=home / "elsewhere.jsonl").user(SECRET)
    side = fork(home, original)
    assert memd.call("forget", session=side.id)["memories"] == 1
    fork(home, side)
    assert texts(memd) == {}
    Claude(home, name=original.id).write(original.path.read_bytes())
    assert texts(memd) == {original.id: [SECRET]}
    assert len(memd.known()) == 1


def test_raw_entries_lose_just_what_their_sessions_lose(memd, home):
    def put(chat):
        entries = [{"data": line} for line in chat.path.read_text().splitlines()]
        memd.call("records.put", entries=entries, session=chat.id, **where(chat))
        chat.path.unlink()

    def where(chat):
        return {"agent": "claude", "space": "default", "key": f".claude/projects/p/{chat.id}.jsonl"}

    def held(chat):
        return json.dumps(memd.call("records.get", **where(chat))["entries"])

    original = Claude(home).user(SECRET).assistant("Noted.")
    side = fork(home, original).user("a side question")
    first = fork(home, original).user("another plan")
    before = fork(home, first)
    after = fork(home, first)
    for chat in (first, before, after):
        chat.write({"type": "custom-title", "customTitle": "Kestrel (Branch)"})
    after.path = after.path.rename(home / "later.jsonl")
    for chat in (original, side, first, before):
        put(chat)
    memd.call("forget", session=side.id)
    assert held(side) == "[]"
    assert all(SECRET in held(chat) for chat in (original, first, before))
    memd.call("forget", session=original.id)
    put(after)
    for chat in (first, before, after):
        assert "Kestrel" not in held(chat)
        assert "another plan" in held(chat)


def test_the_command_names_the_session_that_keeps_or_loses_shared_messages(daemon, home):
    original = Claude(home).user(SECRET)
    side = fork(home, original).user("a side question")
    ids = {session["native_id"]: session["id"][:8] for session in daemon.sessions()}
    preview = home.cli("forget", "--session", side.id, "--preview").stdout
    assert f"Session {ids[original.id]} (claude) keeps 1 shared message." in preview
    done = home.cli("forget", "--session", original.id, "--yes").stdout
    assert f"Session {ids[side.id]} (claude) loses 1 shared message." in done


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.long_cases
def test_in_any_tree_of_forks_a_forget_takes_just_what_that_session_said(memd, home, seed):
    pick = random.Random(seed)
    chats = [Claude(home).user("said in 0")]
    for number in range(1, 6):
        chats.append(fork(home, pick.choice(chats)).user(f"said in {number}"))
    number = pick.randrange(len(chats))
    expected = {}
    for native_id, said in texts(memd).items():
        expected[native_id] = [text for text in said if text != f"said in {number}"]
    del expected[chats[number].id]
    memd.call("forget", session=chats[number].id)
    memd.call("reindex")
    assert texts(memd) == expected
