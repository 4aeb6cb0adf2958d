"""An idle daemon gives its memory back, and nobody can tell from its answers."""

import shutil
import socket
import threading
import time
from contextlib import closing

import psutil
import pytest

from memd.client import Client, decode, encode
from memd.daemon.wiring import open_daemon
from memd.ingest import poller
from memd.ingest.lookout import Fingerprinter, Lookout
from memd.server.listener import Listener
from memd.system import launch
from memd.system.paths import Paths
from tests.support.homes import API, eventually
from tests.support.hook_runner import run_hook
from tests.support.writers import Claude, append

SOON = "[sleep]\nafter_seconds = 0.3\n"


def await_sleep(daemon):
    """Wait until the daemon runs the sleeping program, with its store closed."""
    process = psutil.Process(daemon.process.pid)

    def is_asleep():
        has_store = any(file.path.endswith(".duckdb") for file in process.open_files())
        return "--asleep" in process.cmdline() and not has_store

    eventually(is_asleep)


def times_logged(home, word):
    return (home.data / "memd.log").read_text().count(word)


@pytest.mark.no_shortcuts
def test_a_sleeping_daemon_keeps_its_clients_and_answers_as_before(daemon, home):
    home.configure(SOON)
    chat = Claude(home).user("Add a retry to the uploader")
    append(chat.path, b"{broken\n")
    before = daemon.settle()
    hits = daemon.hits("uploader")
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
        link.connect(Paths().socket)
        await_sleep(daemon)
        assert launch.is_running(Paths())
        assert not daemon.children()
        link.sendall(encode("status", {}))
        after = decode(replies.readline())
    assert after == before
    assert after["problems"]
    assert daemon.hits("uploader") == hits

    await_sleep(daemon)
    assert daemon.stop() == 0
    assert not (home.data / "memd.sock").exists()
    assert not (home.data / "asleep").exists()


@pytest.mark.no_shortcuts
@pytest.mark.long
def test_a_new_transcript_wakes_the_daemon_and_a_client_that_leaves_does_not(daemon, home):
    home.configure(SOON)
    daemon.settle()
    with Client(start=False) as client:
        client.status()
        await_sleep(daemon)
    (home / ".claude").mkdir()
    (home / ".claude/unrelated.txt").write_text("x")
    process = psutil.Process(daemon.process.pid)
    eventually(lambda: process.num_threads() > 2)  # It has begun to watch.
    assert times_logged(home, "Awake") == 0
    chat = Claude(home).user("Rotate the signing key")
    eventually(lambda: times_logged(home, "Asleep") == 2)
    chat.path.unlink()
    assert daemon.snippets("signing") == ["Rotate the signing key"]


@pytest.mark.no_shortcuts
@pytest.mark.long
def test_settings_that_are_spoilt_during_a_sleep_leave_the_last_ones_in_force(daemon, home):
    home.configure(SOON)
    daemon.settle()
    await_sleep(daemon)
    home.configure("[sleep")
    (problem,) = daemon.call("status")["problems"]
    assert "The earlier settings still hold" in problem["reason"]


@pytest.mark.no_shortcuts
@pytest.mark.long
def test_a_sleeping_daemon_whose_folder_was_deleted_leaves_the_next_one_alone(daemon, home):
    home.configure(SOON)
    daemon.settle()
    await_sleep(daemon)
    shutil.rmtree(home.data)
    assert home.cli("remember", "Staging listens on port 5433.").returncode == 0
    Claude(home).user("Rotate the signing key")
    assert daemon.process.wait(30) == 0
    assert home.json("status")["memories"] == 1


@pytest.mark.no_shortcuts
@pytest.mark.usefixtures("with_model")
def test_the_first_prompt_after_a_sleep_is_matched_by_meaning(daemon, home):
    daemon.settle()
    assert run_hook(home, "SessionStart") == ""
    daemon.call("memories.add", text="Our automobile needs new tyres before winter.")
    daemon.settle()
    home.configure(SOON)
    await_sleep(daemon)
    assert "tyres" in run_hook(home, prompt="is the car ready for snow and ice?")


@pytest.mark.usefixtures("with_model")
def test_a_daemon_that_wakes_has_its_vectors_before_the_model_is_back(memd):
    memd.save("The uploader retries three times.")
    memd.call("memories.add", text="Our automobile needs new tyres before winter.")
    memd.settle()
    kept = memd.core.kept_state()
    memd.stop()
    woken = open_daemon(Paths(), kept=kept)
    try:
        assert woken.embedding.embedder.is_usable
        assert (woken.embedding.embedded_count(), woken.embedding.backlog()) == (1, 0)
    finally:
        woken.stop()


