"""Tell from a tool result's stored text how the call ended, and what the tool itself printed.

Agents put lines of their own around a command's output, and have set words for a call that they did not run. Only the
start and the end of a text are looked at, since a program may print anything. Trailing comments are samples.
"""

import json
import re
from typing import NamedTuple

from memd.text.clean import clean

_END_CHARS = 400
"""How much of a text's end may be the agent's own lines."""


class Unwrapped(NamedTuple):
    """A result's output, and what the lines around it say."""

    output: str
    exit_code: int | None = None
    running: str = ""
    """The id of a command that has not ended."""
    has_failed: bool = False
    is_unreported: bool = False
    """Whether the result does not say how the command ended."""


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_ERROR_LABELS = re.compile(r"(?:[Ee]rror: |message: |type: [\w.-]+\n|Script error:\n)*")
_REFUSAL = _any_of(
    r"(?:The u|U)ser (?:rejected|denied|declined|doesn't want to|has specified a rule|chose to skip)",
    r"Hook \S+ (?:denied|blocked)",  # Hook PreToolUse:Bash denied this tool
    r"(?:PreToolUse|PermissionRequest)\b",  # PreToolUse:Edit hook error: ...
    r"(?:exec command|patch) rejected",
    r"(?:\w{1,40} failed[^\n]{0,2000}?)?(?:Rejected\(|SandboxDenied|Sandbox\(Denied)",  # shell failed: Rejected("no")
    r"(?:execution error: )?(?:failed in sandbox|sandbox (?:denied|error)|Sandbox\(Denied)",
    r"approval policy is \w{1,20}; reject|approval required by policy|This action was rejected|rejected by user",
    r"(?:Command|Tool call) blocked by \w+ hook",
    r"\[Operation Cancelled\][^\n]{0,20}User (?:denied|did not allow)",
    r"Tool execution (?:for \S+ )?(?:was )?(?:denied|blocked)",
    r"Command execution cancelled by user",
)
_REFUSAL_IF_FAILED = _any_of(
    r"Permission (?:to use|for this|denied by|denied and could not|request)",
    r"[^\n]{0,40}requested permissions to",
    r"[^\n]{0,200}(?:requires? (?:explicit |manual |user )?approval|operation blocked by hook)",
    r"[^\n]{0,500}was blocked\. For security",
    r"[^\n]{0,80}(?:denied|[Bb]locked|not allowed|stopped) by (?:\w+ ){0,3}(?:hook|rule|policy|user|config|permission)",
    r"Command (?:rejected|substitution)[^\n]{0,80}(?:safely|not allowed)",
    r"Blocked: |BLOCKED\b|Path not in workspace|Access denied|tool cancelled by user",
)
"""A program might begin with these words too, so they count only if the agent reports a failure with no exit code."""
_SANDBOX_SIGNS = ("operation not permitted", "read-only file system", "<sandbox_violations>", "sandbox: deny")
_INTERRUPTION = _any_of(
    r"\[(?:Tool call|Request) interrupted",
    r"aborted(?: by user[^\n]{0,80})?\Z",
    r"Command (?:was )?(?:aborted|cancelled by user)",
    r"Tool (?:execution aborted|was interrupted)",
    r"\[Operation Cancelled\]",
)
_SKIPPED = re.compile(r"Sibling tool call errored|Cancelled: parallel tool call|Skipped due to queued user message")
_FAILURE = _any_of(
    r"apply_patch (?:verification failed|handler received)",
    r"(?:exec_command|write_stdin) failed",
    r"execution error: |failed to parse function arguments|command timed out after",
)

