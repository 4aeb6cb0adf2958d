"""Editing a memory: undo, conflicts and drafts."""

import pytest

from tests.support.terminal import opened

pytestmark = pytest.mark.anyio
PORT = "Our staging database is on port 5433."


def only_memory(daemon):
    (memory,) = daemon.memories(state="all")
    return memory


async def test_agents_get_each_state_that_an_edit_an_archive_or_an_undo_leaves(daemon):
    daemon.tell(PORT, 1)
    original = only_memory(daemon)
    async with opened() as ui:
        await ui.press("staging", "down", "e", *["backspace"] * 5, "6543.", "ctrl+s")
        assert "6543" in daemon.context("staging port")
        assert "5433" not in daemon.context("staging port")
        await ui.sees("- Our staging database is on port 5433.", "+ Our staging database is on port 6543.")
        await ui.press("a")
        assert daemon.context("staging port") == ""
        await ui.press("u")
        assert "6543" in daemon.context("staging port")
        await ui.press("u")
        assert only_memory(daemon) | {name: original[name] for name in ("revision", "written")} == original
        assert "Undo" not in ui.lines[-1]


@pytest.mark.parametrize(("key", "kept"), [("+", "Theirs."), ("-", "Old. Mine.")])
@pytest.mark.long_cases
async def test_either_side_can_be_kept_of_an_edit_that_crosses_another(daemon, key, kept):
    memory = daemon.call("memories.add", text="Old.")
    async with opened() as ui:
        await ui.press("escape", "2", "e", " Mine.")
        daemon.edit(memory, text="Theirs.")
        await ui.press("ctrl+s")
        await ui.sees("! conflict", "this  Theirs.", "that  Old. Mine.", "+ keep this   - keep that   e edit")
        await ui.press(key)
        assert (only_memory(daemon)["text"], only_memory(daemon)["conflict"]) == (kept, False)


async def test_a_draft_outlives_esc_a_refusal_and_its_memory(daemon):
    memory = daemon.call("memories.add", text="Old.")
    async with opened() as ui:
        await ui.press("escape", "2", "n", "ctrl+s")
        await ui.sees("Write something first")
        await ui.press("escape", "e", " And new.", "escape", "e")
        await ui.sees("Old. And new.", "Your unsaved draft is back.")
        daemon.call("forget", memory=memory["id"])
        await ui.press("ctrl+s")
        await ui.sees("What this was made from is gone.")
        await ui.press("ctrl+s")
        assert daemon.known() == ["Old. And new."]
        assert ui.app.drafts == {}
