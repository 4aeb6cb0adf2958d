"""Browsing the work: a session's outline, and the episodes behind a file or a commit."""

import pytest

from tests.support import demo
from tests.support.terminal import NARROW, opened

pytestmark = pytest.mark.anyio


async def test_a_session_leads_to_its_files_and_a_file_to_the_episodes_that_edited_it(worked):
    async with opened() as ui:
        await ui.press("escape", "3")
        await ui.sees("Outcome", "gave up after three seconds", "Episodes 2", "e52f8a1 Retry", "webhooks/signing.py")
        await ui.press("tab", "G", "enter")
        await ui.sees("Work on sender.py", "2 episodes", "Give each webhook a timeout", "- " + " " * 8 + "sleep(1)")
        assert "signing.py" not in ui.text
        await ui.press("j", "enter")
        await ui.sees("▸ Edit webhooks/sender.py", "+1 -1")
        await ui.press("j", "space")
        await ui.sees("│ - TIMEOUT = None", "│ + TIMEOUT = 5")
        assert "/home/dev/api/" not in ui.text
        await ui.press("o")
        await ui.sees("Outline", "90e6c4b Time webhooks out")
        await ui.press("escape", "escape", "escape", "/", "b7a30f5")
        await ui.sees("Work in this commit", "Make the order export stream", "+ yield from cursor")


@pytest.mark.long
async def test_an_open_outline_shows_nothing_of_a_session_that_is_forgotten(worked, daemon):
    async with opened(NARROW, folder=demo.API) as ui:
        await ui.press("export.py:12", "down", "o", "i", "stream", "enter", "enter")
        await ui.sees("peaks at 60 MB")
        await ui.press("X", "tab", "enter")
        await ui.sees("That session is no longer in memd.")
        await ui.press("escape")
        await ui.misses("Work on this file")
        assert "export stream" not in ui.text
