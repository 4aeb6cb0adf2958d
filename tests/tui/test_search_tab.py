"""The Search tab."""

import pytest

from tests.support import demo
from tests.support.terminal import NARROW, opened
from tests.support.writers import Claude

pytestmark = pytest.mark.anyio


async def test_results_follow_the_typing_with_each_hit_among_its_neighbours(history):
    async with opened() as ui:
        await ui.press("escape", "1")
        await ui.sees("Newest memories", "Last said in each session", "I changed the deploy script")
        await ui.press("all 212 tes")
        assert "The worker is ported" in ui.selected
        assert {"212", "tests"} <= ui.highlighted
        assert "We decided to drop" in ui.within("#transcript")
        assert "ported" in ui.within("#transcript")
        assert "TODO: remove" in ui.within("#transcript")
        await ui.press("ctrl+u", "redi")
        await ui.sees("Memories ─", "2 memories", "We decided to drop Redis")
        await ui.press("ctrl+u", "212 tests", "down", "enter")
        await ui.sees("Esc Back", "8/9")
        await ui.press("escape")
        assert "The worker is ported" in ui.selected


async def test_filters_can_be_typed_picked_or_cleared(history):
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


async def test_hits_stand_under_their_sessions_and_all_that_is_folded_can_be_unfolded(home, daemon):
    chat = Claude(home, day="2026-03-09").user("Tidy up")
    for colour in ("red", "green", "blue", "grey"):
        chat.assistant(f"## Walrus\n\nThe **walrus** in `{chat.cwd}/zoo/{colour}.py` is fed.")
    for day in (1, 2, 3):
        Claude(home, day=f"2026-03-0{day}").user(f"Build {day}").tool("Bash", {"command": "make"}, "no walrus found")
    daemon.settle()
    async with opened() as ui:
        await ui.press("walrus")
        found = ui.within("#list")
        assert (found.count("Tidy up"), found.count("Walrus The walrus in zoo/"), found.count("no walrus")) == (1, 2, 1)
        await ui.click("2 more in this session", times=2)
        await ui.click("2 more like this in 2 sessions")
        await ui.press("space")
        found = ui.within("#list")
        assert (found.count("Tidy up"), found.count("Walrus The walrus in zoo/"), found.count("no walrus")) == (1, 4, 3)


async def test_a_long_list_loads_in_pages(daemon):
    for number in range(55):
        daemon.call("turns.save", session=str(number), messages=[{"role": "assistant", "text": f"walrus {number}"}])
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
        await ui.press("walrus")
        await ui.sees("No sessions yet.")
        await ui.press("ctrl+u")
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


async def test_a_hit_that_was_corrected_says_so_and_comes_after_what_holds(home, daemon):
    chat = Claude(home).user("What do refunds use?").assistant("The currency of the shop, always that currency.")
    chat.user("No, that's wrong. Look at the order.").assistant("It is the buyer's currency, as the order has it.")
    daemon.settle()
    async with opened(NARROW) as ui:
        await ui.press("currency")
        await ui.sees("before a correction")
        assert ui.text.index("buyer's") < ui.text.index("of the shop") < ui.text.index("before a correction")
