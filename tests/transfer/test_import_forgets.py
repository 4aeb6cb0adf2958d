"""An import erases nothing unless it is asked to."""

import json
import os
import pty
import shutil
import subprocess

import pytest

from tests.support.homes import API, MEMD
from tests.support.in_process import InProcess
from tests.support.machines import held, put, sync
from tests.support.writers import Claude

OURS = "We settled on NATS for events."


def export_after_forgetting(store, **what):
    """Return the rows of an export with a forget's tombstones, and with one session that the forget has spared."""
    store.save("a false start", project=API)
    store.call("forget", **what)
    store.save("a better start", session="kept", project="/home/dev/web", actor="guest")
    return store.call("export")["rows"]


def tombstone_kinds(store):
    return sorted(row["kind"] for row in store.call("export")["rows"] if row["type"] == "tombstone")


@pytest.fixture
def export(home):
    """The file of an export from a machine that has forgotten the project API."""
    laptop = InProcess(home.another("laptop"))
    rows = export_after_forgetting(laptop, project=API)
    laptop.stop()
    path = home.tmp / "laptop.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("what", [{"project": API}, {"actor": "owner"}, {"text": "nats"}])
@pytest.mark.long_cases
def test_an_import_erases_what_it_previewed_only_when_asked(stores, what):
    laptop, here, _ = stores
    here.settle()
    Claude(here.home).user(OURS)
    rows = export_after_forgetting(laptop, **what)
    preview = here.call("import", rows=rows, preview=True, forget=True)["erasure"]
    assert (preview["messages"], preview["memories"], preview["applied"]) == (1, 1, False)
    assert OURS in preview["examples"][0]
    assert not here.hits("better")
    assert tombstone_kinds(here) == []

    assert here.call("import", rows=rows)["erasure"] == preview
    here.call("reindex")
    assert here.known() == [OURS]
    assert here.hits("NATS")
    assert here.hits("better")

    assert here.call("import", rows=rows, forget=True)["erasure"] == preview | {"applied": True, "examples": []}
    assert here.known() == []
    assert not here.home.files_holding("NATS")
    assert here.call("import", rows=rows)["erasure"] is None


def test_raw_entries_alone_are_enough_to_ask(stores):
    laptop, here, _ = stores
    put(here, "1:one", "2:two", project=API)
    assert here.call("import", rows=export_after_forgetting(laptop, project=API))["erasure"]["entries"] == 2
    assert held(here) == ["1:one", "2:two"]


def test_a_tombstone_that_erases_nothing_still_keeps_its_text_out(stores):
    laptop, here, _ = stores
    laptop.call("forget", text="osprey")
    here.tell(OURS, 1)
    here.call("import", rows=export_after_forgetting(laptop, project=API))
    assert tombstone_kinds(here) == [kind for kind in tombstone_kinds(laptop) if kind != "project"]
    Claude(here.home).user("an old word on the Osprey")
    assert len(here.sessions()) == 2
    assert not here.hits("osprey")


def test_an_import_erases_nothing_on_a_machine_that_is_paired_later(stores):
    laptop, here, peer = stores
    peer.tell(OURS, 1)
    rows = export_after_forgetting(laptop, project=API)
    assert here.call("import", rows=rows)["erasure"] is None
    sync(here, peer)
    assert here.known() == peer.known() == [OURS]


def test_an_import_erases_on_a_paired_machine_only_when_asked(stores):
    laptop, here, peer = stores
    peer.tell(OURS, 1)
    sync(here, peer)
    peer.save("The osprey is late.")
    laptop.call("forget", text="osprey")
    rows = [row for row in laptop.call("export")["rows"] if row.get("kind") in ("text", "phrase")]
    assert here.call("import", rows=rows)["erasure"]["paired"]
    assert "text" not in tombstone_kinds(here)
    sync(here, peer)
    assert peer.hits("osprey")
    here.call("import", rows=rows, forget=True)
    sync(here, peer)
    assert not peer.hits("osprey")


@pytest.mark.long
def test_a_kept_tombstone_does_not_keep_a_backup_from_being_restored(stores):
    laptop, lost, here = stores
    lost.tell(OURS, 1)
    backup = lost.call("backup")["path"]
    laptop.call("import", rows=lost.call("export")["rows"])
    rows = export_after_forgetting(laptop, project=API)
    assert here.call("import", rows=rows)["erasure"] is None
    here.call("restore", path=backup)
    assert here.known() == [OURS]
    assert here.hits("NATS")

    here.call("import", rows=rows, forget=True)
    here.call("restore", path=backup)
    assert here.known() == []
    assert not here.hits("NATS")
    assert tombstone_kinds(here).count("project") == 1


def test_a_kept_tombstone_outlives_the_loss_of_the_store(stores):
    laptop, here, _ = stores
    rows = export_after_forgetting(laptop, text="false start")
    here.call("import", rows=rows)
    here.stop()
    (here.home.data / "memd.duckdb").unlink()
    assert here.call("export")["rows"] == rows


@pytest.mark.long
def test_a_kept_tombstone_does_not_let_the_next_backup_replace_a_fuller_one(stores):
    laptop, lost, here = stores
    lost.save("the okapi parcel is late")
    laptop.call("import", rows=lost.call("export")["rows"])
    laptop.call("forget", text="okapi")
    here.call("import", rows=laptop.call("export")["rows"])
    shutil.copyfile(lost.call("backup")["path"], here.call("backup")["path"])
    here.call("backup")
    assert here.hits("okapi")


def test_an_imported_forget_of_a_memory_leaves_the_rest_of_its_message(stores):
    laptop, here, _ = stores
    session = here.tell("My name is Noor and I live in Bern.", 1)
    laptop.call("import", rows=here.call("export")["rows"])
    laptop.call("forget", memory=laptop.memories(query="Bern")[0]["id"])
    here.call("import", rows=laptop.call("export")["rows"], forget=True)
    assert here.said(session) == [("user", "My name is Noor and [forgotten].")]
    assert here.known() == ["My name is Noor."]


def test_without_a_terminal_the_command_erases_only_with_yes(daemon, home, export):
    daemon.tell(OURS, 1)
    assert OURS in home.cli("import", export, "--preview").stdout
    assert not daemon.hits("better")
    done = home.cli("import", export, stdin="y\n")
    assert done.returncode == 0
    assert "Imported 1 new message" in done.stdout
    assert OURS in done.stderr
    assert f"memd import --yes {export}" in done.stderr
    assert daemon.known() == [OURS]
    assert "Forgot 1 memory and 1 message." in home.cli("import", export, "-y").stdout
    assert daemon.known() == []


@pytest.mark.parametrize(("answer", "left"), [("y", []), ("", [OURS])])
@pytest.mark.long_cases
def test_on_a_terminal_the_command_asks_after_showing_what_would_go(daemon, home, export, answer, left):
    daemon.tell(OURS, 1)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    done = subprocess.run([MEMD, "import", export], stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == 0
    assert done.stderr.index(OURS) < done.stderr.index("[y/N]")
    assert daemon.known() == left
    assert daemon.hits("better")


def test_a_kept_tombstone_comes_back_with_a_backup(stores):
    laptop, here, new = stores
    here.call("import", rows=export_after_forgetting(laptop, text="false start"))
    new.call("restore", path=here.call("backup")["path"])
    assert "text" in tombstone_kinds(new)