_CODE = r"(-?\d{1,10})"
_EXIT_FIRST = re.compile(rf"(?:Error: )?Exit code {_CODE}(?:\n|\Z)")
_BACKGROUND = re.compile(
    r"Command (?:running in|was manually|did not complete|moved to|is running in)"
    r"[^\n]{0,80}?background[^\n]{0,30}?ID: ([\w-]+)"  # Command running in background with ID: b463a86
)
_HEADER_LINE = (
    r"(?:Chunk ID: |Wall time|Exit code: |Process (?:exited|running) with |Original token count: |Total output lines: "
    r"|Script (?:completed|failed|running|terminated))[^\n]{0,80}\n"
)
_HEADER = re.compile(rf"(?s)(?:Command: .{{0,20000}}?\n)??((?:{_HEADER_LINE}){{1,6}})(?:Output:\n*|(?=aborted))")
_HEADER_CODE = re.compile(rf"(?:Exit code:|exited with code) {_CODE}")
_HEADER_RUNNING = re.compile(r"running with (?:session|(cell)) ID (\w+)")
_PRINTED_CODE = re.compile(rf"(?i)(?:\A|\n)exit(?:_code)?[=:] ?{_CODE}\Z")  # exit=0

_REPORT_START = re.compile(r"(?s)(?:Command: .{0,20000}?\nDirectory: [^\n]*\n)?(?:Output|Stdout): ")
_REPORT_END = re.compile(r"(?:\n(?:Error|Exit Code|Signal|Background PIDs): [^\n]*){0,4}\nProcess Group PGID: \S+\Z")
_REPORT_CODE = re.compile(rf"\nExit Code: {_CODE}")
_REPORT_FAILURE = re.compile(r"\n(?:Error|Signal): (?!\(none\))")
_REPORT_BLANKS = re.compile(r"\A\(empty\)(?:\nStderr: |\Z)(?:\(empty\)\Z)?|\nStderr: \(empty\)\Z")

_SUMMARY = re.compile(r"Execution Summary:\nTotal commands: \d+\nSuccessful: \d+\nFailed: (\d+)\n")
_SUMMARY_ENTRY = re.compile(rf"\nStatus: \w+\nExit Code: {_CODE}\nOutput: ?")
_TASK_STATUS = re.compile(r"(?:<\w+>[^<\n]{0,80}</\w+>\s+){0,3}<status>(\w+)</status>\s*")
_TASK_CODE = re.compile(rf"<exit_code>{_CODE}</exit_code>")
_TASK_TAG = re.compile(r"</?(?:output|stdout|stderr)>|<timestamp>[^<]{0,40}</timestamp>")

_EXIT_LAST = re.compile(rf"(?:\A|\n)<(?:exited|shellId: \S+ completed) with exit code {_CODE}>\Z")
_EXIT_LAST_IF_FAILED = re.compile(rf"(?:\A|\n)Command exited with code {_CODE}\Z")
_RUNNING_LAST = re.compile(r"(?:\A|\n)<command [^\n]{0,40}Id: ([\w-]+)[^\n]{0,300}>\Z")  # <command with shellId: 3 ...>
_NOTE_LAST = re.compile(r"(?:\A|\n)Shell cwd was reset to [^\n]*\Z|</tool_use_error>\Z")
_NO_OUTPUT = ("(no text)", "(no output)", "(No content)", "(Bash completed with no output)")


def unwrap(text: str, *, failed: bool) -> Unwrapped:
    """Take the agent's lines off a result. *failed* says that the agent has marked the result as an error."""
    found = _unwrap_start(text, failed) or _unwrap_end(text, failed) or Unwrapped(text)
    output = found.output.removeprefix("<tool_use_error>")
    may_have_note = output.endswith(">") or "Shell cwd" in output[-_END_CHARS:]
    if may_have_note and (note := _search_end(_NOTE_LAST, output)):
        output = output[: note.start()]
    output = output.strip("\n")
    return found._replace(output="" if output in _NO_OUTPUT else output)


def is_refusal(output: str, *, failed: bool) -> bool:
    """Whether the output of a call with no exit code says that a person, a hook or a rule kept it from running."""
    return _starts_with(_REFUSAL, output) or (failed and _starts_with(_REFUSAL_IF_FAILED, output))


