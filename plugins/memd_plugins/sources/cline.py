"""Read the sessions of Cline. Each is a JSON document in Anthropic's message format, which Cline rewrites whole.

A session is sessions/ID/ID.messages.json, with its folder and title in ID.json and a file for each subagent beside it.
Earlier versions of the extension and the CLI keep *tasks* instead: see `cline_tasks`.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from memd.ingest.source import Origin, Outcome, Record, Source, Transcript, as_text, parse_arguments
from memd.text.clean import without_element
from memd_plugins.sources import cline_tasks, editors

_EXTENSION = "saoudrizwan.claude-dev"
_SESSION_FILE = re.compile(r"/(?:data/sessions/[^/]+|\d{13}_\w+)/[^/]+\.messages\.json$")  # 1780000000000_g2eft/...
_TASK_FILE = re.compile(
    rf"/(?:{re.escape(_EXTENSION)}/tasks/[^/]+|data/tasks/\d{{13}})/(?:api_conversation_history|ui_messages)\.json$"
)
_TYPED_IN = ("cli", "vscode", "desktop", "jetbrains", "ide", "neovim", None)  # Others are chat services and programs.
_INPUT_START = re.compile(r'<user_(?:input[^<>]*|command slash="([^"<>]*)")>')  # <user_input mode="act">
_INPUT_END = re.compile(r"</user_(?:input|command)>")
_INJECTED_TAGS = ("mode_notice", "hook_context", "file_content", "environment_details")
_EXIT_CODE = re.compile(r"\[?Command exited with code (-?\d+)\]?\s*(?:\[stderr\]\n)?")
_REFUSAL = re.compile(r"NOT a tool or system failure|rejected by the user|is disabled by policy")


class Cline(Source):
    """The source plugin for Cline's CLI and its extension."""

    agent = "cline"
    variables = ("CLINE_DIR", "CLINE_DATA_DIR", "CLINE_SESSION_DATA_DIR")
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folder of the sessions, and the files of the tasks. Cline's other folders hold logins."""
        data = Path(env.get("CLINE_DATA_DIR") or Path(env.get("CLINE_DIR") or home / ".cline") / "data")
        task_homes = editors.extension_folders(home, env, _EXTENSION) + ([data] if data.is_dir() else [])
        names = (cline_tasks.HISTORY_FILE, cline_tasks.SCREEN_FILE)
        tasks = [folder / "tasks/*" / name for folder in task_homes for name in names]
        return [Path(env.get("CLINE_SESSION_DATA_DIR") or data / "sessions"), *tasks]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a session's or a task's messages."""
        if path.endswith(".messages.json"):
            return bool(_SESSION_FILE.search(path))
        return "/tasks/" in path and bool(_TASK_FILE.search(path))

    def read(self, file: Transcript) -> None:
        """Add all of a file's messages to its session."""
        if file.path.name == cline_tasks.HISTORY_FILE:
            cline_tasks.read_history(file)
        elif file.path.name == cline_tasks.SCREEN_FILE:
            cline_tasks.read_last_reply(file)
        elif document := file.document():
            _SessionReader(file, document).read()

    def resume(self, native_id: str) -> list[str] | None:
        """Return the command that continues a session. A task, whose id is a number, is continued in the editor."""
        return None if native_id.isdigit() else ["cline", "--id", native_id]


