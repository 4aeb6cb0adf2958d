"""The Sessions tab and the reader, against a real daemon."""

import pytest

from tests.support import demo
from tests.support.terminal import NARROW, opened
from tests.support.writers import Claude

pytestmark = pytest.mark.anyio


def numbered(daemon, count):
    turns = [{"role": ("user", "assistant")[n % 2], "text": f"line {n:04}"} for n in range(count)]
    daemon.call("turns.save", session="long", messages=turns)
    daemon.settle()


async def test_the_reader_shows_markdown_folds_tools_and_leads_to_subagents(home, daemon):
    demo.write(home)
    daemon.settle()
    async with opened() as ui:
        await ui.press("escape", "3", "i", "job queue", "enter")
        await ui.sees("1 session", "▾ 1 subagent", "↳ Find every use")
        await ui.press("space")
        assert "Find every use" not in ui.within("#list")
        await ui.press("enter", "g")
        await ui.sees("fits in Postgres with SKIP LOCKED", "• One service less", "▸ Bash make bench", "↳ subagent")
        styles = {each.text: each.style for strip in ui.app.screen._compositor.render_strips() for each in strip}
        assert styles["SELECT"].color != styles["10"].color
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


async def test_a_long_session_is_read_to_both_ends_and_searched(daemon):
    numbered(daemon, 1500)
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
        assert "line 070" in ui.marked
        await ui.press("enter", "escape", "]", "y")
        assert ui.app.clipboard == "line 0702"
        await ui.press("[", "[", "[")
        await ui.sees("this is 10", "710/1,500")
        await ui.press("f", "zebra")
        await ui.sees("Not found")
        await ui.press("escape", "escape", "escape")
        await ui.sees("1 session")


async def test_a_session_that_is_being_written_is_followed_only_from_its_end(home, daemon):
    chat = Claude(home)
    for number in range(30):
        chat.user(f"step {number:02}")
    daemon.settle()
    async with opened(NARROW) as ui:
        await ui.press("escape", "3", "enter")
        chat.assistant("just written")
        await ui.sees("just written", "following · 31/31")
        await ui.press(*"k" * 12)
        view = ui.lines[2:-3]
        chat.assistant("written later")
        await ui.sees("19/32")
        assert [line[:70] for line in ui.lines[2:-3]] == [line[:70] for line in view]


async def test_a_huge_message_is_folded_and_a_hit_deep_in_it_is_in_view(daemon):
    daemon.save("\n".join(f"row {n}" + " needle" * (n in (9000, 20_000)) for n in range(30_000)), role="assistant")
    daemon.settle()
    async with opened() as ui:
        await ui.press("needle")
        assert "row 9000 needle" in ui.within("#transcript")
        await ui.press("down", "enter", "]")
        await ui.sees("row 20000 needle")
        await ui.press("space")
        await ui.press("G")
        await ui.sees("more characters")


async def test_the_handoff_is_copied_and_the_session_resumed_in_its_agent(home, daemon, monkeypatch):
    (folder := home / "api").mkdir()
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
    assert (ui.app.return_value["command"], ui.app.return_value["cwd"]) == (
        ["claude", "--resume", chat.id],
        str(folder),
    )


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
