"""Read the shell command with which an agent's settings run `memd hook`. A hook may load this, so imports are cheap."""

from __future__ import annotations

import os
import re
import shlex

TYPE_CHECKING = False  # In place of importing `typing`.
if TYPE_CHECKING:
    from collections.abc import Mapping

_SINGLE_QUOTED = re.compile(r"'[^']*'")
_SHELL_SYNTAX = re.compile(r"[;&|<>()`\\\n]")  # As in: lint && memd hook claude
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")  # As in: $HOME or ${HOME}
_PYTHON = re.compile(r"python[\d.]*")  # As in: python3.13
_MODULE_ARGUMENTS = (["-m", "memd"], ["-P", "-m", "memd"])


class HookCommand:
    """A command that runs `memd hook`, and nothing else."""

    def __init__(self, words: list[str], variables: dict[str, str]) -> None:
        self.words = words
        """The program and its arguments."""
        self.variables = variables
        """The environment variables that are set in front of the program."""


def parse(command: str, env: Mapping[str, str]) -> HookCommand | None:
    """Return what a command runs, with `~` and the variables of *env* filled in. None if it does anything more."""
    if _SHELL_SYNTAX.search(_SINGLE_QUOTED.sub("", command)):
        return None
    try:
        words = [_expand(word, env) for word in shlex.split(command)]
    except ValueError:
        return None
    variables = {}
    while words and (words[0] == "env" or _is_assignment(words[0])):
        name, is_set, value = words.pop(0).partition("=")
        if is_set:
            variables[name] = _expand(value, env)
    return HookCommand(words, variables) if _runs_hook(words) else None


def is_program(name: str, env: Mapping[str, str]) -> bool:
    """Return whether a shell with the environment *env* would find a program."""
    folders = [""] if os.sep in name else os.get_exec_path(env)
    paths = [os.path.join(folder, name) for folder in folders]
    return any(os.path.isfile(path) and os.access(path, os.X_OK) for path in paths)


def _is_assignment(word: str) -> bool:
    name, is_set, _ = word.partition("=")
    return bool(is_set) and name.isidentifier()


def _expand(word: str, env: Mapping[str, str]) -> str:
    if word.startswith("~/"):
        word = "$HOME" + word[1:]
    return _VARIABLE.sub(lambda match: env.get(match[1] or match[2], match[0]), word)


def _runs_hook(words: list[str]) -> bool:
    if len(words) < len(["memd", "hook", "AGENT"]):
        return False
    program, *between, subcommand, _ = words
    name = os.path.basename(program)
    is_script = name == "memd" and not between
    is_module = bool(_PYTHON.fullmatch(name)) and between in _MODULE_ARGUMENTS
    return subcommand == "hook" and (is_script or is_module)
