"""Gemini CLI: a JSON file that is rewritten whole, or a JSON Lines log in which a repeated id replaces a message."""

import os
import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path, PurePath
from typing import Any

from memd.ingest.source import UNDOABLE_PROMPTS, Origin, Outcome, Record, Session, Source, Transcript, Wiring
from memd.ingest.tool_calls import as_text
from memd.model.ids import is_uuid
from memd.text.clean import without_element

_FILE = re.compile(
    r"/(?:chats/session-[^/]+|session-\d{4}-\d\d-\d\dT[^/]+|\.gemini/tmp/[^/]+/chats/[^/]+/[^/]+)\.jsonl?$"
)
_NOTICES = (
    "System: Please continue.",
    "[Function Response:",
    "<session_context>",
    "<hook_context>",
    "This is the Gemini CLI. We are setting up the context",
)
_PATH = re.compile(r"(?<![\w:/.])/[^\s\"'`:,]{2,300}")


class Gemini(Source):
    agent = "gemini"

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        return [Path(env.get("GEMINI_CLI_HOME") or home) / ".gemini/tmp"]

    def claims(self, path: str) -> bool:
        return bool(_FILE.search(path)) and not re.search(r"\.(?:tmp|unreadable)-[^/]*$", path)

    def recognises(self, record: Record) -> bool:
        return {"sessionId", "projectHash"} <= record.keys()

    def read(self, file: Transcript) -> None:
        reader = _Reader(file)
        if file.path.suffix == ".jsonl":
            file.each(file.lines(), reader.record)
        elif (document := file.document()) is not None:
            file.each([document], reader.record)
        if file.sessions:
            reader.describe()

    def resume(self, native_id: str) -> list[str]:
        return ["gemini", "--resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        folder = Path(env.get("GEMINI_CLI_HOME") or home) / ".gemini"
        # An automatic PreCompress comes on every turn, whether or not anything is compressed.
        events = {"SessionStart": None, "BeforeAgent": None, "PreCompress": "manual"}
        settings = folder / "settings.json"
        return Wiring("gemini", folder, settings, events, settings, timeout=5000, variables=("GEMINI_CLI_HOME",))


class _Reader:
    def __init__(self, file: Transcript) -> None:
        self.file, self.state = file, file.state
        self.chats = next((folder for folder in file.path.parents[:2] if folder.name == "chats"), file.path.parent)

    @property
    def session(self) -> Session:
        native_id = self.state.setdefault("id", self.file.path.stem)
        return self.file.session(native_id, self._scope(native_id))

    def record(self, record: Record) -> None:
        if "sessionId" in record and "type" not in record:
            self.state.setdefault("id", record["sessionId"])
            self.state.update(hash=record.get("projectHash"), subagent=record.get("kind") == "subagent")
            resumed = self.file.path.suffix == ".json" and self.file.path.with_suffix(".jsonl").exists()
            self._set(record | {"summary": None} if resumed else record, copy=resumed)
        elif "$set" in record:  # Its history can be a shortened one, so it replaces nothing.
            self._set(record["$set"], copy=True)
        elif "$rewindTo" in record:
            self._rewind(record["$rewindTo"])
        else:
            self._message(record, copy=False)

    def describe(self) -> None:
        project = self.chats.parent
        if not self.state.get("cwd"):
            listed = self.file.side_document(project.parent.parent / "projects.json").get("projects", {})
            named = (path for path, name in listed.items() if name == project.name or self._is_cwd(path))
            self.state["cwd"] = (self.file.side_text(project / ".project_root") or "").strip() or next(named, None)
        self.session.cwd, self.session.cwd_sha256 = self.state["cwd"], self.state.get("hash")
        if self.file.path.parent != self.chats:
            self.session.set_parent(self.file.path.parent.name, self._scope(self.file.path.parent.name))

    def _rewind(self, first: str) -> None:
        """Take back a prompt and all after it. They were still said, so their messages stay."""
        prompts = self.state.get("prompts", [])
        while first in prompts:
            self.session.take_back(prompts.pop())

    def _scope(self, native_id: str) -> str:
        return "" if is_uuid(native_id) else self.chats.parent.name

    def _set(self, fields: Record, *, copy: bool) -> None:
        self.session.title = fields.get("summary") or self.session.title
        self.file.each(fields.get("messages") or [], lambda message: self._message(message, copy=copy))

    def _message(self, message: Record, *, copy: bool) -> None:
        def origin(suffix: str = "") -> Origin:
            return Origin(
                native_id=message.get("id") and f"{message['id']}{suffix}", time=message.get("timestamp"), copy=copy
            )

        kind = message.get("type")
        if kind == "user":
            text = _typed(message.get("displayContent") or message["content"])
            by_agent = self.state.get("subagent") or self.file.path.parent != self.chats or "<state_snapshot>" in text
            self.session.add("other" if by_agent else "user", text, **origin())
            prompts = self.state.get("prompts", [])
            if not copy and message.get("id") not in (None, *prompts):
                self.state["prompts"] = [*prompts[-UNDOABLE_PROMPTS:], message["id"]]
        elif kind == "gemini":
            self.session.add("assistant", "".join(_texts(message.get("content") or "")), **origin())
            for number, call in enumerate(message.get("toolCalls") or []):
                self.session.add_call(call["name"], call.get("args"), call=call.get("id"), **origin(f"#call{number}"))
                output = _output(call.get("result"))
                if call.get("result") is not None:
                    outcome: Outcome | None = "failed" if call.get("status") in ("error", "cancelled") else None
                    self.session.add_result(output, call=call.get("id"), outcome=outcome, **origin(f"#result{number}"))
                self._find_cwd(f"{as_text(call.get('args'))[:2000]} {output[:2000]}")
        elif kind not in ("info", "warning", "error"):
            self.file.unknown()

    def _find_cwd(self, text: str) -> None:
        """Only the working directory's hash is recorded, but a path in a tool call often lies under it."""
        for path in _PATH.findall(text)[:5] if not self.state.get("cwd") else ():
            for folder in filter(self._is_cwd, map(str, (path, *PurePath(path).parents))):
                self.state["cwd"] = folder

    def _is_cwd(self, folder: str) -> bool:
        return sha256(folder.encode(errors="replace")).hexdigest() == self.state.get("hash") and os.path.isabs(folder)


def _texts(content: Any) -> list[str]:
    parts = content if isinstance(content, list) else [content]
    return [
        part if isinstance(part, str) else part.get("text", "")
        for part in parts
        if isinstance(part, str) or not part.get("thought")
    ]


def _typed(content: object) -> str:
    texts = (without_element(without_element(text, "hook_context"), "session_context") for text in _texts(content))
    text = "".join(text for text in texts if not text.lstrip().startswith(_NOTICES))
    return text.partition("--- Content from referenced files ---")[0]


def _output(result: object) -> str:
    parts = result if isinstance(result, list) else [result]
    responses = [
        part.get("functionResponse", {}).get("response", part) if isinstance(part, dict) else part for part in parts
    ]
    return "\n".join(as_text(each.get("output", each) if isinstance(each, dict) else each) for each in responses)
