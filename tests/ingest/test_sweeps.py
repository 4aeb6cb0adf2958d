"""Looking through the agents' folders for new transcripts."""

from tests.support.homes import eventually
from tests.support.writers import Claude


def test_a_sweep_that_finds_nothing_new_touches_no_file(memd, home, monkeypatch):
    def modification_times():
        return {path: path.stat().st_mtime_ns for path in home.data.rglob("*")}

    def refuse_to_read(*_):
        raise AssertionError("a transcript was read again")

    for _ in range(20):
        Claude(home).user("hello")
    memd.settle()
    memd.settle()
    before = modification_times()
    monkeypatch.setattr("memd.ingest.reader_pool.read", refuse_to_read)
    for _ in range(3):
        assert memd.settle()["problems"] == []
    assert modification_times() == before


def test_a_subagents_folder_that_appears_later_is_found_unasked(memd, home):
    parent = Claude(home).user("audit it")
    (main,) = memd.sessions()
    Claude(home, name=parent.id, path=parent.path.with_suffix("") / "subagents/agent-a.jsonl").assistant("quagga")
    (hit,) = eventually(lambda: memd.hits("quagga"))
    assert memd.call("sessions.get", id=hit["session"])["session"]["parent"] == main["id"]
