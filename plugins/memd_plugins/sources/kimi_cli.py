"""Read a log of the Kimi CLI, which Kimi Code replaced: sessions/HASH/ID/wire.jsonl.

HASH is the MD5 of the working directory, which kimi.json lists. Events have no ids, so their times stand in.
"""

import re
from hashlib import md5
from pathlib import Path

from memd.ingest.source import Origin, Record, Transcript, as_text
from memd_plugins.sources.kimi_text import QUESTION_TOOL, add_result, text_of

FILE = re.compile(r"/sessions/[0-9a-f]{32}/[^/]+/(?:subagents/[^/]+/)?wire\.jsonl$")

_USUAL_NAMES = {"StrReplaceFile": "edit"}


class Reader:
    """One pass over a log. The state holds the call that `asked` the user."""

    def __init__(self, file: Transcript) -> None:
        self.file = file
        self.is_subagent = file.path.parents[1].name == "subagents"
        folder = file.path.parents[2] if self.is_subagent else file.path.parent
        if self.is_subagent:
            self.session = file.session(file.path.parent.name, folder.name)
            self.session.set_parent(folder.name)
        else:
            self.session = file.session(folder.name)
            self.session.title = file.side_document(folder / "state.json").get("custom_title")
        self.session.cwd = _working_directory(folder.parent)

    def read_event(self, event: Record) -> None:
        """Add what one line of the log holds."""
        if "message" not in event:
            if event.get("type") != "metadata":
                self.file.unknown()
            return
        kind = event["message"]["type"]
        payload = event["message"]["payload"]
        call = payload.get("tool_call_id") or payload.get("id")
        origin = Origin(native_id=f"{kind} {event['timestamp']} {call}", time=event["timestamp"])
        if kind in ("TurnBegin", "SteerInput"):
            self.session.add("other" if self.is_subagent else "user", text_of(payload["user_input"]), **origin)
        elif kind == "ContentPart":
            self.session.add("assistant", text_of([payload]), **origin)
        elif kind == "ToolCall":
            tool = payload["function"]["name"]
            self.session.add_call(_USUAL_NAMES.get(tool, tool), payload["function"]["arguments"], call=call, **origin)
            if tool == QUESTION_TOOL:
                self.file.state["asked"] = call
        elif kind == "ToolResult":
            result = payload["return_value"]
            is_error = bool(result.get("is_error"))
            output = as_text(result.get("output"))
            if is_error or not output:
                output += as_text(result.get("message"))
            is_answer = call == self.file.state.get("asked")
            add_result(self.session, output, call=call, is_error=is_error, is_answer=is_answer, origin=origin)


def _working_directory(hashed_folder: Path) -> str | None:
    for entry in Transcript.side_document(hashed_folder.parents[1] / "kimi.json").get("work_dirs") or []:
        path: str = entry["path"]
        if md5(path.encode(), usedforsecurity=False).hexdigest() == hashed_folder.name:
            return path
    return None
