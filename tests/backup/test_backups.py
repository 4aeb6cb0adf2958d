"""`memd backup` and `memd restore`."""

import os
import shutil
import stat
from pathlib import Path

import duckdb
import pytest
import zstandard

from memd.backup import frames, mirror
from memd.errors import Conflict, Invalid, Unavailable
from tests.backup.damage import lose_data_folder
from tests.support.homes import eventually

LYON = "I live in Lyon."


def fill(memd):
    memd.tell(LYON, 1, session="home")
    memd.save("The osprey project is late.", "The heron project is early.", session="work")
    memd.call("memories.add", text="Deploys are on Monday.")
    memd.call("records.put", agent="app", space="s", key="k", entries=[{"data": '"an osprey"'}, {"data": '"a heron"'}])


def raw_entries(memd):
    return [entry["data"] for entry in memd.call("records.get", agent="app", space="s", key="k")["entries"]]


def contents(memd):
    sessions = [(session, memd.said(session)) for session in memd.sessions()]
    return memd.memories(), sessions, raw_entries(memd)


def back_up_and_lose_the_rest(memd):
    """Return the path of a backup that is all that is left."""
    path = memd.call("backup", path=str(memd.home.path))["path"]
    lose_data_folder(memd)
    return path


def test_a_backup_comes_back_whole_in_a_new_home(memd):
    fill(memd)
    before = contents(memd)
    path = back_up_and_lose_the_rest(memd)
    assert memd.call("restore", path=path) == {"path": path, "messages": 3, "memories": 2, "unreadable": 0}
    assert contents(memd) == before
    assert memd.call("restore", path=path)["messages"] == 0
    assert memd.snippets("heron")


def test_a_backup_holds_the_sources_but_no_token(memd, home):
    memd.call("sources.add", path=str(home.tmp), actor="guest")
    memd.token()
    memd.call("restore", path=back_up_and_lose_the_rest(memd))
    assert memd.call("tokens.list")["tokens"] == []
    assert "guest" in [source["actor"] for source in memd.call("sources.list")["sources"]]


def test_only_its_user_can_read_a_backup(memd, home):
    path = memd.call("backup", path=str(home.path))["path"]
    assert stat.S_IMODE(os.stat(path).st_mode) == 0o600


def test_a_backup_replaces_no_file(memd, home):
    path = memd.call("backup", path=str(home.path))["path"]
    with pytest.raises(Conflict, match="exists already"):
        memd.call("backup", path=path)


def test_a_restore_undoes_neither_a_forget_nor_later_work_even_after_the_store_is_lost(memd, home, store):
    fill(memd)
    outside = str(home / "old.duckdb")
    memd.call("backup", path=outside)
    own = memd.call("backup")["path"]
    memd.call("forget", text="osprey")
    memd.call("forget", memory=memd.memories(query="Lyon")[0]["id"])
    assert home.files_holding("osprey") == []
    assert home.files_holding("Lyon") == []
    memd.stop()
    store.unlink()
    memd.edit(memd.memories()[0], text="Deploys are on Friday.")
    for path in (outside, None):
        assert memd.call("restore", path=path)["path"] == (path or own)
        assert memd.known() == ["Deploys are on Friday."]
        assert memd.snippets("project Lyon") == ["The heron project is early."]
    scrubbed, untouched = raw_entries(memd)
    assert "osprey" not in scrubbed
    assert untouched == '"a heron"'
    assert home.files_holding("osprey") == []
    assert home.files_holding("Lyon") == []


def test_a_forget_reaches_the_backup_and_the_second_copy(memd, home):
    fill(memd)
    backup = memd.call("backup")["path"]
    memd.call("forget", text="osprey")
    memd.stop()
    (copy,) = mirror.folders(home.data)
    for raw in (Path(backup).read_bytes(), b"".join(file.read_bytes() for file in mirror.files(copy))):
        unpacked = b"".join(map(zstandard.decompress, frames.payloads(raw)))
        assert b"heron" in unpacked
        assert b"osprey" not in unpacked + raw


