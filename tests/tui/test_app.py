"""The keys that work on every tab: help, the command palette, themes and new memories."""

import pytest

from tests.support.terminal import opened

pytestmark = pytest.mark.anyio


async def test_help_explains_keys_as_well_as_filters(daemon):
    daemon.settle()
    async with opened() as ui:
        await ui.press("f1")
        await ui.sees("Pin or unpin the memory", "agent:codex")


async def test_the_palette_runs_only_the_commands_that_apply(daemon):
    daemon.call("memories.add", text="Alpha holds.")
    async with opened() as ui:
        await ui.press("escape", "ctrl+p")
        await ui.sees("Edit the memory")
        await ui.press("resume")
        await ui.sees("Nothing fits.")
        await ui.press("ctrl+u", "pin mem", "enter")
        assert daemon.memories()[0]["pinned"]
        await ui.press("ctrl+p", "go to sess", "enter")
        assert ui.app.current_mode == "sessions"


async def test_the_last_theme_is_kept_for_the_next_run(daemon):
    daemon.settle()
    async with opened() as ui:
        await ui.press("escape", "T", "nord", "enter")
        assert ui.app.theme == "nord"
        await ui.press("t")
    async with opened(connect=False) as ui:
        assert not ui.app.current_theme.dark


async def test_n_starts_a_memory_from_any_tab_with_no_key_lost(daemon):
    daemon.settle()
    async with opened() as ui:
        for tab in "12345":
            await ui.press("escape", tab, "escape", "n", f"Quoll {tab}: a/b + c?", "ctrl+s")
        assert daemon.known() == [f"Quoll {tab}: a/b + c?" for tab in "12345"]
        await ui.press("u", "/", "quoll")
        await ui.sees("4 memories, 0 messages")


async def test_no_key_fires_while_typing(history, daemon):
    typed = '+-/?qnaxu 12 [/] \\ "'
    before = daemon.memories()
    async with opened() as ui:
        await ui.press(typed)
        assert ui.app.page.box.value == typed
        assert ui.app.screen is ui.app.page
    assert daemon.memories() == before
