import random
import shutil

import duckdb
import pytest

from memd.errors import Unavailable
from memd.model.ids import make_id
from memd.model.messages import MessageRow, SessionRow
from memd.store import message_reads, session_reads
from memd.store.apply import apply
from memd.store.database import Database
from memd.store.migrations import MIGRATIONS


def contents(db):
    sessions = session_reads.list_sessions(db, session_reads.SessionFilter(), limit=100)
    return {
        s.id: [(m.id, m.text) for m in message_reads.messages(db, message_reads.message_keys(db, s.key))]
        for s in sessions
    }


def one_message(text="kept"):
    return [SessionRow(1, "s", "agent", "owner", [MessageRow(1, "user", 5, text)])]


@pytest.mark.parametrize("seed", range(5))
def test_any_batching_of_rows_gives_what_a_plain_model_gives(home, seed):
    pick, db = random.Random(seed), Database(home.tmp / "it's a store.duckdb")
    texts, order = {}, {}
    for _ in range(12):
        rows = []
        for _ in range(pick.choice([1, 5, 90])):
            session, id, copy = pick.randint(1, 4), 2**64 - pick.randint(1, 120), pick.random() < 0.3
            text = pick.choice(["a", "b", "long é " * 200])
            rows.append(SessionRow(session, "s", "agent", "owner", [MessageRow(id, "user", 1, text, copy=copy)]))
            texts[id] = texts.get(id, text) if copy else text
            order.setdefault(session, {})[id] = None
        apply(db, rows)
    assert contents(db) == {session: [(id, texts[id]) for id in ids] for session, ids in order.items()}
    db.close()


def test_applying_again_writes_nothing(home):
    db = Database(home.tmp / "db")
    apply(db, one_message())
    seq = db.seq
    apply(db, one_message())
    assert db.seq == seq
    db.close()


def test_shedding_empties_a_large_cache_and_keeps_every_row(home):
    def cached():
        with db.read() as sql:
            return sql.execute("SELECT sum(memory_usage_bytes) FROM duckdb_memory()").fetchall()[0][0]

    db, pick = Database(home.tmp / "db"), random.Random(1)
    messages = [MessageRow(id, "user", 5, pick.randbytes(20_000).hex()) for id in range(1, 1000)]
    apply(db, [SessionRow(1, "s", "agent", "owner", messages)])
    before, full = contents(db), cached()
    db.shed()
    assert cached() < full / 10 and contents(db) == before
    db.close()


def test_the_formula_for_ids_never_changes():
    assert make_id("session", "claude", "owner", "", "é") == 0x58432877D958AAE5


def test_a_migration_follows_a_backup_and_a_failed_one_changes_nothing(home):
    db = Database(path := home.tmp / "db")
    apply(db, one_message())
    db.close()
    with pytest.raises(Unavailable):
        Database(path, (*MIGRATIONS, "DELETE FROM messages; SELECT no_such_function()"))
    db = Database(path, (*MIGRATIONS, "CREATE TABLE later (n INT)"))
    backup = Database(shutil.copy(home.tmp / f"db.format{len(MIGRATIONS)}.bak", home.tmp / "old"))
    assert contents(db) == contents(backup) == {1: [(1, "kept")]}
    db.close()
    backup.close()


def test_a_store_of_a_newer_format_is_refused_untouched(home):
    home.data.mkdir()
    Database(path := home.data / "memd.duckdb").close()
    with duckdb.connect(path) as sql:
        sql.execute("UPDATE counters SET format = 99")
    before = path.read_bytes()
    done = home.cli("status")
    assert done.returncode == 1 and "left as it is" in done.stderr and "Traceback" not in done.stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize("harm", ["junk", "one byte", "deleted", "behind"])
def test_the_keyword_index_is_rebuilt_or_caught_up_from_the_store(memd, home, harm):
    memd.save("first entry")
    memd.settle()
    memd.stop()
    shutil.copytree(home.data / "keywords", home.tmp / "earlier")
    memd.save("second entry")
    memd.settle()
    memd.stop()
    if harm == "junk":
        for path in (home.data / "keywords").glob("*/*"):
            path.write_bytes(b"junk")
    elif harm == "one byte":
        for path in (home.data / "keywords").glob("*/*.idx"):
            path.write_bytes(bytes([path.read_bytes()[0] ^ 1]) + path.read_bytes()[1:])
    else:
        shutil.rmtree(home.data / "keywords")
    if harm == "behind":
        shutil.copytree(home.tmp / "earlier", home.data / "keywords")
    assert sorted(memd.snippets("entry")) == ["first entry", "second entry"]
