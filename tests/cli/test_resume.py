"""`memd resume`."""

import subprocess

import pytest

from tests.support.homes import MEMD
from tests.support.pty_session import run_on_terminal
from tests.support.writers import Claude


@pytest.fixture
def folder(home):
    """A project whose name a shell must have quoted."""
    folder = home / "it's $here"
    folder.mkdir()
    return folder


@pytest.fixture
def path(home):
    """A PATH with a stand-in for `claude`, which says how it was run."""
    agent = home / "bin/claude"
    agent.parent.mkdir()
    agent.write_text('#!/bin/sh\necho "ran $* in $(pwd)"\n')
    agent.chmod(0o755)
    return str(agent.parent)


def test_in_a_pipe_it_prints_a_line_that_a_shell_can_run(home, folder, path):
    chat = Claude(home, folder).user("hello")
    printed = home.cli("resume", chat.id[:8]).stdout
    done = subprocess.run(["/bin/sh", "-c", printed], env={"PATH": path}, capture_output=True, text=True)
    assert done.stdout.strip() == f"ran --resume {chat.id} in {folder}"


def test_on_a_terminal_it_runs_the_agent_if_that_is_installed(home, daemon, folder, path):
    chat = Claude(home, folder).user("hello")
    daemon.settle()
    assert f"ran --resume {chat.id} in {folder}" in run_on_terminal([MEMD, "resume", chat.id], PATH=path)
    assert "Cannot run claude" in run_on_terminal([MEMD, "resume", chat.id], PATH=str(home.tmp))


def test_resume_passes_no_option_from_a_file_name(home):
    Claude(home, name="--dangerously-skip-permissions").user("hello")
    done = home.cli("resume", home.json("sessions")["sessions"][0]["id"])
    assert (done.returncode, done.stdout) == (1, "")
