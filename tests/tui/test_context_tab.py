"""The Context tab."""

import pytest

from tests.support.homes import API
from tests.support.terminal import opened

pytestmark = pytest.mark.anyio


async def test_the_exact_context_is_shown_with_each_item_one_key_from_its_source(history, daemon):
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
