"""GitHub Copilot CLI: an appended log of events for each session."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from memd.ingest.source import Origin, Outcome, Record, Source, Transcript, Wiring
from memd.ingest.tool_calls import as_text
from memd.text.clean import without_element

_FILE = re.compile(r"/session-state/(?:[^/]+/events|[0-9a-f-]{36})\.jsonl$")
_FAMILIES = ("session", "assistant", "tool", "hook", "system", "subagent", "skill", "permission", "abort")
_TRUSTED = re.compile(r"Folder (/.+) has been added to trusted folders\.")
_ANSWER = re.compile(r"User (?:selected|responded): (.+)", re.DOTALL)


class Copilot(Source):
    agent = "copilot"

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        return [_folder(home, env) / "session-state"]

    def claims(self, path: str) -> bool:
        return path.endswith(".jsonl") and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        data = record.get("data")
        return record.get("type") == "session.start" and isinstance(data, dict) and "sessionId" in data

    def read(self, file: Transcript) -> None:
        file.each(file.lines(), partial(_event, file))
        for session in file.sessions.values():
            session.cwd = file.state.get("cwd")

    def resume(self, native_id: str) -> list[str]:
        return ["copilot", "--resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        folder, server = _folder(home, env), {"type": "local", "tools": ["*"]}
        servers = folder / "mcp-config.json"
        advice = "To have its model told when to recall, start it with --allow-all-mcp-server-instructions."
        return Wiring("copilot", folder, None, {}, servers, server=server, variables=("COPILOT_HOME",), advice=advice)


def _folder(home: Path, env: Mapping[str, str]) -> Path:
    return Path(env.get("COPILOT_HOME") or home / ".copilot")


def _event(file: Transcript, event: Record) -> None:
    kind, data, state = str(event.get("type")), event.get("data") or {}, file.state
    named = file.path.parent.name if file.path.stem == "events" else file.path.stem
    main = state.setdefault("id", (kind == "session.start" and data.get("sessionId")) or named)
    subagent = data.get("parentToolCallId") or event.get("agentId")
    session = file.session(subagent, main) if subagent else file.session(main)
    if subagent:
        session.set_parent(main)
    origin, call = Origin(native_id=event.get("id"), time=event.get("timestamp")), data.get("toolCallId")
    if kind in ("session.start", "session.resume", "session.context_changed"):
        folder = (data.get("context") or data).get("cwd")
        state["cwd"] = state.get("cwd") or folder
        session.enter(folder)
    elif kind == "session.info" and (trusted := _TRUSTED.fullmatch(str(data.get("message")))):
        state["cwd"] = state.get("cwd") or trusted[1]  # Early versions say it nowhere else.
    elif kind == "session.title_changed":
        session.title = data.get("title")
    elif kind == "user.message":
        source = str(data.get("source") or "user")
        if not source.startswith("skill") and not data.get("isAutopilotContinuation"):
            text = without_element(without_element(data["content"], "system_reminder"), "skill-context")
            typed = source == "user" and not subagent and not text.lstrip().startswith("<system_notification>")
            session.add("user" if typed else "other", text, **origin)
    elif kind == "assistant.message":
        session.add("assistant", data.get("content") or "", **origin)
    elif kind == "session.task_complete":
        session.add("assistant", data.get("summary") or "", **origin)
    elif kind == "session.compaction_complete":
        session.add("other", data.get("summaryContent") or "", **origin)
    elif kind in ("tool.execution_start", "tool.user_requested"):
        origin["native_id"] = f"call {call}" if call else origin["native_id"]  # A `!` command can have both events.
        session.add_call(data["toolName"], data.get("arguments"), call=call, **origin)
        state["asked"] = call if data["toolName"] == "ask_user" else state.get("asked")
    elif kind == "tool.execution_complete":
        result = data.get("result") or data.get("error")
        output = as_text(result.get("content", result.get("message")) if isinstance(result, dict) else result)
        outcome: Outcome | None = "failed" if data.get("success") is False else None
        session.add_result(output, call=call, outcome=outcome, **origin)
        if call and call == state.get("asked") and (answer := _ANSWER.match(output)):
            session.add("user", answer[1], **origin | Origin(native_id=f"answer {call}"))
    elif kind.partition(".")[0] not in _FAMILIES:
        file.unknown()
