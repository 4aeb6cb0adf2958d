"""Tell which files a shell command changes, where its words say so plainly.

A *step* is one program with its arguments. What a script changes is not known, nor what a pattern or variable names.
"""

import os
import re

from memd.experience.shell import Step, steps_of, unquoted
from memd.model.tool_calls import ToolCall

_HINT = re.compile(r"sed |perl |git (?:mv|rm) |(?:cat|echo|printf) ")
"""A command without one of these is spared the splitting."""
_IN_PLACE = re.compile(r"-[Enpr0]{0,4}i\S*|--in-place\S*")  # As in -i, -i.bak or the -pi of perl
_TAKES_SCRIPT = re.compile(r"-[Enpr0i]{0,4}[ef]|--expression|--file")
_PLAIN_PATH = re.compile(r"[\w./@+ -]+")
_SCRATCH_ENDINGS = (".log", ".out", ".tmp", ".bak", ".pid")
_PRINTERS = ("cat", "echo", "printf")


def files_edited_by(call: ToolCall) -> list[str]:
    """Return the files that a call edits, with its tool or through the shell, as seen from the call's folder."""
    return [*call.edited, *(files_changed_by(steps_of(call.command)) if _HINT.search(call.command) else ())]


def files_changed_by(steps: list[Step]) -> list[str]:
    """Return the files that some steps change, as seen from where their line starts."""
    paths = [os.path.join(step.folder, unquoted(name)) for step in steps for name in _names_in(step)]
    return [path for path in paths if _PLAIN_PATH.fullmatch(path) and not _is_scratch(path)]


def _names_in(step: Step) -> list[str]:
    program = step.words[0]
    if program in _PRINTERS:
        return [step.output] if step.output else []
    if program in ("sed", "gsed", "perl"):
        return _edited_in_place(step.words[1:])
    if program == "git" and step.words[1:2] in (["mv"], ["rm"]) and not {"--cached", "-n"} & set(step.words):
        return [word for word in step.words[2:] if not word.startswith("-") and "." in os.path.basename(word)[1:]]
    return []


def _edited_in_place(arguments: list[str]) -> list[str]:
    """Return the files among the arguments of sed or perl, if they are edited in place."""
    if not any(map(_IN_PLACE.fullmatch, arguments)):
        return []
    operands = []
    has_script = False
    for before, word in zip(["", *arguments], arguments, strict=False):
        is_backup_suffix = before == "-i" and (not unquoted(word) or unquoted(word).startswith("."))  # BSD's
        if _TAKES_SCRIPT.fullmatch(before) or word.startswith("--expression="):
            has_script = True
        elif not word.startswith("-") and not is_backup_suffix:
            operands.append(word)
    return operands if has_script else operands[1:]


def _is_scratch(path: str) -> bool:
    return path.endswith(_SCRATCH_ENDINGS) or path.startswith(("/dev/", ".git/")) or "/.git/" in path
