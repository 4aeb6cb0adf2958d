"""Taking words out of one raw entry, by the layouts that the source plugins declare."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.forget.entry_scrub import scrub_entry
from memd.forget.layouts import Layout, installed_layout
from memd.forget.scrub import Scrubber
from memd.ingest.source import EntryLayout


def scrub(entry, text, layout):
    return json.loads(scrub_entry(json.dumps(entry).encode(), Scrubber(texts=[text]), layout))


@given(st.text('aé"\\\n 界', min_size=3), st.booleans(), st.booleans())
def test_a_text_goes_in_whatever_way_it_is_escaped(characters, as_ascii, is_in_json):
    secret = f"<{characters}>"
    inner = json.dumps({"text": secret}, ensure_ascii=as_ascii) if is_in_json else f"before {secret} after"
    entry = json.dumps({"uuid": "1", "content": [{"text": inner}], "n": 3}, ensure_ascii=as_ascii).encode()
    scrubbed = json.loads(scrub_entry(entry, Scrubber(texts=[secret]), installed_layout()))
    assert "<" not in json.dumps(scrubbed)
    assert (scrubbed["uuid"], scrubbed["n"]) == ("1", 3)
    assert scrub_entry(entry, Scrubber(texts=["absent"]), installed_layout()) is entry


@pytest.mark.parametrize("text", ["sage", "ant", "2026", "ent", "USER"])
def test_a_short_text_is_cut_from_everything_but_a_frameworks_structure(text):
    def event(said, number):
        use = {"toolUseId": "sage1", "name": "send_message", "input": {said: number, "name": said}}
        blocks = [{"text": said}, {"toolUse": use}, {"image": {"source": {"data": "AAsage2026ant="}}}]
        record = {"message": {"role": "assistant", "content": blocks}, "message_id": 2026, "created_at": "2026-01-01"}
        payload = [{"conversational": {"role": "USER", "content": {"text": json.dumps(record)}}}]
        payload += [{"blob": json.dumps([json.dumps(record), "x"])}]
        return {"actorId": "tenant", "eventTimestamp": 1720260000, "branch": {"name": "sage"}, "payload": payload}

    scrubbed = scrub_entry(json.dumps(event(text, 2026)).encode(), Scrubber(texts=[text]), installed_layout())
    assert json.loads(scrubbed) == event("[forgotten]", 0 if text == "2026" else 2026)


def test_with_no_layout_only_ids_types_and_times_are_structure():
    structure = {"id": "ant", "parentUuid": "ant", "mediaType": "ant", "created_at": "ant"}
    assert scrub(structure | {"role": "ant"}, "ant", Layout([])) == structure | {"role": "[forgotten]"}


def test_a_declared_ending_spares_every_key_that_ends_so():
    layout = Layout([EntryLayout(structure_keys=("*kind",))])
    assert scrub({"stepKind": "ant", "kinds": "ant"}, "ant", layout) == {"stepKind": "ant", "kinds": "[forgotten]"}


@pytest.mark.parametrize("key", ["input", "state", "json", "custom", "toolUseResult", "structuredContent"])
def test_nothing_is_structure_in_a_free_part(key):
    scrubbed = scrub({key: {"ant": 1, "id": "ant"}}, "ant", installed_layout())
    assert scrubbed == {key: {"[forgotten]": 1, "id": "[forgotten]"}}


def test_a_claude_line_keeps_its_structure():
    line = {"cwd": "/ant", "gitBranch": "ant", "permissionMode": "ant", "message": {"role": "assistant"}}
    assert scrub(line, "ant", installed_layout()) == line


def test_memds_mark_keeps_its_actor_inside_a_strands_agents_state():
    entry = {"state": {"memd": {"actor": "ant", "project": "/ant"}}}
    assert scrub(entry, "ant", installed_layout()) == entry


def test_a_layout_refuses_a_string_in_place_of_its_keys():
    with pytest.raises(TypeError, match="tuple"):
        EntryLayout(free_keys="input")
