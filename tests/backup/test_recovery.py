"""The second copy, and what memd does by itself about a store that is damaged, missing or out of date."""

import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import zstandard

from memd.backup import keeper, mirror, recovery
from memd.errors import MemdError, Unavailable
from memd.store import tokens, wal
from memd.store.database import Database
from memd.store.migrations import MIGRATIONS
from tests.support.folders import DATA
from tests.support.homes import eventually
from tests.support.in_process import InProcess
from tests.support.writers import Claude

FORMAT_1 = DATA / "format-1.duckdb.zst"
BLOCK_BYTES, FIRST_BLOCK = 2**18, 3 * 4096


@pytest.fixture
def store(home):
    return home.data / "memd.duckdb"


def fill(memd):
    """Store something of every kind, of which memd has the only copy."""
    chat = Claude(memd.home).user("I live in Lyon.").assistant("The heron project is early.")
    memd.save("The osprey project is late.", session="work")
    memd.call("memories.add", text="Deploys are on Monday.")
    memd.call("records.put", agent="app", space="s", key="k", entries=[{"data": os.urandom(40_000).hex()}])
    memd.call("forget", text="osprey")
    chat.path.unlink()
    return everything(memd)


def everything(memd):
    return memd.call("export")["rows"]


def texts(rows):
    return sorted(str([row.get(name) for name in ("type", "id", "target", "text", "data")]) for row in rows)


def reasons(memd):
    return " ".join(problem["reason"] for problem in memd.settle()["problems"])


def spoil(path, at, size=64):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(b"\xa5" * size)


def crash(memd):
    """Stop, and leave the files as a kill would."""
    with memd.core.db.write_lock():
        snapshot = shutil.copytree(
            memd.home.data, memd.home.root / "snapshot", ignore=shutil.ignore_patterns("keywords")
        )
    memd.stop()
    shutil.rmtree(memd.home.data)
    snapshot.rename(memd.home.data)


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"junk" * 5000),
        lambda path: os.truncate(path, path.stat().st_size // 2),
        lambda path: os.truncate(path, path.stat().st_size - 5000),
        lambda path: spoil(path, 0, 4096),
        lambda path: path.unlink(),
    ],
    ids=["empty", "junk", "halved", "cut a little", "no header", "deleted"],
)
def test_a_ruined_store_comes_back_whole_and_memd_says_so(memd, store, harm):
    before, token = fill(memd), memd.token()
    memd.stop()
    harm(store)
    assert everything(memd) == before
    assert "Nothing was lost." in reasons(memd)
    assert memd.snippets("project") == ["The heron project is early."]
    assert tokens.find(memd.core.db, token)


def test_a_bad_block_costs_nothing(memd, home, store):
    before = fill(memd)
    memd.stop()
    healthy = shutil.copytree(home.data, home.root / "healthy")
    for at in range(FIRST_BLOCK + 100, store.stat().st_size, 3 * BLOCK_BYTES):
        spoil(store, at)
        assert everything(memd) == before, at
        memd.stop()
        shutil.rmtree(home.data)
        shutil.copytree(healthy, home.data)


def long_history(memd):
    noise = random.Random(1)
    for number in range(2):
        lines = (f"Line {number} {n} {noise.randbytes(100).hex()}" for n in range(3000))
        memd.save(*lines, session=f"s{number}", role="tool")
    memd.stop()


def test_damage_that_a_search_meets_is_repaired_within_the_call_and_later_work_is_kept(memd, store):
    long_history(memd)
    spoil(store, store.read_bytes().index(b"Line 0 1500 "))
    memd.save("Saved after the last copy.", session="later")
    assert len(memd.hits('"Line 0 1500"')) == 1
    assert memd.call("status")["messages"] == 6001
    assert "Nothing was lost" in reasons(memd)


def test_a_forget_that_meets_damage_finishes_and_the_copy_brings_nothing_back(memd, home, store):
    memd.call("memories.add", text="Keep this.")
    long_history(memd)
    (hit,) = memd.hits('"Line 1 2999"')
    memd.call("backup")
    memd.stop()
    spoil(store, store.read_bytes().index(b"Line 0 1500 "))
    assert memd.call("forget", message=hit["id"])["messages"] == 1
    assert memd.call("status")["messages"] == 5999
    assert home.files_holding("Line 1 2999") == []
    assert recovery.set_aside_files(store) == []
    assert "memd.duckdb" in home.files_holding("Line 0 1500")


