"""The daemon frees its caches when nobody uses it, and answers as before."""

from memd.index import indexer
from memd.runtime import rest
from tests.support.homes import API, eventually
from tests.support.writers import Claude


def test_a_daemon_rests_once_after_each_use_and_then_knows_as_much(memd, home, monkeypatch):
    monkeypatch.setattr(rest, "IDLE_SECONDS", 0.2)
    Claude(home).user("Add a retry to the uploader").tool("Edit", {"file_path": f"{API}/upload.py"}, "ok")
    rests = []
    memd.core.rest.rested.subscribe(lambda: rests.append(True))
    memd.settle()
    before = memd.call("episodes", project=API)
    for _ in range(2):
        rests.clear()
        assert memd.call("episodes", project=API) == before
        assert eventually(lambda: rests)
    assert before["episodes"][0]["files"] == ["upload.py"]


def test_a_daemon_in_use_frees_its_memory_after_a_backlog(memd, monkeypatch):
    monkeypatch.setattr(indexer, "_BACKLOG_MESSAGES", 550)
    rests = []
    memd.core.rest.rested.subscribe(lambda: rests.append(True))
    memd.settle()
    memd.save(*(f"line {number}" for number in range(600)), role="tool")
    assert eventually(lambda: memd.hits("599") and rests)
