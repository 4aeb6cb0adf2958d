"""What happens to the screen when what is stored changes."""

import pytest

from tests.support import demo
from tests.support.terminal import NARROW, opened
from tests.support.writers import Claude

pytestmark = pytest.mark.anyio


async def test_a_change_from_elsewhere_disturbs_neither_the_selection_nor_the_draft(daemon):
    for text in ("Alpha holds.", "Beta holds.", "Gamma holds."):
        daemon.call("memories.add", text=text)
    async with opened() as ui:
        await ui.press("escape", "2", "j")
        daemon.call("memories.add", text="Delta holds.")
        await ui.sees("Delta holds.")
        assert "Beta" in ui.selected
        await ui.press("e", " Still")
        daemon.call("memories.add", text="Epsilon holds.")
        await ui.press(" typing.", "ctrl+s")
        await ui.sees("5 memories")
        assert "Beta holds. Still typing." in ui.selected


async def test_a_live_session_stays_followed_through_a_resize(home, daemon):
    demo.write(home)
    chat = demo.Chat(home, 50, demo.API, 5)
    for number in range(20):
        chat.user(f"step {number}")
    daemon.settle()
    async with opened(every_frame=True) as ui:
        await ui.press("escape", "1", "down", "j", "j", "j", "j")
        assert "step 19" in ui.selected
        chat.assistant("just written")
        await ui.until(lambda: "just written" in ui.selected)
        await ui.pilot.resize_terminal(120, 20)
        chat.assistant("written later")
        await ui.until(lambda: all("written later" in ui.within(pane) for pane in ("#list", "#transcript")))


async def test_a_list_that_was_just_emptied_gives_a_click_an_empty_line(daemon):
    for text in ("Alpha holds.", "Beta holds."):
        daemon.call("memories.add", text=text)
    async with opened() as ui:
        await ui.sees("Alpha holds.", "Beta holds.")
        ui.app.page.list.show([])
        assert ui.app.page.list.render_line(1).text.strip() == ""  # As a click asks for it, before the next paint.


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
