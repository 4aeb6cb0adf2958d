"""What a forget of a memory, a session, a project or a string takes, and what it leaves."""

import json

import pytest

from memd.errors import Invalid
from tests.support.homes import API
from tests.support.writers import Claude

WORD = "Qx7osprey"


@pytest.mark.parametrize("what", ["text", "project", "actor", "memory"])
@pytest.mark.long_cases
def test_an_old_transcript_that_turns_up_later_is_covered(memd, home, what):
    memd.tell(f"My editor is {WORD}.", 2)
    named = {"text": WORD, "project": API, "actor": "owner", "memory": memd.memories()[0]["id"]}
    memd.call("forget", **{what: named[what]})
    Claude(home, day="2025-01-01").user(f"my editor is {WORD}")
    assert memd.known() == []
    assert not memd.hits(WORD)


def test_forgetting_a_memory_cuts_out_only_its_statement(memd):
    session = memd.tell("My name is Noor and I live in Bern. Please book a table.", 1)
    memd.call("forget", memory=memd.memories(query="Bern")[0]["id"])
    assert memd.said(session) == [("user", "My name is Noor and [forgotten]. Please book a table.")]
    assert memd.known() == ["My name is Noor."]
    assert "Bern" not in memd.sessions()[0]["title"]


def test_forgetting_a_memory_takes_a_title_that_repeats_it(memd, home):
    Claude(home).user("Never commit to main.").write({"type": "custom-title", "customTitle": "never commit to main"})
    memd.call("forget", memory=memd.memories()[0]["id"])
    memd.call("reindex")
    assert memd.sessions()[0]["title"] == "[forgotten]."


def test_forgetting_a_memory_leaves_the_same_rule_of_another_project(memd, home):
    Claude(home).user("Never commit to main.")
    Claude(home, "/home/dev/web").user("Never commit to main.")
    assert memd.call("forget", memory=memd.memories(project=API)[0]["id"])["memories"] == 1
    memd.call("reindex")
    assert [memory["project"] for memory in memd.memories()] == ["/home/dev/web"]


def test_a_forgotten_project_keeps_its_old_notes_out_but_takes_new_ones(memd):
    def import_note(text):
        return memd.call("import", rows=[{"type": "note", "values": [{"text": text}], "project": API}])["memories"]

    import_note("Old note")
    memd.call("forget", project=API)
    assert import_note("Old note") == 0
    assert import_note("New note") == 1


def test_a_memory_with_other_evidence_stays(memd):
    memd.tell("I live in Ghent.", 2)
    session = memd.tell("I live in Ghent.", 3)
    assert memd.call("forget", session=session["id"])["memories"] == 0
    assert [len(memory["evidence"]) for memory in memd.memories()] == [1]


def test_an_older_value_does_not_revive_when_the_newer_is_forgotten(memd):
    memd.tell("I live in Bern.", 1)
    sessions = [memd.tell("I live in Ghent.", month) for month in (2, 3)]
    for session in reversed(sessions):
        memd.call("forget", session=session["id"])
    assert memd.known() == []
    assert memd.known(state="archived") == ["I live in Bern."]


def test_a_session_takes_its_subagents_with_it(memd, home):
    chat = Claude(home).user("first part")
    Claude(home, path=chat.path.with_suffix("") / "subagents/agent-1.jsonl").user(f"look up {WORD}")
    assert memd.call("forget", session=chat.id)["messages"] == 2
    memd.call("reindex")
    assert memd.sessions() == []


def test_a_forgotten_session_can_go_on_without_its_old_title(memd, home):
    chat = Claude(home).user("first part").write({"type": "ai-title", "aiTitle": WORD})
    memd.call("forget", session=chat.id)
    chat.user("second part")
    memd.call("reindex")
    assert [(session["title"], session["messages"]) for session in memd.sessions()] == [("second part", 1)]


def test_a_string_is_forgotten_wherever_it_is_stored(memd, home):
    chat = Claude(home).user("hello")
    chat.tool("Bash", {}, "packed " * 999 + f"x{WORD}x")
    chat.write({"type": "custom-title", "customTitle": WORD})
    chat.tool("TodoWrite", {"todos": [{"content": f"call {WORD}", "status": "pending"}]}, "ok")
    memory = memd.edit(memd.call("memories.add", text=f"Buyer: {WORD}"), text="Buyer: secret")
    done = memd.call("forget", text=WORD)
    assert (done["memories"], done["messages"], done["titles"]) == (1, 2, 1)
    memd.call("reindex")
    assert WORD not in json.dumps(memd.call("export")["rows"])
    assert memd.history(memory) == ["Buyer: secret"]
    assert memd.sessions()[0]["title"] == "hello"


@pytest.mark.parametrize("params", [{}, {"text": "a"}, {"text": "   "}, {"actor": "a", "project": "/b"}])
def test_a_vague_request_erases_nothing(memd, params):
    memd.save("a b")
    with pytest.raises(Invalid):
        memd.call("forget", **params)
    assert memd.call("status")["messages"] == 1
