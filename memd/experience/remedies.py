"""Find, among the commands that followed a mistake, the one that did the same job and worked.

A *step* is one program with its arguments, and its *outline* is its words without paths and values. Its *head* is the
program with its subcommands. Its *operands* are the rest, without the options.
"""

from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

from memd.experience.commands import UTILITIES, classify, toolchain_of
from memd.experience.mistakes import WrongStep, head_of, matches, outlines_in
from memd.experience.records import Pattern
from memd.experience.risks import is_riskier, overrides_safeguard
from memd.experience.shell import PLACEHOLDER, Step, name_parts, outline, program_name, unquoted, word_set
from memd.experience.usage_errors import SETUP_FAULTS

_LEAST_SHARED = 0.5
"""The share of a failed step's other words that its remedy must have too."""
_OTHER_PROGRAM_WITHIN = 3
"""Another program counts as the remedy only among this many of the lines that worked next."""
_LEAST_LIKENESS = 0.7
"""How alike the names of two subcommands must be, from 0 to 1, for one to be the other misspelt."""
_LOOKS_AROUND = frozenset(("which", "type", "command", "man", "echo", "printf", "ls", "pwd", "test", "[", "for"))
_ASKS_OR_INSTALLS = frozenset(("--help", "-h", "help", "--version", "install", "add"))
_PLAIN_FILTERS = frozenset(("cat", "sed", "head", "tail", "wc", "grep", "tee", "sort", "rm", "mv", "cp"))
"""Programs that follow any command, or are given the same file for other reasons."""
_PACKAGE_MANAGERS = word_set("npm pnpm yarn bun pip pip3 uv poetry pipenv pdm")
_INSTALLING = word_set("install i ci add sync")
_SPECIAL_CHECKS = (
    word_set("typecheck types tsc mypy pyright"),
    word_set("e2e playwright cypress"),
    word_set("integration"),
    word_set("coverage cov"),
)
"""The names of each kind of check for which a plain test or lint is no substitute."""


class Remedy(NamedTuple):
    """The step that worked instead."""

    words: list[str]
    pattern: Pattern
    """The mistake's pattern."""
    activation: str = ""
    """The script that activates the virtual environment, if that is what the failed step lacked."""
    folder: str = ""
    """Where it ran, within the checkout."""
    variable: str = ""
    """The assignment that the failed step lacked, in short."""


class _Candidate(NamedTuple):
    closeness: int
    """3 for the same program, 2 for the same command started in another way, and 1 for another program."""
    remedy: Remedy


def find_remedy(wrong: WrongStep, failed_line: list[Step], later_lines: Iterable[list[Step]]) -> Remedy | None:
    """Return the closest remedy in the lines that worked after *failed_line*, and of equally close ones the first."""
    candidates = []
    for distance, line in enumerate(later_lines):
        if wrong.pattern and any(matches(wrong.pattern, shape) for shape in outlines_in(line)):
            break  # The same command has worked.
        if overrides_safeguard(line, failed_line):
            break
        for step in line:
            candidate = None if step.hides_errors else _judge(wrong, failed_line, step, line)
            if not candidate or is_riskier(candidate.remedy.words, wrong.words):
                continue
            if candidate.closeness > 1 or distance < _OTHER_PROGRAM_WITHIN:
                candidates.append(candidate._replace(remedy=candidate.remedy._replace(folder=step.folder)))
    return max(candidates, key=lambda candidate: candidate.closeness).remedy if candidates else None


def is_same_job(words: list[str], refused: list[Step]) -> bool:
    """Whether a step runs the subcommand of a refused one, or is given one of its operands."""
    head = head_of(outline(words))
    operands = _operands(words)
    for step in refused:
        if (len(head) > 1 and head == head_of(outline(step.words))) or operands & _operands(step.words) - {"."}:
            return True
    return False


def _judge(wrong: WrongStep, failed_line: list[Step], step: Step, line: list[Step]) -> _Candidate | None:
    """Return how well a step stands in for the wrong one, or None if it does something else."""
    words = step.invocations()[-1] if wrong.error.fault == "option" else step.words
    if _changes_package_manager(wrong, words):
        return _Candidate(2, Remedy(words, wrong.pattern or Pattern(head_of(outline(wrong.words)))))
    toolchains = {toolchain_of(wrong.words[0]), toolchain_of(words[0])}
    is_other_toolchain = len(toolchains - {None}) > 1 and toolchains != {"git", "gh"}
    is_unwrapped = words[0] in wrong.words or wrong.words[0] in words
    if wrong.error.fault in SETUP_FAULTS or (is_other_toolchain and not is_unwrapped):
        return None
    if words[0] in _LOOKS_AROUND - {wrong.words[0]} or _ASKS_OR_INSTALLS & (set(words) - set(wrong.words)):
        return None
    if step.activation and not wrong.step.activation:
        is_same = wrong.pattern and matches(wrong.pattern, outline(words))
        return _Candidate(3, Remedy(words, wrong.pattern, step.activation)) if wrong.pattern and is_same else None
    operands = _operands(wrong.words)
    if wrong.error.fault == "option" and head_of(outline(words)) == head_of(outline(wrong.words)):
        pattern = wrong.pattern or _pattern_from_difference(wrong.words, words)
        after = _pipeline_words(step, line)
        is_retry = _is_retry(wrong, words, before=_pipeline_words(wrong.step, failed_line), after=after)
        return _Candidate(3, Remedy(words, pattern)) if pattern and is_retry else None
    if _starts_it_otherwise(wrong, words):
        pattern = wrong.pattern or Pattern(head_of(outline(wrong.words)))
        return _Candidate(2, Remedy(words, pattern))
    if not wrong.pattern:
        return None
    if wrong.error.fault == "subcommand" and _has_same_purpose(wrong.words, words):
        return _Candidate(2, Remedy(words, wrong.pattern))
    is_new_program = step.program not in {failed.program for failed in failed_line}
    is_filter = step.program in _PLAIN_FILTERS and wrong.error.fault != "program"
    is_script = step.program not in UTILITIES and wrong.step.program in UTILITIES
    operands = operands or _sources_of(wrong.step, failed_line)
    if is_new_program and not is_filter and not is_script and operands and operands <= _pipeline_words(step, line):
        return _Candidate(1, Remedy(words, wrong.pattern))
    return None


