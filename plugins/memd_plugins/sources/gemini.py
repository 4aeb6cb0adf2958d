"""Read the sessions of Gemini CLI.

A session is a JSON file that is rewritten whole, or a JSON Lines log in which a repeated id replaces a message. It
records only the SHA-256 of the folder that it ran in, so the folder itself has to be looked for.

A `native_id` is Gemini's own id, and a session's *scope* tells it from others with the same id. A message that is added
as a `copy` never replaces a stored one. Trailing comments on patterns are samples.
"""

import os
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any

from memd.ingest.source import (
    UNDOABLE_PROMPTS,
    AgentNote,
    Instructions,
    Notebook,
    Origin,
    Outcome,
    Record,
    Session,
    Source,
    Transcript,
    Wiring,
    as_text,
    is_uuid,
    list_notes,
    memory_folder_notes,
    parse_arguments,
)
from memd.text.clean import without_element
from memd_plugins.switches.gemini import GeminiSwitches

_FILE = re.compile(
    r"/(?:chats/session-[^/]+"  # chats/session-ID
    r"|session-\d{4}-\d\d-\d\dT[^/]+"  # session-2026-05-01T10-00-ID, in any folder
    r"|\.gemini/tmp/[^/]+/chats/[^/]+/[^/]+"  # a subagent: .gemini/tmp/PROJECT/chats/PARENT/ID
    r")\.jsonl?$"
)
_LEFTOVER_FILE = re.compile(r"\.(?:tmp|unreadable)-[^/]*$")
_NOTICE_STARTS = (
    "System: Please continue.",
    "[Function Response:",
    "<session_context>",
    "<hook_context>",
    "This is the Gemini CLI. We are setting up the context",
)
_SAVED_SECTION = re.compile(r"^## Gemini Added Memories[ \t]*+$(.*?)(?=^##? |\Z)", re.MULTILINE | re.DOTALL)
_ABSOLUTE_PATH = re.compile(r"(?<![\w:/.])/[^\s\"'`:,]{2,300}")
_PLAN_FEEDBACK = "Plan rejected. User feedback: "
_DEFAULT_MAX_AGE = "30d"
_AGE_UNITS = {"h": "hours", "d": "days", "w": "weeks", "m": "months"}
# How much of a tool call and of its result is searched for the working directory.
_SEARCHED_CHARS = 2000
_SEARCHED_PATHS = 5


