"""Writing, editing and forgetting a memory with the `memd` command."""

import pytest

TEXT = "Ship on Mondays."


@pytest.fixture
def memory_id(home):
    """The start of the id of a memory that holds in the home folder's project."""
    return home.json("remember", *TEXT.split(), "--kind", "decision", "--project", ".")["id"][:6]


def test_a_memory_is_edited_in_the_users_editor(home, memory_id):
    assert "Saved" in home.cli("memory", "edit", memory_id, EDITOR="perl -pi -e s/Mon/Tues/").stdout
    assert "nothing was changed" in home.cli("memory", "edit", memory_id, EDITOR="false").stderr
    assert "Ship on Tuesdays." in home.cli("memories", "tuesday").stdout
    assert TEXT in home.cli("memory", "history", memory_id).stdout


def test_a_restored_memory_is_recalled_again_with_its_pin(home, memory_id):
    for action in ("pin", "archive", "restore"):
        assert home.cli("memory", action, memory_id).returncode == 0
    assert f"[pinned] {TEXT}" in home.cli("memories", "monday").stdout
    assert TEXT in home.cli("context").stdout
    assert TEXT in home.cli("search", "ship").stdout


def test_a_memory_stays_in_its_project_until_it_is_moved(home, memory_id):
    assert home.cli("context", cwd=home.tmp).stdout == ""
    assert home.json("memory", "edit", memory_id, "--everywhere")["project"] is None


def test_without_a_terminal_a_memory_is_forgotten_only_with_yes(home, memory_id):
    unconfirmed = home.cli("forget", "--memory", memory_id, stdin="y\n")
    assert unconfirmed.returncode == 1
    assert "1 memory and 0 messages" in unconfirmed.stderr
    assert home.json("memory", "show", memory_id)["text"] == TEXT
    assert home.cli("forget", "--memory", memory_id, "--yes").stdout == "Forgot 1 memory and 0 messages.\n"
    assert home.json("memories")["memories"] == []
