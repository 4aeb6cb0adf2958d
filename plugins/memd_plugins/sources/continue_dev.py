"""Read the sessions of Continue's extensions and its CLI: one JSON document for each, which is rewritten whole.

Its messages have no times, and often no ids. `Turns` makes up each id from the prompt's text and the message's position
in the turn, and a message gets the file's time when it is first seen.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from memd.ingest.source import Origin, Outcome, Record, Source, Transcript, Turns, as_text, text_id
from memd_plugins.sources import editors

_FILE = re.compile(r"/sessions/[0-9a-f-]{36}\.json$")
_PLACEHOLDER_TITLES = ("New Session", "Untitled Session")
_USUAL_NAMES = {"create_new_file": "create_file", "edit_existing_file": "edit", "single_find_and_replace": "edit"}
_FINISHED = ("done", "errored", "canceled")
_CLI_FAILURE = re.compile(r"(?:Error executing tool \w+: )?Error \(exit code (-?\d{1,10})\): ")
_EDITOR_FAILURE = re.compile(r"Command failed with(?: exit code (-?\d{1,10}))?")
_ANSWER = re.compile(r'(?s)User (?:answered|selected option \d+|provided custom answer): "(.*)"')


class Continue(Source):
    """The source plugin for Continue."""

    agent = "continue"
    variables = ("CONTINUE_GLOBAL_DIR",)
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folder of the sessions."""
        return [Path(env.get("CONTINUE_GLOBAL_DIR") or home / ".continue") / "sessions"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a session. Outside .continue, only the index beside it tells."""
        if not path.endswith(".json") or not _FILE.search(path):
            return False
        return "/.continue/" in path or _is_index(Path(path).with_name("sessions.json"))

    def read(self, file: Transcript) -> None:
        """Add all of the document's messages to its session."""
        document = file.document()
        if document is None:
            return
        if "history" not in document:
            file.unknown()
            return
        file.each(document["history"], _Reader(file, document).read_item)

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a copy of a session. The CLI resumes none by its id."""
        return ["cn", "--fork", native_id]


class _Reader:
    """One pass over a document."""

    def __init__(self, file: Transcript, document: Record) -> None:
        self.file = file
        self.session = file.session(file.path.stem)
        self.session.cwd = editors.path_of(document.get("workspaceDirectory"))
        self.session.title = None if document.get("title") in _PLACEHOLDER_TITLES else document.get("title")
        self.turns = Turns({})
        self.has_begun = False
        self.prefix = ""
        """When the CLI has replaced the history by a summary, this keeps later turns' ids apart from earlier ones."""

    def read_item(self, item: Record) -> None:
        if "message" not in item:
            self.file.unknown()
            return
        self.session.time += 1  # A microsecond apart, so that the later of two statements is known.
        role = item["message"]["role"]
        text = _text_of(item["message"].get("content"))
        summary = item.get("conversationSummary") or ""
        if summary and not self.has_begun:
            self.prefix = text_id(summary)
        if role == "user":
            self.has_begun = True
            self.session.add("user", text, **self._origin(self.turns.prompt(text)))
        elif role == "assistant" and text != summary:
            self.session.add("assistant", text, **self._origin(self.turns.following("reply")))
        states = item.get("toolCallStates") or filter(None, [item.get("toolCallState")])
        self.file.each(states, self._add_call)
        self.session.add("other", summary, native_id=f"summary {text_id(summary)}")

    def _add_call(self, state: Record) -> None:
        name = state["toolCall"]["function"]["name"].removeprefix("builtin_")
        arguments = state.get("parsedArgs") or {}
        arguments = {"file_path" if key == "filepath" else key: value for key, value in arguments.items()}
        origin = self._origin(self.turns.following("call"))
        call = origin["native_id"]
        self.session.add_call(_USUAL_NAMES.get(name, name), arguments, call=call, **origin)
        if state.get("status") not in _FINISHED:
            return
        output, outcome, exit_code = _parse_result(state)
        self.session.add_result(output, call=call, outcome=outcome, exit_code=exit_code, native_id=f"{call} result")
        if name == "AskQuestion" and (answer := _ANSWER.fullmatch(output)):
            self.session.add("user", answer[1], native_id=f"{call} answer")

    def _origin(self, of_turn: Origin) -> Origin:
        """Keep only the id. The turns' numbers start again after a summary, so they cannot give the order."""
        return Origin(native_id=f"{self.prefix}{of_turn['native_id']}")


def _parse_result(state: Record) -> tuple[str, Outcome | None, int | None]:
    """Return a finished call's output, its outcome and its exit code."""
    items = state.get("output") or []
    output = "\n".join(as_text(item.get("content")) for item in items)
    if state["status"] == "canceled":
        return output, "refused", None
    if failure := _CLI_FAILURE.match(output):
        return output[failure.end() :], "failed", int(failure[1])
    for item in items:
        status = item.get("status") or ""
        if failure := _EDITOR_FAILURE.match(status):
            return output, "failed", int(failure[1]) if failure[1] else None
        if "background" in status:
            return output, "unreported", None
    return output, "failed" if state["status"] == "errored" else None, None


def _text_of(content: str | list[Record] | None) -> str:
    if not isinstance(content, list):
        return content or ""
    return "\n\n".join(part["text"] for part in content if part.get("type") == "text")


def _is_index(path: Path) -> bool:
    """Return whether a file is Continue's list of its sessions."""
    return '"workspaceDirectory"' in (Transcript.side_text(path) or "")
