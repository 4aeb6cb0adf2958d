"""Read a session's messages in order, and keep what they add up to.

That is the session's goal, its last exchange, its to-do list, the tool calls that have no result, and the files that it
has seen. A tool call's or result's `detail` is JSON from the plugin that read its transcript, with such keys as
"files", "plan", "task" and "outcome".

Times are microseconds since the epoch.
"""

import json
import os
import re
from contextlib import suppress
from typing import Any, NamedTuple

from memd.recall import repetition
from memd.store.rows import StoredMessage, StoredSession
from memd.system.times import SECOND

_CLOCK_SLACK = 2 * SECOND
"""How much later than its call a file may be dated and count as unchanged. It is written after the call is recorded."""
_COMMAND_CHARS = 2000
"""How much of a shell command is searched for file names."""
_CLOSED_STATUSES = ("completed", "done", "cancelled", "canceled", "deleted")
# As in `command: make` or `{"cmd": "make"}`
_COMMAND = re.compile(r"""(?:^|[{,] ?)"?(?:command|cmd)"?: ?(.*)""", re.MULTILINE)
_WORKDIR = re.compile(r"^(?:workdir|dir_path|directory): (/.*)", re.MULTILINE)  # As in "workdir: /src/api"
_PATH_WITH_EXTENSION = r"(?<![\w./~@$-])[\w./@-]*\w\.[A-Za-z]\w{0,9}(?![\w/-])"  # As in "src/app.py"
_BUILD_FILE = r"(?<![\w./-])(?:Makefile|Dockerfile)\b"
_FILE_NAME = re.compile(f"{_PATH_WITH_EXTENSION}|{_BUILD_FILE}")
_TASK_NUMBER = re.compile(r"#(\d+)")  # As in "Task #3 created"


class _Step(NamedTuple):
    text: str
    status: str


class Timeline:
    """The state of one session after the messages that `add` has been given."""

    def __init__(self, session: StoredSession) -> None:
        self.goal: StoredMessage | None = None
        """The message that opened the session."""
        self.last_prompt: StoredMessage | None = None
        self.last_reply: StoredMessage | None = None
        """The last reply after the last prompt."""
        self.prompt_ids: list[int] = []
        self._session = session
        self._pending_calls: dict[str | None, list[StoredMessage]] = {}
        """By the agent's id of the call. Some agents use an id more than once."""
        self._interrupted_calls: list[StoredMessage] = []
        self._seen_at: dict[str, int] = {}
        """By path, when a call last named the file."""
        self._known_to_exist: set[str] = set()
        """The files that a call is known to have read or written."""
        self._steps: dict[str, _Step] = {}
        self._sources: list[tuple[StoredMessage, StoredMessage | None]] = []
        """The messages that may hold other people's words, each with the call that gave it."""

    def add(self, message: StoredMessage) -> None:
        """Take account of the session's next message."""
        if message.key == self._session.opener:
            self.goal = message
        pending = self._pending_calls.get(message.call, [])
        if repetition.is_source(message):
            call = pending[0] if pending and message.role == "tool" else None
            self._sources.append((message, call))
        if message.role == "user":
            self.last_prompt = message
            self.last_reply = None
            self.prompt_ids.append(message.id)
        elif message.role == "assistant":
            self.last_reply = message
        elif message.tool:
            self._add_call(message)
        elif message.call and pending:
            self._add_result(pending.pop(0), message)

    def without_others_words(self, reply: str, marker: str) -> str:
        """Return a reply's text with *marker* in place of what it repeats from the session's tools and pastes."""
        sources = (repetition.Source(message, call) for message, call in self._sources)
        return repetition.without_repeats(reply, sources, marker)

    def open_steps(self) -> list[str]:
        """Return the steps of the agent's own to-do list that are neither done nor cancelled."""
        return [step.text for step in self._steps.values() if step.status not in _CLOSED_STATUSES]

    def unfinished_calls(self) -> list[StoredMessage]:
        """Return, in order, the tool calls that have no result or were interrupted."""
        calls = list(self._interrupted_calls)
        for call_id, pending in self._pending_calls.items():
            if call_id:  # A call without an id could not be paired with a result anyway.
                calls += pending
        return sorted(calls, key=lambda call: (call.time, call.key))

    def changed_files(self) -> list[str]:
        """Look at the disk, and return the files that were changed or deleted after the session last saw them."""
        changed = []
        for path, seen_at in self._seen_at.items():
            with suppress(OSError, ValueError):
                if self._has_changed(path, seen_at):
                    changed.append(path)
        return sorted(changed)

    def _has_changed(self, path: str, seen_at: int) -> bool:
        if os.path.isfile(path):
            return os.stat(path).st_mtime_ns // 1000 > seen_at + _CLOCK_SLACK
        # If the session's whole folder is missing, it ran elsewhere.
        return path in self._known_to_exist and not os.path.lexists(path) and os.path.isdir(self._session.cwd or "")

    def _add_call(self, call: StoredMessage) -> None:
        self._pending_calls.setdefault(call.call, []).append(call)
        for path in self._files_named_by(call):
            self._seen_at[path] = call.time
        detail = _detail_of(call)
        task = detail.get("task", {})
        if "plan" in detail:
            self._steps = {f"step {number}": _Step(*step) for number, step in enumerate(detail["plan"])}
        elif task.get("taskId") in self._steps:
            old = self._steps[task["taskId"]]
            self._steps[task["taskId"]] = _Step(task.get("subject", old.text), task.get("status", old.status))

    def _add_result(self, call: StoredMessage, result: StoredMessage) -> None:
        outcome = _detail_of(result).get("outcome")  # A call that succeeded has none.
        if outcome == "unknown":
            self._interrupted_calls.append(call)
        if outcome:
            return
        detail = _detail_of(call)
        files = self._files_named_by(call)
        self._seen_at |= dict.fromkeys(files, max(call.time, result.time))
        self._known_to_exist.difference_update(files)  # A command that names a file may be the one that removed it.
        self._known_to_exist.update(self._absolute_paths(call, detail.get("files", [])))

        task = detail.get("task", {})
        if "subject" in task and "taskId" not in task:  # A new task, whose id only the result tells.
            number = _TASK_NUMBER.search(result.text)
            task_id = number[1] if number else str(len(self._steps) + 1)
            self._steps[task_id] = _Step(task["subject"], "pending")

    def _files_named_by(self, call: StoredMessage) -> list[str]:
        """Return the paths in a call. Some agents read through the shell, so a command's words count too."""
        paths = list(_detail_of(call).get("files", []))
        for command in _COMMAND.findall(call.text):
            paths += _FILE_NAME.findall(command[:_COMMAND_CHARS])
        return self._absolute_paths(call, paths)

    def _absolute_paths(self, call: StoredMessage, paths: list[str]) -> list[str]:
        """Resolve paths from the call's or the session's folder. Without a folder, relative ones are dropped."""
        if not paths:
            return []
        workdir = _WORKDIR.search(call.text)
        folder = workdir[1] if workdir else self._session.cwd or ""
        joined = [os.path.normpath(os.path.join(folder, path)) for path in paths]
        return [path for path in joined if os.path.isabs(path)]


def _detail_of(message: StoredMessage) -> dict[str, Any]:
    detail: dict[str, Any] = json.loads(message.detail or "{}")
    return detail
