"""Storing and fetching the raw entries that frameworks keep in memd."""

import os

import pytest

from memd.errors import Denied, Invalid
from memd.protocol.grants import OWNER_GRANT
from tests.entries.claude_entries import WHERE, held, put
from tests.support.writers import Claude


def test_a_batch_that_is_sent_again_adds_only_what_has_no_id(home, memd):
    chat = Claude(home)
    with_id = chat.record("user", "walrus")
    without_id = {"type": "tag", "tag": "x"}
    assert put(memd, chat, with_id, without_id) == 2
    assert put(memd, chat, with_id, without_id) == 1
    assert held(memd) == [with_id, without_id, without_id]
    assert memd.snippets("walrus") == ["walrus"]


def test_a_secret_stays_in_its_entry_but_out_of_search(home, memd):
    chat = Claude(home)
    record = chat.record("user", "walrus password=hunter2hunter2")
    put(memd, chat, record)
    assert held(memd) == [record]
    assert memd.snippets("walrus") == ["walrus password=[REDACTED]"]


def test_an_actor_does_not_see_anothers_keys(home, memd):
    put(memd, Claude(home), {"type": "tag", "tag": "x"})
    assert memd.call("records.list", actor="guest", **WHERE)["keys"] == []


def test_an_export_carries_the_entries_to_a_new_store(home, memd):
    chat = Claude(home)
    records = [chat.record("user", f"turn {number}") for number in range(450)]
    put(memd, chat, *records)
    rows = memd.call("export")["rows"]
    memd.stop()
    (home.data / "memd.duckdb").unlink()
    for some in (rows[:600], rows[600:], rows):
        assert memd.call("import", rows=some)["refused"] == []
    assert held(memd) == records


def test_a_malformed_entry_is_refused(memd):
    entries_by_cause = {
        "base64": {"data": "?", "base64": True},
        "Unicode": {"data": "\ud800"},
        "id": {"data": "", "id": "\n"},
    }
    for cause, entry in entries_by_cause.items():
        with pytest.raises(Invalid, match=cause):
            memd.call("records.put", key="k", entries=[entry], **WHERE)
    assert held(memd) == []


def test_the_entries_of_an_excluded_project_are_refused(home, memd):
    home.configure('[exclude]\nprojects = ["api"]')
    chat = Claude(home)
    with pytest.raises(Denied):
        put(memd, chat, chat.record("user", "private"))
    assert held(memd) == []


def test_calls_that_are_made_together_give_what_each_gives_alone(memd):
    def each(method, calls):
        return dispatch_each(OWNER_GRANT, method, [{"agent": "app", "space": "s"} | call for call in calls])

    def put(key, data):
        return {"key": key, "entries": [{"id": "1", "data": data}], "overwrite": True}

    dispatch_each = memd.core.dispatch.__self__.dispatch_each
    large = os.urandom(200_000).hex()
    assert each("records.put", [put("a", "ant"), put("b", large), put("c", "cat")]) == [{"count": 1}] * 3
    *stored, refused = each("records.put", [put("a", "ape"), put("a", "auk"), put("", "nameless")])
    assert stored == [{"count": 1}] * 2
    assert isinstance(refused, Invalid)
    pages = each("records.get", [{"key": key} for key in "abcda"])
    assert [[entry["data"] for entry in page["entries"]] for page in pages] == [["auk"], [large], ["cat"], [], ["auk"]]
