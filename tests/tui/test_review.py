"""Putting memories right: the review screen, marked rows, and rejecting in place of forgetting."""

import os
import sys

import pytest

from tests.support import demo, marked
from tests.support.terminal import NARROW, WIDE, opened
from tests.tui.test_snapshots import matches_snapshot

pytestmark = pytest.mark.anyio
RULES = ["Squash merges.", "Wrap lines at 100.", "Sign every tag.", "Lint before a push."]


@pytest.fixture
def suggested(home, daemon, monkeypatch):
    """A daemon with a suggestion for each of the rules, of which the first is the newest."""
    marked.install(monkeypatch, home)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([sys.path[0], os.path.dirname(marked.__file__)]))
    for number, rule in enumerate(RULES, 1):
        chat = demo.Chat(home, number, demo.API, number).user("Get the branch ready.")
        chat.assistant("It is rebased. Is there anything else?").user(f"Perhaps: {rule}").assistant("Will do.")
    daemon.settle()


def states(daemon):
    return {memory["text"]: (memory["state"], memory["project"]) for memory in daemon.memories(state="all")}


@pytest.mark.parametrize("size", [NARROW, WIDE])
@pytest.mark.long_cases
async def test_each_suggestion_is_settled_by_one_key_beside_its_evidence_and_can_be_undone(suggested, daemon, size):
    before = states(daemon)
    async with opened(size, every_frame=True, clock=lambda: demo.NOW) as ui:
        await ui.press("escape", "v")
        await matches_snapshot(ui, "review", size)
        await ui.press("right", "+", "-", "e", " Always.", "ctrl+s")
        await ui.sees("Suggestion 1 of 1", "Perhaps: Squash merges.")
        await ui.press("s", "all", "enter")
        await ui.sees("Nothing is left to review.")
        assert states(daemon) == {
            "Squash merges.": ("active", None),
            "Wrap lines at 100.": ("active", demo.API),
            "Sign every tag.": ("archived", demo.API),
            "Lint before a push. Always.": ("active", demo.API),
        }
        await ui.press(*"uuuu")
        await ui.sees("Suggestion 2 of 4", "Perhaps: Wrap lines at 100.")
        assert states(daemon) == before

        daemon.stop()
        await ui.sees("memd has stopped.")
        await ui.press("+")
        await ui.sees("nothing was done", "Suggestion 2 of 4")


async def test_marked_rows_change_together_and_an_edit_keeps_the_place(suggested, daemon):
    async with opened(NARROW) as ui:
        await ui.press("escape", "2", "e", " Always.", "ctrl+s")
        assert RULES[1] in ui.selected
        await ui.press("space", "j", "space")
        await ui.sees("2 marked")
        await ui.press("x", "-")
        assert sorted(daemon.known(state="archived")) == [RULES[3], RULES[1]]
        assert "marked" not in ui.text
        await ui.press("u", "*", "escape")
        assert daemon.known(state="archived") == []
        assert "marked" not in ui.text

        await ui.press("*", "+", "G")
        assert daemon.known(state="suggested") == []
        position = ui.app.page.list.cursor
        last = ui.app.page.target.memory["text"]
        await ui.press("e", " Really.", "ctrl+s")
        assert ui.app.page.list.cursor == position
        assert "Really." in ui.selected

        await ui.press("x")
        await ui.sees("leaves the history alone")
        await ui.press("-")
        assert daemon.known(state="archived") == [f"{last} Really."]
        assert sorted(daemon.snippets("Perhaps")) == sorted(f"Perhaps: {rule}" for rule in RULES)
