"""Drawing the Markdown of transcripts."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd_tui import themes
from memd_tui.draw.markdown import render_markdown
from memd_tui.draw.palette import palette_for

PALETTE = palette_for(themes.DARK.to_color_system().generate(), dark=True)


def plain_text(text, width=60):
    return "\n".join(line.plain.rstrip() for line in render_markdown(text, width, PALETTE))


@pytest.mark.parametrize(
    "text",
    [
        "rm *.py src/*.txt",
        "2*3*4 and a * b * c",
        "**/*.py and **/*.js",
        "- old\n+ new",
        "3. a\n7. b",
        "def f(*args):\n    # why\n    return __name__",
        "<b>tag</b> &amp; \\n rows[0](x)",
        "| a | b |\n|---|---|\n| one | two | three |",
    ],
)
def test_what_only_looks_like_markdown_stays_as_it_was_typed(text):
    assert plain_text(text) == text


def test_markup_beyond_doubt_is_drawn():
    text = "# Plan\n**Bold `code`** and *this*, see [it](a.md).\n- one two three four five\n> so\n```py\nx = 1\n```"
    expected = "Plan\nBold code and this,\nsee it (a.md).\n• one two three four\n  five\n│ so\n x = 1"
    assert plain_text(text, 22) == expected


def test_a_bar_in_code_does_not_end_a_table_cell():
    assert plain_text("| a | b |\n|---|---|\n| `x|y` | z |").split() == ["a", "b", "─" * 7, "x|y", "z"]


@given(
    st.lists(st.sampled_from([*"ab界 *`|#>-\n", "**", "\n```\n", "\n|-|\n", "word " * 4]), max_size=40),
    st.integers(20, 40),
)
def test_markdown_fits_its_width_without_losing_a_letter(parts, width):
    text = "".join(parts)
    lines = render_markdown(text, width, PALETTE)
    fenceless = re.sub(r"(?m)^ *`{3,} *[\w#-]* *$", "", text)
    assert sum(map(str.isalpha, "".join(line.plain for line in lines))) >= sum(map(str.isalpha, fenceless))
    assert all(line.cell_len <= width for line in lines)