def test_the_copy_follows_unasked(memd, home, store, monkeypatch):
    monkeypatch.setattr(keeper, "_FIRST_SECONDS", 0.05)
    monkeypatch.setattr(keeper, "_EVERY_SECONDS", 0.05)
    before = fill(memd)
    memd.save("One more line.", session="work", role="tool")
    eventually(lambda: mirror.last_seq(memd.core.backups.mirror.folder) == memd.core.db.seq)
    memd.core.backups.copy_now()
    crash(memd)
    store.write_bytes(b"")
    Path(f"{store}.wal").unlink()
    assert len(everything(memd)) == len(before) + 2
    assert "may be missing" in reasons(memd)


def test_the_log_gives_back_what_the_copy_has_not_got_yet(memd, store):
    fill(memd)
    memd.call("memories.add", text="Written a moment ago.")
    crash(memd)
    spoil(store, 0)
    assert memd.known() == ["Deploys are on Monday.", "I live in Lyon.", "Written a moment ago."]


def test_a_bad_record_anywhere_in_the_log_costs_only_what_it_held(memd, home, store, monkeypatch):
    monkeypatch.setattr(keeper, "_FIRST_SECONDS", 3600)
    for number in range(20):
        memd.call("memories.add", text=f"Note {number} stands.", distinct=True)
    crash(memd)
    healthy = shutil.copytree(home.data, home.root / "healthy")
    log = Path(f"{store}.wal")
    size = log.stat().st_size
    for at in (0, size - 21, *random.Random(1).sample(range(size - 8), 3)):
        spoil(log, at, 8)
        assert len(memd.known()) >= 19, at
        assert "log that could not be read" in reasons(memd)
        memd.stop()
        shutil.rmtree(home.data)
        shutil.copytree(healthy, home.data)


def test_a_log_that_is_whole_or_only_cut_off_is_not_called_damaged(memd, store):
    fill(memd)
    memd.save("Into the log. " * 50)
    crash(memd)
    log = Path(f"{store}.wal").read_bytes()
    assert wal.read(log).intact_start == log
    assert [size for size in range(len(log)) if wal.read(log[:size]).bad_places] == []
    assert wal.read(log + bytes(4096)).bad_places == 0


def test_a_store_that_was_put_back_from_an_old_copy_catches_up(memd, home, store):
    memd.save("The osprey project is late.", session="work")
    memd.stop()
    old = store.read_bytes()
    before = fill(memd)
    memd.stop()
    store.write_bytes(old)
    assert texts(everything(memd)) == texts(before)
    assert "lacked some of what its second copy held" in reasons(memd)


@pytest.mark.parametrize("more", ["here", "there"])
def test_a_store_that_went_its_own_way_and_the_copy_both_keep_their_rows(memd, home, store, more):
    memd.save("The first parcel.")
    memd.stop()
    other = InProcess(home.another("other"))
    shutil.copytree(home.data, other.home.data)
    for name, side in (("here", memd), ("there", other)):
        side.save(f"The parcel {name}.", *["Filler."] * 5 * (name == more), session=name)
        side.stop()
    shutil.copyfile(other.home.data / "memd.duckdb", store)
    assert len(memd.hits("parcel")) == 3


@pytest.mark.parametrize("harm", ["deleted", "replaced"])
def test_a_store_that_is_deleted_or_replaced_while_in_use_does_not_empty_the_copy(memd, home, store, harm):
    memd.save("The osprey parcel.")
    memd.stop()
    older = shutil.copyfile(store, home / "older")
    memd.save("The quokka parcel.", session="later")
    memd.core.backups.copy_now()
    store.unlink() if harm == "deleted" else older.replace(store)
    with suppress(MemdError):  # It names the file that was set aside.
        memd.call("forget", text="osprey")
    memd.stop()
    assert memd.snippets("parcel") == ["The quokka parcel."]


def test_a_log_that_does_not_fit_its_store_still_gives_its_rows(memd, store):
    fill(memd)
    memd.call("memories.add", text="Written a moment ago.")
    crash(memd)
    log = bytearray(Path(f"{store}.wal").read_bytes())
    log[9] ^= 1
    Path(f"{store}.wal").write_bytes(log)
    assert "Written a moment ago." in memd.known()


def test_with_neither_store_nor_copy_the_log_gives_what_it_has(memd, home, store):
    memd.save("The quokka parcel.")
    crash(memd)
    shutil.rmtree(home.data / "backups", ignore_errors=True)
    spoil(store, 0)
    assert memd.snippets("parcel") == ["The quokka parcel."]


