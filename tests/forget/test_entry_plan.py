"""Which raw entries a forget changes, and which it leaves."""

import json

import pytest

from tests.entries.claude_entries import held, put
from tests.support.homes import API
from tests.support.writers import Claude


@pytest.mark.parametrize("what", [{"text": "Osprey"}, {"project": API}, {"actor": "owner"}])
@pytest.mark.long_cases
def test_what_is_forgotten_stays_out_of_the_entries_also_after_an_import(home, memd, what):
    chat = Claude(home)
    prompt = "The Osprey merger closes on Friday, " + "and more " * 40
    echoes = [
        {"type": "last-prompt", "lastPrompt": prompt[:60] + "…"},
        {"type": "blob", "json": json.dumps({"a": prompt})},
    ]
    put(memd, chat, chat.record("user", prompt), *echoes, chat.record("assistant", [{"type": "text", "text": "Fine."}]))
    rows = memd.call("export")["rows"]
    memd.call("forget", **what)
    for _ in range(2):
        assert "Osprey" not in json.dumps(held(memd))
        assert "merger" not in json.dumps(held(memd))
        assert ("Fine." in json.dumps(held(memd))) == ("text" in what)
        memd.call("import", rows=rows)
    assert home.files_holding("Osprey") == []


def test_forgetting_a_message_or_an_actor_leaves_the_same_words_in_other_sessions(home, memd):
    words = "Please close my account. I live in Lyon."
    for actor in ("ann", "bob", "cat"):
        chat = Claude(home)
        reply = chat.record("assistant", [{"type": "text", "text": f"You said: {words} Ref ZX9."}])
        put(memd, chat, chat.record("user", words), reply, actor=actor)
    memd.call("forget", actor="ann")
    memd.call("forget", message=memd.hits("account", actor="bob", role="user")[0]["id"])
    assert [record["message"]["content"] for record in held(memd, actor="bob")] == [
        "[forgotten]",
        [{"type": "text", "text": "You said: [forgotten] Ref ZX9."}],
    ]
    assert json.dumps(held(memd, actor="cat")).count(words) == 2


def test_forgetting_a_session_leaves_the_entries_of_its_namesake_in_another_project(memd):
    def where(space):
        return {"agent": "agentcore", "space": space, "key": "agentcore-events/s"}

    for space in ("one", "two"):
        said = {"conversational": {"role": "USER", "content": {"text": "Hello"}}}
        event = {"memoryId": space, "sessionId": "s", "eventId": "1", "eventTimestamp": 1.7e9, "payload": [said]}
        memd.call("records.put", entries=[{"data": json.dumps(event)}], session="s", project=space, **where(space))
    memd.call("forget", session=memd.sessions(project="one")[0]["id"])
    assert [len(memd.call("records.get", **where(space))["entries"]) for space in ("one", "two")] == [0, 1]
