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


@pytest.mark.parametrize("size", [WIDE, NARROW])
@pytest.mark.long_cases
async def test_the_screens_look_as_they_did(history, size):
    """After a change that is meant, run it with UPDATE_SNAPSHOTS=1 and read the diff."""
    async with opened(size, every_frame=True, clock=lambda: demo.NOW) as ui:
        for name, keys in SCENES.items():
            await ui.press(*keys)
            path = SNAPSHOTS / f"{name}-{size[0]}x{size[1]}.txt"
            if UPDATE:
                await ui.pilot.pause(1)
                path.write_text(ui.text + "\n")
            await ui.until(lambda path=path: ui.text + "\n" == path.read_text(), 10)
