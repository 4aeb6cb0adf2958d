"""How the TUI breaks, styles and reads text."""

import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from memd_tui import filters, themes
from memd_tui.draw.markdown import render_markdown
from memd_tui.draw.palette import palette_for
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import hard_wrap

PALETTE = palette_for(themes.DARK.to_color_system().generate(), dark=True)


def shown(text, width=60):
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
    assert shown(text) == text


def test_markdown_is_drawn():
    text = "# Plan\n**Bold `code`** and *this*, see [it](a.md).\n- one two three four five\n> so\n```py\nx = 1\n```"
    assert shown(text, 22) == "Plan\nBold code and this,\nsee it (a.md).\n• one two three four\n  five\n│ so\n x = 1"
    assert shown("| a | b |\n|---|---|\n| `x|y` | z |").split() == ["a", "b", "─" * 7, "x|y", "z"]


@given(
    st.lists(st.sampled_from([*"ab界 *`|#>-\n", "**", "\n```\n", "\n|-|\n", "word " * 4]), max_size=40),
    st.integers(20, 40),
)
def test_markdown_loses_no_letter_and_fits(parts, width):
    text = "".join(parts)
    lines = render_markdown(text, width, PALETTE)
    fenceless = re.sub(r"(?m)^ *`{3,} *[\w#-]* *$", "", text)
    assert sum(each.isalpha() for line in lines for each in line.plain) >= sum(map(str.isalpha, fenceless))
    assert all(line.cell_len <= width for line in lines)


def test_a_match_that_wraps_is_highlighted_on_both_lines():
    renderer = Renderer(12, PALETTE, datetime.now(UTC))
    lines = renderer.highlight(renderer.wrap("one two three four", prefix="  "), re.compile(r"two\s+three"))
    assert [line.plain[span.start : span.end] for line in lines for span in line.spans] == ["two", "three"]


@given(st.text("ab 界é-", max_size=80), st.integers(4, 20))
def test_a_broken_line_fits_and_loses_only_spaces(line, width):
    pieces = hard_wrap(line, width)
    assert all(cell_len(piece) <= width for piece in pieces)
    assert "".join(pieces).replace(" ", "") == line.replace(" ", "")


@given(
    st.dictionaries(st.sampled_from(["agent", "project"]), st.from_regex(r"[a-z/:.]+( [a-z]+)?", fullmatch=True)),
    st.sampled_from(["", "two words", '"agent:quoted" x', "http://host", "project::new", "kind:fact "]),
)
def test_filters_read_back_as_they_were_written(given, words):
    assert filters.parse_query(filters.format_filters(given) + words, ("agent", "project")) == filters.Query(
        words, given
    )
