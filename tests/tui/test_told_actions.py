"""Changing what agents are told: muting, correcting, and copying memories to a project's file."""

import pytest

from tests.support import demo
from tests.support.hook_runner import run_hook
from tests.support.terminal import NARROW, opened
from tests.support.writers import Claude
from tests.tui.test_snapshots import matches_snapshot

pytestmark = pytest.mark.anyio
PORT = "Our staging database is on port 5433."


async def select(ui, pager, wanted):
    """Move a pane's cursor to the first row for which *wanted* is true."""
    pager.select(next(index for index, block in enumerate(pager.blocks) if wanted(block)))
    await ui.wait_until_idle()


async def test_a_command_is_corrected_and_any_line_muted_until_it_is_brought_back(worked, daemon):
    def brief():
        return daemon.call("context", project=demo.API)["text"]

    before = brief()
    assert "## Left open" in before
    async with opened(folder=demo.API) as ui:
        page = ui.app.page
        await ui.press("escape")
        await select(ui, page.list, lambda row: row.command and row.command["purpose"] == "lint")
        await ui.press("e", "backspace", " -q`", "ctrl+s")
        assert "The lint command is `uv run ruff check . -q`" in brief()
        assert "`uv run ruff check .`" not in brief()
        await ui.press("u")
        assert brief() == before

        await select(ui, page.list, lambda row: row.lesson)
        await ui.press("-", "g", "enter")
        await select(ui, page.detail, lambda row: row.open_item)
        await ui.press("-")
        assert "worked instead" not in brief()
        assert "## Left open" not in brief()
        await ui.press("M")
        await ui.sees("Alert when a webhook fails", "open item · api", "`pytest -q` failed")
        await ui.press("enter", "j", "enter")
        await ui.sees("✓ brought back")
        assert brief() == before


@pytest.mark.long
async def test_what_a_session_was_given_can_be_told_never_to_come_again(home, daemon):
    Claude(home, day="2025-01-01").user("How slow is the heron export?").assistant("The heron export takes an hour.")
    memory = daemon.call("memories.add", text=PORT)
    daemon.settle()
    run_hook(home, "SessionStart")
    daemon.edit(memory, pinned=True)
    async with opened() as ui:
        await ui.press("escape", "6")
        await ui.sees(PORT, "takes an hour")
        await ui.press("space", "*", "-")
        assert daemon.call("context")["text"] == ""
        await ui.press("u")
        assert PORT in daemon.call("context")["text"]
        assert "takes an hour" in daemon.call("context")["text"]


async def test_memories_are_copied_only_as_the_diff_showed_and_not_without_the_daemon(home, daemon):
    file = home / "shop/CLAUDE.md"
    file.parent.mkdir()
    file.write_text("# Shop\n\nRun make before a push.\n")
    for text in (PORT, "Invoices go out on the 3rd."):
        daemon.call("memories.add", text=text, project=str(file.parent))
    async with opened(NARROW, every_frame=True, clock=lambda: demo.NOW) as ui:
        await ui.press("escape", "2", "M")
        await ui.sees("Nothing is muted.")
        await ui.press("escape", "*", "w")
        await matches_snapshot(ui, "copy", NARROW)
        file.write_text("# The shop\n")
        await ui.press("ctrl+s")
        await ui.sees("nothing was written", "# The shop")
        assert file.read_text() == "# The shop\n"
        await ui.press("ctrl+s")
        await ui.sees("Copied 2 memories to ~/shop/CLAUDE.md.")
        assert daemon.call("context", project=str(file.parent), agent="claude")["text"] == ""
        await ui.press("w")
        await ui.sees("The file has all of this already.")

        daemon.stop()
        await ui.press("f", "ctrl+s")
        await ui.sees("nothing was done")
        assert not file.with_name("AGENTS.md").exists()
        await ui.press("escape", "M")
        await ui.sees("Open this again once it is back.")
        await ui.press("escape", "v")
        await ui.sees("This is shown once memd is back.")
