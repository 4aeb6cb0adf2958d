"""Backups, the copy of the memories, and a damaged store."""

import os
import shutil
import stat

import duckdb
import pytest

from homes import eventually
from memd.errors import Conflict, Invalid, Unavailable
from memd.server import backups
from writers import Claude

LYON = "I live in Lyon."


def fill(memd):
    memd.tell(LYON, 1, session="home")
    memd.save("The osprey project is late.", "The heron project is early.", session="work")
    memd.call("memories.add", text="Deploys are on Monday.")
    memd.call("records.put", agent="app", space="s", key="k", entries=[{"data": '"an osprey"'}, {"data": '"a heron"'}])


def held(memd):
    return [each["data"] for each in memd.call("records.get", agent="app", space="s", key="k")["entries"]]


def test_a_backup_comes_back_in_a_new_home_with_its_sources_and_without_its_tokens(memd, home):
    fill(memd)
    memd.call("sources.add", path=str(home.tmp), actor="guest")
    memd.token()
    before = memd.memories(), [(each, memd.said(each)) for each in memd.sessions()], held(memd)
    path = memd.call("backup", path=str(home.path))["path"]
    assert stat.S_IMODE(os.stat(path).st_mode) == 0o600
    with pytest.raises(Conflict, match="exists already"):
        memd.call("backup", path=path)
    memd.stop()
    shutil.rmtree(home.data)
    assert memd.call("restore", path=path) == {"path": path, "messages": 3, "memories": 2, "unreadable": 0}
    assert (memd.memories(), [(each, memd.said(each)) for each in memd.sessions()], held(memd)) == before
    assert memd.call("restore", path=path)["messages"] == 0
    assert memd.snippets("heron") and memd.call("tokens.list")["tokens"] == []
    assert "guest" in [each["actor"] for each in memd.call("sources.list")["sources"]]


def test_a_restore_brings_back_nothing_forgotten_even_after_the_store_is_lost_and_keeps_later_work(memd, home):
    fill(memd)
    memd.call("backup", path=str(outside := home / "old.duckdb"))
    own = memd.call("backup")["path"]
    memd.call("forget", text="osprey")
    memd.call("forget", memory=memd.memories(query="Lyon")[0]["id"])
    assert not home.files_holding("osprey") and not home.files_holding("Lyon")
    memd.stop()
    (home.data / "memd.duckdb").unlink()
    memd.edit(memd.memories()[0], text="Deploys are on Friday.")
    for path in (str(outside), None):
        assert memd.call("restore", path=path)["path"] == (path or own)
        assert (memd.known(), memd.snippets("project Lyon")) == (
            ["Deploys are on Friday."],
            ["The heron project is early."],
        )
    assert held(memd)[1] == '"a heron"' and "osprey" not in held(memd)[0]
    assert not home.files_holding("osprey") and not home.files_holding("Lyon")


def test_the_memories_are_copied_unasked(memd, home, monkeypatch):
    monkeypatch.setattr(backups, "_FIRST_SECONDS", 0.05)
    monkeypatch.setattr(backups, "_EVERY_SECONDS", 0.05)
    fill(memd)
    eventually(lambda: "memories.duckdb" in home.files_holding("Deploys"))
    assert "memories.duckdb" not in home.files_holding("heron")


@pytest.mark.parametrize("content", [b"", b"junk" * 5000, None], ids=["empty", "junk", "cut short"])
def test_a_damaged_store_is_set_aside_and_the_memories_and_transcripts_come_back(memd, home, content):
    Claude(home).user("The heron project is early.").user("The osprey project is late.")
    memd.call("memories.add", text="Deploys are on Monday.")
    memd.call("forget", text="osprey")
    memd.stop()
    path = home.data / "memd.duckdb"
    path.write_bytes(content := path.read_bytes()[:20_000] if content is None else content)
    (problem,) = memd.settle()["problems"]
    assert "memd restore" in problem["reason"] and open(problem["path"], "rb").read() == content  # noqa: SIM115
    assert (memd.known(), memd.snippets("project")) == (["Deploys are on Monday."], ["The heron project is early."])


def test_what_can_be_read_of_a_store_with_a_bad_block_is_restored(memd, home):
    for number in range(3):
        memd.save(
            *(f"Line {number} {n} " + os.urandom(40).hex() for n in range(4000)), session=f"s{number}", role="tool"
        )
    memd.settle()
    memd.stop()
    raw = bytearray((path := home.data / "memd.duckdb").read_bytes())
    raw[raw.rindex(b"Line 2 3000 ")] ^= 1
    path.write_bytes(raw)
    with pytest.raises(Unavailable, match=r"is damaged.*memd doctor"):
        memd.hits('"Line 2 3000"')
    (fix,) = (each["fix"] for each in memd.call("doctor")["findings"] if each["level"] == "fault")
    assert fix == f"memd stop && mv -n {path} {path}.damaged && memd restore {path}.damaged"
    memd.stop()
    done = memd.call("restore", path=str(path.rename(f"{path}.damaged")))
    assert done["messages"] + done["unreadable"] == 12_000 and done["messages"] > 6000


def test_a_file_that_is_no_backup_or_a_newer_one_is_refused_untouched(memd, home):
    (home / "notes.txt").write_text("Hello.")
    with pytest.raises(Invalid, match="not a backup"):
        memd.call("restore", path=str(home / "notes.txt"))
    with duckdb.connect(path := memd.call("backup", path=str(home / "new.duckdb"))["path"]) as sql:
        sql.execute("UPDATE counters SET format = 99")
    with pytest.raises(Unavailable, match=f"{path} has format 99"):
        memd.call("restore", path=path)


def test_the_commands_back_up_and_restore_and_a_stop_copies_the_memories(home):
    home.cli("remember", "Deploys are on Monday.")
    assert "does not reach it" in home.cli("backup", "here.duckdb").stderr
    home.cli("remember", "The key is blue.")
    home.cli("stop")
    assert "memories.duckdb" in home.files_holding("blue")
    shutil.rmtree(home.data)
    assert "no backup of its own" in home.cli("restore").stderr
    assert "0 messages and 1 memory" in home.cli("restore", "here.duckdb").stdout
