"""Helpers for declaring `memd`'s commands with argparse, and the options that several commands share.

The other modules of this package use them. An *action* is a subcommand of a command, as `create` is in
`memd token create`. It is not argparse's `Action`, which is one declared argument.
"""

import gc
from argparse import Action, ArgumentParser, Namespace
from importlib import import_module

_OTHER_NAMES = {
    "find": "search",
    "grep": "search",
    "recall": "search",
    "list": "sessions",
    "ls": "sessions",
    "add": "remember",
    "delete": "forget",
    "rm": "forget",
    "blame": "why",
    "init": "connect",
    "install": "connect",
    "setup": "connect",
    "sync": "pair",
}
"""What people type for a command, going by other tools."""


class Handler:
    """The function that carries out a command, named as "module.function" within `memd.cli`.

    The module is imported only when the command runs, so that no command pays for the imports of the others.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, options: Namespace) -> None:
        """Import the function, and call it with the parsed options."""
        module_name, _, function_name = self.name.partition(".")
        gc.disable()  # Imported modules are never garbage, so collecting during an import only slows it.
        module = import_module(f"memd.cli.{module_name}")
        gc.freeze()  # Later collections skip all that exists now.
        gc.enable()
        getattr(module, function_name)(options)


class CommandParser(ArgumentParser):
    """A parser that answers a mistyped command or choice with the one that was probably meant."""

    def _check_value(self, action: Action, value: object) -> None:  # argparse suggests only from Python 3.14 on.
        if action.choices is None or value in action.choices:
            return
        from difflib import get_close_matches  # Only a mistake needs it.

        choices = list(map(str, action.choices))
        word = str(value)
        close = [_OTHER_NAMES[word]] if _OTHER_NAMES.get(word) in choices else get_close_matches(word, choices, n=1)
        if close:
            self.error(f"{word!r} is not known. Did you mean {close[0]!r}?")
        if action.metavar == "COMMAND":
            self.error(f"there is no command {word!r}. To list them, run: memd --help")
        super()._check_value(action, value)


class Commands:
    """The subcommands of a parser. Parsing puts the chosen one's handler and parser in `options.run` and `.parser`."""

    def __init__(self, parser: ArgumentParser, *, title: str, metavar: str) -> None:
        self.summaries: dict[str, str] = {}
        """What each command does, by its name."""
        self._subparsers = parser.add_subparsers(title=title, metavar=metavar, parser_class=CommandParser)

    def __contains__(self, name: str | None) -> bool:
        return name in self._subparsers.choices

    def add(self, name: str, handler: str | None, summary: str, *, json: bool = True) -> ArgumentParser:
        """Add a command, and return its parser.

        Args:
            handler: The name of its `Handler`. With None, the command prints its help.
            json: Whether it takes `--json`.
        """
        self.summaries[name] = summary
        description = f"{summary[0].upper()}{summary[1:]}."
        parser = self._subparsers.add_parser(name, help=summary, description=description, allow_abbrev=False)
        parser.set_defaults(run=Handler(handler) if handler else _print_help, parser=parser)
        if json:
            parser.add_argument("--json", action="store_true", help="print the result as JSON")
        return parser

    def add_with_actions(self, name: str, summary: str) -> "Commands":
        """Add a command that has actions, as `memd token` has, and return the `Commands` to add them to."""
        return Commands(self.add(name, None, summary, json=False), title="actions", metavar="ACTION")


def add_scope(parser: ArgumentParser, project_help: str, actor_help: str) -> None:
    """Add the options that say which data is meant: `--project` (a repository or folder) and `--actor` (a person)."""
    complete_with_folders(parser.add_argument("--project", help=f"{project_help}: a folder in it, or its name"))
    parser.add_argument("--actor", help=actor_help)


def add_times(parser: ArgumentParser) -> None:
    """Add `--since` and `--until`."""
    forms = "a date (2026-03-01, '24 March'), a day (yesterday, tuesday), an age (90m, 12h, 7d, 2w, 6mo) or an ISO time"
    parser.add_argument("--since", metavar="TIME", help=forms)
    parser.add_argument("--until", metavar="TIME", help="like --since; a date includes that day")


def complete_with_folders(argument: Action) -> None:
    """Mark an argument, so that `memd completion` has the shell offer folders for it."""
    vars(argument)["takes_folder"] = True


def _print_help(options: Namespace) -> None:
    options.parser.print_help()
