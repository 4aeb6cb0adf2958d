"""The list of commands in docs/commands.md, from the command line's declarations."""

import argparse

from memd.cli import help, parser

_EXPLAINED_ABOVE = ("--json", "--cursor", "--since", "--until")


def subcommands(command):
    """Return the parsers of the commands directly under one, by name. argparse lists them only in private."""
    return next((action.choices for action in command._actions if isinstance(action.choices, dict)), {})


def paragraphs():
    commands = subcommands(parser.build())
    for heading, names in help.GROUPS.items():
        yield f"## {heading}"
        for name in names:
            yield from _describe(f"memd {name}", commands[name])


def _describe(name, command):
    """Yield a paragraph for a command, and one for each of its actions."""
    arguments = [
        action
        for action in command._actions[1:]  # The first is --help.
        if action.help != argparse.SUPPRESS and not isinstance(action.choices, dict)
    ]
    usage = " ".join([name, *(_usage(action) for action in arguments if not action.option_strings)])
    common = [action for action in arguments if action.option_strings[-1:] in ([flag] for flag in _EXPLAINED_ABOVE)]
    takes = f"Takes {', '.join(f'`{action.option_strings[-1]}`' for action in common)}." if common else None
    lines = [" ".join(filter(None, [f"**`{usage}`**", command.description, command.epilog, takes])), ""]
    listed = [action for action in arguments if action not in common and _label(action) != "ID"]  # See Values.
    lines += [f"- `{_label(action)}`: {_as_markdown(action.help)}" for action in listed]
    yield "\n".join(lines).rstrip()
    for action_name, action in subcommands(command).items():
        yield from _describe(f"{name} {action_name}", action)


def _usage(action):
    return {"?": "[{}]", "*": "[{}...]", "+": "{}..."}.get(action.nargs, "{}").format(_value(action))


def _label(action):
    flags = ", ".join(action.option_strings)
    return flags if action.nargs == 0 else f"{flags} {_value(action)}".strip()


def _value(action):
    return "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()


def _as_markdown(text):
    return text.replace("*", r"\*")
