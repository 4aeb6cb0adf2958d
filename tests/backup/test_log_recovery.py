"""What the store's write-ahead log gives back after a crash, also when it is damaged itself."""

import random
import shutil
from pathlib import Path

import pytest

from memd.backup import keeper
from memd.store import wal
from tests.backup.damage import crash, fill, lose_data_folder, reported_problems, spoil


def test_the_log_gives_back_what_the_copy_has_not_got_yet(memd, store):
    fill(memd)
    memd.call("memories.add", text="Written a moment ago.")
    crash(memd)
    spoil(store, 0)
    assert memd.known() == ["Deploys are on Monday.", "I live in Lyon.", "Written a moment ago."]


@pytest.mark.long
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
        assert "log that could not be read" in reported_problems(memd)
        lose_data_folder(memd)
        shutil.copytree(healthy, home.data)


def test_a_log_that_is_whole_or_only_cut_off_is_not_called_damaged(memd, store):
    fill(memd)
    memd.save("Into the log. " * 50)
    crash(memd)
    log = Path(f"{store}.wal").read_bytes()
    assert wal.read(log).intact_start == log
    assert [size for size in range(len(log)) if wal.read(log[:size]).damaged_stretches] == []
    assert wal.read(log + bytes(4096)).damaged_stretches == 0


@pytest.mark.long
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
