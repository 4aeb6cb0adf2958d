"""Read the sessions of Qwen Code: a JSON Lines log for each session and each subagent.

A record has Claude Code's envelope (`uuid`, `parentUuid`, `sessionId`) around a message in Gemini's format.
`file.state` lasts from one pass over the file to the next, and holds the first `cwd` and the latest `prompts`.
"""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from memd.ingest.source import UNDOABLE_PROMPTS, Origin, Outcome, Record, Session, Source, Transcript, as_text
from memd.text.clean import without_element

_ID = r"[0-9a-f-]{32,36}"
_FILE = re.compile(rf"/projects/[^/]+/(?:chats/(?:archive/)?{_ID}|subagents/{_ID}/agent-[^/]+)\.jsonl$")
_TYPED_SUBTYPES = (None, "mid_turn_user_message")  # The others are timers, notifications and goals.
_ATTACHED_FILES = "--- Content from referenced files ---"
_ANSWERS = "User has provided the following answers:"
_ANSWER_LABEL = re.compile(r"(?m)^\*\*[^*\n]{1,200}\*\*: ")  # **Queue**: SQS


class Qwen(Source):
    """The source plugin for Qwen Code."""

    agent = "qwen"
    variables = ("QWEN_HOME", "QWEN_RUNTIME_DIR")
    is_asked_first = True
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folder of the logs."""
        return [Path(env.get("QWEN_RUNTIME_DIR") or env.get("QWEN_HOME") or home / ".qwen") / "projects"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a session's or a subagent's log."""
        return path.endswith(".jsonl") and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        """Return whether a record is a message in Qwen Code's shape."""
        message = record.get("message")
        return {"uuid", "sessionId"} <= record.keys() and isinstance(message, dict) and "parts" in message

    def read(self, file: Transcript) -> None:
        """Add the log's new records to its session."""
        file.each(file.lines(), partial(_read_record, file))

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["qwen", "--resume", native_id]


def _read_record(file: Transcript, record: Record) -> None:
    kind = record.get("type")
    if kind not in ("user", "assistant", "tool_result", "system"):
        file.unknown()
        return
    session = _session_of(file, record)
    origin = Origin(native_id=record["uuid"], time=record.get("timestamp"), inherited="forkedFrom" in record)
    if kind == "system":
        _read_system_record(file, session, record, origin)
        return
    parts = record["message"]["parts"]
    if kind == "user":
        _add_prompt(file, session, record, origin)
    elif kind == "assistant":
        session.add("assistant", _text_of(parts), **origin)
    for number, part in enumerate(parts):
        part_origin = origin | Origin(native_id=f"{record['uuid']} {number}")
        if call := part.get("functionCall"):
            session.add_call(call["name"], call.get("args"), call=call.get("id"), **part_origin)
        elif response := part.get("functionResponse"):
            _add_result(session, response, record.get("toolCallResult") or {}, part_origin)


def _session_of(file: Transcript, record: Record) -> Session:
    if record.get("isSidechain"):
        session = file.session(record["agentId"], record["sessionId"])
        session.set_parent(record["sessionId"])
    else:
        session = file.session(record["sessionId"])
    session.cwd = file.state.setdefault("cwd", record.get("cwd"))
    session.branch = record.get("gitBranch")
    session.enter(record.get("cwd"))
    return session


def _read_system_record(file: Transcript, session: Session, record: Record, origin: Origin) -> None:
    match record.get("subtype"), record.get("systemPayload"):
        case "custom_title", {"customTitle": str(title)}:
            session.title = title
        case "chat_compression", {"compressedHistory": [{"parts": list(parts)}, *_]}:
            session.add("other", _text_of(parts), **origin)
        case "rewind", _:  # It has the same parent as the first prompt that is undone.
            prompts = file.state.get("prompts", [])
            parents = [parent for _, parent in prompts]
            if record.get("parentUuid") in parents:
                first = parents.index(record.get("parentUuid"))
                for prompt_id, _ in prompts[first:]:
                    session.take_back(prompt_id)
                del prompts[first:]


def _add_prompt(file: Transcript, session: Session, record: Record, origin: Origin) -> None:
    shown = (record.get("systemPayload") or {}).get("displayText")
    text = shown or _text_of(record["message"]["parts"]).partition(_ATTACHED_FILES)[0]
    is_typed = (
        record.get("subtype") in _TYPED_SUBTYPES
        and record.get("provenance") in ("real_user", None)
        and not record.get("isSidechain")
    )
    session.add("user" if is_typed else "other", text, **origin)
    if is_typed:
        earlier = file.state.get("prompts", [])[-UNDOABLE_PROMPTS:]
        file.state["prompts"] = [*earlier, (record["uuid"], record.get("parentUuid"))]


def _add_result(session: Session, response: Record, about: Record, origin: Origin) -> None:
    """Add a result. The answers to questions for the user are added as their words too."""
    content = response.get("response") or {}
    output = as_text(content.get("error") or content.get("output"))
    outcome: Outcome | None = "failed" if content.get("error") else None
    if about.get("errorType") == "execution_denied":
        outcome = "refused"
    session.add_result(output, call=response.get("id"), outcome=outcome, **origin)
    if response.get("name") == "ask_user_question" and output.startswith(_ANSWERS) and _ANSWER_LABEL.search(output):
        answers = _ANSWER_LABEL.sub("", output.removeprefix(_ANSWERS))
        session.add("user", answers, **origin | Origin(native_id=f"{origin['native_id']} answer"))


def _text_of(parts: list[Record]) -> str:
    text = "".join(part.get("text") or "" for part in parts if not part.get("thought"))
    return without_element(without_element(text, "system-reminder"), "qwen:user-prompt-submit-context")
