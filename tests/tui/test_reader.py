"""The Sessions tab, and the reader that opens from it."""

import pytest

from tests.support.terminal import NARROW, opened
from tests.support.writers import Claude

pytestmark = pytest.mark.anyio


def save_numbered_lines(daemon, count):
    turns = [{"role": ("user", "assistant")[number % 2], "text": f"line {number:04}"} for number in range(count)]
    daemon.call("turns.save", session="long", messages=turns)
    daemon.settle()


async def test_the_reader_leads_through_markdown_folded_tools_and_subagents(history):
    async with opened() as ui:
        await ui.press("escape", "3", "i", "job queue", "enter")
        await ui.sees("1 session", "▾ 1 subagent", "↳ Find every use")
        await ui.press("space")
        assert "Find every use" not in ui.within("#list")
        await ui.press("enter", "g")
        await ui.sees("fits in Postgres with SKIP LOCKED", "• One service less", "▸ Bash make bench", "↳ subagent")
        assert ui.styles["SELECT"].color != ui.styles["10"].color
        await ui.press("j", "j", "enter")
        await ui.sees("│ queue/worker.py:3", "│ compose.yaml:21")
        await ui.press("space")
        await ui.misses("│ compose.yaml:21")
        await ui.press("s")
        await ui.sees("There are three.", "subagent · began")
        await ui.press("s")
        await ui.sees("The worker is ported")
        await ui.press("3")
        await ui.sees("1 session")


async def test_every_part_of_a_long_session_is_reached_by_scrolling_or_finding(daemon):
    save_numbered_lines(daemon, 1500)
    async with opened(NARROW) as ui:
        await ui.press("escape", "3", "enter")
        await ui.sees("line 1499", "following · 1,500/1,500")
        assert None in ui.app.page.transcript.messages
        await ui.press(*["pageup"] * 20)
        await ui.until(lambda: "line 13" in ui.text and "…" not in ui.text)
        await ui.press("g")
        await ui.sees("line 0000", "1/1,500")
        await ui.press("]")
        await ui.sees("3/1,500")
        await ui.press("f", "LINE 070")
        await ui.sees("Found in 10 messages · this is 1", "701/1,500")
        assert "line 070" in ui.highlighted
        await ui.press("enter", "escape", "]", "y")
        assert ui.app.clipboard == "line 0702"
        await ui.press("[", "[", "[")
        await ui.sees("this is 10", "710/1,500")
        await ui.press("f", "zebra")
        await ui.sees("Not found")
        await ui.press("escape", "escape", "escape")
        await ui.sees("1 session")


async def test_a_hit_deep_in_a_huge_message_is_brought_into_view(daemon):
    rows = [f"row {number}" for number in range(6000)]  # Too long to be drawn as Markdown, or unfolded at first.
    rows[1800] += " needle"
    rows[4000] += " needle"
    daemon.save("\n".join(rows), role="assistant")
    daemon.settle()
    async with opened() as ui:
        await ui.press("needle")
        assert "row 1800 needle" in ui.within("#transcript")
        await ui.press("down", "enter", "]")
        await ui.sees("row 4000 needle")
        await ui.press("space")
        await ui.press("G")
        await ui.sees("more characters")


async def test_a_session_is_handed_off_until_its_agent_is_there_to_resume_it(home, daemon, monkeypatch):
    folder = home / "api"
    folder.mkdir()
    chat = Claude(home, folder).user("Port the worker").assistant("Half done.")
    (session,) = daemon.sessions()
    monkeypatch.setenv("PATH", str(home / "bin"))
    async with opened() as ui:
        await ui.press("escape", "3", "Y", "r")
        assert ui.app.clipboard == daemon.call("handoff", session=session["id"])["text"]
        await ui.sees("claude is not on PATH.")
        (home / "bin").mkdir()
        (home / "bin/claude").touch(0o755)
        await ui.pilot.press("r")
        await ui.until(lambda: ui.app.return_value)
    assert ui.app.return_value["command"] == ["claude", "--resume", chat.id]
    assert ui.app.return_value["cwd"] == str(folder)
