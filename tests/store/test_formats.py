"""A store of each released format, which every later release must open whole. These files are never made again."""

import pytest
import zstandard

from memd.errors import Invalid
from memd.store.migrations import MIGRATIONS
from tests.support.folders import DATA
from tests.support.homes import API

STORES = sorted(DATA.glob("format-*.duckdb.zst"))


def test_each_format_has_its_store():
    assert len(STORES) == len(MIGRATIONS)


def test_a_store_of_format_1_opens_whole(memd, home):
    home.data.mkdir()
    unpack_format_1(home.data / "memd.duckdb")
    assert_has_all_of_format_1(memd)
    # A restore leaves out the tokens and the log of injections.
    assert memd.core.tokens.find("memd_" + "0" * 48).grant.actors == ("guest",)
    assert len(memd.call("recall.list")["injections"][0]["memories"]) == 2


def test_a_backup_of_format_1_is_restored_whole(memd, home):
    unpack_format_1(home / "backup.duckdb")
    memd.call("restore", path=str(home / "backup.duckdb"))
    assert_has_all_of_format_1(memd)


def unpack_format_1(path):
    path.write_bytes(zstandard.decompress(STORES[0].read_bytes()))


def assert_has_all_of_format_1(memd):
    assert_has_its_sessions(memd)
    assert_has_its_memories(memd)
    assert_has_its_raw_entries(memd)
    assert_watches_its_folder(memd)
    assert_keeps_out_what_it_kept_out(memd)


def assert_has_its_sessions(memd):
    sessions = {session["native_id"]: session for session in memd.sessions()}
    assert {name: memd.said(session) for name, session in sessions.items()} == {
        "first": [("user", "I live in Lyon.")],
        "second": [("user", "I moved to Porto.")],
        "third": [("user", "[forgotten]. Where is the changelog?")],
        "guest": [("user", "Die Brücke 東京" + " long" * 200)],
        "helper": [("tool", "Edit\nfile_path: /home/dev/api/walrus.py"), ("tool", "done")],
    }
    subagent = sessions["helper"]
    assert (subagent["title"], subagent["machine"], subagent["project"]) == ("Look for walruses", "desktop", API)
    assert subagent["parent"]
    assert memd.call("handoff", session=subagent["id"])["unfinished_calls"] == []
    assert [hit["actor"] for hit in memd.hits("brucke")] == ["guest"]


def assert_has_its_memories(memd):
    deploys, home_town = sorted(memd.memories(), key=lambda memory: memory["text"])
    assert memd.history(home_town) == ["I live in Lyon.", "I moved to Porto."]
    assert memd.call("memories.get", id=home_town["id"])["messages"][0]["time"] == "2025-02-01T10:00:00+00:00"
    assert memd.history(deploys) == [f"Deploys are on {day}." for day in ("Monday", "Friday", "Tuesday")]
    assert (deploys["kind"], deploys["pinned"], deploys["conflict"]) == ("decision", True, True)


def assert_has_its_raw_entries(memd):
    entries = memd.call("records.get", agent="app", space="s", key="log")["entries"]
    assert entries == [{"id": "1", "data": '{"a": 1}'}, {"id": "3", "data": "/w==", "base64": True}]


def assert_watches_its_folder(memd):
    sources = memd.call("sources.list")["sources"]
    assert ("/srv/sessions", "guest") in [(source["path"], source["actor"]) for source in sources]


def assert_keeps_out_what_it_kept_out(memd):
    """That store had a forgotten word, a pause and a forgotten statement."""
    for text, time in (("An osprey.", "2025-01-01T10:00:00Z"), ("In the pause.", "2025-05-01T10:00:00Z")):
        with pytest.raises(Invalid, match="Nothing was saved"):
            memd.save(text, session="late", time=time)
    memd.tell("I am allergic to kiwi.", 1)
    assert len(memd.memories()) == 2