class _SessionReader:
    """One pass over the document of a session or a subagent."""

    def __init__(self, file: Transcript, document: Record) -> None:
        self.file = file
        self.document = document
        folder = file.path.parent
        manifest = file.side_document(folder / f"{folder.name}.json")
        self.is_subagent = file.path.name != f"{folder.name}.messages.json"
        self.is_scripted = manifest.get("interactive") is False or manifest.get("source") not in _TYPED_IN
        self.tags_input = False
        """Whether a prompt has come in tags. Any later text without them is not the person's."""
        self.commands: dict[str, int] = {}
        """By the id of a call that runs several commands, how many."""
        if self.is_subagent:
            self.session = file.session(file.path.name.removesuffix(".messages.json"), folder.name)
            self.session.set_parent(folder.name)
        else:
            self.session = file.session(folder.name)
            self.session.title = (manifest.get("metadata") or {}).get("title")
        self.session.cwd = manifest.get("cwd") or manifest.get("workspace_root")

    def read(self) -> None:
        if "messages" not in self.document:
            self.file.unknown()
        self.file.each(self.document.get("messages") or [], self._read_message)

    def _read_message(self, message: Record) -> None:
        if message.get("role") not in ("user", "assistant"):
            self.file.unknown()
            return
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        time = message.get("ts")
        text = "\n\n".join(block["text"] for block in blocks if block.get("type") == "text")
        origin = Origin(native_id=f"message {message['id']}" if "id" in message else None, time=time)
        if message["role"] == "assistant":
            self.session.add("assistant", text, **origin)
        for block in blocks:
            if block.get("type") == "tool_use":
                self._add_call(block, time)
            elif block.get("type") == "tool_result":
                self._add_result(block, time)
        if message["role"] == "user":
            self._add_prompt(text, message.get("metadata") or {}, origin)

    def _add_prompt(self, text: str, metadata: Record, origin: Origin) -> None:
        if metadata.get("kind") == "compaction_summary":
            self.session.add("other", text, **origin)
        elif metadata.get("displayRole") in ("system", "status") or metadata.get("userRunSpan") == 0:
            return
        elif self.is_subagent:
            self.session.add("other", _without_context(text), **origin)
        elif start := _INPUT_START.search(text):
            self.tags_input = True
            typed = _INPUT_END.split(text[start.end() :])[0]
            words = f"/{start[1]}" if start[1] else _without_context(typed)  # A command is replaced by its template.
            self.session.add("user", words, scripted=self.is_scripted, **origin)
        elif self.tags_input or text.startswith("[SYSTEM]"):
            self.session.add("other", _without_context(text), **origin)
        elif words := _without_context(text).strip():
            self.session.add("user", words, scripted=self.is_scripted, **origin)

    def _add_call(self, block: Record, time: object) -> None:
        """Add a call. One that runs several commands becomes a call for each, since each has its own result."""
        commands = _commands(block["input"]) if block["name"] == "run_commands" else []
        self.commands[block["id"]] = len(commands)
        calls = [("run_command", {"command": command}) for command in commands] or [(block["name"], block["input"])]
        for number, (tool, arguments) in enumerate(calls):
            call = f"{block['id']} {number}"
            self.session.add_call(tool, arguments, call=call, native_id=f"call {time} {call}", time=time)

    def _add_result(self, block: Record, time: object) -> None:
        content = parse_arguments(block.get("content"))
        count = self.commands.get(block["tool_use_id"], 0)
        results = content if count and isinstance(content, list) else [content] * max(count, 1)
        for number, result in enumerate(results):
            call = f"{block['tool_use_id']} {number}"
            output, outcome, exit_code = _parse_result(result, is_error=bool(block.get("is_error")))
            origin = Origin(native_id=f"result {time} {call}", time=time)
            self.session.add_result(output, call=call, outcome=outcome, exit_code=exit_code, **origin)
        # With nobody to ask, Cline picks the first option itself.
        is_answer = block.get("name") == "ask_question" and not (self.is_scripted or self.is_subagent)
        if is_answer and not block.get("is_error"):
            self.session.add("user", as_text(content), native_id=f"answer {time} {block['tool_use_id']}", time=time)


def _commands(arguments: object) -> list[object]:
    """Return the commands of a call. Each is a line, or a program with its arguments."""
    given = arguments.get("commands") or arguments.get("command") if isinstance(arguments, dict) else arguments
    commands = given if isinstance(given, list) else [given]
    return [[one["command"], *one.get("args", [])] if isinstance(one, dict) else one for one in commands if one]


def _parse_result(result: object, *, is_error: bool) -> tuple[str, Outcome | None, int | None]:
    """Return a result's output, its outcome and its exit code."""
    output = as_text(result)
    if isinstance(result, dict) and "success" in result:
        is_error = is_error or not result["success"]
        output = as_text(result.get("result") or result.get("error"))
    if not is_error:
        return output, None, None
    if code := _EXIT_CODE.match(output):
        return output[code.end() :], "failed", int(code[1])
    return output, "refused" if _REFUSAL.search(output) else "failed", None


def _without_context(text: str) -> str:
    for tag in _INJECTED_TAGS:
        text = without_element(text, tag)
    return text
