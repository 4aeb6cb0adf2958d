"""The Injected tab."""

import pytest

from tests.support.hook_runner import run_hook
from tests.support.terminal import opened
from tests.support.writers import Claude

pytestmark = pytest.mark.anyio
PORT = "Our staging database is on port 5433."


async def test_each_session_shows_what_it_was_given_less_what_is_forgotten(home, daemon):
    Claude(home, day="2025-01-01").user("Hello").assistant("The heron export takes nine minutes.")
    daemon.tell(PORT, 4)
    live = Claude(home, day="2026-04-01").user("Speed up the export")
    daemon.settle()
    async with opened() as ui:
        await ui.press("escape", "6")
        await ui.sees("No agent has been given anything yet.")
        run_hook(home, "SessionStart", session_id=live.id)
        run_hook(home, session_id=live.id, prompt="heron export")
        run_hook(home, "SessionStart", "codex")
        await ui.sees("3 injections", "Speed up the export", "claude · at its start", "nine minutes", PORT)
        daemon.call("forget", text="nine minutes")
        await ui.press("3", "I")
        await ui.sees("2 injections · session:")
        assert "nine minutes" not in ui.text
        assert "codex" not in ui.text
