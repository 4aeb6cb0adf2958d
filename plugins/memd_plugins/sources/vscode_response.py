"""Add the parts of a response in VS Code's chat to its session: the model's words, its tool calls and its edits.

VS Code records what it showed. So of most calls there is only a description, and an edit is a part of its own.
"""

from collections import Counter
from typing import Any

from memd.ingest.source import Origin, Outcome, Record, Session, Transcript, as_text, parse_arguments
from memd_plugins.sources import editors

_EDIT_KINDS = ("textEditGroup", "notebookEditGroup")
_DENIED = 0  # This and the next are types in a call's `isConfirmed`.
_SKIPPED = 5


class ResponseReader:
    """Reads the response to one request."""

    def __init__(self, file: Transcript, request_id: str, time: object) -> None:
        self._file = file
        self._session = file.session(file.path.stem)
        self._request_id = request_id
        self._time = time
        self._counts: Counter[str] = Counter()
        self._texts: list[str] = []
        self._is_after_edit = False

    def read(self, parts: list[Record]) -> None:
        """Add the parts. Text that no call or edit divides is one reply."""
        self._file.each(parts, self._read_part)
        self._end_reply()

    def _read_part(self, part: Record) -> None:
        kind = part.get("kind")
        if kind in (None, "markdownContent", "markdownVuln"):
            self._add_text(_shown_text(part.get("content") or part))
        elif kind == "inlineReference":
            self._add_text(_reference_name(part))
        elif kind == "toolInvocationSerialized":
            self._end_reply()
            self._add_call(part)
        elif kind in _EDIT_KINDS:
            self._add_edit(part)
        elif kind == "questionCarousel" and not part.get("autoReply"):
            self._end_reply()
            self._add_answers(part)

    def _add_text(self, text: str) -> None:
        if self._is_after_edit and text.lstrip().startswith("```"):  # An edit is shown in a code block of its own.
            text = text.lstrip().lstrip("`")
        self._is_after_edit = False
        self._texts.append(text)

    def _end_reply(self) -> None:
        text = "".join(self._texts)
        self._texts = []
        if text.strip():
            self._session.add("assistant", text, **self._next_origin("reply"))

    def _add_edit(self, part: Record) -> None:
        before, _, last_line = "".join(self._texts).rstrip().rpartition("\n")
        if last_line.startswith("```"):
            self._texts = [before]
        self._end_reply()
        self._is_after_edit = True
        texts = [edit.get("text") for edits in part.get("edits") or [] for edit in edits if isinstance(edit, dict)]
        arguments = {"file_path": editors.path_of(part["uri"]), "new_string": "".join(filter(None, texts))}
        origin = self._next_origin("edit")
        self._session.add_call("edit", arguments, call=origin["native_id"], **origin)
        self._session.add_result("Edited.", call=origin["native_id"], **_result_origin(origin))

    def _add_answers(self, part: Record) -> None:
        questions = [_shown_text(question.get("message") or question.get("title")) for question in part["questions"]]
        self._session.add("assistant", "\n".join(questions), **self._next_origin("question"))
        answers = [list(one.values()) if isinstance(one, dict) else one for one in (part.get("data") or {}).values()]
        self._session.add("user", "\n".join(map(as_text, answers)), **self._next_origin("answer"))

    def _add_call(self, part: Record) -> None:
        data = part.get("toolSpecificData") or {}
        parent_call = part.get("subAgentInvocationId")
        session = self._subagent(parent_call) if parent_call else self._session
        origin = self._next_origin(f"call {part.get('toolCallId')} ")
        call = origin["native_id"]
        if data.get("kind") == "subagent":
            subagent = self._subagent(part["toolCallId"])
            subagent.title = data.get("description")
            subagent.add("other", data.get("prompt") or "", **origin)
            subagent.add("assistant", data.get("result") or "", **_result_origin(origin) | Origin(part=1))
        is_command = data.get("kind") == "terminal"
        tool = "run_in_terminal" if is_command else part.get("toolId") or "tool"
        session.add_call(tool, _arguments(part, data), call=call, **origin)
        outcome = _outcome(part, data)
        output = _output(part, data)
        if output or outcome or is_command:
            exit_code = (data.get("terminalCommandState") or {}).get("exitCode")
            session.add_result(output, call=call, outcome=outcome, exit_code=exit_code, **_result_origin(origin))

    def _subagent(self, call: str) -> Session:
        chat_id = self._file.path.stem
        session = self._file.session(call, chat_id)
        session.set_parent(chat_id)
        session.cwd = self._session.cwd
        return session

    def _next_origin(self, kind: str) -> Origin:
        self._counts[kind] += 1
        return Origin(native_id=f"{self._request_id}#{kind}{self._counts[kind]}", time=self._time)


def _result_origin(call: Origin) -> Origin:
    return call | Origin(native_id=f"{call['native_id']} result")


def _shown_text(markdown: Any) -> str:
    return as_text(markdown.get("value") if isinstance(markdown, dict) else markdown)


def _reference_name(part: Record) -> str:
    """Return the name of a file or a symbol that a reply links to."""
    target = part["inlineReference"]
    path = editors.path_of(target.get("uri") or target) or ""
    return f"`{part.get('name') or target.get('name') or path.rpartition('/')[2]}`"


def _arguments(part: Record, data: Record) -> object:
    match data.get("kind"), part.get("resultDetails"):
        case "terminal", _:
            line = data.get("commandLine") or {}
            command = line.get("userEdited") or line.get("original") or data.get("command")
            return {"command": command, "cwd": editors.path_of(data.get("cwd"))}
        case "todoList", _:
            return {"todos": data.get("todoList")}
        case "input", _:
            return data.get("rawInput")
        case _, {"input": str(given)}:
            return parse_arguments(given)
    return _shown_text(part.get("invocationMessage"))


def _output(part: Record, data: Record) -> str:
    match data, part.get("resultDetails"):
        case (({"terminalCommandOutput": {"text": str(text)}} | {"result": str(text)}), _):
            return text
        case _, {"output": list(items)}:
            return "\n".join(item["value"] for item in items if item.get("isText"))
    return ""


def _outcome(part: Record, data: Record) -> Outcome | None:
    confirmation = part.get("isConfirmed")
    if confirmation is False or (isinstance(confirmation, dict) and confirmation.get("type") in (_DENIED, _SKIPPED)):
        return "refused"
    if data.get("kind") == "terminal" and (data.get("terminalCommandState") or {}).get("exitCode") is None:
        return "unreported"
    details = part.get("resultDetails")
    return "failed" if isinstance(details, dict) and details.get("isError") else None
