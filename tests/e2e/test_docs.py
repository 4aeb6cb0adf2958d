"""The manual names everything that a user can type."""

import argparse
import re
from itertools import chain

import pytest

from memd import protocol
from memd.cli import parser
from memd.runtime import config
from memd_tui import keys
from tests.support.manual import page


def commands(command, words="memd"):
    """Yield the full name and the parser of each command under *command*. argparse lists them only in private."""
    for action in command._actions:
        if isinstance(action.choices, dict):
            for name, subcommand in action.choices.items():
                yield f"{words} {name}", subcommand
                yield from commands(subcommand, f"{words} {name}")


def arguments():
    """Yield each argument of each command, but for `--help`, with the command's name."""
    for name, command in commands(parser.build()):
        for action in command._actions[1:]:
            yield name, action


def test_every_command_is_documented():
    assert [name for name, _ in commands(parser.build()) if name not in page("commands")] == []


def test_every_argument_has_help():
    for name, action in arguments():
        assert action.help or isinstance(action.choices, dict), (name, action.dest)


def test_every_option_that_is_not_hidden_is_documented():
    for name, action in arguments():
        if action.help != argparse.SUPPRESS:
            assert all(flag in page("commands") for flag in action.option_strings), name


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