@pytest.mark.long
def test_a_hook_waits_longer_only_for_a_daemon_that_is_waking(home):
    def dispatch(*_):
        time.sleep(1)
        return {"text": "recalled", "offer": None}

    Paths().prepare()
    with closing(Listener(Paths().socket, dispatch)):
        assert run_hook(home, "SessionStart", env={"MEMD_HOOK_MS": ""}) == ""
        (home.data / "asleep").touch()
        assert run_hook(home, "SessionStart", env={"MEMD_HOOK_MS": ""}) == "recalled"


@pytest.mark.parametrize(
    ("settings", "may_sleep"),
    [
        (SOON, True),
        ("[sleep]\nafter_seconds = 0\n", False),
        (SOON + "[http]\nenabled = true\nport = 0\n", False),
        (SOON + "[llm]\nagent = 'claude'\n", False),
        (SOON + "[llm]\nagent = 'claude'\ndaily_tokens = 0\n", True),
    ],
)
def test_a_daemon_stays_awake_for_what_no_file_or_client_would_wake_it_for(
    memd, home, monkeypatch, settings, may_sleep
):
    home.configure(settings)
    memd.settle()
    monkeypatch.setattr(memd.core.rest, "idle_seconds", lambda: 1000)
    assert eventually(memd.core.is_idle) if may_sleep else not memd.core.is_idle()


def test_a_daemon_that_may_be_called_by_another_machine_stays_awake(memd):
    assert memd.core.peers.may_sleep()
    memd.call("peers.invite")
    assert not memd.core.peers.may_sleep()


def test_no_client_is_frozen_within_a_request_or_with_a_subscription(memd):
    def dispatch(_grant, method, _params):
        if method == "slow":
            assert finish.wait(30)
        return method

    def can_freeze():
        with listener.frozen() as sockets:
            return bool(sockets)

    finish = threading.Event()
    path = memd.core.paths.socket
    listener = Listener(path, dispatch, memd.core.changes.subscribe)
    with closing(listener), socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
        link.connect(path)
        half, rest = encode("second", {}).split(b",", 1)
        link.sendall(encode("first", {}) + half)
        assert decode(replies.readline()) == "first"
        assert not can_freeze()
        link.sendall(b"," + rest + encode("slow", {}))
        assert decode(replies.readline()) == "second"
        assert not can_freeze()
        finish.set()
        assert decode(replies.readline()) == "slow"
        eventually(can_freeze)
        link.sendall(encode("subscribe", {}) + encode("last", {}))
        eventually(lambda: b"last" in replies.readline())
        assert not can_freeze()


def test_the_fingerprint_changes_with_what_memd_reads_and_with_nothing_else(memd, home):
    def changes():
        seen.append(files.fingerprint())
        return seen[-1] != seen[-2]

    chat = Claude(home, API).user("Add a retry to the uploader")
    notes = chat.path.parent / "memory"
    memd.settle()
    files = Fingerprinter(memd.core.registry, memd.core.paths, memd.core.places())
    seen = [files.fingerprint()]

    (chat.path.parent / "picture.png").write_bytes(b"x")
    assert not changes()
    chat.assistant("Done.")
    assert changes()
    notes.mkdir()
    (notes / "MEMORY.md").write_text("- The uploader retries three times.")
    assert changes()
    append(home / ".codex/sessions/2026/03/01/rollout-a.jsonl", {"type": "session_meta"})
    assert changes()
    home.configure(SOON)
    assert changes()
    assert not changes()


def test_a_write_that_sends_no_event_is_noticed_where_files_are_polled(memd, home, monkeypatch):
    monkeypatch.setattr(poller, "IS_NEEDED", True)
    monkeypatch.setattr(poller, "PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(Fingerprinter, "paths_to_watch", lambda _: [])
    chat = Claude(home).user("Add a retry to the uploader")
    files = Fingerprinter(memd.core.registry, memd.core.paths, memd.core.places())
    changed = threading.Event()
    lookout = Lookout(files, files.fingerprint(), changed.set)
    lookout.start()
    try:
        assert not changed.wait(0.3)
        chat.assistant("Done.")
        assert changed.wait(30)
    finally:
        lookout.ask_to_stop()
