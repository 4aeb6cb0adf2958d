"""The raw entries that frameworks keep in memd: retries, export, and what forgetting does to them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.errors import Denied, Invalid
from memd.forget.entry_scrub import scrub_entry
from memd.forget.layouts import layout_of
from memd.forget.scrub import Scrubber
from tests.support.homes import API
from tests.support.writers import Claude

WHERE = {"agent": "claude", "space": "default"}


def put(memd, chat, *records, **whose):
    entries = [{"id": each.get("uuid"), "data": json.dumps(each)} for each in records]
    return memd.call(
        "records.put", key=f".claude/projects/p/{chat.id}.jsonl", entries=entries, session=chat.id, **WHERE, **whose
    )["count"]


def held(memd, **whose):
    where = WHERE | whose
    keys = [each["key"] for each in memd.call("records.list", **where)["keys"]]
    return [json.loads(each["data"]) for key in keys for each in memd.call("records.get", key=key, **where)["entries"]]


def test_a_batch_that_is_sent_again_adds_only_what_has_no_id_and_a_secret_stays_out_of_search(home, memd):
    chat = Claude(home)
    records = [chat.record("user", "walrus password=hunter2hunter2"), {"type": "tag", "tag": "x"}]
    assert [put(memd, chat, *records) for _ in range(2)] == [2, 1]
    assert held(memd) == [*records, records[1]] and memd.snippets("walrus") == ["walrus password=[REDACTED]"]
    assert memd.call("records.list", actor="guest", **WHERE)["keys"] == []


@pytest.mark.parametrize("what", [{"text": "Osprey"}, {"project": API}, {"actor": "owner"}])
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
        assert "Osprey" not in json.dumps(held(memd)) and "merger" not in json.dumps(held(memd))
        assert ("Fine." in json.dumps(held(memd))) == ("text" in what)
        memd.call("import", rows=rows)
    assert home.files_holding("Osprey") == []


def test_an_export_carries_the_entries_to_a_new_store(home, memd):
    chat = Claude(home)
    put(memd, chat, *(records := [chat.record("user", f"turn {number}") for number in range(450)]))
    rows = memd.call("export")["rows"]
    memd.stop()
    (home.data / "memd.duckdb").unlink()
    for some in (rows[:600], rows[600:], rows):
        assert memd.call("import", rows=some)["refused"] == []
    assert held(memd) == records


def test_bad_entries_and_excluded_projects_are_refused(home, memd):
    for entry, cause in (
        ({"data": "?", "base64": True}, "base64"),
        ({"data": "\ud800"}, "Unicode"),
        ({"data": "", "id": "\n"}, "id"),
    ):
        with pytest.raises(Invalid, match=cause):
            memd.call("records.put", key="k", entries=[entry], **WHERE)
    home.configure('[exclude]\nprojects = ["api"]')
    with pytest.raises(Denied):
        put(memd, chat := Claude(home), chat.record("user", "private"))
    assert held(memd) == []


@given(st.text('aé"\\\n 界', min_size=3).map(lambda text: f"<{text}>"), st.booleans(), st.integers(0, 1))
def test_a_scrubbed_entry_is_still_json_and_holds_the_text_in_no_form(secret, ascii, depth):
    inner = json.dumps({"text": secret}, ensure_ascii=ascii) if depth else f"before {secret} after"
    entry = json.dumps({"uuid": "1", "content": [{"text": inner}], "n": 3}, ensure_ascii=ascii).encode()
    scrubbed = json.loads(scrub_entry(entry, Scrubber(texts=[secret]), layout_of("claude")))
    assert (scrubbed["uuid"], scrubbed["n"]) == ("1", 3) and "<" not in json.dumps(scrubbed)
    assert scrub_entry(entry, Scrubber(texts=["absent"]), layout_of("claude")) is entry


def test_forgetting_a_message_or_an_actor_leaves_the_same_words_in_other_sessions(home, memd):
    words, chats = "Please close my account. I live in Lyon.", {}
    for name, actor in (("a", "ann"), ("b", "bob"), ("c", "cat")):
        chats[name] = chat = Claude(home)
        reply = chat.record("assistant", [{"type": "text", "text": f"You said: {words} Ref ZX9."}])
        put(memd, chat, chat.record("user", words), reply, actor=actor)
    memd.call("forget", actor="ann")
    memd.call("forget", message=memd.hits("account", actor="bob", role="user")[0]["id"])
    assert [each["message"]["content"] for each in held(memd, actor="bob")] == [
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


@pytest.mark.parametrize("text", ["sage", "ant", "2026", "ent", "USER"])
def test_a_short_text_is_cut_from_words_and_tool_input_and_never_from_a_frameworks_structure(text):
    def event(said, number):
        use = {"toolUseId": "sage1", "name": "send_message", "input": {said: number, "name": said}}
        blocks = [{"text": said}, {"toolUse": use}, {"image": {"source": {"data": "AAsage2026ant="}}}]
        record = {"message": {"role": "assistant", "content": blocks}, "message_id": 2026, "created_at": "2026-01-01"}
        payload = [{"conversational": {"role": "USER", "content": {"text": json.dumps(record)}}}]
        payload += [{"blob": json.dumps([json.dumps(record), "x"])}]
        return {"actorId": "tenant", "eventTimestamp": 1720260000, "branch": {"name": "sage"}, "payload": payload}

    scrubbed = scrub_entry(json.dumps(event(text, 2026)).encode(), Scrubber(texts=[text]), layout_of("agentcore"))
    assert json.loads(scrubbed) == event("[forgotten]", 0 if text == "2026" else 2026)
