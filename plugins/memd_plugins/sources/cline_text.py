"""Take apart the texts in a task of Cline, Roo Code or Kilo Code.

A reply may spell out its tool calls as XML. What goes back to the model mixes results, context and a person's words,
and only tags tell them apart. Trailing comments on patterns are samples.
"""

import re
from typing import NamedTuple

from memd.ingest.source import Outcome, Record, parse_arguments
from memd.text.clean import element, without_element

RESULT_HEADER = re.compile(r"(?s)\[(\w+)(?: .*?)?\] Result:\s*")  # [execute_command for 'make'] Result:

_CALL_START = re.compile(r"<([a-z]{1,20}(?:_[a-z]{1,20}){1,4})>(?=\s*<[a-z_]+>)")  # <read_file> <path>
_ARGUMENT_START = re.compile(r"\s*<([a-z_]{1,40})>")
_FREE_ARGUMENTS = ("content", "diff", "result", "response")  # These may hold their own closing tag.
_CONTEXT_TAGS = ("environment_details", "explicit_instructions", "hook_context", "system-reminder")

_WORDS_START = re.compile(r"<(task|feedback|answer|user_message)>")
_WORDS_LEAD = re.compile(
    r"<(?:task|feedback|answer|user_message)>"
    r"|The user (?:denied|approved|provided|has provided)"
    r"|\[TASK RESUMPTION\]|New instructions|You seem to be having trouble"
)
_FEEDBACK_LEAD = re.compile(r"The user (?:denied|approved) this operation and provided the following \w+:\n<feedback>")
_ASKING_TOOLS = ("ask_followup_question", "attempt_completion", "plan_mode_respond", "condense")
_ATTACHED_NOTE = re.compile(r"'([^'\n]{1,500})' \(see below for \w+ content\)")  # 'app.py' (see below for file content)

_COMMAND_HEADER = re.compile(r"(?s)Command (?:executed|failed|execution)(.{0,5000}?)(?:\nOutput:\n|\Z)")
_EXIT_CODE = re.compile(r"(?:exit code|Exit code:) (-?\d{1,10})")
_REFUSAL = re.compile(r"The user denied|Skipping tool|Access to [^\n]{1,4096} is blocked|Command execution blocked")
_FAILURE = re.compile(r"The tool execution failed|Unable to apply diff|Error\b|<error_details>")


class Result(NamedTuple):
    """How a call ended, and what the person said to it."""

    output: str
    outcome: Outcome | None = None
    exit_code: int | None = None
    persons_words: str = ""


def split_reply(text: str) -> tuple[str, list[tuple[str, Record]]]:
    """Return a reply's words, and the tool and arguments of each call that it spells out."""
    text = without_element(without_element(text, "thinking"), "think")
    words = []
    calls = []
    position = 0
    while start := _CALL_START.search(text, position):
        closing = f"</{start[1]}>"
        end = text.find(closing, start.end())
        if end < 0:
            break
        words.append(text[position : start.start()])
        calls.append((start[1], _arguments(text[start.end() : end])))
        position = end + len(closing)
    return "".join([*words, text[position:]]).strip(), calls


def typed_words(text: str) -> str:
    """Return the person's words in a block that is no tool's result, or "" if it has none."""
    text = without_context(text)
    return _tagged_words(text) if _WORDS_LEAD.match(text) else ""


def parse_result(tool: str, text: str) -> Result:
    """Read a tool's result. Tags count as a person's only where the agent puts them, since a file may hold any."""
    header = RESULT_HEADER.match(text)
    text = text[header.end() if header else 0 :].strip()
    if tool in _ASKING_TOOLS:
        words = _tagged_words(text)
        return Result("The user answered." if words else text, persons_words=words)
    first_line, _, rest = text.partition("\n")
    match parse_arguments(first_line):
        case {"status": "denied" | "approved" as status, **fields} if fields.keys() <= {"feedback", "message"}:
            return _judged_result(tool, rest, str(fields.get("feedback") or ""), is_denied=status == "denied")
        case {"status": "error", "message": str(message), **fields}:
            is_blocked = fields.get("type") == "access_denied"
            return Result(str(fields.get("error") or message), "refused" if is_blocked else "failed")
    if _FEEDBACK_LEAD.match(text):
        rest = text.partition("</feedback>")[2]
        return _judged_result(tool, rest, _tagged_words(text), is_denied=text.startswith("The user denied"))
    return _plain_result(tool, text)


def without_context(text: str) -> str:
    """Return a text without what the agent has put around it for the model."""
    for tag in _CONTEXT_TAGS:
        text = without_element(text, tag)
    return text.strip()


def _judged_result(tool: str, rest: str, words: str, *, is_denied: bool) -> Result:
    """Return the result of a call that the person allowed or refused, perhaps with some *words*."""
    result = Result("The user denied this operation.", "refused") if is_denied else _plain_result(tool, rest.strip())
    return result._replace(persons_words=words)


def _plain_result(tool: str, text: str) -> Result:
    if _REFUSAL.match(text):
        return Result(text, "refused")
    if text.startswith("Task was interrupted"):
        return Result(text, "unknown")
    if _FAILURE.match(text):
        return Result(text, "failed")
    if tool != "execute_command":
        return Result(text)
    header = _COMMAND_HEADER.match(text)
    code = _EXIT_CODE.search(header[1]) if header else None
    output = text[header.end() :] if header else text
    return Result(output, exit_code=int(code[1])) if code else Result(output, "unreported")


def _tagged_words(text: str) -> str:
    start = _WORDS_START.search(text)
    words = element(text, start[1]) if start else None
    return _ATTACHED_NOTE.sub(r"@\1", words or "")


def _arguments(xml: str) -> Record:
    arguments = {}
    position = 0
    while start := _ARGUMENT_START.match(xml, position):
        name = start[1]
        closing = f"</{name}>"
        end = xml.rfind(closing) if name in _FREE_ARGUMENTS else xml.find(closing, start.end())
        if end < start.end():
            break
        arguments[name] = xml[start.end() : end].strip()
        position = end + len(closing)
    if path := element(arguments.get("args", ""), "path"):  # Roo nests the arguments of a call with several files.
        arguments.setdefault("path", path)
    return arguments
