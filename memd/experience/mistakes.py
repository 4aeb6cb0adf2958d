"""Tell which step of a failed command line was wrong in itself, and recognise the same mistake in other commands.

A *step* is one program with its arguments, and its *outline* is its words without paths and values. Its *head* is the
program with its subcommands, such as `gh pr diff`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from memd.experience.commands import LAUNCHERS, OPTIONS_WITH_VALUE, RUNNERS, UTILITIES, classify
from memd.experience.records import Pattern
from memd.experience.shell import PLACEHOLDER, Step, outline, outline_word, program_name, unquoted
from memd.experience.usage_errors import SETUP_FAULTS, UsageError, usage_errors

IN_SUBFOLDER = f"/{PLACEHOLDER}"
"""What ends the outline of a step that does not run in the project's top folder."""
_NOT_THE_PROJECTS = UTILITIES | {"git", "gh"}
_MAX_HEAD_WORDS = 3
_MAX_START_WORDS = 6
"""A subcommand comes no later than this among a step's words."""
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_SHORT_OPTIONS = re.compile(r"-[A-Za-z]{2,5}")  # As in the -oP of grep


class WrongStep(NamedTuple):
    """A step at which a usage error points."""

    step: Step
    words: list[str]
    """The step's words from the program that complained on. A wrapper such as `timeout` may come before them."""
    error: UsageError
    pattern: Pattern | None
    """None if the error names no word. Only the command that worked instead can then show what was wrong."""


def find_wrong_step(steps: list[Step], output: str, *, has_failed: bool) -> WrongStep | None:
    """Return the step that the output complains of, if any. A line can succeed despite one, as through `| head`."""
    if len(steps) == 1 and not has_failed:
        output = output.lstrip().partition("\n")[0]
    may_be_the_projects = any(step.words[0] not in _NOT_THE_PROJECTS for step in steps)
    for error in usage_errors(output, with_setup=may_be_the_projects):
        visible = steps if has_failed or error.is_first_line else steps[:-1]
        if error.fault in SETUP_FAULTS:
            # Any of the project's commands may lack a variable or a library. In the wrong folder, the first one fails.
            suspects = [step for step in visible if _is_the_projects(step.invocations()[-1])]
            if len(suspects) == 1 or (suspects and error.fault in ("folder", "manager")):
                return WrongStep(suspects[0], suspects[0].invocations()[-1], error, None)
            continue
        for step in visible:
            for words in _suspects(step, error):
                pattern = _pattern_of(words, error) if error.word else None
                if pattern or (not error.word and _may_have_said(words, error)):
                    return WrongStep(step, words, error, pattern)
    return None


def matches(pattern: Pattern, shape: Sequence[str]) -> bool:
    """Whether the step with the outline *shape* makes the mistake that *pattern* describes."""
    if pattern.unless and pattern.unless in shape:
        return False
    if not pattern.option:
        return tuple(shape[: len(pattern.start)]) == pattern.start
    return head_of(shape) == pattern.start and _has_option(shape, pattern.option)


def outlines_in(steps: list[Step]) -> list[list[str]]:
    """Return the outline of each step, and of what each wrapper runs. A virtual environment has programs of its own."""
    return [outline(words) + _setup_of(step) for step in steps if not step.activation for words in step.invocations()]


def _setup_of(step: Step) -> list[str]:
    """Return the words with which an outline tells a step's variables, and that it runs in a subfolder."""
    if step.words[0] in UTILITIES:
        return []
    names = [variable[: variable.index("=") + 1] for variable in step.environment]
    return names if step.folder in ("", ".") else [*names, IN_SUBFOLDER]


def head_of(shape: Sequence[str]) -> tuple[str, ...]:
    """Return an outline's program and subcommands."""
    program = program_name(shape[0])
    if program in UTILITIES:
        return (program,)
    most = 2 if program == "git" else _MAX_HEAD_WORDS  # What follows a subcommand of git is a branch or a path.
    rest = shape[1:]
    while rest and rest[0] in OPTIONS_WITH_VALUE and program in ("git", *RUNNERS):  # As in `git -C web status`.
        rest = rest[2:]
    return (shape[0], *takewhile(_SUBCOMMAND.fullmatch, rest[: most - 1]))


