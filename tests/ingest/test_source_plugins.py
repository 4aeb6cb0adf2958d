"""What memd does when a source plugin fails with an exception."""

import pytest

from memd.ingest import reader_pool
from memd.ingest.attribution import Attribution
from memd.ingest.reader import Job
from memd.ingest.reader_pool import ReaderPool
from memd.ingest.registry import SourceRegistry
from memd.model.cursor import Cursor
from memd.runtime.logs import log
from memd.system.paths import Paths
from memd_plugins.sources.claude import Claude as ClaudeSource
from tests.support.writers import Claude


@pytest.fixture
def logged(caplog, monkeypatch):
    """pytest's view of the log, which a daemon in an earlier test may have cut off."""
    monkeypatch.setattr(log, "propagate", True)
    return caplog


def read_in_pool(path, *, size=0):
    pool = ReaderPool(SourceRegistry(), Paths().env)
    try:
        pool.submit([Job(str(path), Attribution(), None, Cursor("", agent="claude"))], size)
        return pool.collect()
    finally:
        pool.close()


def buggy_method(*_):
    raise RuntimeError()


@pytest.mark.parametrize("size", [0, reader_pool.INLINE_BYTES + 1], ids=["in process", "in the child"])
def test_records_that_make_a_source_raise_leave_one_traceback_in_the_log(home, logged, size):
    chat = Claude(home).write(*[{"type": "user", "message": 7}] * 3)
    read_in_pool(chat.path, size=size)
    (message,) = logged.messages
    assert f"line 1 of {chat.path} failed with TypeError" in message
    assert "sources/claude.py" in message


def test_a_source_that_raises_on_a_whole_file_leaves_a_traceback_in_the_log(home, logged, monkeypatch):
    monkeypatch.setattr(ClaudeSource, "read", buggy_method)
    read_in_pool(Claude(home).user("hello").path)
    assert "in buggy_method" in logged.text


def test_a_source_that_is_switched_off_leaves_a_traceback_in_the_log(logged, monkeypatch):
    monkeypatch.setattr(ClaudeSource, "claims", buggy_method)
    SourceRegistry().agent_for_path("/any/file")
    assert "in buggy_method" in logged.text
