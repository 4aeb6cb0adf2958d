"""Read the turns that Codex copies from a session of Claude Code or Cursor when it imports one.

The copy has only prompts and replies. A tool's call or result is a part of a reply, between markers. Early versions
write other markers, and none at a part's end. Trailing comments on patterns are samples.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from memd.ingest.source import Origin, Session, Transcript, parse_arguments
from memd_plugins.sources.claude_text import unwrap_user_text, without_reminders

TURN_PREFIX = "external-import-turn-"
"""What the id of a copied turn starts with."""
_LEDGER = "external_agent_session_imports.json"
_MARKER_START = r"^\[(?:external_agent_tool_|external tool )"
_CALL = re.compile(_MARKER_START + r"call: ([^\]\n]{1,200})\]$", re.MULTILINE)  # [external_agent_tool_call: Bash]
_RESULT = re.compile(_MARKER_START + r"result(?:: (error))?\]$", re.MULTILINE)  # [external tool result: error]
_CALL_END = "\n[/external_agent_tool_call]"
_RESULT_END = "\n[/external_agent_tool_result]"
_ARGUMENT = re.compile(r"^(description|command|file|input): ", re.MULTILINE)
_NOTICE = "(a notice of the agent's)"


class _Part(NamedTuple):
    kind: Literal["text", "call", "result"]
    label: str
    """A call's tool, or "error" for the result of one that failed."""
    text: str


def find_original(codex_home: Path | None, thread_ids: list[object]) -> tuple[str, str]:
    """Return the agent and the file that one of these threads was copied from. The file is "" if Codex does not say."""
    records = Transcript.side_document(codex_home / _LEDGER).get("records") if codex_home else None
    for record in records if isinstance(records, list) else []:
        match record:
            case {"imported_thread_id": str(thread_id), "source_path": str(path)} if thread_id in thread_ids:
                return "cursor" if "/agent-transcripts/" in path else "claude", path
    return "claude", ""


def add_prompt(session: Session, text: str, origin: Origin) -> None:
    """Add a copied prompt, which has all the wrapping that Claude Code gave it."""
    for part, part_origin in _numbered(text, origin):
        if part.kind == "text":
            role, words = unwrap_user_text(part.text)
            session.add(role if words else "other", words or _NOTICE, **part_origin)
        else:
            _add_tool_part(session, part, part_origin, [])


def add_reply(session: Session, text: str, origin: Origin, open_calls: list[str]) -> None:
    """Add the parts of a copied reply. *open_calls* has the ids of the calls that wait for a result, and is changed."""
    for part, part_origin in _numbered(text, origin):
        if part.kind == "text":
            session.add("assistant", part.text, **part_origin)
        else:
            _add_tool_part(session, part, part_origin, open_calls)


def _add_tool_part(session: Session, part: _Part, origin: Origin, open_calls: list[str]) -> None:
    if part.kind == "call":
        open_calls.append(str(origin["native_id"]))
        session.add_call(part.label, _arguments(part.text), call=open_calls[-1], **origin)
    else:
        call = open_calls.pop(0) if open_calls else None
        outcome: Literal["failed"] | None = "failed" if part.label == "error" else None
        session.add_result(without_reminders(part.text), call=call, outcome=outcome, **origin)


def _numbered(text: str, origin: Origin) -> Iterator[tuple[_Part, Origin]]:
    """Yield each part of a message with its origin. The first has the message's own id."""
    parts = [part for part in _split(text) if part.kind != "text" or part.text.strip()]
    for number, part in enumerate(parts):
        yield part, origin | Origin(native_id=f"{origin['native_id']}#{number}") if number else origin


def _split(text: str) -> Iterator[_Part]:
    """Yield a message's parts. All from its first result to the end of its last is output, whatever markers it has."""
    before_results, *results = _RESULT.split(text)
    words, *calls = _CALL.split(before_results)
    yield _Part("text", "", words)
    for tool, section in zip(calls[::2], calls[1::2], strict=True):
        arguments, _, words = section.partition(_CALL_END)
        yield _Part("call", tool, arguments.strip())
        yield _Part("text", "", words)
    words = ""
    if results and _RESULT_END in results[-1]:
        results[-1], _, words = results[-1].rpartition(_RESULT_END)
    for label, section in zip(results[::2], results[1::2], strict=True):
        yield _Part("result", label or "", section.rstrip().removesuffix(_RESULT_END).strip())
    yield _Part("text", "", words)


def _arguments(text: str) -> object:
    """Return what Codex has kept of a call's arguments: some under their names, or else the start of their JSON."""
    _, *pieces = _ARGUMENT.split(text)
    arguments: dict[str, str] = {}
    for name, value in zip(pieces[::2], pieces[1::2], strict=True):
        arguments.setdefault("file_path" if name == "file" else name, value.strip())
    return parse_arguments(arguments["input"]) if list(arguments) == ["input"] else arguments or text
