"""The second copy, which memd keeps by itself: how it follows the store, and what happens when the two differ."""

import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from memd.backup import keeper, mirror
from memd.errors import MemdError, Unavailable
from tests.backup.damage import crash, exported_rows, fill, fill_many_blocks, reported_problems, spoil
from tests.support.homes import eventually
from tests.support.in_process import InProcess


def contents(rows):
    """Return what the rows of an export say, without the order or the numbers that one store gave them."""
    return sorted(str([row.get(name) for name in ("type", "id", "target", "text", "data")]) for row in rows)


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
    assert len(exported_rows(memd)) == len(before) + 2
    assert "may be missing" in reported_problems(memd)


def test_a_store_that_was_put_back_from_an_old_copy_catches_up(memd, home, store):
    memd.save("The osprey project is late.", session="work")
    memd.stop()
    old = store.read_bytes()
    before = fill(memd)
    memd.stop()
    store.write_bytes(old)
    assert contents(exported_rows(memd)) == contents(before)
    assert "lacked some of what its second copy held" in reported_problems(memd)


@pytest.mark.parametrize("more", ["here", "there"])
@pytest.mark.long_cases
def test_a_store_that_went_its_own_way_and_the_copy_both_keep_their_rows(memd, home, store, more):
    memd.save("The first parcel.")
    memd.stop()
    other = InProcess(home.another("other"))
    shutil.copytree(home.data, other.home.data)
    for name, side in (("here", memd), ("there", other)):
        filler = ["Filler."] * 5 if name == more else []
        side.save(f"The parcel {name}.", *filler, session=name)
        side.stop()
    shutil.copyfile(other.home.data / "memd.duckdb", store)
    assert len(memd.hits("parcel")) == 3


@pytest.mark.parametrize("harm", ["deleted", "replaced"])
@pytest.mark.long_cases
def test_a_store_that_is_deleted_or_replaced_while_in_use_does_not_empty_the_copy(memd, home, store, harm):
    memd.save("The osprey parcel.")
    memd.stop()
    older = shutil.copyfile(store, home / "older")
    memd.save("The quokka parcel.", session="later")
    memd.core.backups.copy_now()
    if harm == "deleted":
        store.unlink()
    else:
        older.replace(store)
    with suppress(MemdError):  # It names the file that was set aside.
        memd.call("forget", text="osprey")
    memd.stop()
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


def test_a_damaged_file_of_the_copy_is_written_again_once_the_doctor_finds_it(memd, home):
    fill(memd)
    memd.stop()
    (folder,) = mirror.folders(home.data)
    spoil(mirror.files(folder)[-1], 500)
    faults = [finding["check"] for finding in memd.call("doctor")["findings"] if finding["level"] == "fault"]
    assert faults == ["second copy"]
    memd.stop()
    assert mirror.damaged_files(folder) == []


def test_with_the_store_gone_a_bad_frame_of_the_copy_costs_only_its_rows(memd, home, store):
    fill_many_blocks(memd)
    store.unlink()
    (folder,) = mirror.folders(home.data)
    spoil(mirror.files(folder)[-1], 100_000)
    assert 4500 < memd.settle()["messages"] < 6000
    assert "Rows that could not be read" in reported_problems(memd)


def test_messages_whose_session_is_lost_stay_searchable_as_nobodys(memd, home, store):
    memd.save("The heron project is early.")
    memd.stop()
    store.unlink()
    (folder,) = mirror.folders(home.data)
    file = mirror.files(folder)[-1]
    sessions_frame = file.read_bytes().index(b"\x89memd", 1)
    spoil(file, sessions_frame + 20, 8)
    assert [hit["actor"] for hit in memd.hits("heron")] == ["unknown"]
