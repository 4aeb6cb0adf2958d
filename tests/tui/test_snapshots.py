"""The text of the main screens, at both sizes, against the files in snapshots/."""

import os
from pathlib import Path

import pytest

from tests.support import demo
from tests.support.terminal import NARROW, WIDE, opened

pytestmark = pytest.mark.anyio
SNAPSHOTS = Path(__file__).parent / "snapshots"
UPDATE = bool(os.environ.get("UPDATE_SNAPSHOTS"))
SCENES = {
    "search": ["redis qu", "down", "down", "down", "down"],
    "memories": ["2"],
    "sessions": ["3", "j"],
    "reader": ["enter", "g"],
    "context": ["4", "escape"],
    "editor": ["2", "e"],
}
WORK_SCENES = {
    "project": [],
    "outline": ["down", "j", "j", "j", "o"],
    "work": ["G", "enter"],
    "projects": ["0", "escape"],
}


async def matches_snapshot(ui, name, size):
    """After a change that is meant, run the tests with UPDATE_SNAPSHOTS=1 and read the diff."""
    path = SNAPSHOTS / f"{name}-{size[0]}x{size[1]}.txt"
    if UPDATE:
        await ui.pilot.pause(1)
        path.write_text(ui.text + "\n")
    await ui.until(lambda: ui.text + "\n" == path.read_text(), 10)


@pytest.mark.parametrize("size", [WIDE, NARROW])
@pytest.mark.long_cases
async def test_the_screens_look_as_they_did(history, size):
    async with opened(size, every_frame=True, clock=lambda: demo.NOW) as ui:
        for name, keys in SCENES.items():
            await ui.press(*keys)
            await matches_snapshot(ui, name, size)


@pytest.mark.parametrize("size", [NARROW, WIDE])
@pytest.mark.long_cases
async def test_the_project_and_its_work_look_as_they_did_also_without_the_daemon(worked, daemon, size):
    async with opened(size, every_frame=True, folder=demo.API, clock=lambda: demo.NOW) as ui:
        for name, keys in WORK_SCENES.items():
            await ui.press(*keys)
            await matches_snapshot(ui, name, size)
        daemon.stop()
        await ui.sees("memd has stopped.")
        await matches_snapshot(ui, "project-away", size)
        await ui.press("enter")
        await ui.sees("nothing was done", "2 projects")


async def test_the_empty_project_tab_looks_as_it_did(daemon):
    size = (80, 15)  # The folders further down differ from one machine to the next.
    daemon.settle()
    async with opened(size, every_frame=True) as ui:
        await matches_snapshot(ui, "project-empty", size)
