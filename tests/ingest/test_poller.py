"""Where no file event comes for an open file, as on macOS, changes are found all the same."""

import os
import sqlite3
from contextlib import closing

import pytest

from memd.ingest import poller, watcher
from memd.ingest.ingester import Ingester
from tests.support.homes import eventually
from tests.support.writers import Codex, append

SOON = 15
"""Seconds: long enough for a busy machine, and well before the next sweep."""


@pytest.fixture(autouse=True)
def _without_events(monkeypatch):
    def silence(*_, stop_event, **__):
        while not stop_event.wait(0.05):
            yield set()

    monkeypatch.setattr(watcher, "watch", silence)
    monkeypatch.setattr(Ingester, "_note_events", lambda *_: None)
    monkeypatch.setattr(poller, "IS_NEEDED", True)
    monkeypatch.setattr(poller, "PAUSE_SECONDS", 0.05)


def is_found(memd, word):
    return eventually(lambda: memd.hits(word), SOON)


def old_session(home):
    """Write two sessions, and return the one that changed long ago."""
    old = Codex(home).user("long ago")
    os.utime(old.path, (1, 1))
    Codex(home).user("lately")
    return old


def test_a_new_session_in_a_new_folder_is_found_and_followed(memd, home):
    Codex(home).user("earlier")
    memd.settle()
    chat = Codex(home / "elsewhere").user("first sighting")
    chat.path = append(home / ".codex/sessions/2026/05/02" / chat.path.name, chat.path.read_bytes())
    assert is_found(memd, "sighting")
    chat.assistant("A later remark.")
    assert is_found(memd, "remark")


def test_an_old_session_that_is_resumed_is_found_by_a_sign_of_work(memd, home, monkeypatch):
    monkeypatch.setattr(poller, "LATEST_FILES", 1)
    monkeypatch.setattr(poller, "_FILES_IN_TURN", 0)
    old = old_session(home)
    memd.settle()
    old.user("taken up again")
    append(home / ".codex/thread-writer-locks" / f"{old.id}.lock")
    assert is_found(memd, "again")


def test_an_old_session_is_found_in_its_turn_without_any_sign(memd, home, monkeypatch):
    monkeypatch.setattr(poller, "LATEST_FILES", 1)
    monkeypatch.setattr(poller, "_FILES_IN_TURN", 1)
    old = old_session(home)
    memd.settle()
    old.user("taken up again")
    assert is_found(memd, "again")


def test_a_commit_to_an_open_database_is_found(memd, home):
    path = home / ".config/Cursor/User/globalStorage/state.vscdb"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB)")
        memd.settle()
        chat = '{"conversation": [{"type": 1, "bubbleId": "b", "text": "only in the log"}]}'
        db.execute("INSERT INTO cursorDiskKV VALUES ('composerData:a', ?)", [chat])
        assert is_found(memd, "log")