def is_about_machine(wrong: WrongStep, worked: list[str]) -> bool:
    """Whether a mistake and its remedy depend on what this machine has installed, and on nothing of the project's."""
    if wrong.error.fault in SETUP_FAULTS:
        return False
    is_unwrapped = bool(worked) and worked[0] in wrong.words[1:3]  # Only the wrapper was at fault.
    for words in [wrong.words] if is_unwrapped or not worked else [wrong.words, worked]:
        program = words[0]
        is_interpreter = program.startswith("python") and wrong.error.fault == "program" and "-m" not in words
        if "/" in program and not program.startswith(("/usr/", "/bin/", "/opt/", "/Applications/")):
            return False
        if not is_interpreter and _belongs_to_project(words):
            return False
    return True


def _belongs_to_project(words: list[str]) -> bool:
    """Whether a command's program is one that a project pins, or that runs the project's scripts."""
    return words[0] in RUNNERS or words[0] in LAUNCHERS or classify(words[:1]) is not None


def _is_the_projects(words: list[str]) -> bool:
    """Whether a step runs the project's code, or one of its tools."""
    return words[0] in RUNNERS or program_name(words[0]) in LAUNCHERS or classify(words) is not None


def _suspects(step: Step, error: UsageError) -> Iterator[list[str]]:
    """Yield the runs of a step's words of which an error may speak, the likeliest first."""
    if error.fault == "option" and error.program in UTILITIES:
        names = [program_name(word) for word in step.words]
        if error.program in names:
            yield step.words[names.index(error.program) :]
    else:
        yield from reversed(step.invocations())


def _may_have_said(words: list[str], error: UsageError) -> bool:
    program = program_name(words[0])
    return program == error.program or (error.is_first_line and program not in UTILITIES)


def _pattern_of(words: list[str], error: UsageError) -> Pattern | None:
    """Return the pattern of the mistake, or None if the step lacks the word that the error names."""
    shape = outline(words)
    if error.fault == "program":
        return Pattern((error.word,)) if unquoted(words[0]) == error.word else None
    if error.fault == "subcommand":
        if program_name(words[0]) in UTILITIES or error.word not in shape[1:_MAX_START_WORDS]:
            return None
        start = shape[: shape.index(error.word, 1) + 1]
        return None if PLACEHOLDER in start else Pattern(tuple(start))
    if _runs_a_file(shape):
        return None
    for option in _spellings(error):
        if _has_option(shape, option):
            is_for_the_tests = shape[0] == "cargo" and "--" not in shape  # As in `cargo test -- --nocapture`.
            return Pattern(head_of(shape), option, unless="--" if is_for_the_tests else "")
    return None


def _runs_a_file(shape: list[str]) -> bool:
    """Whether the options are those of a script or a variable's program, which the outline does not name."""
    head = head_of(shape)
    starts_another = head[0] in LAUNCHERS or head[-1] == "run"
    return shape[0].startswith("$") or (starts_another and shape[len(head) : len(head) + 1] in ([PLACEHOLDER], ["."]))


def _spellings(error: UsageError) -> list[str]:
    """Return the ways in which the option that an error names may stand in an outline."""
    word = outline_word(error.word)
    if word == PLACEHOLDER:
        return []
    if word.startswith(("-", PLACEHOLDER)) or "field" in error.text.lower():
        return [word]
    return [f"-{word}", f"--{word}"]  # Some programs leave out the dashes.


def _has_option(shape: Sequence[str], option: str) -> bool:
    is_letter = len(option) == len("-A") and program_name(shape[0]) in UTILITIES - {"find"}
    for word in shape[1:]:
        if option in word.split(","):
            return True
        if is_letter and (word.startswith(option) or (_SHORT_OPTIONS.fullmatch(word) and option[1] in word)):
            return True
    return False
