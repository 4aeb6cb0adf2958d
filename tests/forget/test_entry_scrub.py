"""Taking words out of one raw entry, by the layouts that the source plugins declare."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.forget.entry_scrub import scrub_entry
from memd.forget.layouts import Layout, layout_of
from memd.forget.scrub import Scrubber
from memd.ingest.source import EntryLayout


def scrub(entry, text, layout):
    return json.loads(scrub_entry(json.dumps(entry).encode(), Scrubber(texts=[text]), layout))


@given(st.text('aé"\\\n 界', min_size=3), st.booleans(), st.booleans())
def test_a_text_goes_in_whatever_way_it_is_escaped(characters, as_ascii, is_in_json):
    secret = f"<{characters}>"
    inner = json.dumps({"text": secret}, ensure_ascii=as_ascii) if is_in_json else f"before {secret} after"
    entry = json.dumps({"uuid": "1", "content": [{"text": inner}], "n": 3}, ensure_ascii=as_ascii).encode()
    scrubbed = json.loads(scrub_entry(entry, Scrubber(texts=[secret]), layout_of("claude")))
    assert "<" not in json.dumps(scrubbed)
    assert (scrubbed["uuid"], scrubbed["n"]) == ("1", 3)
    assert scrub_entry(entry, Scrubber(texts=["absent"]), layout_of("claude")) is entry


@pytest.mark.parametrize("text", ["sage", "ant", "2026", "ent", "USER"])
@pytest.mark.parametrize("agent", ["agentcore", "not installed"])
def test_a_short_text_is_cut_from_everything_but_a_frameworks_structure(text, agent):
    def event(said, number):
        use = {"toolUseId": "sage1", "name": "send_message", "input": {said: number, "name": said}}
        blocks = [{"text": said}, {"toolUse": use}, {"image": {"source": {"data": "AAsage2026ant="}}}]
        record = {"message": {"role": "assistant", "content": blocks}, "message_id": 2026, "created_at": "2026-01-01"}
        payload = [{"conversational": {"role": "USER", "content": {"text": json.dumps(record)}}}]
        payload += [{"blob": json.dumps([json.dumps(record), "x"])}]
        return {"actorId": "tenant", "eventTimestamp": 1720260000, "branch": {"name": "sage"}, "payload": payload}

    scrubbed = scrub_entry(json.dumps(event(text, 2026)).encode(), Scrubber(texts=[text]), layout_of(agent))
    assert json.loads(scrubbed) == event("[forgotten]", 0 if text == "2026" else 2026)


def test_with_no_layout_only_ids_types_and_times_are_structure():
    structure = {"id": "ant", "parentUuid": "ant", "mediaType": "ant", "created_at": "ant"}
    assert scrub(structure | {"role": "ant"}, "ant", Layout("app", {})) == structure | {"role": "[forgotten]"}


@pytest.mark.parametrize(("agent", "left"), [("own", "ant"), ("other", "[forgotten]"), ("not installed", "ant")])
def test_a_sources_structure_is_not_spared_in_the_entries_of_one_with_its_own_layout(agent, left):
    declared = {"own": EntryLayout(structure_keys=("*kind",)), "other": EntryLayout()}
    assert scrub({"stepKind": "ant"}, "ant", Layout(agent, declared)) == {"stepKind": left}


@pytest.mark.parametrize("agent", ["claude", "strands", "agentcore", "not installed"])
@pytest.mark.parametrize("key", ["input", "state", "json", "custom", "toolUseResult", "structuredContent"])
def test_a_free_part_of_any_framework_is_free_in_every_agents_entries(agent, key):
    scrubbed = scrub({key: {"ant": 1, "id": "ant"}}, "ant", layout_of(agent))
    assert scrubbed == {key: {"[forgotten]": 1, "id": "[forgotten]"}}


def test_a_claude_line_keeps_its_structure():
    line = {"cwd": "/ant", "gitBranch": "ant", "permissionMode": "ant", "message": {"role": "assistant"}}
    assert scrub(line, "ant", layout_of("claude")) == line


def test_memds_mark_keeps_its_actor_inside_a_strands_agents_state():
    entry = {"state": {"memd": {"actor": "ant", "project": "/ant"}}}
    assert scrub(entry, "ant", layout_of("strands")) == entry


def test_a_layout_refuses_a_string_in_place_of_its_keys():
    with pytest.raises(TypeError, match="tuple"):
        EntryLayout(free_keys="input")
