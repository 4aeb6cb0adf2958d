"""Read the sessions of Pi: a JSON Lines log for each. A branch is a new log that starts with a copy of the old.

An `Origin` is a message's id and time, and whether it is `inherited`: a branch only copied it. `file.state` is a dict
that lasts from one pass over the file to the next.
"""

import re
import uuid
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from memd.ingest.source import (
    Extension,
    Instructions,
    Origin,
    Outcome,
    Record,
    Session,
    Source,
    Transcript,
    Wiring,
    as_text,
    text_id,
)
from memd.system import times
from memd.text.clean import without_element
from memd_plugins.switches.pi import PiSwitches

_FILE = re.compile(r"/sessions/--[^/]*--/[^/]+_[^/]+\.jsonl$")  # As in sessions/--home-dev-shop--/TIME_ID.jsonl
_SUMMARY_KINDS = ("compaction", "branch_summary", "compactionSummary", "branchSummary")
_MESSAGE_KINDS = ("user", "assistant", "toolResult", "bashExecution", *_SUMMARY_KINDS)
_IGNORED_KINDS = (
    *("model_change", "thinking_level_change", "label", "usage", "context_edit"),
    *("custom", "custom_message", "hookMessage", "system"),
)
_SKILL = re.compile(r'<skill name="([^"]+)"')


class Pi(Source):
    """The source plugin for the Pi coding agent."""

    agent = "pi"
    version = 2
    instructions = Instructions(("AGENTS.override.md", "AGENTS.md", "CLAUDE.md"))
    variables = ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR")

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folder of the logs, and any other that a variable or the user's settings name."""
        folder = Path(env.get("PI_CODING_AGENT_DIR") or home / ".pi/agent")
        in_settings = Transcript.side_document(folder / "settings.json").get("sessionDir")
        chosen = [str(name) for name in (env.get("PI_CODING_AGENT_SESSION_DIR"), in_settings) if name]
        others = [home / name.removeprefix("~/") for name in chosen if name.startswith(("/", "~/"))]
        return [folder / "sessions", *others]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a log."""
        return path.endswith(".jsonl") and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        """Return whether a record is a log's header."""
        return record.get("type") == "session" and {"id", "cwd"} <= record.keys()

    def read(self, file: Transcript) -> None:
        """Add the log's new entries to its session."""
        file.each(file.lines(), partial(_read_entry, file))

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["pi", "--session", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        """Return where Pi takes extensions and MCP servers."""
        folder = Path(env.get("PI_CODING_AGENT_DIR") or home / ".pi/agent")
        return Wiring(
            program="pi",
            switches=PiSwitches(),
            folder=folder,
            hooks=None,
            events={},
            extension=Extension(folder / "extensions/memd.js", handlers=Path(__file__).with_suffix(".js")),
            servers=folder / "mcp.json",
            server={"exposure": "direct"},  # Otherwise the tools are not declared to the model.
        )


def _read_entry(file: Transcript, entry: Record) -> None:
    time = entry.get("timestamp")
    if entry.get("type") == "session":
        file.state.setdefault("id", entry["id"])
        file.state.setdefault("cwd", entry.get("cwd"))
        if entry.get("parentSession") or entry.get("branchedFrom"):
            file.state.setdefault("branched", times.parse_timestamp(time))
        return
    session = file.session(file.state.setdefault("id", file.path.stem.rpartition("_")[2]))
    session.cwd = file.state.get("cwd")
    message = entry["message"] if entry.get("type") == "message" else entry
    kind = message.get("role") or entry.get("type")
    if kind == "session_info":
        session.title = entry.get("name")
    elif kind in _MESSAGE_KINDS:
        said_at = times.parse_timestamp(time)
        branched_at = file.state.get("branched")
        is_inherited = bool(said_at and branched_at and said_at < branched_at)
        _add_message(session, message, kind=kind, time=time, inherited=is_inherited)
    elif kind not in _IGNORED_KINDS:
        file.unknown()


def _add_message(session: Session, message: Record, *, kind: str, time: object, inherited: bool) -> None:
    def origin_for(*identity: object) -> Origin:
        """Make up an id, since Pi renumbers an old file when it opens it. memd shares a UUID among branches."""
        name = ascii((kind, message.get("timestamp") or time, *identity))
        native_id = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        return Origin(native_id=native_id, time=time or message.get("timestamp"), inherited=inherited)

    content = message.get("content") or []
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    outcome: Outcome | None = "failed" if message.get("isError") or message.get("exitCode") else None
    if kind == "user":
        text = _typed_words(blocks)
        session.add("user", text, **origin_for(text_id(text)))
    elif kind == "assistant":
        for number, block in enumerate(blocks):
            if block.get("type") == "text":
                session.add("assistant", block["text"], **origin_for(number, text_id(block["text"])))
            elif block.get("type") == "toolCall":
                call = block.get("id")
                session.add_call(block["name"], block.get("arguments"), call=call, **origin_for(number, call))
    elif kind == "toolResult":
        call = message.get("toolCallId")
        session.add_result(as_text(blocks), call=call, outcome=outcome, **origin_for(call))
    elif kind == "bashExecution":
        command_id = text_id(message["command"])
        call_origin = origin_for(command_id)
        call = call_origin["native_id"]
        session.add_call("bash", {"command": message["command"]}, call=call, **call_origin)
        outcome = "unknown" if message.get("cancelled") else outcome
        origin = origin_for(command_id, "result")
        session.add_result(
            message.get("output"), call=call, outcome=outcome, exit_code=message.get("exitCode"), **origin
        )
    else:
        session.add("other", message["summary"], **origin_for(text_id(message["summary"])))


def _typed_words(blocks: list[Record]) -> str:
    """Return a prompt without the files that Pi attached, and with a skill's command in place of its text."""
    text = "\n\n".join(block["text"] for block in blocks if block.get("type") == "text")
    skill = _SKILL.match(text)
    if '<file name="' in text:
        text = without_element(text, "file")
    if skill:
        text = f"/skill:{skill[1]} {without_element(text, 'skill').strip()}"
    return text
