"""Read a session's messages in order, and keep what they add up to.

That is the session's goal, its last exchange, its to-do list, the tool calls that have no result, and the files that it
has seen and edited. A tool call's `detail` is JSON from the plugin that read its transcript, with such keys as "files",
"plan" and "task".

Times are microseconds since the epoch.
"""

import json
import os
import re
from contextlib import suppress
from typing import Any

from memd.experience.open_work import TodoList
from memd.model.tool_calls import ToolCall
from memd.recall import repetition
from memd.store.call_pairs import CallPairs
from memd.store.rows import StoredMessage, StoredSession
from memd.store.typed_calls import call_of, result_of
from memd.system.times import SECOND

_CLOCK_SLACK = 2 * SECOND
"""How much later than its call a file may be dated and count as unchanged. It is written after the call is recorded."""
_COMMAND_CHARS = 2000
"""How much of a shell command is searched for file names."""
_PATH_WITH_EXTENSION = r"(?<![\w./~@$-])[\w./@-]*\w\.[A-Za-z]\w{0,9}(?![\w/-])"  # As in "src/app.py"
_BUILD_FILE = r"(?<![\w./-])(?:Makefile|Dockerfile)\b"
_FILE_NAME = re.compile(f"{_PATH_WITH_EXTENSION}|{_BUILD_FILE}")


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
        self._pairs = CallPairs()
        self._edited: dict[str, None] = {}
        """The paths of the edited files, in the order of their first edit."""
        self._interrupted_calls: list[StoredMessage] = []
        self._seen_at: dict[str, int] = {}
        """By path, when a call last named the file."""
        self._known_to_exist: set[str] = set()
        """The files that a call is known to have read or written."""
        self._todos = TodoList()
        self._sources: list[StoredMessage] = []
        """The messages that may hold other people's words."""
        self._call_by_result: dict[int, StoredMessage] = {}
        """By the key of a result, its call."""

    def add(self, message: StoredMessage) -> None:
        """Take account of the session's next message."""
        if message.key == self._session.opener:
            self.goal = message
        if repetition.is_source(message):
            self._sources.append(message)
        if message.role == "user":
            self.last_prompt = message
            self.last_reply = None
            self.prompt_ids.append(message.id)
        elif message.role == "assistant":
            self.last_reply = message
        elif message.tool:
            self._add_call(message)
        if pair := self._pairs.add(message):
            self._call_by_result[pair.result.key] = pair.call
            self._add_result(pair.call, pair.result)

    def without_others_words(self, reply: str, marker: str) -> str:
        """Return a reply's text with *marker* in place of what it repeats from the session's tools and pastes."""
        sources = (repetition.Source(message, self._call_by_result.get(message.key)) for message in self._sources)
        return repetition.without_repeats(reply, sources, marker)

    def open_steps(self) -> list[str]:
        """Return the steps of the agent's own to-do list that are neither done nor cancelled."""
        return self._todos.open_steps()

    def unfinished_calls(self) -> list[StoredMessage]:
        """Return, in order, the tool calls that have no result or were interrupted."""
        calls = self._interrupted_calls + self._pairs.unanswered()
        return sorted(calls, key=lambda call: (call.time, call.key))

    def edited_files(self) -> list[str]:
        """Return the files that the session's tools wrote, moved or deleted."""
        return list(self._edited)

    def changed_files(self) -> list[str]:
        """Look at the disk, and return the files that were changed or deleted after the session last saw them."""
        changed = []
        for path, seen_at in self._seen_at.items():
            with suppress(OSError, ValueError):
                if self._has_changed(path, seen_at):
                    changed.append(path)
        return sorted(changed)

    def _has_changed(self, path: str, seen_at: int) -> bool:
        if not self._may_look_at(path):
            return False
        if os.path.isfile(path):
            return os.stat(path).st_mtime_ns // 1000 > seen_at + _CLOCK_SLACK
        # If the session's whole folder is missing, it ran elsewhere.
        return path in self._known_to_exist and not os.path.lexists(path) and os.path.isdir(self._session.cwd or "")

    def _may_look_at(self, path: str) -> bool:
        """Whether a file may be looked for. A session that a caller sent must not ask after any outside its folder."""
        folder = self._session.cwd or ""
        is_inside = os.path.isabs(folder) and os.path.normpath(path).startswith(f"{folder}/")
        return is_inside or bool(self._session.path)

    def _add_call(self, call: StoredMessage) -> None:
        typed = call_of(call)
        for path in self._files_named_by(call, typed):
            self._seen_at[path] = call.time
        if not call.call:  # An agent that gives a call no id records only the edits that it has made.
            self._add_edits(typed)
        self._todos.apply(call, None)

    def _add_result(self, call: StoredMessage, result: StoredMessage) -> None:
        ending = result_of(result)
        if ending.interrupted:
            self._interrupted_calls.append(call)
        if ending.status != "ok":
            return
        typed = call_of(call)
        self._add_edits(typed)
        detail = _detail_of(call)
        files = self._files_named_by(call, typed)
        self._seen_at |= dict.fromkeys(files, max(call.time, result.time))
        self._known_to_exist.difference_update(files)  # A command that names a file may be the one that removed it.
        self._known_to_exist.update(self._absolute_paths(typed, detail.get("files", [])))
        self._todos.apply(call, result)

    def _add_edits(self, typed: ToolCall) -> None:
        folder = os.path.join(self._session.cwd or "", typed.folder)
        self._edited |= dict.fromkeys(os.path.normpath(os.path.join(folder, path)) for path in typed.edited)

    def _files_named_by(self, call: StoredMessage, typed: ToolCall) -> list[str]:
        """Return the paths in a call. Some agents read through the shell, so a command's words count too."""
        in_command = _FILE_NAME.findall(typed.command[:_COMMAND_CHARS])
        return self._absolute_paths(typed, [*_detail_of(call).get("files", []), *typed.edited, *in_command])

    def _absolute_paths(self, typed: ToolCall, paths: list[str]) -> list[str]:
        """Resolve paths from the call's or the session's folder. Without a folder, relative ones are dropped."""
        folder = os.path.join(self._session.cwd or "", typed.folder)
        joined = [os.path.normpath(os.path.join(folder, path)) for path in paths]
        return [path for path in joined if os.path.isabs(path)]


def _detail_of(message: StoredMessage) -> dict[str, Any]:
    detail: dict[str, Any] = json.loads(message.detail or "{}")
    return detail
