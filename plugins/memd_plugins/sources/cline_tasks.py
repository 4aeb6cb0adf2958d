"""Read a task of Cline's extension, or of its forks Roo Code and Kilo Code: tasks/ID/api_conversation_history.json.

The file is the list of messages that was sent to the model, and is rewritten whole. Its messages have no ids, and in
old versions no times. They can be trimmed, so an id is made of a message's content and the time of the latest reply.
"""

import os
import re
from collections import Counter
from typing import NamedTuple

from memd.ingest.source import Origin, Record, Transcript, as_text, parse_arguments, text_id
from memd.system import times
from memd_plugins.sources import cline_text

HISTORY_FILE = "api_conversation_history.json"
SCREEN_FILE = "ui_messages.json"

_FOLDER = re.compile(
    r"# Current Work(?:ing|space) Directory \((/[^\n]{0,4096})\) Files"  # ... Directory (/home/dev/shop) Files
    r"|# Workspace Roots\n- [^\n:]{0,255}: (/[^\n]{0,4096}?)(?: \(\w+\))?\n"  # - shop: /home/dev/shop (git)
)
_REPLY_TOOLS = {"attempt_completion": "result", "plan_mode_respond": "response", "act_mode_respond": "response"}
"""The tools by which the model speaks to the person, each with the argument that holds its words."""
_EDIT_TOOLS = ("apply_diff", "insert_content", "search_and_replace", "fast_edit_file")


class _Call(NamedTuple):
    """A call that waits for its result. It has no id if it was added as a reply."""

    tool: str
    id: str | None


def read_history(file: Transcript) -> None:
    """Add all of a task's messages to its session."""
    reader = _TaskReader(file)
    file.each(file.document_list(), reader.read_message)


def read_last_reply(file: Transcript) -> None:
    """Add a task's final reply from what was shown. Cline puts it in the history only when the person has answered."""
    reader = _TaskReader(file)
    file.expect_nothing()
    file.each(file.document_list(), reader.note_shown)
    if reader.last_reply:
        text, origin = reader.last_reply
        reader.session.add("assistant", text, **origin | Origin(copy=True))


