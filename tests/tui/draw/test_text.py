"""Breaking lines, and highlighting across the breaks."""

import re
from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from memd_tui import themes
from memd_tui.draw.palette import palette_for
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import hard_wrap

PALETTE = palette_for(themes.DARK.to_color_system().generate(), dark=True)


def test_a_match_that_wraps_is_highlighted_on_both_lines():
    renderer = Renderer(12, PALETTE, datetime.now(UTC))
    lines = renderer.highlight(renderer.wrap("one two three four", prefix="  "), re.compile(r"two\s+three"))
    assert [line.plain[span.start : span.end] for line in lines for span in line.spans] == ["two", "three"]


@given(st.text("ab 界é-", max_size=80), st.integers(4, 20))
def test_a_line_is_wrapped_to_its_width_losing_only_spaces(line, width):
    pieces = hard_wrap(line, width)
    assert all(cell_len(piece) <= width for piece in pieces)
    assert "".join(pieces).replace(" ", "") == line.replace(" ", "")
