"""The Status tab."""

import pytest

from tests.support import demo
from tests.support.terminal import opened
from tests.support.writers import Claude, append

pytestmark = pytest.mark.anyio


async def test_the_status_counts_each_source_also_one_that_is_added(history, home, daemon):
    append(Claude(home).user("fine").path, b"{broken\n")
    Claude(home, path=home / "elsewhere/chat.jsonl").user("kept in another folder")
    daemon.settle()
    async with opened(clock=lambda: demo.NOW) as ui:
        await ui.press("escape", "5")
        await ui.sees("Status !1", "✓ 70 messages", "Keywords", "kB", "messages per", "Problems 1", "Skipped:")
        (row,) = [line for line in ui.lines if "~/.claude/projects " in line]
        assert row.split()[1:6] == ["claude", "~/.claude/projects", "20", "48", "1"]
        await ui.press("w", "~/nowhere", "enter")
        await ui.sees("There is no folder")
        await ui.press("w", "~/elsewhere", "enter")
        await ui.sees("added      ~/elsewhere", "✓ 71 messages")