class Gemini(Source):
    """The source plugin for Gemini CLI."""

    agent = "gemini"
    version = 2
    instructions = Instructions(("GEMINI.md",), has_imports=True)

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folder that has a folder of chats for each project, and the one that its macOS sandbox uses."""
        folder = _gemini_folder(home, env)
        return [folder / "tmp", folder.parent / ".cache/.gemini/tmp"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a session's or a subagent's file."""
        return bool(_FILE.search(path)) and not _LEFTOVER_FILE.search(path)

    def recognises(self, record: Record) -> bool:
        """Return whether a record is a log's header."""
        return {"sessionId", "projectHash"} <= record.keys()

    def read(self, file: Transcript) -> None:
        """Add a log's new lines, or all of a JSON file, to its session."""
        _Reader(file).read()

    def notebooks(self, home: Path, env: Mapping[str, str]) -> list[Notebook]:
        """Return the file with what Gemini has saved for all projects, and each project's private memory folder."""
        base = _gemini_folder(home, env)
        notebooks = [Notebook(base=base, path=base / "GEMINI.md", read=_read_notes, everywhere=True)]
        projects = base / "tmp"
        for folder in projects.glob("*/memory"):
            notebooks.append(Notebook(base=projects, path=folder, read=_read_notes, sessions_in=folder.parent))
        return notebooks

    def deletes_after(self, settings: Mapping[str, object]) -> str | None:
        """Return at what age or count Gemini CLI deletes a chat, unless that is turned off."""
        match settings:
            case {"general": {"sessionRetention": dict(retention)}}:
                pass
            case _:
                retention = {}
        if not retention.get("enabled", True):
            return None
        age = str(retention.get("maxAge") or _DEFAULT_MAX_AGE)
        limit = f"{age[:-1]} {_AGE_UNITS[age[-1]]}" if age[-1] in _AGE_UNITS else age
        if count := retention.get("maxCount"):
            limit += f" or {count} newer chats"
        return f"{limit} (general.sessionRetention)"

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["gemini", "--resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        """Return where Gemini CLI takes hooks and MCP servers."""
        folder = _gemini_folder(home, env)
        return Wiring(
            program="gemini",
            switches=GeminiSwitches(),
            folder=folder,
            hooks=folder / "settings.json",
            # An automatic PreCompress comes on every turn, whether or not anything is compressed.
            events={
                "SessionStart": None,
                "BeforeAgent": None,
                "PreCompress": "manual",
                "AfterTool": "run_shell_command",
            },
            servers=folder / "settings.json",
            timeout=5000,  # In milliseconds.
            variables=("GEMINI_CLI_HOME",),
        )


class _Reader:
    """One pass over a file.

    The state holds the session's `id`, its `cwd` and the `hash` of that, whether it is a `subagent`, and the ids of the
    latest `prompts`.
    """

    def __init__(self, file: Transcript) -> None:
        self.file = file
        self.state = file.state
        folder = file.path.parent
        self.is_in_parents_folder = folder.name != "chats" and folder.parent.name == "chats"
        chats_folder = folder.parent if self.is_in_parents_folder else folder
        self.project_folder = chats_folder.parent
        """Gemini's own folder for the project, and not the one that the session ran in."""

    @property
    def session(self) -> Session:
        native_id = self.state.setdefault("id", self.file.path.stem)
        return self.file.session(native_id, self._scope_of(native_id))

    def read(self) -> None:
        if self.file.path.suffix == ".jsonl":
            self.file.each(self.file.lines(), self._read_record)
        else:
            document = self.file.document()
            if document is not None:
                self.file.each([document], self._read_record)
        if not self.file.sessions:
            return
        if not self.state.get("cwd"):
            self.state["cwd"] = self._cwd_from_side_files()
        self.session.cwd = self.state["cwd"]
        self.session.cwd_sha256 = self.state.get("hash")
        if self.is_in_parents_folder:
            parent = self.file.path.parent.name
            self.session.set_parent(parent, self._scope_of(parent))

    def _scope_of(self, native_id: str) -> str:
        """An id that is not a UUID is unique only within its project."""
        return "" if is_uuid(native_id) else self.project_folder.name

    def _read_record(self, record: Record) -> None:
        if "sessionId" in record and "type" not in record:
            self._read_header(record)
        elif "$set" in record:  # Its history can be a shortened one, so it replaces nothing.
            self._read_fields(record["$set"], copy=True)
        elif "$rewindTo" in record:
            self._rewind(record["$rewindTo"])
        elif "$patch" not in record:  # A patch shortens or reorders what the model is shown of earlier messages.
            self._read_message(record, copy=False)

    def _read_header(self, header: Record) -> None:
        """Read a log's first line, or a whole JSON file. Resuming copies a JSON file to a log, which then wins."""
        self.state.setdefault("id", header["sessionId"])
        self.state.update(hash=header.get("projectHash"), subagent=header.get("kind") == "subagent")
        was_resumed = self.file.path.suffix == ".json" and self.file.path.with_suffix(".jsonl").exists()
        self._read_fields(header | {"summary": None} if was_resumed else header, copy=was_resumed)

    def _read_fields(self, fields: Record, *, copy: bool) -> None:
        self.session.title = fields.get("summary") or self.session.title
        self.file.each(fields.get("messages") or [], lambda message: self._read_message(message, copy=copy))

    def _rewind(self, first_prompt: str) -> None:
        """Mark a prompt and all after it as undone. They can still be searched, but give no memories."""
        prompts = self.state.get("prompts", [])
        while first_prompt in prompts:
            self.session.take_back(prompts.pop())

    def _read_message(self, message: Record, *, copy: bool) -> None:
        kind = message.get("type")
        if kind == "user":
            self._read_prompt(message, copy=copy)
        elif kind == "gemini":
            self._read_reply(message, copy=copy)
        elif kind not in ("info", "warning", "error"):
            self.file.unknown()

    def _read_prompt(self, message: Record, *, copy: bool) -> None:
        text = _typed_words(message.get("displayContent") or message["content"])
        is_from_agent = self.state.get("subagent") or self.is_in_parents_folder or "<state_snapshot>" in text
        self.session.add("other" if is_from_agent else "user", text, **_origin(message, copy=copy))
        prompts = self.state.get("prompts", [])
        if not copy and message.get("id") not in (None, *prompts):
            self.state["prompts"] = [*prompts[-UNDOABLE_PROMPTS:], message["id"]]

    def _read_reply(self, message: Record, *, copy: bool) -> None:
        self.session.add("assistant", "".join(_texts(message.get("content") or "")), **_origin(message, copy=copy))
        for number, call in enumerate(message.get("toolCalls") or []):
            origin = _origin(message, f"#call{number}", copy=copy)
            self.session.add_call(call["name"], call.get("args"), call=call.get("id"), **origin)
            output = _output_text(call.get("result"))
            if call.get("result") is not None:
                outcome: Outcome | None = "failed" if call.get("status") in ("error", "cancelled") else None
                origin = _origin(message, f"#result{number}", copy=copy)
                self.session.add_result(output, call=call.get("id"), outcome=outcome, **origin)
                if words := _persons_words(call["name"], output):
                    self.session.add("user", words, **_origin(message, f"#said{number}", copy=copy))
            if not self.state.get("cwd"):
                self._look_for_cwd(f"{as_text(call.get('args'))[:_SEARCHED_CHARS]} {output[:_SEARCHED_CHARS]}")

    def _look_for_cwd(self, text: str) -> None:
        """A path in a tool call often lies under the working directory."""
        for path in _ABSOLUTE_PATH.findall(text)[:_SEARCHED_PATHS]:
            for folder in map(str, (path, *PurePath(path).parents)):
                if self._is_cwd(folder):
                    self.state["cwd"] = folder

    def _cwd_from_side_files(self) -> str | None:
        """Return the working directory, if the project's marker file or Gemini's list of projects names it."""
        if marked := (self.file.side_text(self.project_folder / ".project_root") or "").strip():
            return marked
        registry = self.file.side_document(self.project_folder.parent.parent / "projects.json")
        for path, name in registry.get("projects", {}).items():
            if name == self.project_folder.name or self._is_cwd(path):
                return str(path)
        return None

    def _is_cwd(self, folder: str) -> bool:
        return sha256(folder.encode(errors="replace")).hexdigest() == self.state.get("hash") and os.path.isabs(folder)


def _read_notes(name: str, text: str) -> list[AgentNote]:
    """Return a file's notes. Of GEMINI.md only one section is Gemini's, and the rest is the user's orders to it."""
    if name != "GEMINI.md":
        return memory_folder_notes(name, text)
    section = _SAVED_SECTION.search(text)
    return list_notes(section[1]) if section else []


def _gemini_folder(home: Path, env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or home) / ".gemini"


def _origin(message: Record, suffix: str = "", *, copy: bool) -> Origin:
    native_id = message.get("id") and f"{message['id']}{suffix}"
    return Origin(native_id=native_id, time=message.get("timestamp"), copy=copy)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(content: object) -> list[str]:
    """Return the text of each part that is not the model's thinking."""
    texts = []
    for part in _as_list(content):
        if isinstance(part, str):
            texts.append(part)
        elif not part.get("thought"):
            texts.append(part.get("text", ""))
    return texts


def _typed_words(content: object) -> str:
    """Return a prompt without the context, notices and files that Gemini CLI adds to it."""
    kept = []
    for text in _texts(content):
        typed = without_element(without_element(text, "hook_context"), "session_context")
        if not typed.lstrip().startswith(_NOTICE_STARTS):
            kept.append(typed)
    return "".join(kept).partition("--- Content from referenced files ---")[0]


def _persons_words(tool: str, output: str) -> str:
    """Return what the person said in a tool's result: answers to questions, or why they rejected a plan."""
    if tool == "exit_plan_mode" and output.startswith(_PLAN_FEEDBACK):
        return output.removeprefix(_PLAN_FEEDBACK).partition("\n\nThe plan is stored at: ")[0]
    if tool == "ask_user":
        match parse_arguments(output):
            case {"answers": dict(answers)}:
                return "\n".join(map(as_text, answers.values()))
    return ""


def _output_text(result: object) -> str:
    texts = []
    for part in _as_list(result):
        response = part.get("functionResponse", {}).get("response", part) if isinstance(part, dict) else part
        output = response.get("output", response) if isinstance(response, dict) else response
        texts.append(as_text(output))
    return "\n".join(texts)
