"""A snippet loses Markdown's signs and its project's folder, and nothing else."""

import pytest
from rich.text import Text

from memd_tui import themes
from memd_tui.draw.palette import palette_for
from memd_tui.draw.snippets import with_relative_paths, without_markup

PALETTE = palette_for(themes.DARK.to_color_system().generate(), dark=True)


@pytest.mark.parametrize(
    ("snippet", "shown"),
    [
        ("## Done **all `3` tests** pass, see [the log](https://ci.test/7)", "Done all 3 tests pass, see the log"),
        ("| Name | Size | |---|:---:| | a | 1 |", "| Name | Size | a | 1 |"),
        ("was cut:** then ```sh make ``` and **Next", "was cut: then make and Next"),
        ("rm **/*.py, f(**kwargs), 2**8, issue #12, rows[0](x)", None),
    ],
)
def test_only_markup_beyond_doubt_is_taken_out(snippet, shown):
    assert without_markup(Text(snippet), PALETTE).plain == (shown or snippet)


def test_a_highlight_stays_on_its_word():
    text = Text("**See** `/srv/api/src/cache.ts` now")
    text.highlight_words(["cache"], "reverse")
    shown = without_markup(with_relative_paths(text, ["/srv/api"]), PALETTE)
    assert [shown.plain[span.start : span.end] for span in shown.spans if span.style == "reverse"] == ["cache"]


def test_only_paths_inside_the_project_are_shortened():
    text = Text("/srv/api/a.py /srv/api/.worktrees/x/b.py /srv/api2/c.py /old/srv/api/d.py cd /srv/api/ && ls")
    shown = with_relative_paths(text, ["/srv/api", None, "/"])
    assert shown.plain == "a.py b.py /srv/api2/c.py /old/srv/api/d.py cd /srv/api/ && ls"
