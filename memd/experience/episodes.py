"""Split a session's messages into episodes, and gather what each one edited, committed, ran and left open.

An *episode* is one request and all that came of it. A *key* is a message's number in this store. The *checkout* is the
top folder of the repository's working copy.
"""

import os
import re
from array import array

from msgspec.structs import replace

from memd.experience import git_activity, shell
from memd.experience.open_work import TodoList, said_to_be_open
from memd.experience.records import Edit, Episode
from memd.experience.shell_edits import files_changed_by
from memd.experience.shell_log import Line, add_lessons_and_runs
from memd.model.messages import TAKEN_BACK
from memd.model.tool_calls import ToolCall
from memd.store.call_pairs import Pair, RunningCommands, results_by_call
from memd.store.rows import StoredMessage, StoredSession
from memd.store.typed_calls import call_of
from memd.text import exchanges
from memd.text.exchanges import Exchange, Utterance

_KEPT_EDIT_CALLS = 3
_PLAN_HEADING = re.compile(r"\nplan: # (?:Plan: )?(?P<words>[^\n]{12,120})\n")  # As in "plan: # Cache the tariffs"
_WORKTREE = re.compile(r"^(?:\.[\w-]+/worktrees|\.worktrees)/[^/]+/")  # As in .claude/worktrees/login/
_EDIT_FAILED = re.compile(r"(?m)^(?:g?sed: |Can't open |fatal: )")
_TOOL_UTTERANCE = Utterance("tool", "")


def episodes_of(session: StoredSession, messages: list[StoredMessage], checkout: str) -> list[Episode]:
    """Return the episodes of a session, given its *messages* in order."""
    utterances = [_utterance(message) for message in messages]
    reader = _Reader(session, messages, checkout)
    return [reader.read(exchange, utterances) for exchange in exchanges.split(utterances)]


def _utterance(message: StoredMessage) -> Utterance:
    return _TOOL_UTTERANCE if message.role == "tool" else Utterance(message.role, message.text)


def without_worktree(path: str) -> str:
    """Return a relative path as it is within its own checkout, if it leads into a worktree kept in the project."""
    return _WORKTREE.sub("", path)


