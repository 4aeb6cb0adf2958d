"""Forgetting from the TUI."""

import pytest

from tests.support.terminal import opened
from tests.support.writers import Claude

pytestmark = pytest.mark.anyio
PORT = "Our staging database is on port 5433."


async def test_the_dialog_counts_what_goes_but_forgets_only_when_confirmed(home, daemon):
    daemon.tell(PORT, 1)
    async with opened() as ui:
        await ui.press("escape", "2", "p", "x")
        await ui.sees("This erases the memory, and its statement in 1 message.")
        await ui.press("enter")
        assert daemon.known() == [PORT]
        await ui.press("x", "tab", "enter")
        await ui.sees("Forgot 1 memory and 1 message.", "No memories yet.")
        assert "Undo" not in ui.lines[-1]
    assert home.files_holding("5433") == []


async def test_a_message_or_a_whole_session_is_forgotten_from_the_reader(home, daemon):
    Claude(home).user("first thing").assistant("second thing").assistant("third thing")
    daemon.settle()
    async with opened() as ui:
        await ui.press("escape", "3", "enter", "k", "x", "tab", "enter")
        await ui.sees("Forgot 1 message.", "2/2")
        assert [text for _, text in daemon.said()] == ["first thing", "third thing"]
        await ui.press("X")
        await ui.sees("This erases 2 messages.")
        await ui.press("right", "enter")
        await ui.sees("No sessions yet.")
        assert "thing" not in ui.text
