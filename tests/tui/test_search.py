"""The Search, Context and Status tabs, against a real daemon."""

import pytest

from tests.support import demo
from tests.support.homes import API
from tests.support.terminal import NARROW, opened
from tests.support.writers import Claude, append

pytestmark = pytest.mark.anyio


@pytest.fixture
def history(home, daemon):
    demo.write(home)
    daemon.settle()


async def test_results_follow_the_typing_and_the_preview_shows_a_hit_among_its_neighbours(history):
    async with opened() as ui:
        await ui.sees("Newest memories", "Last said in each session", "I changed the deploy script")
        await ui.press("all 212 tes")
        assert "The worker is ported" in ui.selected
        assert {"212", "tests"} <= ui.marked
        assert all(each in ui.within("#transcript") for each in ("We decided to drop", "ported", "TODO: remove"))
        await ui.press("ctrl+u", "redi")
        await ui.sees("Memories ─", "2 memories", "We decided to drop Redis")
        await ui.press("ctrl+u", "212 tests", "down", "enter")
        await ui.sees("Esc Back", "8/9")
        await ui.press("escape")
        assert "The worker is ported" in ui.selected


async def test_filters_are_typed_or_picked_and_cleared_with_one_key(history):
    async with opened(clock=lambda: demo.NOW) as ui:
        await ui.press("redis agent:cod")
        await ui.sees("1 message · agent:codex", "The count was cached")
        await ui.press("escape", "A", "cla", "enter", "R", "tool", "enter")
        assert ui.app.page.box.value == "agent:claude role:tool redis "
        await ui.sees("1 message · agent:claude · role:tool", "Grep")
        await ui.press("f", "proj", "enter", "store", "enter")
        await ui.sees("No results with these filters", "agent:claude role:tool project:storefront", "F clears them")
        await ui.press("F", "D", "2026-05-04", "enter")
        await ui.sees("2 memories, 6 messages · since:2026-05-04")
        assert "The count was cached" not in ui.text
        await ui.press("/", "staging")
        assert ui.app.page.box.value == "since:2026-05-04 staging"
        await ui.press(" until:soon")
        await ui.sees("'soon' is not a time", "port 6543")
        await ui.press("ctrl+u", "role:admin")
        await ui.sees("role: is one of user, assistant")
        await ui.press("ctrl+u", "project:s", "right")
        await ui.sees("project:storefront", "Last said in each session", "The count was cached")


async def test_no_key_fires_while_typing(history, daemon):
    before = daemon.memories()
    async with opened() as ui:
        await ui.press(typed := '+-/?qnaxu 12 [/] \\ "')
        assert ui.app.page.box.value == typed
        assert ui.app.screen is ui.app.page
    assert daemon.memories() == before


async def test_a_long_list_loads_in_pages(daemon):
    daemon.save(*(f"walrus number {number}" for number in range(55)), role="assistant")
    async with opened() as ui:
        await ui.press("walrus", "enter")
        await ui.sees("20+ messages")
        await ui.press("G")
        await ui.sees("40+ messages")
        await ui.press("G")
        await ui.sees(" 55 messages")


async def test_empty_states_say_what_to_do(home, daemon):
    daemon.settle()
    async with opened(NARROW) as ui:
        await ui.sees("No sessions yet.", "~/.claude/projects  not there", "memd watch DIR")
        await ui.press("escape", "2")
        await ui.sees("No memories yet.", "n writes one")
        await ui.press("4")
        await ui.sees("A new session would be told nothing.")
        await ui.press("escape", "1")
        Claude(home).user("The first words")
        daemon.settle()
        await ui.sees("The first words")
        await ui.press("/", "zebra")
        await ui.sees("Nothing matches.")


async def test_context_is_the_exact_text_and_each_item_is_one_key_from_its_source(history, daemon):
    daemon.call("memories.add", text="The staging port is closed on Sundays.", project=API)
    async with opened() as ui:
        await ui.press("escape", "4", "staging database port", "ctrl+f", "api", "enter")
        expected = daemon.context("staging database port")
        shown = "".join(line[2:-2] for line in ui.within("#list").split("\n")[1:-1]).replace("▌", "")
        assert "".join(shown.split()) == "".join(expected.split())
        await ui.sees("A prompt in api", f"{len(expected)} characters")
        await ui.press("down", "C", "enter")
        assert ui.app.clipboard == expected
        await ui.sees("History", "written by hand")
        await ui.press("escape", "j", "enter")
        await ui.sees("Esc Back", "Our staging database is now on port 6543.", "I changed the deploy script")
        await ui.press("escape", "P", "store", "enter")
        await ui.sees("Nothing would be added.")
        await ui.press("i", "ctrl+u", "escape", "G", "enter")
        await ui.sees("Esc Back", "The count was cached in Redis")


async def test_status_shows_sources_problems_disk_and_activity(history, home, daemon):
    append(Claude(home).user("fine").path, b"{broken\n")
    Claude(home, path=home / "elsewhere/chat.jsonl").user("kept in another folder")
    daemon.settle()
    async with opened(clock=lambda: demo.NOW) as ui:
        await ui.press("escape", "5")
        await ui.sees("Status !1", "✓ 70 messages", "Keywords", "kB", "messages per", "Problems 1", "Skipped:")
        assert [line.split()[1:6] for line in ui.lines if "~/.claude/projects " in line] == [
            ["claude", "~/.claude/projects", "20", "48", "1"]
        ]
        await ui.press("w", "~/nowhere", "enter")
        await ui.sees("There is no folder")
        await ui.press("w", "~/elsewhere", "enter")
        await ui.sees("added      ~/elsewhere", "✓ 71 messages")
