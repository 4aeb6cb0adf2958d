"""Fixtures that the command line's tests share."""

import pytest

from tests.support.writers import Claude, Codex


@pytest.fixture
def chat(home, daemon):
    """A Claude Code session about a stale lock, which the daemon has read along with a Codex session."""
    chat = Claude(home).user("why does --force fail?").tool("Bash", {"command": "make"}, "step\n" * 50 + "last step")
    chat.assistant("A stale lock.")
    Codex(home, "/home/dev/web").user("stale styles")
    daemon.settle()
    return chat
