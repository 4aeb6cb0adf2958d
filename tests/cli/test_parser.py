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
