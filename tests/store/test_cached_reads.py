"""What the store's handle keeps in memory, the counters and some queries' rows, stays true to the file."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import pytest

from memd.errors import Unavailable
from memd.store import marks
from memd.store.marks import Mark
from memd.store.sql import Sql


def purged_seq(db):
    return marks.load(db)[Mark.PURGED_SEQ]


def take_seq(db):
    """Commit a transaction that takes a seq and stores it as a mark. Return that seq."""
    with db.write() as (sql, counters):
        seq = counters.next_seq()
        marks.update(sql, {Mark.PURGED_SEQ: seq})
    return seq


@pytest.fixture
def db(db):
    """A store whose last seq is 1, and whose marks have been read."""
    take_seq(db)
    assert purged_seq(db) == 1
    return db


@pytest.fixture(params=["a commit", "a rollback", "a commit that is durable and raises", "an older file put back"])
def true_seq(request, db, home, monkeypatch):
    """The store's last seq after something has happened to the store."""
    real_commit = Sql.commit

    def commit_and_fail(sql):
        real_commit(sql)
        raise duckdb.IOException("The disk did not confirm the write")

    match request.param:
        case "a commit":
            return take_seq(db)
        case "a rollback":
            with suppress(LookupError), db.write() as (sql, counters):
                marks.update(sql, {Mark.PURGED_SEQ: counters.next_seq()})
                raise LookupError
            return 1
        case "a commit that is durable and raises":
            with monkeypatch.context() as patches, pytest.raises(Unavailable):
                patches.setattr(Sql, "commit", commit_and_fail)
                take_seq(db)
            return 2
        case "an older file put back":
            with db.closed():
                older = shutil.copy(db.path, home.tmp / "older")
            take_seq(db)
            assert purged_seq(db) == 2
            with db.closed():
                shutil.copy(older, db.path)
            return 1


def test_the_marks_are_those_of_the_file(db, true_seq):
    assert purged_seq(db) == true_seq


def test_the_next_seq_follows_the_last_in_the_file(db, true_seq):
    assert take_seq(db) == true_seq + 1


def test_a_mark_is_never_older_than_what_a_query_has_seen(db):
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [take_seq(db) for _ in range(30)])
        while not writing.done():
            with db.read() as sql:
                seen = marks.read(sql)[Mark.PURGED_SEQ]
            assert purged_seq(db) >= seen
    assert purged_seq(db) == writing.result()[-1]


def test_a_transaction_sees_its_own_change_of_a_mark_and_a_rollback_leaves_no_trace(db):
    with suppress(LookupError), db.write() as (sql, _):
        assert marks.read(sql)[Mark.PURGED_SEQ] == 1
        marks.update(sql, {Mark.PURGED_SEQ: 7})
        assert marks.read(sql)[Mark.PURGED_SEQ] == 7
        raise LookupError
    assert purged_seq(db) == 1


def test_a_closed_store_answers_nothing_from_memory(db):
    db.close()
    with pytest.raises(Unavailable):
        marks.load(db)