def is_sandbox_denial(output: str) -> bool:
    """Whether a failed command's output has the errors that a sandbox causes. Agents tell by these words too."""
    lowered = output.lower()
    return any(sign in lowered for sign in _SANDBOX_SIGNS) or _starts_with(_REFUSAL, output)


def is_interruption(output: str) -> bool:
    """Whether the output says that the call was cut short."""
    return _starts_with(_INTERRUPTION, output) or output.endswith("\n\nCommand aborted")


def is_skipped(output: str) -> bool:
    """Whether the output says that the call was dropped, as when another that was made with it had failed."""
    return bool(_SKIPPED.match(output))


def is_failure(output: str) -> bool:
    """Whether the output is an agent's own report of an error, for those that mark no result as one."""
    return bool(_FAILURE.match(output))


def _starts_with(pattern: re.Pattern[str], output: str) -> bool:
    lead = _ERROR_LABELS.match(output)
    return bool(pattern.match(output, lead.end() if lead else 0))


def _search_end(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return pattern.search(text, max(len(text) - _END_CHARS, 0))


def _unwrap_start(text: str, failed: bool) -> Unwrapped | None:
    if failed and (line := _EXIT_FIRST.match(text)):
        return Unwrapped(text[line.end() :], int(line[1]))
    if background := _BACKGROUND.match(text):
        return Unwrapped("", running=background[1])
    if header := _HEADER.match(text):
        return _after_header(header[1], text[header.end() :])
    if (start := _REPORT_START.match(text)) and (end := _search_end(_REPORT_END, text)):
        code = _REPORT_CODE.search(end[0])
        output = _REPORT_BLANKS.sub("", text[start.end() : end.start()])
        return Unwrapped(output, int(code[1]) if code else None, has_failed=bool(_REPORT_FAILURE.search(end[0])))
    if (summary := _SUMMARY.match(text)) and (entry := _SUMMARY_ENTRY.search(text)):
        has_failed = summary[1] != "0"
        output = text[entry.end() :].removesuffix("\nError:")
        return Unwrapped(output, None if has_failed and entry[1] == "0" else int(entry[1]), has_failed=has_failed)
    if task := _TASK_STATUS.match(text):
        code = _TASK_CODE.match(text, task.end())
        output = _TASK_TAG.sub("", text[(code or task).end() :])
        return Unwrapped(output, int(code[1]) if code else None, is_unreported=not code)
    return None


def _unwrap_end(text: str, failed: bool) -> Unwrapped | None:
    if not failed and not text.endswith(">"):
        return None
    if line := _search_end(_EXIT_LAST_IF_FAILED if failed and text[-1:] != ">" else _EXIT_LAST, text):
        return Unwrapped(text[: line.start()], int(line[1]))
    if text.endswith(">") and (line := _search_end(_RUNNING_LAST, text)):
        return Unwrapped(text[: line.start()], running=line[1])
    return None


def _after_header(header: str, output: str) -> Unwrapped:
    if running := _HEADER_RUNNING.search(header):
        return Unwrapped(output, running=f"{running[1] or ''}{running[2]}")
    if header.startswith("Script completed"):
        return _script_output(output)
    code = _HEADER_CODE.search(header)
    if code:
        return Unwrapped(output, int(code[1]))
    return Unwrapped(output, has_failed=header.startswith("Script failed"), is_unreported=True)


def _script_output(output: str) -> Unwrapped:
    """Read what a program printed that called other tools. It ends well whether or not its commands do."""
    if output == "{}":  # What applying a patch returns.
        return Unwrapped("", exit_code=0)
    if line := _search_end(_PRINTED_CODE, output):
        return Unwrapped(output[: line.start()], int(line[1]))
    match _parse_json(output) if output.startswith("{") else None:
        case {"output": str(printed), "exit_code": int(code)}:
            return Unwrapped(clean(printed), code)
        case {"output": str(printed), "session_id": int(running)}:
            return Unwrapped(clean(printed), running=str(running))
    return Unwrapped(output, is_unreported=True)


def _parse_json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
