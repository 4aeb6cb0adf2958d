"""Commits that only the repository shows are tied to the episodes whose edits they hold."""

import os
import subprocess

import pytest

from memd.cli import why
from tests.experience.work import episodes, on_day

SORTED = "invoices = sorted(invoices, key=lambda invoice: invoice.due_date)  # The oldest first."


@pytest.fixture
def shop(home):
    folder = home / "shop"
    folder.mkdir()
    git(folder, "init", "-b", "main")
    git(folder, "config", "user.email", "dev@example.com")
    git(folder, "config", "user.name", "Dev")
    return folder


def git(folder, *words, day=1):
    env = os.environ | {"GIT_AUTHOR_DATE": f"2026-03-{day:02}T12:00:00Z"}
    return subprocess.run(["git", *words], cwd=folder, env=env, check=True, capture_output=True, text=True).stdout


def commit(folder, text, subject, *flags, day):
    (folder / "invoices.py").write_text(text + "\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-m", subject, *flags, day=day)
    return git(folder, "rev-parse", "HEAD").strip()


def commits(memd, shop):
    (episode,) = episodes(memd, project=str(shop))
    return [(commit["sha"], commit["by_hand"]) for commit in episode["commits"]]


def sort_invoices(home, shop):
    return on_day(home, 2, shop).user("sort the invoices").edited("invoices.py", SORTED)


def test_the_next_commit_by_hand_holds_the_edit(memd, home, shop):
    commit(shop, "invoices = load_them_all()", "Start", day=1)
    sort_invoices(home, shop)
    assert commits(memd, shop) == []
    sha = commit(shop, SORTED.replace(", ", ","), "Sort", day=2)
    later = commit(shop, "invoices = []  # None any more.", "Drop", day=3)
    assert commits(memd, shop) == [(sha, True)]
    assert episodes(memd, project=None, commit=sha[:7])
    assert not episodes(memd, project=None, commit=later)


def test_an_edit_that_was_thrown_away_has_no_commit(memd, home, shop):
    sort_invoices(home, shop)
    commit(shop, "invoices = something_quite_different()", "Other", day=2)
    assert commits(memd, shop) == []


def test_someone_elses_commit_is_not_tied(memd, home, shop):
    sort_invoices(home, shop)
    commit(shop, SORTED, "Sort", "--author=Other <other@example.com>", day=2)
    assert commits(memd, shop) == []


def test_an_agents_quiet_commit_gets_its_hash(memd, home, shop):
    sort_invoices(home, shop).ran("git commit -qam 'Sort'", "(no output)")
    sha = commit(shop, SORTED, "Sort", day=2)
    assert commits(memd, shop) == [(sha, False)]


def test_no_program_that_the_repository_names_is_run(memd, home, shop):
    sort_invoices(home, shop)
    (shop / ".gitattributes").write_text("*.py diff=own\n")
    sha = commit(shop, SORTED, "Sort", day=2)
    for setting in ("diff.external", "diff.own.textconv", "core.fsmonitor", "core.pager"):
        git(shop, "config", setting, f"touch {home / 'ran'}; cat")
    assert commits(memd, shop) == [(sha, True)]
    assert not (home / "ran").exists()


def test_why_takes_a_commit_that_is_named_from_head(shop, monkeypatch):
    sha = commit(shop, SORTED, "Sort", day=2)
    commit(shop, "invoices = []  # None any more.", "Drop", day=3)
    monkeypatch.chdir(shop)
    assert why._parse_target("HEAD~1", is_project_named=False) == {"commit": sha}
