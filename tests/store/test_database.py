"""Opening, migrating and caching the store's file."""

import random
import shutil
from contextlib import closing

import duckdb
import pytest

from memd.errors import Unavailable
from memd.store import connection
from memd.store.apply import apply
from memd.store.database import Database
from memd.store.migrations import MIGRATIONS
from tests.store.sample_rows import contents, prompt_row, session_row

KEPT = {1: [(1, "kept")]}
WITH_LATER_MIGRATION = (*MIGRATIONS, "CREATE TABLE later (n INT)")


@pytest.fixture
def closed_store(db):
    """The path of a store that holds KEPT."""
    apply(db, [session_row(1, [prompt_row(1, "kept")])])
    db.close()
    return db.path


def contents_of(path, migrations=MIGRATIONS):
    with closing(Database(path, migrations)) as db:
        return contents(db)


def cached_bytes(db):
    with db.read() as sql:
        return sql.execute("SELECT sum(memory_usage_bytes) FROM duckdb_memory()").fetchall()[0][0]


def test_a_large_cache_is_given_back_without_losing_a_row(db):
    pick = random.Random(1)
    apply(db, [session_row(1, [prompt_row(id, pick.randbytes(20_000).hex()) for id in range(1, 1000)])])
    contents_before = contents(db)
    full_cache = cached_bytes(db)
    db.release_cache()
    assert cached_bytes(db) < full_cache / 10
    assert contents(db) == contents_before


def test_shrinking_the_cache_keeps_the_rows_that_only_the_log_holds(db, monkeypatch):
    monkeypatch.setattr(connection, "_KEPT_BLOCK_BYTES", 2**20)
    pick = random.Random(1)
    apply(db, [session_row(1, [prompt_row(id, pick.randbytes(20_000).hex()) for id in range(1, 500)])])
    db.rewrite()
    apply(db, [session_row(2, [prompt_row(1000, "Not yet in the file")])])
    contents_before = contents(db)
    full_cache = cached_bytes(db)
    db.shrink_cache()
    assert cached_bytes(db) < full_cache - 5 * 2**20
    assert contents(db) == contents_before
    assert not list(db.path.parent.glob("tmp/*"))


def test_a_migration_keeps_every_row(closed_store):
    assert contents_of(closed_store, WITH_LATER_MIGRATION) == KEPT


def test_a_migration_keeps_the_old_file_beside_the_new(closed_store, home):
    Database(closed_store, WITH_LATER_MIGRATION).close()
    old_file = shutil.copy(f"{closed_store}.format{len(MIGRATIONS)}.bak", home.tmp / "old")
    assert contents_of(old_file) == KEPT


def test_a_failed_migration_changes_nothing(closed_store):
    with pytest.raises(Unavailable):
        Database(closed_store, (*MIGRATIONS, "DELETE FROM messages; SELECT no_such_function()"))
    assert contents_of(closed_store) == KEPT


def test_a_store_of_a_newer_format_is_refused_untouched(home):
    home.data.mkdir()
    path = home.data / "memd.duckdb"
    Database(path).close()
    with duckdb.connect(path) as sql:
        sql.execute("UPDATE counters SET format = 99")
    bytes_before = path.read_bytes()
    status = home.cli("status")
    assert status.returncode == 1
    assert "left as it is" in status.stderr
    assert "Traceback" not in status.stderr
    assert path.read_bytes() == bytes_before
