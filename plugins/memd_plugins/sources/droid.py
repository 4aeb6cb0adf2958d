"""Read the sessions of Factory's Droid: a JSON Lines log with a header, and then messages in Anthropic's format.

`file.state` lasts from one pass over the file to the next. It holds what the header says, and the calls that `asked`
the user.
"""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from memd.ingest.source import Origin, Outcome, Record, Session, Source, Transcript, as_text
from memd.text.clean import without_element

_FILE = re.compile(r"/\.factory/sessions/(?:[^/]+/)?[0-9a-f-]{36}\.jsonl$")
_IGNORED_KINDS = ("todo_state", "agent_turn_outcome", "session_end")
_PLACEHOLDER_TITLE = "New Session"
_NOTICES = ("Request cancelled by user", "Request interrupted by user")
_EXIT_CODE = re.compile(r"\[Process exited with code (-?\d{1,10})\]\s*\Z")
_FAILURE_LINE = re.compile(r"\AError: Command (?:failed|not found|not executable)[^\n]*\n")
_ANSWER = re.compile(r"(?s)\n\[answer\] (.*?)(?=\n\n\d+\. \[question\] |\Z)")  # 1. [question] Which?, [answer] SQS
_REFUSAL = re.compile(r"(?:Error: )?Tool execution cancelled by user")


class Droid(Source):
    """The source plugin for Factory's Droid."""

    agent = "droid"
    variables = ("FACTORY_HOME_OVERRIDE",)
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folder of the logs."""
        return [Path(env.get("FACTORY_HOME_OVERRIDE") or home) / ".factory/sessions"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a log."""
        return "/.factory/" in path and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        """Return whether a record is a log's header."""
        return record.get("type") == "session_start" and {"id", "title", "owner"} <= record.keys()

    def read(self, file: Transcript) -> None:
        """Add the log's new records to its session."""
        file.each(file.lines(), partial(_read_record, file))

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["droid", "--resume", native_id]


def _read_record(file: Transcript, record: Record) -> None:
    state = file.state
    kind = record.get("type")
    if kind == "session_start":
        settings = file.side_document(file.path.with_suffix(".settings.json"))
        state["is_scripted"] = any(tag.get("name") == "exec" for tag in settings.get("tags") or [])
        state.update(id=record["id"], cwd=record.get("cwd"), caller=record.get("callingSessionId"))
    session = file.session(state.get("id") or file.path.stem)
    session.cwd = state.get("cwd")
    if state.get("caller"):
        session.set_parent(state["caller"])
    if kind == "session_start":
        title = record.get("sessionTitle") or record.get("title")
        session.title = None if title == _PLACEHOLDER_TITLE else title
    elif kind == "message":
        _read_message(file, session, record)
    elif kind == "compaction_state":
        session.add("other", record["summaryText"], **_origin(record, "summary"))
    elif kind not in _IGNORED_KINDS:
        file.unknown()


def _read_message(file: Transcript, session: Session, record: Record) -> None:
    message = record["message"]
    content = message["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    is_spoken = message.get("visibility") not in ("llm_only", "user_only")  # Context, or a notice on the screen
    text = "\n\n".join(block["text"] for block in blocks if is_spoken and block.get("type") == "text")
    if message["role"] == "assistant":
        session.add("assistant", text, **_origin(record, "text"))
    for number, block in enumerate(blocks):
        if block.get("type") == "tool_use":
            tool = "shell" if block["name"] == "Execute" else block["name"]
            session.add_call(tool, block.get("input"), call=block["id"], **_origin(record, number))
            if tool == "AskUser":
                file.state["asked"] = block["id"]
        elif block.get("type") == "tool_result":
            _add_result(session, block, _origin(record, number))
            if block["tool_use_id"] == file.state.get("asked"):
                answers = _ANSWER.findall(as_text(block.get("content")))
                session.add("user", "\n".join(answers), **_origin(record, "answer"))
    if message["role"] == "user":
        _add_prompt(file, session, text, _origin(record, "text"))


def _add_prompt(file: Transcript, session: Session, text: str, origin: Origin) -> None:
    words = without_element(without_element(text, "system-reminder"), "system-notification").strip()
    if not words or words in _NOTICES:
        return
    if file.state.get("caller"):
        session.add("other", words, **origin)
    else:
        session.add("user", words, scripted=file.state.get("is_scripted", False), **origin)


def _add_result(session: Session, block: Record, origin: Origin) -> None:
    output = without_element(as_text(block.get("content")), "system-reminder")
    outcome: Outcome | None = None
    if block.get("is_error"):
        outcome = "refused" if _REFUSAL.match(output) else "failed"
    exit_code = None
    if end := _EXIT_CODE.search(output):
        exit_code = int(end[1])
        output = _FAILURE_LINE.sub("", output[: end.start()])
    session.add_result(output, call=block["tool_use_id"], outcome=outcome, exit_code=exit_code, **origin)


def _origin(record: Record, piece: str | int) -> Origin:
    """A fork does not mark what it copied. So the id does not start with the UUID, which would share the message."""
    return Origin(native_id=f"{piece} {record['id']}", time=record.get("timestamp"))
