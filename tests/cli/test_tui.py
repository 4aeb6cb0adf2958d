"""`memd` with no command."""

import os

from tests.support.homes import MEMD, eventually
from tests.support.pty_session import Pty
from tests.support.writers import Claude

ESCAPE = "\x1b"
CTRL_S = "\x13"


def test_without_a_terminal_it_prints_its_help(home):
    assert "usage: memd" in home.cli().stdout


def test_on_a_terminal_the_tui_takes_bursts_of_keys_up_to_resuming_a_session(home):
    folder = home / "api"
    folder.mkdir()
    chat = Claude(home, folder).user("Port the worker")
    agent = home / "claude"
    agent.write_text('#!/bin/sh\necho "resumed $2 in $PWD"\n')
    agent.chmod(0o755)
    with Pty([MEMD], PATH=f"{home.path}:{os.environ['PATH']}") as pty:

        def is_saved():
            pty.read()  # Or the TUI would block on a full terminal.
            return "Typed in one burst." in home.cli("memories").stdout

        pty.wait_for("Port the worker")
        pty.send(f"{ESCAPE}2nTyped in one burst.{CTRL_S}")
        eventually(is_saved)
        pty.send(f"nNever saved{ESCAPE}3r")
        pty.wait_for(f"resumed {chat.id} in {folder}")
        assert "This text was not saved:\r\nNever saved" in pty.output