class _Reader:
    """Reads a session's exchanges in order, and keeps what carries over from one to the next."""

    def __init__(self, session: StoredSession, messages: list[StoredMessage], checkout: str) -> None:
        self._session = session
        self._messages = messages
        self._checkout = checkout
        self._results = results_by_call(messages)
        self._todos = TodoList()
        self._todos_owner: Episode | None = None
        """The episode that last changed the to-do list."""
        self._uncommitted: list[Episode] = []
        """The episodes whose edits no commit has followed yet."""
        self._last_committed: list[Episode] = []
        """The episodes that have the session's last commit as their last."""
        self._refused: list[shell.Step] = []
        self._running = RunningCommands()
        self._branch: str | None = None
        self._recorded_branch: str | None = None

    def read(self, exchange: Exchange, utterances: list[Utterance]) -> Episode:
        messages = self._messages[exchange.span.start : exchange.span.stop]
        request = messages[0] if exchange.request is None else self._messages[exchange.request]
        episode = Episode(
            request=request.key,
            started=request.time,
            ended=max(message.time for message in messages),
            packed_keys=array("q", [message.key for message in messages]).tobytes(),
        )
        lines: list[Line] = []
        for message in messages:
            if message.branch and message.branch != self._recorded_branch:
                self._branch = self._recorded_branch = message.branch
            if message.tool:
                self._read_call(episode, message, lines)
        episode.branch = episode.branch or self._branch
        add_lessons_and_runs(episode, lines, self._checkout, self._refused)

        if exchange.outcome is not None:
            episode.outcome = self._messages[exchange.outcome].key
        if exchange.correction is not None:
            correction = self._messages[exchange.correction]
            episode.correction = correction.key
            episode.corrected_at = correction.time
        replies = [position for position in exchange.span if utterances[position].role == "assistant"]
        for position in dict.fromkeys([*replies[-1:], *exchange.results[-1:]]):  # The last may only confirm a commit.
            if not episode.open_items and (items := said_to_be_open(utterances[position].text)):
                episode.open_items = items
                episode.open_in = self._messages[position].key
        # An agent that has reported on its work often forgets to tick the last steps.
        if self._todos_owner is episode and not episode.outcome and not episode.open_items:
            episode.open_items = self._todos.open_steps()
        if request.detail == TAKEN_BACK:
            episode.open_items = []
        return episode

    def _read_call(self, episode: Episode, message: StoredMessage, lines: list[Line]) -> None:
        result = self._results.get(message.key)
        if self._todos.apply(message, result):
            if self._todos_owner and not self._todos_owner.open_in:
                self._todos_owner.open_items = []
            self._todos_owner = episode
            return
        if "plan" in (message.tool or "").lower() and (heading := _PLAN_HEADING.search(message.text)):
            episode.plan = heading["words"].strip()
        if not result:
            # Some agents record no results, and then only the edits that they have made.
            if not message.call or not self._results:
                self._add_edits(episode, message, call_of(message))
            return
        followed = self._running.follow(Pair(message, result))
        if not followed:
            return
        call, ending = followed
        if ending.status == "ok":
            self._add_edits(episode, message, call)
        if call.command and not ending.running:
            line = Line(shell.steps_of(call.command), self._folder_of(call), ending, message.time)
            lines.append(line)
            if ending.status == "ok" and (changed := files_changed_by(line.steps)):
                self._add_shell_edits(episode, message, line, changed)
            if "git" in call.command or "create" in call.command:
                self._read_git(episode, call.command, line)

    def _folder_of(self, call: ToolCall) -> str:
        return os.path.join(self._session.cwd or "", call.folder)

    def _add_shell_edits(self, episode: Episode, message: StoredMessage, line: Line, names: list[str]) -> None:
        """Add the project's files among those that a line changed. A step can fail in a line that succeeds."""
        if not _EDIT_FAILED.search(line.result.output):
            paths = [os.path.normpath(os.path.join(line.folder, name)) for name in names]
            inside = [path for path in paths if self._relative(path) != path]
            self._add_edits(episode, message, ToolCall(edited=tuple(inside)))

    def _add_edits(self, episode: Episode, message: StoredMessage, call: ToolCall) -> None:
        if not call.edited:
            return
        for name in call.edited:
            path = self._relative(os.path.normpath(os.path.join(self._folder_of(call), name)))
            earlier = episode.edits[path].calls if path in episode.edits else ()
            episode.edits[path] = Edit(message.time, (*earlier, message.key)[-_KEPT_EDIT_CALLS:])
        if not self._uncommitted or self._uncommitted[-1] is not episode:
            self._uncommitted.append(episode)

    def _relative(self, path: str) -> str:
        for top in (self._checkout, self._session.project):
            if top and path.startswith(f"{top}/"):
                return without_worktree(path[len(top) + 1 :])
        return path

    def _read_git(self, episode: Episode, command: str, line: Line) -> None:
        output = line.result.output
        episode.pull_requests += git_activity.pull_requests_opened(line.steps, output)
        git_steps = git_activity.git_subcommands(line.steps)
        names = [name for name, _ in git_steps]
        commits = git_activity.commits_made(command, names, output, has_succeeded=line.result.status == "ok")
        branch = git_activity.branch_shown(names, output)
        if not commits and not branch:
            return
        if self._is_elsewhere(line):
            episode.commits += [replace(commit, is_elsewhere=True) for commit in commits]
            self._last_committed = [] if commits else self._last_committed
            return
        amended = self._retire_last_commit() if commits and git_activity.amends(git_steps) else []
        episode.commits += commits
        self._branch = branch or self._branch
        if commits:
            episode.branch = self._branch  # It may go back to the main branch before it ends.
            holders = self._take_uncommitted(git_activity.added_paths(git_steps))
            others = {id(other): other for other in (*amended, *holders) if other is not episode and other.files}
            for other in others.values():
                other.commits.append(replace(commits[-1], is_later=True))
            self._last_committed = [episode, *others.values()]

    def _is_elsewhere(self, line: Line) -> bool:
        """Whether a line runs git in a folder outside the checkout, such as a scratch repository."""
        if not line.steps or not self._checkout:
            return False
        folder = os.path.normpath(os.path.join(line.folder, git_activity.folder_of_git(line.steps)))
        return "$" in folder or "/~" in folder or not f"{folder}/".startswith(f"{self._checkout}/")

    def _retire_last_commit(self) -> list[Episode]:
        """Mark the session's last commit as amended, and return the episodes that have it."""
        for episode in self._last_committed:
            episode.commits[-1] = replace(episode.commits[-1], is_amended=True)
        return self._last_committed

    def _take_uncommitted(self, added: list[str] | None) -> list[Episode]:
        """Return the episodes whose edits a commit of the *added* paths holds. They are uncommitted no more."""
        held = []
        left = []
        for episode in self._uncommitted:
            if added is None or any(_is_under(path, added) for path in episode.edits):
                held.append(episode)
            else:
                left.append(episode)
        self._uncommitted = left
        return held


def _is_under(path: str, added: list[str]) -> bool:
    """Whether a file is one of the added paths or lies in one. They may be absolute, or relative to a subfolder."""
    return any(f"/{name}/" in f"/{path}/" or name.endswith(f"/{path}") for name in added)
