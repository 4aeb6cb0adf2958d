"""Work out what the shell commands of one episode teach: which worked, and which were mistakes with what remedy.

A *step* is one program with its arguments, and its *outline* is its words without paths and values. The *checkout* is
the top folder of the repository's working copy.
"""

import os
import re
import shlex
import sys
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from memd.experience import commands, git_activity, mistakes, remedies, risks, setups
from memd.experience.mistakes import WrongStep
from memd.experience.records import Episode, Mistake, Run
from memd.experience.shell import PLACEHOLDER, Step, outline_word, program_name
from memd.experience.usage_errors import prints_usage
from memd.model.tool_calls import ToolResult

_REMEDY_WITHIN = 8
"""How many commands after a mistake may be its remedy. An agent often looks around first."""
_MAX_COMMAND_CHARS = 160
_MAX_SHOWN_WORDS = 10
_MAX_ERROR_CHARS = 80
_BOUND_TO_OCCASION = ("$", "`", "\n", *setups.PRIVATE_MARKS)
"""A command with one of these could not be run again as it stands."""
_OUTSIDE = ".."
"""Stands for any folder outside the checkout."""
_REMEMBERED_REFUSALS = 20
_SECRETS_OPTION = re.compile(r"(?i)pass|pw|token|key|secret|auth|pin$")  # As in --passphrase
_RELATIVE_PATH = re.compile(r"[\w.][\w.-]{0,30}/[\w./-]{0,40}")  # As in core/Cargo.toml or ./...
_LETTERS_AND_DIGITS = re.compile(r"(?=.*\d)[\w+-]{6,}")  # As in hunter2


class Line(NamedTuple):
    """A command line that was run."""

    steps: list[Step]
    folder: str
    """Where it started."""
    result: ToolResult
    time: int


def add_lessons_and_runs(episode: Episode, lines: list[Line], checkout: str, refused: list[Step]) -> None:
    """Fill in an episode's `runs`, `mistakes` and `successes` from its command lines, which are in order.

    *refused* has the steps that were refused earlier in the session, and gains those of this episode. Each
    step's folder is made relative to the checkout.
    """
    for line in lines:
        for step in line.steps:
            step.folder = _folder_within(checkout, line.folder, step.folder)
    wrong_steps = [_wrong_step(line) for line in lines]
    runs: dict[str, Run] = {}
    for position, (line, wrong) in enumerate(zip(lines, wrong_steps, strict=True)):
        if line.result.status == "refused":
            refused[:] = (refused + line.steps)[-_REMEMBERED_REFUSALS:]
        elif wrong:
            later = range(position + 1, min(len(lines), position + 1 + _REMEDY_WITHIN))
            working = _working_lines([(lines[number], wrong_steps[number]) for number in later])
            if remedies.is_same_job(wrong.words, refused):
                working = []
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
    setup_remedy = setups.find_setup_remedy(wrong, line.steps, working)
    remedy = setup_remedy or remedies.find_remedy(wrong, line.steps, working)
    pattern = remedy.pattern if remedy else wrong.pattern
    if not pattern:
        return None
    worked = remedy.words if remedy else []
    activation = _activation(remedy.activation, line, checkout) if remedy else ""
    if any(mark in activation for mark in _BOUND_TO_OCCASION):
        worked = []
    is_about_machine = not activation and not setup_remedy and mistakes.is_about_machine(wrong, worked)
    folder = wrong.step.folder
    if folder == _OUTSIDE and not is_about_machine:
        return None
    lead = activation
    if remedy and remedy.folder != folder and not is_about_machine:
        worked = [] if remedy.folder == _OUTSIDE else worked
        lead += f"cd {shlex.quote(remedy.folder)} && " if remedy.folder else ""
    if remedy and remedy.variable:
        lead += f"{remedy.variable} "
    is_script = not is_about_machine and (wrong.error.fault == "subcommand" or "/" in wrong.error.word)
    return Mistake(
        pattern=pattern,
        gist=wrong.error.gist,
        time=line.time,
        failed=_in_short(wrong.words, keeps_paths=bool(setup_remedy)),
        error=wrong.error.text.replace(wrong.error.word, wrong.error.plain_word)[:_MAX_ERROR_CHARS],
        worked=lead + _in_short(worked, keeps_paths=bool(setup_remedy)) if worked else "",
        is_about_machine=is_about_machine,
        folder=(folder or ".") if is_script else "",
    )


def _in_short(words: list[str], *, keeps_paths: bool) -> str:
    """Return a step with PLACEHOLDER for its paths and values, which belong to one occasion and one project.

    *keeps_paths* keeps those within the project, for a lesson that holds only there.
    """
    shown = words[:1]
    for before, word in pairwise(words[:_MAX_SHOWN_WORDS]):
        short = PLACEHOLDER if _may_be_secret(word, before) else _word_in_short(word)
        if keeps_paths and _RELATIVE_PATH.fullmatch(word) and not _may_be_secret(word, before):
            short = word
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
    bare = outline_word(word.strip(quote).replace("\\", ""))
    if bare != short and bare in (f"{PLACEHOLDER}?", f"{PLACEHOLDER}[]") and " " not in word:
        return f"{quote}{bare}{quote}" if quote else f"'{bare}'"
    if not word.startswith("--") and _LETTERS_AND_DIGITS.fullmatch(word[2:]) and word.startswith("-"):
        return word[:2] + PLACEHOLDER  # As in the -pPASSWORD of mysql.
    return f"{short}={PLACEHOLDER}" if short.startswith("--") and "=" in word and "=" not in short else short


def _may_be_secret(word: str, before: str) -> bool:
    """Whether a word looks like a password, or is the value of an option that takes one."""
    is_value = before.startswith("-") and not word.startswith("-")
    return is_value and bool(_SECRETS_OPTION.search(before) or _LETTERS_AND_DIGITS.fullmatch(word))


def _activation(script: str, line: Line, checkout: str) -> str:
    """Return what activates a virtual environment from the top of the checkout, to be put before a command."""
    if not script:
        return ""
    if checkout and not script.startswith(("~", "$")):
        script = os.path.normpath(os.path.join(line.folder, script)).removeprefix(f"{checkout}/")
    return f"source {script if script.startswith('~') else shlex.quote(script)} && "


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
        if step.words[0] in commands.UTILITIES:
            continue
        words = step.invocations()[-1]
        kind = commands.classify(words)
        if not kind or step.hides_errors or step.words[0] in ("sudo", "xargs"):
            continue
        folder = step.folder
        if folder == _OUTSIDE:
            continue
        command = " ".join([*step.variables, *words])
        if checkout:
            command = command.replace(os.path.join(checkout, folder, ""), "./")
        if folder:
            command = f"cd {shlex.quote(folder)} && {command}"
        command = _activation(step.activation, line, checkout) + command
        if len(command) <= _MAX_COMMAND_CHARS and not any(mark in command for mark in _BOUND_TO_OCCASION):
            is_safe = commands.is_safe_to_suggest(words, step.variables, kind)
            is_safe &= not risks.overrides_safeguard([step], [])
            runs.append(Run(kind.family, command, kind.purpose, line.time, is_safe))
    return runs


@lru_cache(256)
def _folder_within(checkout: str, start: str, moved_to: str) -> str:
    """Return the folder within the checkout to which a line has moved from its *start*, "" for its top, or _OUTSIDE."""
    path = os.path.normpath(os.path.join(start, moved_to))
    if not checkout or path == checkout:
        return ""
    folder = path.removeprefix(os.path.join(checkout, ""))
    return _OUTSIDE if folder == path or "~" in folder or "$" in folder else folder
