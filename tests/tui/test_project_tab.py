"""The Project tab, with which the TUI opens."""

import json
import os
import sys

import pytest

from memd_tui.async_client import AsyncClient
from tests.support import demo, demo_work, marked
from tests.support.terminal import NARROW, opened

pytestmark = pytest.mark.anyio
PORT = "Our staging database is now on port 6543."


def without_spaces(text):
    return "".join(text.split())


async def test_every_line_of_the_brief_is_shown_as_told_and_leads_to_its_evidence(worked, daemon):
    async with opened(folder=f"{demo.API}/webhooks") as ui:
        detail = ui.app.page.detail
        lines = [line.plain for index in range(len(detail.blocks)) for line in detail.column.lines(index)]
        assert without_spaces("".join(lines)) == without_spaces(daemon.call("context", project=demo.API)["text"])
        items = [block for block in detail.blocks if block.told]
        assert all(block.memory or block.message or block.command or block.lesson or block.episode for block in items)
        assert [block.lesson["worked"] for block in items if block.lesson] == ["uv run pytest -q"]
        await ui.press("down", "enter", "a", "a", *"jj", "y")
        assert daemon.known(state="archived") == ["I prefer small commits with plain messages.", PORT]
        assert ui.app.clipboard == "uv run pytest -q"
        await ui.press("enter")
        assert ui.app.page.box.value == 'project:api role:tool "uv run pytest -q"'
        await ui.sees("3 more like this in 3 sessions")


async def test_outside_any_project_each_one_is_a_key_away_with_all_its_rows(worked):
    async with opened(NARROW) as ui:
        await ui.sees("2 projects · no session has run in", "storefront")
        await ui.press("down", "enter")
        await ui.sees("Recent work", "Rules and facts ▸ 2 of 4", "Commands that work", "Lessons", "Open items")
        assert "Our staging database" not in ui.text
        await ui.click("Rules and facts")
        await ui.press("space")
        await ui.sees(PORT)
        await ui.press("escape", "j", "enter")
        await ui.sees("storefront · ", "The cart badge lags")
        assert "pytest" not in ui.text


async def test_up_brings_back_earlier_searches_which_reach_no_file(home, daemon):
    daemon.settle()
    async with opened() as ui:
        await ui.press("okapi", "ctrl+u", "quagga", "escape", "0", "i", "zebu", "up")
        assert ui.app.page.box.value == "quagga"
        await ui.press("up", "up")
        assert ui.app.page.box.value == "okapi"
        await ui.press("ctrl+u", "up")
        assert ui.app.page.box.value == "zebu"
        await ui.press("down", "up", "up", "up")  # As when the key is held in the list.
        assert ui.app.page.box.value == "zebu"
    assert home.files_holding("quagga") == []


async def test_the_first_run_shows_progress_then_what_it_found_and_connects_only_when_asked(home, daemon, monkeypatch):
    unread = [40]
    call = AsyncClient.call

    async def call_with_backlog(client, method, /, **params):
        """A real backlog would be gone before the first frame."""
        reply = await call(client, method, **params)
        if method == "status":
            reply["pending"]["files"] = unread[0]
        return reply

    monkeypatch.setattr(AsyncClient, "call", call_with_backlog)
    daemon.settle()
    settings = home / ".claude/settings.json"
    async with opened(NARROW, folder=demo.API) as ui:
        await ui.sees("Reading your sessions", "0 of 40 files")
        unread[0] = 10
        demo_work.write(home)
        daemon.settle()
        await ui.sees("30 of 40 files", "4 sessions so far")
        unread[0] = 0
        await ui.sees("✓ Found 4 sessions in 1 project", "uv run pytest -q", "Connect claude")
        await ui.press("down", "j", "enter")
        await ui.sees("claude would be connected:", "~/.claude/settings.json", "Cancel")
        assert not settings.exists()
        await ui.press("tab", "enter")
        await ui.sees("claude is connected")
        assert "SessionStart" in json.loads(settings.read_text())["hooks"]
        await ui.press("enter")
        await ui.misses("Connect claude")


@pytest.mark.long
async def test_a_forgotten_project_gives_way_to_the_list_of_projects(worked, daemon):
    async with opened(folder=demo.API) as ui:
        await ui.press("down", "j", "j", "j")
        await ui.sees("The sender gave up")
        daemon.call("forget", project=demo.API)
        await ui.sees("1 project", "storefront")
        await ui.misses("ebhook")


@pytest.mark.long
async def test_the_count_of_suggestions_leads_to_those_of_the_project(daemon, home, monkeypatch):
    marked.install(monkeypatch, home)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([sys.path[0], os.path.dirname(marked.__file__)]))
    daemon.tell("Perhaps: Squash merges.", 1)
    async with opened(folder=demo.API) as ui:
        await ui.press("down", "j")
        await ui.sees("1 suggestion to review", "Squash merges.")
        await ui.press("enter", "+")
    assert daemon.known() == ["Squash merges."]
