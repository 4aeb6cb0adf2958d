"""Parsing the command line."""

import pkgutil
import re
from pathlib import Path

import pytest

from memd.cli import arguments, parser


def test_a_misspelt_option_is_not_taken_for_a_query(capsys):
    with pytest.raises(SystemExit):
        parser.parse(["search", "stale", "--sinse", "7d"])
    assert "Did you mean --since" in capsys.readouterr().err


def test_every_command_names_a_function_that_exists():
    declarations = "".join(path.read_text() for path in Path(arguments.__file__).parent.glob("*.py"))
    handlers = set(re.findall(r'(?<=[ (])"([a-z_]+\.[a-z_]+)"[,)]', declarations))
    assert "search.run" in handlers
    for handler in handlers:
        assert callable(pkgutil.resolve_name(f"memd.cli.{handler}"))


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["serch", "x"], "Did you mean 'search'?"),
        (["recall", "x"], "Did you mean 'search'?"),
        (["memory", "shwo", "7f3a"], "Did you mean 'show'?"),
        (["memories", "--state", "sugested"], "Did you mean 'suggested'?"),
        (["memories", "--state", "x"], "choose from"),
        (["zzz"], "memd --help"),
    ],
)
def test_a_mistyped_word_gets_the_one_that_was_meant(capsys, words, advice):
    with pytest.raises(SystemExit, match="2"):
        parser.parse(words)
    assert advice in capsys.readouterr().err


def test_the_help_has_every_command_once_after_its_examples():
    top = parser.build()
    examples, _, groups = top.format_help().partition("usage:")
    assert len(re.findall(r"(?m)^  memd ", examples)) == 3
    assert sorted(re.findall(r"(?m)^  (\w+) ", groups)) == sorted(top.summaries)
