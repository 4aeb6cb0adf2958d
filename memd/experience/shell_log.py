"""Work out what the shell commands of one episode teach: which worked, and which were mistakes with what remedy.

A *step* is one program with its arguments, and its *outline* is its words without paths and values. The *checkout* is
the top folder of the repository's working copy.
"""

import os
import shlex
import sys
from typing import NamedTuple

from memd.experience import commands, git_activity, mistakes, remedies
from memd.experience.mistakes import WrongStep
from memd.experience.records import Episode, Mistake, Run
from memd.experience.shell import PLACEHOLDER, Step, outline_word, program_name
from memd.experience.usage_errors import prints_usage
from memd.model.tool_calls import ToolResult
from memd.text.redact import MARKER

_REMEDY_WITHIN = 8
"""How many commands after a mistake may be its remedy. An agent often looks around first."""
_MAX_COMMAND_CHARS = 160
_MAX_SHOWN_WORDS = 10
_MAX_ERROR_CHARS = 80
_BOUND_TO_OCCASION = ("$", "`", "\n", "/tmp/", "/Users/", "/home/", MARKER)
"""A command with one of these could not be run again as it stands."""


class Line(NamedTuple):
    """A command line that was run."""

    steps: list[Step]
    folder: str
    """Where it started."""
    result: ToolResult
    time: int


def add_lessons_and_runs(episode: Episode, lines: list[Line], checkout: str) -> None:
    """Fill in an episode's `runs`, `mistakes` and `successes` from its command lines, which are in order."""
    wrong_steps = [_wrong_step(line) for line in lines]
    runs: dict[str, Run] = {}
    for position, (line, wrong) in enumerate(zip(lines, wrong_steps, strict=True)):
        if wrong:
            later = range(position + 1, min(len(lines), position + 1 + _REMEDY_WITHIN))
            working = _working_lines([(lines[number], wrong_steps[number]) for number in later])
            if mistake := _mistake_of(line, wrong, working, checkout):
                episode.mistakes.append(mistake)
        elif _has_worked(line):
            _note_successes(episode, line)
            runs |= {run.command: run for run in _runs_in(line, checkout)}
    episode.runs = list(runs.values())


def _wrong_step(line: Line) -> WrongStep | None:
    status = line.result.status
    if status not in ("ok", "failed"):
        return None
    wrong = mistakes.find_wrong_step(line.steps, line.result.output, has_failed=status == "failed")
    return None if wrong and git_activity.was_stopped_by_hook(line.steps, line.result.output) else wrong


def _has_worked(line: Line) -> bool:
    """Whether a line succeeded. The error of a step in a pipeline can be cut off, and leave only the help."""
    if line.result.status != "ok":
        return False
    return len(line.steps) == 1 or not prints_usage(line.result.output)


def _working_lines(later: list[tuple[Line, WrongStep | None]]) -> list[list[Step]]:
    """Return the steps of the lines that worked, up to a refusal or a failed git hook, which the rest may evade."""
    working = []
    for line, wrong in later:
        if line.result.status == "refused" or git_activity.was_stopped_by_hook(line.steps, line.result.output):
            break
        if not wrong and _has_worked(line):
            working.append(line.steps)
    return working


def _mistake_of(line: Line, wrong: WrongStep, working: list[list[Step]], checkout: str) -> Mistake | None:
    remedy = remedies.find_remedy(wrong, line.steps, working)
    pattern = remedy.pattern if remedy else wrong.pattern
    if not pattern:
        return None
    worked = remedy.words if remedy else []
    is_about_machine = mistakes.is_about_machine(wrong, worked)
    folder = _folder_of(wrong.step, line, checkout)
    if folder is None and not is_about_machine:
        return None
    return Mistake(
        pattern=pattern,
        gist=wrong.error.gist,
        time=line.time,
        failed=_in_short(wrong.words),
        error=_error_in_short(wrong),
        worked=_in_short(worked) if worked else "",
        is_about_machine=is_about_machine,
        folder=folder if folder and wrong.error.fault == "subcommand" and not is_about_machine else "",
    )


def _in_short(words: list[str]) -> str:
    """Return a step with PLACEHOLDER for its paths and values, which belong to one occasion and one project."""
    shown = words[:1]
    for word in words[1:_MAX_SHOWN_WORDS]:
        short = _word_in_short(word)
        if short != PLACEHOLDER or shown[-1] != PLACEHOLDER:
            shown.append(short)
    if len(words) > _MAX_SHOWN_WORDS and shown[-1] != PLACEHOLDER:
        shown.append(PLACEHOLDER)
    return " ".join(shown)[:_MAX_COMMAND_CHARS]


def _word_in_short(word: str) -> str:
    """Return a word's outline, with any quotes that keep the shell from expanding it. Those may be the remedy."""
    short = outline_word(word)
    quote = next((character for character in word if character in "'\""), "")
    if quote and word.lstrip("'\"").startswith("--") and "*" in word:
        return f"{outline_word(word.lstrip(quote)).removesuffix('=*')}={quote}*{quote}"
    if quote and outline_word(word.strip(quote)) == f"{PLACEHOLDER}?":
        return f"{quote}{PLACEHOLDER}?{quote}"
    return f"{short}={PLACEHOLDER}" if short.startswith("--") and "=" in word and "=" not in short else short


def _error_in_short(wrong: WrongStep) -> str:
    error = wrong.error
    is_pattern = "*" in error.word or "?" in error.word
    text = error.text.replace(error.word, outline_word(error.word)) if is_pattern else error.text
    return text[:_MAX_ERROR_CHARS]


def _note_successes(episode: Episode, line: Line) -> None:
    """Note the outline of each step that is known to have worked."""
    is_output_filtered = not line.result.output.strip() and any(step.program == "grep" for step in line.steps[1:])
    if is_output_filtered:
        return
    for shape in mistakes.outlines_in([step for step in line.steps if not step.hides_errors]):
        outlines = episode.successes.setdefault(sys.intern(program_name(shape[0])), {})
        outlines[sys.intern(" ".join(shape))] = line.time


def _runs_in(line: Line, checkout: str) -> list[Run]:
    """Return the line's steps that build, test, check or run the project, each as it can be run from the checkout."""
    runs = []
    for step in line.steps:
        words = step.invocations()[-1]
        kind = commands.classify(words)
        if not kind or step.hides_errors or step.words[0] in ("sudo", "xargs"):
            continue
        folder = _folder_of(step, line, checkout)
        if folder is None:
            continue
        command = " ".join([*step.variables, *words])
        if checkout:
            command = command.replace(os.path.join(checkout, folder, ""), "./")
        if folder:
            command = f"cd {shlex.quote(folder)} && {command}"
        if len(command) <= _MAX_COMMAND_CHARS and not any(mark in command for mark in _BOUND_TO_OCCASION):
            runs.append(Run(family=kind.family, command=command, purpose=kind.purpose, time=line.time))
    return runs


def _folder_of(step: Step, line: Line, checkout: str) -> str | None:
    """Return the folder within the checkout in which a step ran, "" for its top, or None if it ran outside."""
    if not checkout:
        return ""
    folder = os.path.relpath(os.path.join(line.folder, step.folder), checkout)
    if folder.startswith("..") or "~" in folder or "$" in folder:
        return None
    return "" if folder == "." else folder
