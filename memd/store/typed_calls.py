"""Read a stored tool call or result as a typed record.

What a source knew for certain is in the message's `detail`. The rest, and all of it for a message that an earlier
release stored, is told from the text.
"""

import os

import msgspec
from msgspec import Struct

from memd.model.tool_calls import Status, ToolCall, ToolResult
from memd.store import call_text, result_text
from memd.store.result_text import Unwrapped
from memd.store.rows import StoredMessage
from memd.text.redact import MARKER

_NOTHING = ToolCall()


class _Detail(Struct, frozen=True, gc=False):
    """The keys of a `detail` that are read here."""

    command: str | list[str] = ""
    folder: str = ""
    files: tuple[str, ...] = ()
    outcome: str = ""
    exit: int | None = None


_DECODER = msgspec.json.Decoder(_Detail)
_NO_DETAIL = _Detail()


def call_of(message: StoredMessage) -> ToolCall:
    """Return what a stored call runs or edits. The text of any other call is not even unpacked."""
    match call_text.kind_of(message.tool):
        case None:
            return _NOTHING
        case "shell":
            return _shell_call(message.text, _detail_of(message))
        case "editor" if "\ncommand: view" in message.text or "\ncommand: find_line" in message.text:
            return _NOTHING
        case "edit" | "editor":
            files = _detail_of(message).files
            # The files of a patch that is only being written to a file follow the call's own.
            return ToolCall(edited=files[:1] if len(files) > 1 and "*** " in message.text else files)
        case "patch":
            return ToolCall(edited=call_text.patched_files(message.text))
        case "script":
            return _script_call(message.text, _detail_of(message))
        case "poll":
            return ToolCall(polls=call_text.polled_in(message.text))


def result_of(message: StoredMessage) -> ToolResult:
    """Return how a call ended, given its stored result."""
    detail = _detail_of(message)
    found = result_text.unwrap(message.text, failed=bool(detail.outcome))
    if detail.exit is not None:
        found = found._replace(exit_code=detail.exit)
    has_succeeded = found.exit_code == 0 and not found.has_failed and not detail.outcome
    if has_succeeded:
        return ToolResult("ok", found.output, 0)
    is_cut_short = detail.outcome == "unknown" or result_text.is_interruption(found.output)
    if is_cut_short and not result_text.is_refusal(found.output, failed=False):
        return ToolResult("unknown", found.output, found.exit_code, interrupted=True)
    return ToolResult(_status(found, detail.outcome), found.output, found.exit_code, running=found.running)


def _status(found: Unwrapped, outcome: str) -> Status:
    output = found.output
    has_failed = outcome == "failed" or found.has_failed or bool(found.exit_code) or result_text.is_failure(output)
    if outcome == "refused":
        return "refused"
    if found.running or result_text.is_skipped(output):
        return "unknown"
    if found.exit_code is None and result_text.is_refusal(output, failed=has_failed):
        return "refused"
    if has_failed:
        return "refused" if result_text.is_sandbox_denial(output) else "failed"
    return "unknown" if found.is_unreported or outcome else "ok"


def _shell_call(text: str, detail: _Detail) -> ToolCall:
    words = detail.command if isinstance(detail.command, list) else [detail.command]
    if not detail.command or MARKER in words:  # Later redaction rules may have taken a whole value.
        command = call_text.command_in(text)
    elif isinstance(detail.command, list):
        command = call_text.command_of_list(detail.command)
    else:
        command = detail.command
    folder = detail.folder or call_text.folder_in(text, command)
    if "*** Begin Patch" not in command or "apply" not in command:
        return ToolCall(command.strip(), folder)
    edited = call_text.patched_files(command)
    subfolder = call_text.patch_command_folder(command)
    if subfolder is None:
        return ToolCall(command.strip(), folder, edited)
    return ToolCall("", os.path.join(folder, subfolder) if subfolder else folder, edited)


def _script_call(text: str, detail: _Detail) -> ToolCall:
    """Read a call that is a program. Some agents have a plain shell tool of the same name."""
    if detail.command or "tools." not in text:
        return _shell_call(text, detail)
    if edited := call_text.script_patched_files(text):
        return ToolCall(edited=edited)
    command = "\n".join(call_text.script_commands(text))
    return ToolCall(command, call_text.script_folder(text), polls="" if command else call_text.script_polled(text))


def _detail_of(message: StoredMessage) -> _Detail:
    if not message.detail:
        return _NO_DETAIL
    try:
        return _DECODER.decode(message.detail)
    except msgspec.DecodeError:  # An import may hold any JSON.
        return _NO_DETAIL
