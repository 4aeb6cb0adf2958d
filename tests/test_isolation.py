"""No test can reach the home or the agents of whoever runs it."""

import os

import pytest


def test_no_agent_setting_is_inherited():
    assert [name for name in os.environ if name.startswith(("CLAUDE", "ANTHROPIC", "CODEX", "GEMINI", "XDG_"))] == []


@pytest.mark.parametrize("variable", ["HOME", "TMPDIR", "MEMD_HOME"])
def test_folders_are_in_the_scratch_home(home, variable):
    assert os.environ[variable].startswith(str(home.root))