def test_a_copy_that_cannot_be_written_does_not_keep_memd_from_starting(memd, home):
    home.data.mkdir()
    (home.data / "backups").write_text("in the way")
    memd.save("The quokka parcel.")
    with pytest.raises(Unavailable, match="Could not write the second copy"):
        memd.call("forget", text="osprey")
    assert memd.hits("quokka")


def test_another_store_in_its_place_takes_in_the_copy_before_replacing_it(memd, home, store):
    other = InProcess(home.another("other"))
    other.save("The tapir project is on time.", session="other")
    other.stop()
    fill(memd)
    memd.stop()
    shutil.copyfile(other.home.data / "memd.duckdb", store)
    assert len(memd.hits("project")) == 2
    memd.call("forget", text="heron")
    assert len(mirror.folders(home.data)) == 1


def test_a_damaged_file_of_the_copy_is_found_and_written_again(memd, home):
    fill(memd)
    memd.stop()
    (folder,) = mirror.folders(home.data)
    spoil(mirror.files(folder)[-1], 500)
    assert [each["check"] for each in memd.call("doctor")["findings"] if each["level"] == "fault"] == ["second copy"]
    memd.stop()
    assert mirror.damaged_files(folder) == []


def test_with_the_store_gone_a_bad_frame_of_the_copy_costs_only_its_rows(memd, home, store):
    long_history(memd)
    store.unlink()
    (folder,) = mirror.folders(home.data)
    spoil(mirror.files(folder)[-1], 100_000)
    assert 4500 < memd.settle()["messages"] < 6000
    assert "Rows that could not be read" in reasons(memd)


def test_messages_whose_session_is_lost_stay_searchable_and_are_nobodys(memd, home, store):
    memd.save("The heron project is early.")
    memd.stop()
    store.unlink()
    (folder,) = mirror.folders(home.data)
    file = mirror.files(folder)[-1]
    sessions_frame = file.read_bytes().index(b"\x89memd", 1)
    spoil(file, sessions_frame + 20, 8)
    assert [hit["actor"] for hit in memd.hits("heron")] == ["unknown"]


def test_a_revoked_token_stays_revoked_through_a_recovery(memd, store):
    token = memd.token()
    fill(memd)
    memd.call("tokens.revoke", name=token)
    crash(memd)
    spoil(store, 0)
    assert memd.call("tokens.list")["tokens"] == []


def test_a_forget_names_a_damaged_store_that_may_hold_more_than_was_recovered(memd, home, store):
    fill(memd)
    crash(memd)
    spoil(store, 0)
    with pytest.raises(MemdError, match=r"messages: 1,.*memd\.duckdb\.damaged"):
        memd.call("forget", text="heron")
    assert memd.hits("heron") == []
    (aside,) = recovery.set_aside_files(store)
    subprocess.run(recovery.removal(aside), shell=True, check=True)
    assert memd.call("forget", text="heron")["messages"] == 0


@pytest.mark.parametrize("name", ["checksum-tools", "Corrupt database file"])
def test_a_store_that_another_program_has_open_is_not_called_damaged(home, name):
    memd = InProcess(home.another(name))
    memd.save("The okapi parcel is late.")
    memd.stop()
    hold = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    store = memd.home.data / "memd.duckdb"
    with subprocess.Popen([sys.executable, "-c", hold, store], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        with pytest.raises(Unavailable, match="left as it is"):
            memd.settle()
    assert recovery.set_aside_files(store) == []
    assert memd.hits("okapi")
    memd.stop()


@pytest.mark.parametrize("script", ["SELECT * FROM no_such_table", "SELECT error('Corrupt database file')"])
def test_a_failed_migration_leaves_the_folder_as_it_was(memd, home, store, script):
    memd.save("The okapi parcel is late.")
    crash(memd)
    before = {path: path.read_bytes() for path in home.data.glob("memd.duckdb*")}
    with pytest.raises(Unavailable, match=r"Could not bring .* it was left as it is") as failure:
        Database(store, (*MIGRATIONS, script))
    assert type(failure.value) is Unavailable
    assert {path: path.read_bytes() for path in home.data.glob("memd.duckdb*")} == before


def test_a_ruined_store_of_format_1_gets_its_copy_of_the_memories_and_its_backup(memd, home, store):
    (home.data / "backups").mkdir(parents=True)
    for name in ("memories.duckdb", "memd.duckdb"):
        (home.data / "backups" / name).write_bytes(zstandard.decompress(FORMAT_1.read_bytes()))
    store.write_bytes(b"junk" * 5000)
    assert len(memd.known()) == 2
    assert memd.hits("brucke")
    eventually(lambda: not (home.data / "backups/memories.duckdb").exists())
