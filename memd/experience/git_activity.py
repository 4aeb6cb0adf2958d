"""Read the commits, branches and pull requests off a shell command and its output.

A *step* is one program with its arguments. Trailing comments on patterns are samples.
"""

import os
import re
from itertools import islice

from memd.experience.records import Commit
from memd.experience.shell import Step, program_name, unquoted
from memd.text.clean import one_line

_SUBJECT_CHARS = 200
_COMMAND_CHARS = 20_000
"""How much of a command is searched for its commits' messages."""
_COMPARED_CHARS = 20
_COMMITTING = ("commit", "cherry-pick", "revert", "merge", "rebase")
_COMMITTED = re.compile(
    r"^\[(?P<branch>detached HEAD|[^\s\]]{1,200})(?: \(root-commit\))? "  # [main (root-commit) 4f2a9c1] Add tax
    r"(?P<sha>[0-9a-f]{7,64})\] (?P<subject>.*)",
    re.MULTILINE,
)
_MESSAGE = re.compile(
    r"commit\b[^\n]{0,200}?(?:"
    r"""<<-?\s?['"]?\w+['"]?[^\n]{0,200}\n\s*(?P<document>[^\n]+)"""  # commit -m "$(cat <<'EOF' and the next line
    r"""|(?:-[a-z]{0,3}m|--message)[ =]?(?:"(?!\$\()(?P<double>[^"\n]+)|'(?P<single>[^'\n]+)))"""  # commit -am "Add"
)
_NOT_COMMITTED = re.compile(r"(?i)nothing (?:added )?to commit|no changes added|\bfailed\b|fatal:|error:|aborting")
_ON_BRANCH = re.compile(r"^(?:On branch |Switched to (?:a new )?branch ')(?P<branch>[^\s']{1,200})", re.MULTILINE)
_PULL_REQUEST = re.compile(r"^https://[\w.-]+/[\w./-]+/(?:pull|merge_requests)/\d+$", re.MULTILINE)
_FAILED_HOOK = re.compile(  # husky - pre-commit script failed
    r"(?i)(?:hook|husky|pre-commit|pre-push|commit-msg)[^\n]{0,80}(?:fail|error|declined|exit|not found)"
)
_EVERYTHING = ("-A", "--all", ".", "-u")


def git_subcommands(steps: list[Step]) -> list[tuple[str, list[str]]]:
    """Return the subcommand and the arguments of each step that runs git, also through another program."""
    found = []
    for step in steps:
        names = [program_name(word) if word.endswith("git") else "" for word in step.words[:3]]
        if "git" not in names or step.program in ("echo", "grep", "rg"):
            continue
        rest = step.words[names.index("git") + 1 :]
        while rest and rest[0].startswith("-"):
            rest = rest[2:] if rest[0] in ("-C", "-c") else rest[1:]
        if rest:
            found.append((rest[0], rest[1:]))
    return found


def folder_of_git(steps: list[Step]) -> str:
    """Return where a line commits, or else where it ends, as seen from the folder in which it starts."""
    committing = [step for step in steps if any(name in _COMMITTING for name, _ in git_subcommands([step]))]
    step = (committing or steps)[-1]
    if step.program == "git" and step.words[1:2] == ["-C"] and step.words[2:]:
        return os.path.join(step.folder, unquoted(step.words[2]))
    return step.folder


def commits_made(command: str, subcommands: list[str], output: str, *, has_succeeded: bool) -> list[Commit]:
    """Return the commits that a command made. One whose hash was not printed is known by its subject alone."""
    if not any(name in _COMMITTING for name in subcommands) and "git commit" not in command:
        return []
    printed = [Commit(line["sha"], one_line(line["subject"], _SUBJECT_CHARS)) for line in _COMMITTED.finditer(output)]
    asked_for = [commit for commit in printed if commit.subject[:_COMPARED_CHARS] in command]
    if asked_for and len(asked_for) >= sum(name in _COMMITTING for name in subcommands):
        return asked_for  # Any other such line was printed by a hook, or by another program.
    if printed or not has_succeeded or "commit" not in subcommands or _NOT_COMMITTED.search(output):
        return printed
    if "--dry-run" in command:
        return []
    messages = islice(_MESSAGE.finditer(command[:_COMMAND_CHARS]), subcommands.count("commit"))
    subjects = [message["document"] or message["double"] or message["single"] for message in messages]
    return [Commit("", one_line(subject, _SUBJECT_CHARS)) for subject in subjects]


def amends(git_steps: list[tuple[str, list[str]]]) -> bool:
    """Whether a line's first commit takes the place of the one before."""
    return "--amend" in next((arguments for name, arguments in git_steps if name == "commit"), [])


def was_stopped_by_hook(steps: list[Step], output: str) -> bool:
    """Whether a line commits or pushes, and its output tells of a git hook that failed."""
    runs_hooks = any(name in (*_COMMITTING, "push") for name, _ in git_subcommands(steps))
    return runs_hooks and bool(_FAILED_HOOK.search(output))


def added_paths(git_steps: list[tuple[str, list[str]]]) -> list[str] | None:
    """Return the paths that a line gave to `git add`, or None if it added everything or nothing."""
    arguments = [word for name, words in git_steps if name == "add" for word in words]
    if not arguments or any(word in _EVERYTHING or "*" in word for word in arguments):
        return None
    return [unquoted(word).removeprefix("./").rstrip("/") for word in arguments if not word.startswith("-")]


def branch_shown(subcommands: list[str], output: str) -> str | None:
    """Return the last branch that git said it was on."""
    if not any(name in ("commit", "status", "checkout", "switch") for name in subcommands):
        return None
    lines = [*_ON_BRANCH.finditer(output), *_COMMITTED.finditer(output)]
    last = max(lines, key=lambda line: line.start(), default=None)
    return last["branch"] if last and last["branch"] != "detached HEAD" else None


def pull_requests_opened(steps: list[Step], output: str) -> list[str]:
    """Return the addresses of the pull requests that a line opened."""
    for step in steps:
        if "create" in step.words[:4] and ("pr" in step.words[:3] or "mr" in step.words[:3]):
            return _PULL_REQUEST.findall(output)
    return []
