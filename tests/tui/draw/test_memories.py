"""Drawing a memory's preview."""

from datetime import UTC, datetime

from memd_tui import themes
from memd_tui.draw.memories import detail_blocks
from memd_tui.draw.palette import palette_for
from memd_tui.draw.renderer import Renderer

PALETTE = palette_for(themes.DARK.to_color_system().generate(), dark=True)
SUGGESTION = {"text": "Squash merges.", "state": "suggested", "conflict": False}


def test_a_key_stays_on_one_line_with_what_it_does():
    hint = detail_blocks([SUGGESTION], [], None, name_keys=True)[-1]
    for width in range(44, 80):  # From a terminal of 100 columns, the narrowest with two panes.
        lines = hint.draw(Renderer(width, PALETTE, datetime.now(UTC)))
        assert lines[-1].plain.endswith("+ keep   - reject"), width