def _changes_package_manager(wrong: WrongStep, words: list[str]) -> bool:
    """Whether a step does with another package manager what one could not, being missing or not the project's."""
    is_unusable = wrong.error.fault in ("program", "manager") or "externally" in wrong.error.text
    old, new = wrong.words[0], words[0]
    if not is_unusable or old == new or not {old, program_name(new)} <= _PACKAGE_MANAGERS:
        return False
    return toolchain_of(old) == toolchain_of(new) and _job_of(wrong.words) == _job_of(words)


def _job_of(words: list[str]) -> list[str]:
    """Return what a package manager is told to do, in words that are the same for all of them."""
    names = [word for word in words[1:] if not word.startswith("-") and word not in ("run", "pip")] or ["install"]
    return ["install", *names[1:]] if names[0] in _INSTALLING else names


def _is_retry(wrong: WrongStep, words: list[str], *, before: set[str], after: set[str]) -> bool:
    """Whether another run of the same program is for the same job, given the words of the two pipelines."""
    if len(head_of(outline(words))) > 1:  # It is the same subcommand, too.
        return True
    subjects = {word for word in before if not word.startswith("-")} - {words[0]}
    has_new_option = any(word.startswith("-") and word not in wrong.words for word in words)
    if has_new_option and (subjects - _PLAIN_FILTERS) & after:
        return True
    return len(subjects & after) >= _LEAST_SHARED * len(subjects)


def _starts_it_otherwise(wrong: WrongStep, words: list[str]) -> bool:
    """Whether *words* are the wrong command with a program put before it, taken from before it, or renamed."""
    failed = wrong.words
    program = program_name(failed[0])
    if program_name(words[0]) in UTILITIES and program not in ("timeout", "gtimeout"):
        return False
    if words[0] == "-".join(failed[:2]):  # As in docker-compose.
        return True
    if wrong.error.fault == "option" and wrong.pattern:
        return False
    head = head_of(outline(words))
    is_unwrapped = any(head_of(outline(failed[start:])) == head for start in (1, 2) if failed[start:])
    is_wrapped = program in map(program_name, words[:4]) and words[0] != failed[0]
    is_renamed = wrong.error.fault == "program" and _is_renamed(failed, words)
    return is_unwrapped or is_wrapped or is_renamed


def _is_renamed(failed: list[str], words: list[str]) -> bool:
    """Whether a step runs a missing program by another name, as python3, gsed, gradlew and `docker compose` do."""
    old = program_name(failed[0])
    new = program_name(words[0])
    if new.strip("0123456789.") in (old, f"g{old}", f"{old}w") or old in (f"{new}w", "-".join(words[:2])):
        return True
    has_subcommand = len(head_of(outline(failed))) > 1
    return has_subcommand and failed[1:] == words[1:]  # As tofu stands in for terraform.


def _has_same_purpose(failed: list[str], words: list[str]) -> bool:
    """Whether both commands test, say, or whether they differ in nothing but a subcommand with a like name."""
    failed_kind = classify(failed)
    kind = classify(words)
    failed_parts = set(name_parts(" ".join(failed)))
    parts = set(name_parts(" ".join(words)))
    for names in _SPECIAL_CHECKS:
        is_dropped = failed_parts & names and not parts & names
        if is_dropped or (parts & names and "lint" in failed_parts - parts):
            return False
    if failed_kind and kind and failed_kind.purpose == kind.purpose != "run":
        return True
    different = [(old, new) for old, new in zip(failed, words, strict=False) if old != new]
    if len(failed) != len(words) or len(different) != 1 or failed[0] != words[0]:
        return False
    old, new = different[0]
    is_alike = old in new or new in old or SequenceMatcher(None, old, new).ratio() >= _LEAST_LIKENESS
    return is_alike or bool(_operands(failed) - {old})


def _pattern_from_difference(failed: list[str], worked: list[str]) -> Pattern | None:
    """Return the pattern of a mistake whose error named no word, if one word sets it apart from what worked."""
    failed_shape = outline(failed)
    worked_shape = outline(worked)
    options = [word for word in failed_shape if word.startswith("-")]
    dropped = [word for word in failed_shape if word not in worked_shape and (word in options or word in ("''", '""'))]
    added = [word for word in worked_shape if word not in failed_shape and word != PLACEHOLDER]
    if len(dropped) == 1:
        return Pattern(head_of(failed_shape), option=dropped[0])
    if len(added) == 1 and len(options) == 1:
        return Pattern(head_of(failed_shape), option=options[0], unless=added[0])
    return None


def _operands(words: list[str]) -> set[str]:
    head = head_of(outline(words))
    return {unquoted(word) for word in words[len(head) :] if not word.startswith("-")}


def _sources_of(step: Step, line: list[Step]) -> set[str]:
    """Return the operands of the step that starts a step's pipeline, which say what it is fed."""
    first = next(other for other in line if other.pipeline == step.pipeline)
    return _operands(first.words)


def _pipeline_words(step: Step, line: list[Step]) -> set[str]:
    return {unquoted(word) for other in line if other.pipeline == step.pipeline for word in other.words}
