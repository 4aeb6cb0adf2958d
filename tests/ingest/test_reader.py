"""Files are followed as they change, and are never changed by memd."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.writers import Claude, Codex


@pytest.mark.skipif(sys.platform != "linux", reason="counts bytes through /proc")
def test_an_append_reads_only_what_is_new(memd, home):
    def bytes_read():
        return int(Path(f"/proc/self/task/{memd.core.ingester.worker._thread.native_id}/io").read_text().split()[1])

    chat = Claude(home).user("start").write(*[{"type": "progress", "data": "x" * 10_000}] * 40)
    memd.settle()
    before = bytes_read()
    chat.user("appended")
    assert len(memd.said()) == 2
    assert bytes_read() - before < 100_000


def test_changes_that_keep_the_size_or_the_time_are_noticed(memd, home):
    chat = Claude(home).user("x" * 3000).user("the red door").user("y" * 3000)
    memd.settle()
    was = chat.path.stat()
    chat.path.write_bytes(chat.path.read_bytes().replace(b"red", b"tan"))
    os.utime(chat.path, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert memd.said()[1] == ("user", "the tan door")
    assert (memd.hits("red"), len(memd.hits("door"))) == ([], 1)


def test_history_outlives_its_file(memd, home):
    chat = Claude(home).user("the launch is paused")
    assert memd.sessions()[0]["transcript"] == str(chat.path)
    chat.path.unlink()
    memd.call("reindex")
    memd.stop()
    assert (memd.sessions()[0]["transcript"], memd.snippets("launch")) == (None, ["the launch is paused"])


def test_the_newest_file_is_read_first(memd, home):
    for age in (2, 0, 1):
        os.utime(Claude(home).user(f"age {age}").path, (1e9 - age, 1e9 - age))
    memd.settle()
    with memd.core.db.read() as sql:
        assert sql.execute("SELECT opening FROM sessions ORDER BY key").fetchall() == [(f"age {n}",) for n in range(3)]


def test_transcripts_are_left_as_they_were(memd, home):
    paths = [Claude(home).user("one").path, Codex(home).user("two").path]
    before = [(path.read_bytes(), path.stat().st_ctime_ns) for path in paths]
    memd.call("reindex")
    assert [(path.read_bytes(), path.stat().st_ctime_ns) for path in paths] == before
    assert {path for path in home.path.rglob("*") if path.is_file()} == set(paths)