@pytest.mark.long
def test_one_bad_block_of_a_backup_costs_nothing(memd, home):
    memd.save(*(f"Line {number} " + os.urandom(200).hex() for number in range(1000)), role="tool")
    healthy = Path(memd.call("backup")["path"]).read_bytes()
    for at in (100, *range(20_000, len(healthy), 2 * 2**18), len(healthy) - 64):
        lose_data_folder(memd)
        (home / "damaged.duckdb").write_bytes(healthy[:at] + b"\xff" * 64 + healthy[at + 64 :])
        restored = memd.call("restore", path=str(home / "damaged.duckdb"))
        assert (restored["messages"], restored["unreadable"]) == (1000, 0), at


@pytest.mark.long
def test_what_can_be_read_of_a_damaged_store_without_a_copy_is_restored(memd, home):
    for number in range(3):
        lines = (f"Line {number} {n} " + os.urandom(40).hex() for n in range(4000))
        memd.save(*lines, session=f"s{number}", role="tool")
    memd.stop()
    raw = bytearray((home.data / "memd.duckdb").read_bytes())
    raw[raw.rindex(b"Line 2 3000 ")] ^= 1
    (home / "damaged.duckdb").write_bytes(raw)
    shutil.rmtree(home.data)
    done = memd.call("restore", path=str(home / "damaged.duckdb"))
    assert done["messages"] + done["unreadable"] == 12_000
    assert done["messages"] > 6000


def test_a_routine_backup_first_takes_in_what_only_the_last_one_holds(memd, home):
    memd.save("The okapi parcel is late.")
    older = shutil.move(memd.call("backup")["path"], home / "older.duckdb")
    lose_data_folder(memd)
    memd.save("The heron parcel is early.", session="later")
    shutil.move(older, memd.call("backup")["path"])
    newer = shutil.move(memd.call("backup")["path"], home / "newer.duckdb")
    lose_data_folder(memd)
    memd.call("restore", path=str(newer))
    assert len(memd.hits("parcel")) == 2


def test_a_backup_that_fails_leaves_the_last_one(memd, home):
    fill(memd)
    backup = Path(memd.call("backup")["path"])
    before = backup.read_bytes()
    (home.data / "draft.duckdb").mkdir()
    with pytest.raises(Unavailable, match="Could not write"):
        memd.call("backup")
    assert backup.read_bytes() == before


def test_a_forget_fails_while_a_copy_cannot_be_rewritten(memd, home):
    fill(memd)
    backup = Path(memd.call("backup")["path"])
    obstacle = home.data / "draft.duckdb"
    obstacle.mkdir()
    with pytest.raises(Unavailable, match=f"Could not write {backup}"):
        memd.call("forget", text="osprey")
    obstacle.rmdir()
    eventually(lambda: not home.files_holding("osprey"))


def test_the_folder_of_a_second_copy_can_be_restored(memd, home):
    fill(memd)
    memd.settle()
    memd.stop()
    (copy,) = mirror.folders(home.data)
    saved = shutil.move(copy, home / "saved")
    shutil.rmtree(home.data)
    assert memd.call("restore", path=str(saved)) == {"path": str(saved), "messages": 3, "memories": 2, "unreadable": 0}


def test_a_file_that_is_no_backup_is_refused(memd, home):
    (home / "notes.txt").write_text("Hello.")
    with pytest.raises(Invalid, match="not a backup"):
        memd.call("restore", path=str(home / "notes.txt"))


def test_a_backup_of_a_newer_format_is_refused(memd, home):
    path = memd.call("backup", path=str(home / "new.duckdb"))["path"]
    with duckdb.connect(path) as sql:
        sql.execute("UPDATE counters SET format = 99")
    with pytest.raises(Unavailable, match=f"{path} has format 99"):
        memd.call("restore", path=path)


def test_the_commands_back_up_and_restore(home):
    home.cli("remember", "Deploys are on Monday.")
    assert "does not reach it" in home.cli("backup", "here.duckdb").stderr
    home.cli("remember", "The key is blue.")
    home.cli("stop")
    shutil.rmtree(home.data)
    assert "no backup of its own" in home.cli("restore").stderr
    assert "0 messages and 1 memory" in home.cli("restore", "here.duckdb").stdout


def test_a_prompt_that_is_replaced_in_place_leaves_the_backup(memd, home):
    def say(text):
        memd.call("turns.save", session="chat", messages=[{"role": "user", "text": text, "native_id": "1"}])

    def is_gone():
        memd.core.backups.worker.wake()
        return not home.files_holding("osprey")

    say("The osprey code is 4417.")
    memd.call("backup")
    say("[User input redacted.]")
    eventually(is_gone)
