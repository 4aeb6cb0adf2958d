"""Read the chats of GitHub Copilot in VS Code. Each is one JSON document, or a log of changes that builds one.

A chat is a list of *requests*. Each has a prompt and a `response`, a list of parts: text, tool calls and edits.
"""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from memd.ingest.source import Record, Source, Transcript
from memd_plugins.sources import editors
from memd_plugins.sources.vscode_response import ResponseReader

_FILE = re.compile(r"/(?:workspaceStorage/[^/]+/chatSessions|emptyWindowChatSessions)/[^/]+\.jsonl?$")
# The `kind` of a line in a log.
_SNAPSHOT = 0
_SET = 1
_APPEND = 2
_DELETE = 3


class VSCode(Source):
    """The source plugin for VS Code's chat."""

    agent = "vscode"
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the chats of each workspace, and those of windows with no folder open."""
        places = ("workspaceStorage/*/chatSessions", "globalStorage/emptyWindowChatSessions")
        return [user / place for user in editors.user_folders(home, env) for place in places]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a chat."""
        return "hatSessions/" in path and bool(_FILE.search(path))

    def read(self, file: Transcript) -> None:
        """Add all of a chat to its session."""
        if file.path.suffix == ".json" and file.path.with_suffix(".jsonl").exists():
            file.expect_nothing()  # The log has taken the chat over.
            return
        log = _Log(file)
        chat = log.replay() if file.path.suffix == ".jsonl" else file.document()
        if not chat:
            return
        if "requests" not in chat:
            file.unknown()
            return
        if not chat["requests"]:
            file.expect_nothing()
        session = file.session(file.path.stem)
        session.cwd = _workspace_folder(file.path)
        session.title = chat.get("customTitle") or chat.get("computedTitle")
        file.each(enumerate(chat["requests"]), partial(_read_request, file))
        for request_id in log.request_ids - _request_ids(chat["requests"]):
            session.take_back(request_id)


class _Log:
    """Builds a chat from the lines of its log. A line has a path of keys `k` and a value `v`."""

    def __init__(self, file: Transcript) -> None:
        self.request_ids: set[str] = set()
        """Of every request that the chat has had, also those that the person has undone."""
        self._file = file
        self._chat: Record = {}

    def replay(self) -> Record:
        self._file.each(self._file.all_lines(), self._apply)
        return self._chat

    def _apply(self, line: Record) -> None:
        kind = line.get("kind")
        if kind == _SNAPSHOT:
            self._chat = dict(line["v"])
        elif kind in (_SET, _APPEND, _DELETE):
            if line["k"] == ["requests"]:
                self.request_ids |= _request_ids(self._chat.get("requests") or [])
            self._change(line)
        else:
            self._file.unknown()

    def _change(self, line: Record) -> None:
        *steps, key = line["k"]
        parent: Any = self._chat
        for step in steps:
            parent = parent[step]
        if line["kind"] != _APPEND:
            parent[key] = line.get("v")
            return
        items = (parent.get(key) if isinstance(parent, dict) else parent[key]) or []
        items[line.get("i", len(items)) :] = line.get("v") or []  # `i` cuts the list first.
        parent[key] = items


def _request_ids(requests: list[Any]) -> set[str]:
    return {request["requestId"] for request in requests if isinstance(request, dict) and request.get("requestId")}


def _read_request(file: Transcript, numbered: tuple[int, Record]) -> None:
    number, request = numbered
    if "message" not in request:
        file.unknown()
        return
    session = file.session(file.path.stem)
    request_id = request.get("requestId") or f"request {number}"  # The first versions gave no ids.
    time = request.get("timestamp")
    message = request["message"]
    prompt = message if isinstance(message, str) else message["text"]
    if not request.get("confirmation"):  # Such a prompt is the label of a button, such as "Continue".
        session.add("other" if request.get("isSystemInitiated") else "user", prompt, native_id=request_id, time=time)
    ResponseReader(file, request_id, time).read(request.get("response") or [])


def _workspace_folder(chat: Path) -> str | None:
    """Return the folder that the window had open. Of a workspace with several folders, return the first."""
    if chat.parent.name != "chatSessions":
        return None
    manifest = Transcript.side_document(chat.parents[1] / "workspace.json")
    workspace = editors.path_of(manifest.get("workspace"))
    if not workspace:
        return editors.path_of(manifest.get("folder"))
    beside = os.path.dirname(workspace)
    match Transcript.side_document(Path(workspace)):
        case {"folders": [{"path": str(first)}, *_]}:
            return os.path.normpath(os.path.join(beside, first))
    return beside if workspace.endswith(".code-workspace") else None
