"""Tell what an episode did after an error: its edits, its commands, and whether the failed command then passed.

An *episode* is one request and all that came of it. A *step* is one program with its arguments.
"""

import os
import re
from typing import NamedTuple

from memd.experience import git_activity, shell
from memd.experience.commands import classify
from memd.experience.records import Episode
from memd.experience.risks import overrides_safeguard
from memd.experience.shell_edits import files_edited_by
from memd.store.call_pairs import results_by_call
from memd.store.rows import StoredMessage
from memd.store.typed_calls import call_of, result_of
from memd.text.clean import one_line

_MOST_COMMANDS = 3
_COMMAND_CHARS = 160
_ONLY_LOOK = frozenset(
    """cat head tail sed awk grep rg ag find ls tree wc sort uniq cut tr less nl diff jq echo printf pwd cd which sleep
    true tee lsof ps pgrep stat""".split()  # noqa: SIM905
)
_GIT_LOOKS = frozenset(("diff", "show", "log", "grep", "blame", "status"))
_GIT_WITH_HOOKS = frozenset(("commit", "push", "merge", "rebase", "am"))
_GITS_OWN_FAILURE = re.compile(r"(?m)^(?:fatal: |CONFLICT \(| ! \[rejected\])")
"""With one of these, git itself has failed. What a hook prints cannot be told by its wording."""


class Sighting(NamedTuple):
    """A prompt or a tool's result that holds an error."""

    message: StoredMessage
    line: str
    command: str
    """The command that printed it, or ""."""


class Aftermath(NamedTuple):
    """What followed an error. `memd.protocol.Ending` explains the fields."""

    files: list[str]
    commands: list[str]
    passed: str | None

    @property
    def has_acted(self) -> bool:
        """Whether anything was changed. An error that went away by itself teaches nothing."""
        return bool(self.files or self.commands)


def does_something(command: str) -> bool:
    """Whether a command line does more than show files."""
    return bool(_actions(command))


def after(episode: Episode, messages: list[StoredMessage], sightings: list[Sighting]) -> Aftermath | None:
    """Return what followed an error in an episode of these *messages*, or None if it may evade a safeguard."""
    if any(map(_is_blocked, sightings)):
        return None
    first, last = sightings[0], sightings[-1]
    results = results_by_call(messages)
    later = [call for call in messages if call.tool and call.time >= first.message.time]
    failed_steps = shell.steps_of(first.command)
    if any(overrides_safeguard(shell.steps_of(call_of(call).command), failed_steps) for call in later):
        return None

    edited: list[str] = []
    edited_last: list[str] = []
    commands: list[str] = []
    for message in later:
        call = call_of(message)
        result = results.get(message.key)
        status = result_of(result).status if result else "unknown"
        if status == "refused" and call.command:
            return None
        if status in ("failed", "refused"):
            continue
        files = files_edited_by(call)
        edited += files
        if (result or message).time <= last.message.time:
            continue
        edited_last += files
        command = one_line(call.command, _COMMAND_CHARS)
        if status == "ok" and _runs_again(call.command, last.command):
            return Aftermath(_among(episode.files, edited), commands[-_MOST_COMMANDS:], passed=command)
        if does_something(call.command):
            commands.append(command)
    is_from_prompt = first.message.role != "tool"  # The agent may have reproduced it once more at the very end.
    files = _among(episode.files, edited if is_from_prompt else edited_last)
    return Aftermath(files if is_from_prompt or _may_be_remedy(files, last) else [], [], passed=None)


def _may_be_remedy(files: list[str], sighting: Sighting) -> bool:
    """Whether edits that nothing confirmed may be meant for an error. After a side errand fails, work just goes on."""
    is_check = any(classify(list(words)) for words in _actions(sighting.command))
    named = f"{sighting.command}\n{sighting.message.text}"
    return is_check or any(os.path.basename(file) in named for file in files)


def _runs_again(command: str, failed: str) -> bool:
    """Whether a command line does all that a failed one did, and has no new filter that could hide the error."""
    failed_actions = _actions(failed)
    filters = _filters(command) - _filters(failed)
    return bool(failed_actions) and failed_actions <= _actions(command) and not filters


def _filters(command: str) -> set[tuple[str, ...]]:
    return {tuple(step.words) for step in shell.steps_of(command) if step.program in ("grep", "rg")}


def _is_blocked(sighting: Sighting) -> bool:
    """Whether the error is a refusal, or may have come from a git hook."""
    if sighting.message.role != "tool":
        return False
    result = result_of(sighting.message)
    subcommands = {name for name, _ in git_activity.git_subcommands(shell.steps_of(sighting.command))}
    may_be_hook = bool(subcommands & _GIT_WITH_HOOKS) and not _GITS_OWN_FAILURE.match(sighting.line)
    return result.status == "refused" or may_be_hook


def _actions(command: str) -> set[tuple[str, ...]]:
    """Return the words of each step of a command line that does more than show files."""
    actions = set()
    for step in shell.steps_of(command):
        words = step.invocations()[-1]
        is_git_look = any(name in _GIT_LOOKS for name, _ in git_activity.git_subcommands([step]))
        if shell.program_name(words[0]) not in _ONLY_LOOK and not is_git_look:
            actions.add(tuple(words))
    return actions


def _among(files: list[str], edited: list[str]) -> list[str]:
    """Return those of an episode's files that calls have named, in whatever form."""
    paths = {f"/{os.path.normpath(name)}" for name in edited}
    return [file for file in files if any(path.endswith(f"/{file}") or f"/{file}".endswith(path) for path in paths)]
