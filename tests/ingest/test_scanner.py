"""Which files are read again, and in what order."""

import os

import pytest

from memd.ingest.reader import read
from memd.ingest.registry import SourceRegistry
from memd.ingest.roots import Roots
from memd.ingest.scanner import Scanner
from memd.runtime.config import Exclude
from memd.system.paths import Paths
from memd_plugins.sources.claude import Claude as ClaudeSource
from memd_plugins.sources.pi import Pi as PiSource
from tests.support.writers import Claude, Codex, append


def read_changed_files(home, cursors, actor=None):
    """Read what a newly started memd would, and return the agents of those files. "" is for a file of no agent."""
    registry = SourceRegistry()
    roots = Roots(registry, Paths())
    roots.refresh({str(home.path): actor}, {}, [], Exclude())
    scanner = Scanner(registry, roots, lambda paths: {path: cursors[path] for path in paths}, str(home.data))
    scanner.cursors = {path: cursor.progress() for path, cursor in cursors.items()}
    scanner.sweep()
    jobs, _ = scanner.take_batch(busy=())
    for job in jobs:
        cursors[job.path] = read(job, registry).cursor
    return [cursors[job.path].agent for job in jobs]


@pytest.fixture
def files(home):
    paths = [Claude(home).user("one").path, Codex(home).user("two").path, append(home / "other.jsonl", {"a": 1})]
    for age, path in enumerate(paths):
        os.utime(path, (1e9 - age, 1e9 - age))


@pytest.fixture
def cursors(home, files):
    cursors = {}
    read_changed_files(home, cursors)
    return cursors


def test_unchanged_files_are_not_read_again(home, cursors):
    assert read_changed_files(home, cursors) == []


def test_a_raised_version_rereads_that_agents_files_and_those_of_no_agent(home, cursors, monkeypatch):
    monkeypatch.setattr(ClaudeSource, "version", ClaudeSource.version + 1)
    assert read_changed_files(home, cursors) == ["claude", ""]
    assert read_changed_files(home, cursors) == []


def test_a_new_source_rereads_only_the_files_of_no_agent(home, cursors, monkeypatch):
    monkeypatch.setattr(PiSource, "agent", "parrot")
    assert read_changed_files(home, cursors) == [""]


def test_a_new_source_rereads_a_file_that_it_takes_from_another(home, files, monkeypatch):
    Claude(home, path=home / "chat.jsonl").user("recognised by its content")
    cursors = {}
    read_changed_files(home, cursors)
    monkeypatch.setattr(PiSource, "agent", "parrot")
    monkeypatch.setattr(PiSource, "claims", lambda _, path: path.endswith("/chat.jsonl"))
    assert read_changed_files(home, cursors) == ["parrot", ""]


@pytest.mark.parametrize(("before", "after"), [(None, "Ann"), ("Ann", None), ("Mary Ann", "Ann"), ("Joann", "ann")])
def test_another_actor_rereads_every_file(home, files, before, after):
    cursors = {}
    read_changed_files(home, cursors, before)
    assert read_changed_files(home, cursors, after) == ["claude", "codex", ""]
