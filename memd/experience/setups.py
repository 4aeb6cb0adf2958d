"""Find the remedy for a command that was right, but was started in the wrong folder or without what it needs.

A *step* is one program with its arguments, and its *outline* is its words without paths and values. Its *setup* is its
folder, its variables and its virtual environment. A remedy counts only if it changes what the error complains of.
"""

import re

from memd.experience import commands, risks
from memd.experience.mistakes import IN_SUBFOLDER, WrongStep, head_of
from memd.experience.records import Pattern
from memd.experience.remedies import Remedy
from memd.experience.shell import PLACEHOLDER, Step, name_parts, outline, program_name, unquoted, word_set
from memd.text.redact import MARKER

_WITHIN_LINES = 4
_INSTALLS = word_set("install i ci add sync init chmod clone checkout switch pull")
"""After one of these, the command may work for another reason than its setup."""
_ENVIRONMENTS = word_set("uv poetry pipenv pdm hatch pixi conda bundle")
"""Programs that start another among the project's own libraries."""
_SEARCH_PATHS = ("PYTHONPATH", "NODE_PATH", "RUBYLIB")
_FOLDER_OPTIONS = word_set("-C --manifest-path --prefix --cwd --dir --directory --project -f --file")
_PERMITTING = word_set(
    "allow approve bypass confirm dangerous disable enable ignore insecure no override permit really skip unsafe"
)
"""A variable with one of these in its name may be a safeguard."""
_PLACE = re.compile(r"\w*(?:PATH|_HOME|_DIR|_ROOT|_MODULE)=[\w.:/~${}-]{1,60}")  # As in PYTHONPATH=src
PRIVATE_MARKS = ("/tmp/", "/Users/", "/home/", MARKER)
"""A text with one of these names one person's folder, or has lost a secret."""
_VERSION = "0123456789."


def find_setup_remedy(wrong: WrongStep, failed_line: list[Step], later_lines: list[list[Step]]) -> Remedy | None:
    """Return the first of the steps that worked next which is the wrong one, with its setup put right."""
    for line in later_lines[:_WITHIN_LINES]:
        if risks.overrides_safeguard(line, failed_line):
            return None
        for step in line:
            remedy = None if step.hides_errors else _judge(wrong, step)
            if remedy and not risks.is_riskier(remedy.words, wrong.words):
                return remedy
            if step.words == wrong.step.words or not _INSTALLS.isdisjoint(step.words[:4]):
                return None
    return None


def _judge(wrong: WrongStep, step: Step) -> Remedy | None:
    words = step.invocations()[-1]
    start = _start_of(wrong.words)
    fault = wrong.error.fault
    if step.folder != wrong.step.folder:
        is_missing_here = fault in ("folder", "subcommand") or wrong.error.word.startswith("./")
        is_below = not wrong.step.folder and not step.folder.startswith("..")
        if is_missing_here and is_below and _start_of(words) == start and _is_safe(words, []):
            return Remedy(words, Pattern(start, unless=IN_SUBFOLDER), step.activation, step.folder)
        return None
    if fault == "folder":
        added = [word.partition("=")[0] for word in words if word not in wrong.words]
        option = next((word for word in added if word in _FOLDER_OPTIONS), None)
        is_same = set(wrong.words) <= set(words) and _is_safe(words, [])
        return Remedy(words, Pattern(start, unless=option), folder=step.folder) if option and is_same else None
    if fault == "library" and _enters_environment(wrong, step):
        return Remedy(words, Pattern(start), step.activation, step.folder)
    variable = _new_variable(wrong, step)
    if variable and _start_of(words) == start and _is_safe(words, [variable]):
        name = variable.partition("=")[0]
        return Remedy(words, Pattern(start, unless=f"{name}="), step.activation, step.folder, _in_short(variable))
    return None


def _start_of(words: list[str]) -> tuple[str, ...]:
    """Return the words of a step's outline that say what it does, such as `npm run test:e2e` or `python -m pytest`."""
    shape = outline(words)
    head = head_of(shape)
    kind = commands.classify(words)
    task = kind.family.rpartition(" ")[2] if kind else ""
    if task in shape and PLACEHOLDER not in shape[: shape.index(task)]:
        return tuple(shape[: shape.index(task) + 1])
    return head if tuple(shape[: len(head)]) == head else (shape[0],)


def _is_safe(words: list[str], variables: list[str]) -> bool:
    kind = commands.classify(words)
    return bool(kind and commands.is_safe_to_suggest(words, variables, kind))


def _enters_environment(wrong: WrongStep, step: Step) -> bool:
    """Whether a step is the wrong one again, now among the project's own libraries."""
    words = step.invocations()[-1]
    is_entered = words[0] in _ENVIRONMENTS or "venv/" in words[0] or step.activation
    if not is_entered or wrong.words[0] in _ENVIRONMENTS or "venv/" in wrong.words[0] or wrong.step.activation:
        return False
    subjects = {_plain(word) for word in wrong.words if not word.startswith("-")}
    return (subjects - {"python"} or subjects) <= set(map(_plain, words))


def _plain(word: str) -> str:
    """Return a word without its folder and version, so that python3 is the same as .venv/bin/python."""
    return program_name(word).rstrip(_VERSION)


def _new_variable(wrong: WrongStep, step: Step) -> str | None:
    """Return the assignment with which a step supplies what the error asked for, unless it may lift a safeguard."""
    error = wrong.error
    wanted = {"variable": (error.word,), "library": _SEARCH_PATHS, "program": ("PATH",)}.get(error.fault, ())
    earlier = {variable.partition("=")[0] for variable in wrong.step.environment}
    for variable in step.environment:
        name = variable.partition("=")[0]
        if name in wanted and name not in earlier and _PERMITTING.isdisjoint(name_parts(name)):
            return None if risks.risky_parts([variable]) else variable
    return None


def _in_short(variable: str) -> str:
    """Return an assignment without its value, which may be a secret, unless that is a place."""
    name, _, value = variable.partition("=")
    bare = f"{name}={unquoted(value)}"
    is_place = _PLACE.fullmatch(bare) and not any(mark in bare for mark in PRIVATE_MARKS)
    return bare if is_place else f"{name}={PLACEHOLDER}"
