"""What the socket offers a client that browses: prefixes, what is recent, trees, pages and notices of change."""

import json
import socket
from datetime import date

import pytest

from memd.errors import Conflict, Invalid, Unavailable
from memd.system.paths import Paths
from tests.support import demo
from tests.support.homes import API

PORT = "Our staging database is on port 5433."


@pytest.mark.parametrize(
    "word", ["migration", "running", "libraries", "Zürich", "getUserById", "authorization", "happiness", "crème"]
)
def test_every_start_of_a_word_finds_and_highlights_it(memd, word):
    memd.save(f"one {word} here", "nothing of the kind", role="assistant")
    memd.call("memories.add", text=f"Note {word} well.")
    for end in range(2, len(word) + 1):
        found = memd.call("search", query=word[:end], prefix=True)
        (hit,) = found["hits"]
        assert hit["highlights"][0][0] == 4, word[:end]
        assert len(found["memories"]) == memd.call("memories.list", query=word[:end], prefix=True)["total"] == 1


def test_only_an_unfinished_last_word_is_a_prefix_and_the_word_itself_comes_first(memd):
    for text in ("a red door", "a redis door", "a reddish door", "a red window"):
        memd.save(text, session=text)
    assert memd.snippets("door red", prefix=True)[0] == "a red door"
    assert memd.snippets("redi", prefix=True) == ["a redis door"]
    assert [memd.snippets(query, prefix=True) for query in ("redd ", '"redd"', "redd zebra")] == [[], [], []]
    assert memd.snippets("redd") == []


def test_recent_gives_the_last_words_of_each_session_within_the_filters(home, memd):
    demo.write(home)
    memd.settle()

    def recent(**filters):
        return [hit["snippet"][:16] for hit in memd.call("recent", limit=2, **filters)["hits"]]

    assert recent() == ["I changed the de", "TODO: remove Red"]
    assert recent(agent="codex", role="user") == ["Our staging data", "The cart badge l"]
    assert recent(since="2030") == []


def test_names_and_usage_sum_up_the_store(memd):
    memd.save("a", "b", agent="one", project=API, time="2026-03-01T23:59:59Z")
    memd.save("c", agent="two", actor="guest", time="2026-03-02T00:00:00Z")
    memd.save("from a clock that is wrong", agent="two", time=f"{date.today().year + 2}-01-01T00:00:00Z")
    memd.call("memories.add", text="Alpha holds.", project="/home/dev/shop")
    memd.settle()
    assert memd.call("names") == {
        "agents": ["two", "one"],
        "projects": [API, "/home/dev/shop"],
        "actors": ["owner", "guest"],
    }
    usage = memd.call("usage")
    assert [tuple(each.values()) for each in usage["activity"]] == [("2026-03-01", "one", 2), ("2026-03-02", "two", 1)]
    assert usage["disk"]["store"] > 0 and usage["disk"]["keywords"] > 0 and usage["disk"]["vectors"] == 0


def test_a_tree_puts_subagents_after_their_parent_and_keeps_orphans(home, memd):
    demo.write(home)
    orphan = home / ".claude/projects/-x/00000009-0000-4000-8000-000000000000/subagents/agent-b.jsonl"
    demo.Chat(home, 9, API, 1, path=orphan, isSidechain=True).user("An orphan's task", agentId="b")
    memd.settle()
    listed = memd.call("sessions.list", tree=True, limit=3)["sessions"]
    assert [each["title"][:10] for each in listed] == ["An orphan'", "Our stagin", "The job qu", "Find every"]
    assert memd.sessions(parent=listed[2]["id"]) == listed[3:]
    assert memd.sessions(title="REDIS job") == memd.sessions(title=listed[2]["id"][:8]) == listed[2:3]
    assert memd.sessions(title="%' OR '") == []


def test_a_page_starts_at_any_index_from_either_end(memd):
    session = memd.save(*"abcde")
    pages = [memd.call("sessions.get", id=session["id"], start=start, limit=2) for start in (1, -1, -9, 9)]
    assert [(page["start"], "".join(m["text"] for m in page["messages"])) for page in pages] == [
        (1, "bc"),
        (4, "e"),
        (0, "ab"),
        (5, ""),
    ]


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


def test_a_subscriber_hears_of_each_kind_of_change_and_of_the_daemons_end(daemon):
    daemon.settle()
    changes = daemon.client.subscribe()
    memory = daemon.call("memories.add", text="Alpha holds.")
    assert next(changes) == {"sessions": [], "memories": [memory["id"]], "everything": False}
    for text in ("streaming", "streaming on"):
        turn = {"role": "assistant", "text": text, "native_id": "1"}
        session = daemon.call("turns.save", session="chat", messages=[turn])["session"]
        assert next(changes)["sessions"] == [session["id"]]
    daemon.call("forget", memory=memory["id"])
    assert any(change["everything"] for change in changes)
    daemon.stop()
    with pytest.raises(Unavailable):
        list(changes)


def test_a_subscriber_that_never_reads_holds_up_nobody_and_can_still_call(daemon):
    daemon.settle()
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(Paths().socket)
        link.sendall(b'{"jsonrpc": "2.0", "id": 1, "method": "subscribe"}\n' * 2)
        assert json.loads((lines := link.makefile("rb")).readline())["result"] == {}
        daemon.call("import", rows=[{"type": "note", "values": [{"text": f"note {n}"}]} for n in range(300)])
        assert any(json.loads(line).get("params", {}).get("everything") for line in lines)
        link.sendall(b'{"jsonrpc": "2.0", "id": 2, "method": "status"}\n')
        assert next(reply for line in lines if (reply := json.loads(line)).get("id"))["result"]["memories"] == 300
