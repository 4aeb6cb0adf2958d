"""What a fresh session, of any agent, needs in order to carry on another."""

import json
import os
import re
from collections.abc import Iterable

from memd import protocol
from memd.memories.repository import MemoryRepository
from memd.recall import repetition
from memd.recall.scope import Scope
from memd.store.rows import StoredMessage, StoredSession
from memd.system import times
from memd.text import envelope
from memd.text.clean import one_line

_SLACK = 2_000_000  # A file is written just after its call is recorded, and clocks are coarse.
_MOST_LISTED = 30
_REPLY_CHARS = 1500
_LEFT_OUT = "(Words repeated from a tool or a paste are left out.)"
_DONE = ("completed", "done", "cancelled", "canceled", "deleted")
_COMMAND = re.compile(r"""(?:^|[{,] ?)"?(?:command|cmd)"?: ?(.*)""", re.MULTILINE)
_WORKDIR = re.compile(r"^(?:workdir|dir_path|directory): (/.*)", re.MULTILINE)
_FILE_NAME = re.compile(r"(?<![\w./~@$-])[\w./@-]*\w\.[A-Za-z]\w{0,9}(?![\w/-])|(?<![\w./-])(?:Makefile|Dockerfile)\b")
_TASK_NUMBER = re.compile(r"#(\d+)")


class _Trail:
    """What a session's messages add up to, read in order."""

    def __init__(self, session: StoredSession) -> None:
        self.cwd = session.cwd
        self.goal: StoredMessage | None = None
        self.prompt: StoredMessage | None = None
        self.reply: StoredMessage | None = None
        self.prompts: list[int] = []
        self.waiting: dict[str | None, list[StoredMessage]] = {}
        self.interrupted: list[StoredMessage] = []
        self.seen: dict[str, int] = {}
        self.certain: set[str] = set()
        """The files that a call is known to have read or written."""
        self.plan: dict[str, list[str]] = {}
        self.sources: list[tuple[StoredMessage, StoredMessage | None]] = []
        """The messages that may hold other people's words, each with the call that gave it."""

    def read(self, message: StoredMessage, opener: int) -> None:
        self.goal = message if message.key == opener else self.goal
        if repetition.is_source(message):
            calls = self.waiting.get(message.call, []) if message.role == "tool" else []
            self.sources.append((message, calls[0] if calls else None))
        if message.role == "user":
            self.prompt, self.reply = message, None
            self.prompts.append(message.id)
        elif message.role == "assistant":
            self.reply = message
        elif message.tool:
            self._call(message)
        elif message.call and self.waiting.get(message.call):
            self._result(self.waiting[message.call].pop(0), message)

    def own_words(self, message: StoredMessage) -> str:
        """Return a message's text, and for a reply only its start, less what it repeats of other people's words."""
        if message.role != "assistant":
            return message.text
        sources = (repetition.Source(source, call) for source, call in self.sources)
        return repetition.without_repeats(message.text[: 2 * _REPLY_CHARS], sources, _LEFT_OUT)

    def unfinished(self) -> list[StoredMessage]:
        calls = [*self.interrupted, *(call for id, waiting in self.waiting.items() if id for call in waiting)]
        return sorted(calls, key=lambda call: (call.time, call.key))

    def changed_files(self) -> list[str]:
        changed = []
        for path, time in self.seen.items():
            try:
                if os.path.isfile(path):
                    changed += [path] if os.stat(path).st_mtime_ns // 1000 > time + _SLACK else []
                elif path in self.certain and not os.path.lexists(path) and os.path.isdir(self.cwd or ""):
                    changed.append(path)
            except (OSError, ValueError):
                continue
        return sorted(changed)

    def _call(self, call: StoredMessage) -> None:
        self.waiting.setdefault(call.call, []).append(call)
        detail = json.loads(call.detail or "{}")
        for path in self._files(call):
            self.seen[path] = call.time
        if "plan" in detail:
            self.plan = {f"step {number}": step for number, step in enumerate(detail["plan"])}
        elif (task := detail.get("task", {})).get("taskId") in self.plan:
            text, status = self.plan[task["taskId"]]
            self.plan[task["taskId"]] = [task.get("subject", text), task.get("status", status)]

    def _result(self, call: StoredMessage, result: StoredMessage) -> None:
        outcome, detail = json.loads(result.detail or "{}").get("outcome"), json.loads(call.detail or "{}")
        if outcome == "unknown":
            self.interrupted.append(call)
        elif not outcome:
            files = self._files(call)
            self.seen |= dict.fromkeys(files, max(call.time, result.time))
            self.certain.difference_update(files)  # A command that names a file may be the one that removed it.
            self.certain.update(self._absolute(call, detail.get("files", [])))
            if "subject" in (task := detail.get("task", {})) and "taskId" not in task:
                number = _TASK_NUMBER.search(result.text)
                self.plan[number[1] if number else str(len(self.plan) + 1)] = [task["subject"], "pending"]

    def _files(self, call: StoredMessage) -> list[str]:
        """Codex and others read through the shell, so the words of a command count if they name a file."""
        named = [name for command in _COMMAND.findall(call.text) for name in _FILE_NAME.findall(command[:2000])]
        return self._absolute(call, [*json.loads(call.detail or "{}").get("files", []), *named])

    def _absolute(self, call: StoredMessage, paths: list[str]) -> list[str]:
        folder = found[1] if paths and (found := _WORKDIR.search(call.text)) else self.cwd or ""
        return [joined for path in paths if os.path.isabs(joined := os.path.normpath(os.path.join(folder, path)))]


