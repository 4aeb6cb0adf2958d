"""An agent's database is read while it is written, and never changed."""

import os

import pytest

from memd.ingest import sqlite
from memd.store import file_cursors
from tests.support.databases import OpenCode, files_in, text
from tests.support.homes import eventually


def test_a_live_database_is_followed_without_holding_up_its_writer(memd, home):
    with OpenCode(home).session() as db:
        db.say(1, "user", text("price the basket"))
        db.say(2, "assistant", text("It comes"))
        assert memd.said()[-1] == ("assistant", "It comes")
        db.say(2, "assistant", text("It comes to nine euros."))
        eventually(lambda: memd.hits("euros"))
        db.run("DELETE FROM message WHERE id = 'msg_1'")
        assert memd.said() == [("user", "price the basket"), ("assistant", "It comes to nine euros.")]
        assert db.run("PRAGMA wal_checkpoint(TRUNCATE)") == [[0, 0, 0]]
        db.say(3, "user", text("thanks"))
        assert len(memd.said()) == 3


@pytest.mark.parametrize("writer", ["open", "closed", "killed", "killed, and its index is gone"])
@pytest.mark.long_cases
def test_reading_leaves_no_trace_on_disk(memd, home, writer):
    with OpenCode(home).session() as db:
        db.say(1, "user", text("price the basket"))
        if writer != "open":
            db.close(kill=writer != "closed")
        if writer.endswith("gone"):
            os.unlink(f"{db.path}-shm")
        before = files_in(db.path.parent)
        db.path.parent.chmod(0o555)
        assert memd.said() == [("user", "price the basket")]
        memd.stop()
        db.path.parent.chmod(0o755)
        assert files_in(db.path.parent) == before
        assert not os.listdir(home.tmp)


def test_only_the_named_tables_can_be_read(home):
    with OpenCode(home) as db, pytest.raises(sqlite.Unreadable), sqlite.open_database(db.path, ["part"], {}) as opened:
        opened.value("SELECT access_token FROM account")


def test_only_changes_are_read_after_the_many_passes_of_a_large_database(memd, home, monkeypatch):
    for name, value in {"PASS_BYTES": 1, "SMALL_BYTES": 0, "SESSIONS_ALWAYS_CHECKED": 1}.items():
        monkeypatch.setattr(sqlite, name, value)
    monkeypatch.setattr("memd.ingest.reader_pool.INLINE_BYTES", 2**30)
    with OpenCode(home).session().session("ses_2") as db:
        for number in range(50):
            db.say(number, "user", text(f"item {number}"), session="ses_1" if number else "ses_2")
        assert sorted(session["messages"] for session in memd.sessions()) == [1, 49]
        db.say(49, "user", text("the last item"))
        eventually(lambda: memd.hits("last"))
        (cursor,) = file_cursors.cursors(memd.core.db, [str(db.path)]).values()
        assert cursor.messages == 51
        assert b"item" not in cursor.state


def test_a_locked_database_is_reported_until_it_can_be_read(memd, home):
    with OpenCode(home).session() as db:
        db.say(1, "user", text("price the basket"))
        memd.settle()
        db.run("PRAGMA locking_mode = EXCLUSIVE")
        db.say(2, "user", text("and the tax"))
        assert "locked" in memd.settle()["problems"][0]["reason"]
        db.run("PRAGMA locking_mode = NORMAL")
        db.run("SELECT count(*) FROM part")
        assert len(memd.said()) == 2
        assert memd.settle()["problems"] == []


def test_each_bad_row_or_file_costs_only_a_report(memd, home):
    with OpenCode(home).session() as db, OpenCode(home, db.path.with_name("opencode-next.db")) as newer:
        db.say(1, "user", '{"type": "te', text("price the basket"))
        newer.run("ALTER TABLE session RENAME directory TO place")
        db.path.with_name("opencode-old.db").write_bytes(b"rubbish" * 1000)
        db.path.with_name("opencode-new.db").touch()
        assert memd.said() == [("user", "price the basket")]
        newer, damaged, skipped = (problem["reason"] for problem in memd.settle()["problems"])
        assert "format may be newer" in newer
        assert "damaged" in damaged
        assert "a row is not valid JSON" in skipped
