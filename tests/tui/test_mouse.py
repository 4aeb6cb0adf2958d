"""Clicking and scrolling."""

import pytest

from tests.support.terminal import opened

pytestmark = pytest.mark.anyio


async def test_the_mouse_alone_reaches_tabs_rows_folds_keys_and_evidence(history):
    async with opened() as ui:
        await ui.click("3 Sessions")
        await ui.click("The job queue is slow")
        await ui.sees("Episodes")
        before = ui.within("#list").splitlines()
        await ui.wheel_down(5, 10)
        await ui.misses("Our staging database is now")
        assert "The job queue is slow" in before[4]
        assert "The job queue is slow" in ui.within("#list").splitlines()[1]
        await ui.click("The cart badge lags", times=2)
        await ui.sees("Esc Back", "The badge now reads it")
        await ui.click("src/cart.ts:14")
        await ui.sees("│ src/badge.tsx:9")
        await ui.click("2 Memories")
        await ui.click("p Pin")
        await ui.sees("★ pinned")
        await ui.click("you · codex")
        await ui.sees("Esc Back", "I changed the deploy script")