def handoff(
    session: StoredSession, messages: Iterable[StoredMessage], repository: MemoryRepository, scope: Scope
) -> protocol.Handoff:
    trail = _Trail(session)
    for message in messages:
        trail.read(message, session.opener)
    with repository.reading() as memories:
        cited = {memory: None for id in trail.prompts for memory, _ in memories.citing(id)}
        active = scope.memories(memories, state="active")
        noted = [(memory.current, memory.time) for memory in cited if active[memory.slot]]
    steps = [text for text, status in trail.plan.values() if status not in _DONE]
    open_items = [*steps, *(revision.text for revision, _ in noted if revision.kind == "open_item")]
    calls, changed = trail.unfinished(), trail.changed_files()
    day = times.day(session.updated)

    def said(size: int, *some: StoredMessage | None) -> list[tuple[str, str]]:
        speakers = {"assistant": session.agent, "user": "user"}
        return [
            (f"{times.day(m.time)}, {speakers.get(m.role, 'another agent')}", one_line(trail.own_words(m), size))
            for m in some
            if m
        ]

    where = f" in {session.cwd}" if session.cwd else ""
    sections = {
        "The session": [(f"{times.day(session.started)} to {day}, {session.agent}", f"{session.native_id}{where}")],
        "Its goal": said(800, trail.goal),
        "The last exchange": said(_REPLY_CHARS, trail.prompt if trail.prompt is not trail.goal else None, trail.reply),
        "Decided": [
            (f"{times.day(time)}, user", each.text) for each, time in noted if each.kind in ("decision", "preference")
        ],
        "Still to do": [(day, one_line(text, 300)) for text in open_items],
        "Tool calls with no result. They may or may not have run, so check before repeating them": [
            (times.day(call.time), one_line(call.text, 300)) for call in calls
        ],
        "Files that changed after the session last saw them. Read them again": [
            ("changed" if os.path.exists(path) else "deleted", path) for path in changed
        ],
    }
    lines = []
    for heading, items in sections.items():
        more = [("…", f"and {len(items) - _MOST_LISTED} more")] if len(items) > _MOST_LISTED else []
        lines += [f"## {heading}", *(envelope.line(*item) for item in items[:_MOST_LISTED] + more)] if items else []
    return protocol.Handoff(
        text=envelope.wrap(lines),
        unfinished_calls=[protocol.Call(tool=call.tool or "", input=call.text.partition("\n")[2]) for call in calls],
        changed_files=changed,
        open_items=open_items,
    )
