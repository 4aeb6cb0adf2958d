"""`memd search`."""

import os

import pytest

from tests.support.homes import MEMD
from tests.support.pty_session import run_on_terminal
from tests.support.writers import Claude


@pytest.mark.long
def test_a_first_run_shows_progress_until_it_finds_the_oldest_message(home):
    os.utime(Claude(home).user("the very first lighthouse").path, (1, 1))
    for _ in range(40):
        chat = Claude(home)
        chat.write(*(chat.record("user", "filler " * 50) for _ in range(300)))
    shown = run_on_terminal([MEMD, "search", "lighthouse"])
    assert "Indexing" in shown
    assert "\x1b[1;33mlighthouse\x1b[0m" in shown


def test_with_no_sessions_it_says_where_it_looked(home):
    done = home.cli("search", "anything")
    assert (done.returncode, done.stdout) == (0, "")
    assert "~/.claude/projects" in done.stderr
    assert "memd watch" in done.stderr


def test_a_hit_in_a_pipe_is_plain_text_that_starts_with_its_ids(home, chat):
    printed = home.cli("search", "stale", "--agent", "claude", "lock").stdout
    (hit,) = home.json("search", "stale", "--project", "api")["hits"]
    assert printed.startswith(f"{hit['session'][:8]} {hit['id'][:8]}  2026-03-01")
    assert "\x1b" not in printed


def test_words_that_look_like_options_are_searched_for(home, chat):
    assert "why does" in home.cli("search", "--force").stdout
    assert "why does" in home.cli("search", "-name", "fail", "-n", 5).stdout


def test_an_empty_result_names_the_filter_that_may_be_to_blame(home, chat):
    assert "Nothing matches 'stale' with --until 2020" in home.cli("search", "stale", "--until", "2020").stderr
    assert "No session has the agent 'cloud'" in home.cli("search", "stale", "--agent", "cloud").stderr


@pytest.mark.no_shortcuts
def test_a_search_loads_nothing_slow(home, chat):
    done = home.cli("search", "stale", PYTHONPROFILEIMPORTTIME="1")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "memd.client" in loaded
    assert not loaded & {"typing", "memd.protocol", "rich", "msgspec", "duckdb"}
