"""The manual's reference is what the code gives, so it names everything that a user can type."""

import pytest

from memd.cli import parser
from tests.support import reference
from tests.support.manual import page
from tests.support.reference.commands import subcommands


def commands(command):
    """Yield the parser of each command under *command*."""
    for subcommand in subcommands(command).values():
        yield subcommand
        yield from commands(subcommand)


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_generated_part_of_a_page_is_up_to_date(name):
    assert page(name) == reference.render(name), f"Run: {reference.COMMAND}"


def test_every_argument_has_help():
    for command in commands(parser.build()):
        for action in command._actions:
            assert action.help or isinstance(action.choices, dict), (command.prog, action.dest)
