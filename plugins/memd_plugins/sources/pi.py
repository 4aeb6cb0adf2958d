"""Pi: an appended log for each session. A branch is a new log that starts with a copy of the old."""

import re
import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from memd.ingest.source import Origin, Outcome, Record, Session, Source, Transcript
from memd.ingest.tool_calls import as_text
from memd.ingest.turns import text_id
from memd.system import times
from memd.text.clean import without_element

_FILE = re.compile(r"/sessions/--[^/]*--/[^/]+_[^/]+\.jsonl$")
_SUMMARIES = ("compaction", "branch_summary", "compactionSummary", "branchSummary")
_NOT_SAID = ("model_change", "thinking_level_change", "label", "custom", "custom_message", "hookMessage", "system")


class Pi(Source):
    agent = "pi"
    variables = ("PI_CODING_AGENT_DIR",)

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        return [Path(env.get("PI_CODING_AGENT_DIR") or home / ".pi/agent") / "sessions"]

    def claims(self, path: str) -> bool:
        return path.endswith(".jsonl") and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        return record.get("type") == "session" and {"id", "cwd"} <= record.keys()

    def read(self, file: Transcript) -> None:
        file.each(file.lines(), partial(_entry, file))

    def resume(self, native_id: str) -> list[str]:
        return ["pi", "--session", native_id]


def _entry(file: Transcript, entry: Record) -> None:
    if entry.get("type") == "session":
        file.state.setdefault("id", entry["id"])
        file.state.setdefault("cwd", entry.get("cwd"))
        if entry.get("parentSession") or entry.get("branchedFrom"):
            file.state.setdefault("branched", times.parse_timestamp(entry.get("timestamp")))
        return
    session = file.session(file.state.setdefault("id", file.path.stem.rpartition("_")[2]))
    session.cwd = file.state.get("cwd")
    message = entry["message"] if entry.get("type") == "message" else entry
    kind, time = message.get("role") or entry.get("type"), entry.get("timestamp")
    if kind == "session_info":
        session.title = entry.get("name")
    elif kind in ("user", "assistant", "toolResult", "bashExecution", *_SUMMARIES):
        said, branched = times.parse_timestamp(time), file.state.get("branched")
        _message(session, kind, message, time, inherited=bool(said and branched and said < branched))
    elif kind not in _NOT_SAID:
        file.unknown()


def _message(session: Session, kind: str, message: Record, time: object, *, inherited: bool) -> None:
    def origin(*identity: object) -> Origin:
        """Pi gives an old file new entry ids when it opens it. A UUID lets a branch share the message."""
        name = ascii((kind, message.get("timestamp") or time, *identity))
        native_id = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        return Origin(native_id=native_id, time=time or message.get("timestamp"), inherited=inherited)

    content = message.get("content") or []
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    outcome: Outcome | None = "failed" if message.get("isError") or message.get("exitCode") else None
    if kind == "user":
        text = "\n\n".join(block["text"] for block in blocks if block.get("type") == "text")
        skill = re.match(r'<skill name="([^"]+)"', text)
        text = without_element(text, "file") if '<file name="' in text else text
        text = f"/skill:{skill[1]} {without_element(text, 'skill').strip()}" if skill else text
        session.add("user", text, **origin(text_id(text)))
    elif kind == "assistant":
        for number, block in enumerate(blocks):
            if block.get("type") == "text":
                session.add("assistant", block["text"], **origin(number, text_id(block["text"])))
            elif block.get("type") == "toolCall":
                call = block.get("id")
                session.add_call(block["name"], block.get("arguments"), call=call, **origin(number, call))
    elif kind == "toolResult":
        call = message.get("toolCallId")
        session.add_result(as_text(blocks), call=call, outcome=outcome, **origin(call))
    elif kind == "bashExecution":
        ran = origin(command := text_id(message["command"]))
        session.add_call("bash", {"command": message["command"]}, call=ran["native_id"], **ran)
        session.add_result(message.get("output"), call=ran["native_id"], outcome=outcome, **origin(command, "result"))
    else:
        session.add("other", message["summary"], **origin(text_id(message["summary"])))
