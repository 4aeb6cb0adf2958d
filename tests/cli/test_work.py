"""`memd why`, `how`, `fix` and `log`, and a session's outline."""

import pytest

from tests.support.work import commit, edit, fail, run
from tests.support.writers import Claude


@pytest.fixture
def work(home, daemon, project):
    """Two requests in the project, and one in another, which the daemon has read."""
    chat = Claude(home, project, gitBranch="main")
    chat.count = 12 * 3600  # At noon, so that the day is the same in most time zones.
    chat.user("Round the totals, because the auditors \u202easked")
    fail(chat, "uv run pytest", "AssertionError: totals differ by a cent")
    run(edit(chat, "billing/tax.py"), "uv run pytest")
    commit(chat, "4f2a9c1", "Round half up").assistant("Totals are now rounded half up.")
    edit(chat.user("Add a CSV export of invoices"), "export.py")
    chat.assistant("Invoices can be exported.\n\nRemaining work:\n- Quote the commas in names")
    edit(Claude(home, "/home/dev/web", day="2026-02-10").user("Darken the footer"), "site.css")
    daemon.settle()
    return chat


def test_why_gives_the_request_outcome_and_commit_of_a_file_or_a_hash(home, project, work):
    for target in ("tax.py", "./billing", f"{project}/billing/tax.py:3", "4F2A9C1"):
        printed = home.cli("why", target, cwd=project).stdout
        assert "auditors" in printed
        assert "Outcome: Totals are now rounded half up.\n" in printed
        assert "4f2a9c1 Round half up" in printed
        assert "CSV" not in printed
        assert "\u202e" not in printed
    done = home.cli("why", "site.css", cwd=project)
    assert (done.returncode, done.stdout) == (0, "")
    assert "No recorded work edited site.css in ~/shop" in done.stderr


def test_the_log_is_a_list_by_day_of_this_project_or_elsewhere_of_all(home, project, work):
    lines = home.cli("log", "1", "March", "2026", cwd=project).stdout.splitlines()
    assert lines[0] == "Sunday 2026-03-01"
    assert lines[2:] == ["  - 4f2a9c1 Round half up", "- Add a CSV export of invoices"]
    assert "- web: Darken the footer" in home.cli("log").stdout
    assert "  - Quote the commas in names" in home.cli("log", "--unfinished").stdout
    assert "The latest work was on 2026-03-01" in home.cli("log", "--since", "2026-04").stderr


def test_how_lists_commands_and_fix_reads_a_whole_output(home, project, work):
    assert "uv run pytest" in home.cli("how", "to", "test", cwd=project).stdout
    assert "--project" in home.cli("how").stderr
    printed = home.cli("fix", "-", stdin="collected 3 items\nAssertionError: totals differ by a cent\n").stdout
    assert printed.startswith("Seen 1 time in 1 session")
    assert "Then edited: billing/tax.py" in printed
    assert home.json("fix", "segmentation fault")["seen"] is None


def test_an_outline_has_the_requests_in_order(home, work):
    printed = home.cli("show", work.id, "--outline").stdout
    assert printed.index("Edited: billing/tax.py") < printed.index("Add a CSV export")
    assert "pytest" not in printed


def test_log_names_once_what_two_sessions_of_a_day_worked_on(home, daemon, project):
    for _ in range(2):
        edit(Claude(home, project).user("Add a CSV export of invoices"), "export.py")
    commit(Claude(home, project).user("commit"), "4f2a9c1", "Round half up")
    daemon.settle()
    printed = home.cli("log", cwd=project).stdout
    assert printed.count("CSV export") == printed.count("Round half up") == 1
    assert "- Round half up (4f2a9c1)\n" in printed
