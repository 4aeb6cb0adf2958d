"""A store of each released format, which every later release must open whole. These files are never made again."""

import pytest
import zstandard

from memd.errors import Invalid
from memd.store import tokens
from memd.store.migrations import MIGRATIONS
from tests.support.folders import DATA
from tests.support.homes import API

STORES = sorted(DATA.glob("format-*.duckdb.zst"))


def test_each_format_has_its_store():
    assert len(STORES) == len(MIGRATIONS)


@pytest.mark.parametrize("way", ["opened", "restored"])
def test_a_store_of_format_1_is_whole(memd, home, way):
    home.data.mkdir()
    path = home.data / "memd.duckdb" if way == "opened" else home / "backup.duckdb"
    path.write_bytes(zstandard.decompress(STORES[0].read_bytes()))
    if way == "restored":
        memd.call("restore", path=str(path))
    sessions = {each["native_id"]: each for each in memd.sessions()}
    assert {name: memd.said(each) for name, each in sessions.items()} == {
        "first": [("user", "I live in Lyon.")],
        "second": [("user", "I moved to Porto.")],
        "third": [("user", "[forgotten]. Where is the changelog?")],
        "guest": [("user", "Die Brücke 東京" + " long" * 200)],
        "helper": [("tool", "Edit\nfile_path: /home/dev/api/walrus.py"), ("tool", "done")],
    }
    helper = sessions["helper"]
    assert (helper["title"], helper["machine"], helper["project"]) == ("Look for walruses", "desktop", API)
    assert helper["parent"] and memd.call("handoff", session=helper["id"])["unfinished_calls"] == []
    assert [each["actor"] for each in memd.hits("brucke")] == ["guest"]

    deploys, home_town = sorted(memd.memories(), key=lambda each: each["text"])
    assert memd.history(home_town) == ["I live in Lyon.", "I moved to Porto."]
    assert memd.call("memories.get", id=home_town["id"])["messages"][0]["time"] == "2025-02-01T10:00:00+00:00"
    assert memd.history(deploys) == [f"Deploys are on {day}." for day in ("Monday", "Friday", "Tuesday")]
    assert (deploys["kind"], deploys["pinned"], deploys["conflict"]) == ("decision", True, True)
    entries = memd.call("records.get", agent="app", space="s", key="log")["entries"]
    assert entries == [{"id": "1", "data": '{"a": 1}'}, {"id": "3", "data": "/w==", "base64": True}]
    assert ("/srv/sessions", "guest") in [(s["path"], s["actor"]) for s in memd.call("sources.list")["sources"]]

    for text, time in (("An osprey.", "2025-01-01T10:00:00Z"), ("In the pause.", "2025-05-01T10:00:00Z")):
        with pytest.raises(Invalid, match="Nothing was saved"):
            memd.save(text, session="late", time=time)
    memd.tell("I am allergic to kiwi.", 1)
    assert len(memd.memories()) == 2
    if way == "opened":
        assert [each.grant.actors for each in tokens.find(memd.core.db, "memd_" + "0" * 48)] == [("guest",)]
        assert len(memd.call("recall.list")["injections"][0]["memories"]) == 2
