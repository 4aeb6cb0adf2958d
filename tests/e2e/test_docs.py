"""The manual names everything that a user can type."""

import re
from itertools import chain

import pytest

from memd import protocol
from memd.cli import parser
from memd.runtime import config
from memd_tui import keys
from tests.support import reference
from tests.support.manual import page


def commands(command):
    """Yield the parser of each command under *command*."""
    for subcommand in reference.subcommands(command).values():
        yield subcommand
        yield from commands(subcommand)


def test_the_page_of_commands_is_what_the_code_gives():
    assert page("commands") == reference.render(), "Run: uv run python -m tests.support.reference"


def test_every_argument_has_help():
    for command in commands(parser.build()):
        for action in command._actions:
            assert action.help or isinstance(action.choices, dict), (command.prog, action.dest)


@pytest.mark.parametrize("method", protocol.OPERATIONS)
def test_every_method_is_documented_with_its_parameters(method):
    shape = protocol.OPERATIONS[method].params
    row = re.search(rf"^\| `{re.escape(method)}` \|(.*?)\|", page("protocol"), re.MULTILINE)[1]
    for name in shape.__annotations__:
        mark = "" if name in shape.__required_keys__ else "?"
        assert f"`{name}{mark}`" in row


@pytest.mark.parametrize(
    "record", ["Session", "Message", "Hit", "Memory", "Source", "Status", "Pending", "Model", "Token", "Peer"]
)
def test_every_field_is_documented(record):
    row = re.search(rf"^\| {record} \|(.*)", page("protocol"), re.MULTILINE)[1]
    assert [name for name in getattr(protocol, record).__annotations__ if f"`{name}`" not in row] == []


def test_every_key_is_documented():
    for binding in chain.from_iterable(keys.GROUPS.values()):
        for key in binding.key.split(","):
            assert f"`{keys.key_label(key)}`" in page("tui")


def test_every_setting_is_documented():
    assert [key for key in config.keys() if f"`{key}`" not in page("configuration")] == []  # noqa: SIM118
