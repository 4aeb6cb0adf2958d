"""`memd completion SHELL`: print a script with which the shell completes memd's commands and options."""

import sys
from argparse import ArgumentParser, Namespace

import shtab

from memd.cli.parser import build


def run(options: Namespace) -> None:
    """Print the completion script for bash, zsh or fish."""
    parser = build()
    _offer_folders(parser)
    sys.stdout.write(shtab.complete(parser, options.shell))


def _offer_folders(parser: ArgumentParser) -> None:
    """Tell shtab of the arguments that `complete_with_folders` has marked, in *parser* and in its subcommands."""
    for argument in parser._actions:  # argparse has no public list of a parser's arguments.
        if hasattr(argument, "takes_folder"):
            vars(argument)["complete"] = shtab.DIRECTORY
        if isinstance(argument.choices, dict):
            for subparser in argument.choices.values():
                _offer_folders(subparser)
