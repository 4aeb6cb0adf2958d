"""What memd does by itself about a store that is damaged or missing."""

import os
import shutil
import subprocess
import sys

import pytest
import zstandard

from memd.backup import set_aside
from memd.errors import MemdError, Unavailable
from memd.store.database import Database
from memd.store.migrations import MIGRATIONS
from tests.backup.damage import crash, exported_rows, fill, fill_many_blocks, lose_data_folder, reported_problems, spoil
from tests.support.folders import DATA
from tests.support.homes import eventually
from tests.support.in_process import InProcess

FORMAT_1 = DATA / "format-1.duckdb.zst"
BLOCK_BYTES = 2**18
FIRST_BLOCK = 3 * 4096  # It follows DuckDB's three headers.
HOLD_OPEN = "import duckdb, sys; db = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"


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
@pytest.mark.long_cases
def test_a_ruined_store_comes_back_whole_with_a_report(memd, store, harm):
    before = fill(memd)
    token = memd.token()
    memd.stop()
    harm(store)
    assert exported_rows(memd) == before
    assert "Nothing was lost." in reported_problems(memd)
    assert memd.snippets("project") == ["The heron project is early."]
    assert memd.core.tokens.find(token)


def test_a_bad_block_costs_nothing(memd, home, store):
    before = fill(memd)
    memd.stop()
    healthy = shutil.copytree(home.data, home.root / "healthy")
    for at in range(FIRST_BLOCK + 100, store.stat().st_size, 3 * BLOCK_BYTES):
        spoil(store, at)
        assert exported_rows(memd) == before, at
        lose_data_folder(memd)
        shutil.copytree(healthy, home.data)


def test_damage_that_a_search_meets_is_repaired_within_the_call_without_losing_later_work(memd, store):
    fill_many_blocks(memd)
    spoil(store, store.read_bytes().index(b"Line 0 1500 "))
    memd.save("Saved after the last copy.", session="later")
    assert len(memd.hits('"Line 0 1500"')) == 1
    assert memd.call("status")["messages"] == 6001
    assert "Nothing was lost" in reported_problems(memd)


def test_a_forget_that_meets_damage_gets_nothing_back_from_the_copy(memd, home, store):
    memd.call("memories.add", text="Keep this.")
    fill_many_blocks(memd)
    (hit,) = memd.hits('"Line 1 2999"')
    memd.call("backup")
    memd.stop()
    spoil(store, store.read_bytes().index(b"Line 0 1500 "))
    assert memd.call("forget", message=hit["id"])["messages"] == 1
    assert memd.call("status")["messages"] == 5999
    assert home.files_holding("Line 1 2999") == []
    assert set_aside.set_aside_files(store) == []
    assert "memd.duckdb" in home.files_holding("Line 0 1500")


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
    (aside,) = set_aside.set_aside_files(store)
    subprocess.run(set_aside.removal_command(aside), shell=True, check=True)
    assert memd.call("forget", text="heron")["messages"] == 0


@pytest.mark.parametrize("name", ["checksum-tools", "Corrupt database file"])
@pytest.mark.long_cases
def test_a_store_that_another_program_has_open_is_not_called_damaged(home, name):
    memd = InProcess(home.another(name))
    memd.save("The okapi parcel is late.")
    memd.stop()
    store = memd.home.data / "memd.duckdb"
    with subprocess.Popen(
        [sys.executable, "-c", HOLD_OPEN, store], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as shell:
        shell.stdout.readline()
        with pytest.raises(Unavailable, match="left as it is"):
            memd.settle()
    assert set_aside.set_aside_files(store) == []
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


def test_a_ruined_store_of_format_1_gets_its_copy_of_the_memories_and_its_backup(memd, home, store, monkeypatch):
    monkeypatch.setattr("memd.backup.keeper._FIRST_SECONDS", 0)
    (home.data / "backups").mkdir(parents=True)
    for name in ("memories.duckdb", "memd.duckdb"):
        (home.data / "backups" / name).write_bytes(zstandard.decompress(FORMAT_1.read_bytes()))
    store.write_bytes(b"junk" * 5000)
    assert len(memd.known()) == 2
    assert memd.hits("brucke")
    eventually(lambda: not (home.data / "backups/memories.duckdb").exists())