class _TaskReader:
    """One pass over a file of a task."""

    def __init__(self, file: Transcript) -> None:
        self.file = file
        task_id = file.path.parent.name
        about = file.side_document(file.path.with_name("history_item.json"))
        self.session = file.session(task_id)
        self.session.cwd = about.get("workspace")
        self.is_subtask = bool(about.get("parentTaskId"))
        if self.is_subtask:
            self.session.set_parent(about["parentTaskId"])
        self.last_reply: tuple[str, Origin] | None = None
        self.session.time = times.parse_timestamp(task_id) or file.modified  # Cline's id is the time of the start.
        self._part = 0
        self._replied_at: object = None
        self._repeats: Counter[str] = Counter()
        self._calls: dict[str, _Call] = {}
        self._calls_in_text: list[_Call] = []

    def read_message(self, message: Record) -> None:
        if message.get("role") not in ("user", "assistant"):
            if message.get("type") != "reasoning":
                self.file.unknown()
            return
        self._note_time(message)
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if message.get("isSummary"):
            summary = "\n\n".join(block["text"] for block in blocks if block.get("type") == "text")
            self.session.add("other", cline_text.without_context(summary), **self._origin("summary", summary))
        elif message.get("isTruncationMarker"):
            return
        elif message["role"] == "assistant":
            self._read_reply(message, blocks)
        else:
            self._read_input(blocks)

    def note_shown(self, entry: Record) -> None:
        """Keep the folder and the latest final reply, of the entries that were shown."""
        text = entry.get("text") or ""
        if entry.get("say") == "api_req_started":
            self.last_reply = None
            if not self.session.cwd and isinstance(request := parse_arguments(text), dict):
                self._look_for_folder(request.get("request") or "")
        elif entry.get("say") == "completion_result" and not entry.get("partial"):
            self._note_time(entry)
            text = text.removesuffix("HAS_CHANGES")
            self.last_reply = (text, self._final_reply_origin(text))

    def _read_reply(self, message: Record, blocks: list[Record]) -> None:
        self._replied_at = message.get("ts")
        self._calls_in_text = []
        for block in blocks:
            if block.get("type") == "text":
                words, calls = cline_text.split_reply(block["text"])
                self.session.add("assistant", words, **self._origin("reply", words))
                self._calls_in_text += [self._add_call(tool, arguments) for tool, arguments in calls]
            elif block.get("type") == "tool_use":
                self._calls[block["id"]] = self._add_call(block["name"], block.get("input") or {})

    def _add_call(self, tool: str, arguments: Record) -> _Call:
        if tool in _REPLY_TOOLS:
            words = as_text(arguments.get(_REPLY_TOOLS[tool]))
            origin = self._final_reply_origin(words) if tool == "attempt_completion" else self._origin("reply", words)
            self.session.add("assistant", words, **origin)
            return _Call(tool, None)
        name = "edit" if tool in _EDIT_TOOLS else tool
        if tool == "use_mcp_tool":
            name = f"{arguments.get('server_name')}/{arguments.get('tool_name')}"
        origin = self._origin(tool, as_text(arguments))
        self.session.add_call(name, arguments, call=origin["native_id"], **origin)
        return _Call(tool, origin["native_id"])

    def _read_input(self, blocks: list[Record]) -> None:
        """Read a message of the role `user`, which holds results, context and a person's words."""
        headed_call = None
        for block in blocks:
            if block.get("type") == "tool_result":
                self._add_result(self._calls.get(block["tool_use_id"]), as_text(block.get("content")))
            if block.get("type") != "text":
                continue
            text = block["text"]
            if headed_call:  # In most versions, the line that names a tool and its output are two blocks.
                self._add_result(headed_call, text)
                headed_call = None
            elif header := cline_text.RESULT_HEADER.match(text):
                call = self._calls_in_text.pop(0) if self._calls_in_text else _Call(header[1], None)
                if text[header.end() :].strip():
                    self._add_result(call, text)
                else:
                    headed_call = call
            else:
                self._look_for_folder(text)
                self._add_words(cline_text.typed_words(text))

    def _add_result(self, call: _Call | None, text: str) -> None:
        if not call:
            return
        result = cline_text.parse_result(call.tool, text)
        if call.id:
            self.session.add_result(
                result.output,
                call=call.id,
                outcome=result.outcome,
                exit_code=result.exit_code,
                native_id=f"{call.id} result",
                part=self._part,
            )
        self._add_words(result.persons_words)

    def _add_words(self, words: str) -> None:
        if words:
            is_parents = self.is_subtask and not self._repeats  # The first words of a subtask are its parent's.
            self.session.add("other" if is_parents else "user", words, **self._origin("prompt", words))

    def _look_for_folder(self, text: str) -> None:
        if not self.session.cwd and (found := _FOLDER.search(text.rpartition("<environment_details>")[2])):
            self.session.cwd = os.path.normpath(found[1] or found[2])

    def _note_time(self, record: Record) -> None:
        if time := times.parse_timestamp(record.get("ts")):
            self.session.time = time
            self._part = time
        else:
            self.session.time += 1  # A microsecond apart, so that the later of two statements is known.

    def _origin(self, kind: str, content: str) -> Origin:
        return self._counted_origin(f"{kind} {self._replied_at} {text_id(content)}")

    def _final_reply_origin(self, text: str) -> Origin:
        """Both of a task's files give this reply the same id, although their times differ."""
        return self._counted_origin(f"completion {text_id(text.strip())}")

    def _counted_origin(self, name: str) -> Origin:
        self._repeats[name] += 1
        return Origin(native_id=f"{name} {self._repeats[name]}", part=self._part)
