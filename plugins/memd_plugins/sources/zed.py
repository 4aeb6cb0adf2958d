"""Read the threads of Zed's own agent. A SQLite database has a row for each, which holds it as compressed JSON.

Messages have no times, and lose their ids when Zed upgrades a thread. `Turns` makes up each id from the prompt's text
and the message's position in the turn, and a message gets its thread's time when it is first seen.
"""

import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import zstandard

from memd.ingest.source import Database, Origin, Outcome, Record, Source, Transcript, Turns, Unreadable, as_text
from memd.system import times
from memd_plugins.sources import editors

_MAX_THREAD_BYTES = 256 * 2**20
_COLUMNS = ("id", "summary", "updated_at", "parent_id", "folder_paths")
_FAILED_COMMAND = re.compile(r'(?s)Command ".*?" failed with exit code (-?\d{1,10})\.')
_UNFINISHED_COMMAND = re.compile(r'(?s)The user stopped|Command (?:".*?" timed out|terminated|failed or was)')
_REFUSAL = re.compile(r"Permission to run tool denied|(?:Command )?[Bb]locked by")
_FENCED = re.compile(r"(?s)```\n(.*)\n```")


class Zed(Source):
    """The source plugin for Zed. Other agents that run inside Zed keep their own transcripts."""

    agent = "zed"
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the database, and that of the Flatpak or of macOS if Zed has been used there."""
        usual = Path(env.get("XDG_DATA_HOME") or home / ".local/share") / "zed"
        others = (home / "Library/Application Support/Zed", home / ".var/app/dev.zed.Zed/data/zed")
        return [folder / "threads/threads.db" for folder in (usual, *filter(os.path.isdir, others))]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of the database."""
        return path.endswith(("/zed/threads/threads.db", "/Zed/threads/threads.db"))

    def read(self, file: Transcript) -> None:
        """Add the threads that have changed."""
        with file.database("threads") as db:
            if db.is_empty:
                return
            if not db.tables:
                raise Unreadable("it has no table of threads. The format may be newer than this memd")
            present = [column[0] for column in db.rows("SELECT * FROM threads LIMIT 0").description]
            columns = ", ".join(name for name in _COLUMNS if name in present)
            rows = db.rows(f"SELECT {columns} FROM threads ORDER BY updated_at DESC").fetchall()
            file.each(map(dict, rows), partial(_read_if_changed, file, db))


def _read_if_changed(file: Transcript, db: Database, about: Record) -> None:
    """Read a thread. *about* is its row, with only the `_COLUMNS` that this version of Zed has."""
    # The body runs once if the row has changed since the last pass, and otherwise not at all.
    for _ in db.changed(about["id"], [about]):
        kind, data = db.rows("SELECT data_type, data FROM threads WHERE id = ?", about["id"]).fetchone()
        if kind == "zstd":
            data = zstandard.ZstdDecompressor().stream_reader(data).read(_MAX_THREAD_BYTES)
        thread = db.record(data)
        file.each(thread["messages"], _ThreadReader(file, about, thread).read_message)


class _ThreadReader:
    """One pass over a thread."""

    def __init__(self, file: Transcript, about: Record, thread: Record) -> None:
        self.file = file
        self.folders = _folders(about, thread)
        self.is_subagent = bool(about.get("parent_id"))
        self.turns = Turns({})
        self.session = file.session(about["id"])
        self.session.time = times.parse_timestamp(about["updated_at"]) or file.modified
        self.session.title = about["summary"] if about["summary"] != "New Thread" else None
        self.session.cwd = self.folders[0] if self.folders else None
        if self.is_subagent:
            self.session.set_parent(about["parent_id"])

    def read_message(self, message: object) -> None:
        self.session.time += 1  # A microsecond apart, so that the later of two statements is known.
        match message:
            case {"User": {"content": list(content)}}:
                self._add_prompt("".join(map(_prompt_piece, content)))
            case {"Agent": {"content": list(content), "tool_results": dict(results)}}:
                text = "".join(piece.get("Text", "") for piece in content)
                self._add_reply(text, [piece["ToolUse"] for piece in content if "ToolUse" in piece], results)
            case {"Compaction": {"Summary": str(summary)}}:
                self.session.add("other", summary, **self.turns.following("summary"))
            case {"role": str(), "segments": list()}:
                self._read_early_message(message)
            case "Resume" | {"Compaction": _}:
                pass
            case _:
                self.file.unknown()

    def _read_early_message(self, message: Any) -> None:
        """Read a message as Zed wrote them before August 2025."""
        text = "".join(segment["text"] for segment in message["segments"] if segment["type"] == "text")
        if message["role"] == "assistant":
            results = {result["tool_use_id"]: result for result in message.get("tool_results") or []}
            self._add_reply(text, message.get("tool_uses") or [], results)
        elif message["role"] == "user" and not message.get("is_hidden"):
            self._add_prompt(text)

    def _add_prompt(self, text: str) -> None:
        self.session.add("other" if self.is_subagent else "user", text, **self.turns.prompt(text))

    def _add_reply(self, text: str, uses: list[Record], results: Record) -> None:
        self.session.add("assistant", text, **self.turns.following("reply"))
        for use in uses:
            origin = self.turns.following("call")
            call = origin["native_id"]
            is_command = use["name"] == "terminal"
            self.session.add_call("shell" if is_command else use["name"], self._arguments(use), call=call, **origin)
            if result := results.get(use["id"]):
                output, outcome, exit_code = _parse_result(result, is_command=is_command)
                result_origin = origin | Origin(native_id=f"{call} result")
                self.session.add_result(output, call=call, outcome=outcome, exit_code=exit_code, **result_origin)

    def _arguments(self, use: Record) -> object:
        """Return a call's arguments with absolute paths. Zed's begin with the name of one of the project's folders."""
        arguments = use.get("input")
        if isinstance(arguments, dict) and arguments.keys() == {"type", "value"}:
            arguments = arguments["value"]
        if not isinstance(arguments, dict):
            return arguments
        arguments = {"cwd" if key == "cd" else key: value for key, value in arguments.items()}
        for key in ("cwd", "path"):
            if isinstance(arguments.get(key), str):
                arguments[key] = self._absolute(arguments[key])
        return arguments

    def _absolute(self, path: str) -> str:
        for folder in self.folders:
            if path.partition("/")[0] == os.path.basename(folder):
                return os.path.join(os.path.dirname(folder), path)
        return path


def _folders(about: Record, thread: Record) -> list[str]:
    if paths := about.get("folder_paths"):
        return str(paths).split("\n")
    worktrees = (thread.get("initial_project_snapshot") or {}).get("worktree_snapshots") or []
    return [worktree["worktree_path"] for worktree in worktrees]


def _prompt_piece(piece: Record) -> str:
    """Return a piece of what was typed. Of a mention, that is the file's path and not its content."""
    match piece:
        case {"Text": str(text)}:
            return text
        case {"Mention": {"uri": {"File": {"abs_path": uri}} | {"Directory": {"abs_path": uri}} | uri}}:
            path = editors.path_of(uri)
            return f"@{path}" if path else ""
    return ""


def _parse_result(result: Record, *, is_command: bool) -> tuple[str, Outcome | None, int | None]:
    """Return a result's output, its outcome and its exit code. Zed marks a failed command only in words."""
    content = result.get("content")
    pieces = content if isinstance(content, list) else [content]
    output = "\n".join(as_text(piece.get("Text") if isinstance(piece, dict) else piece) for piece in pieces)
    if result.get("is_error") and _REFUSAL.match(output):
        return output, "refused", None
    if is_command and (failure := _FAILED_COMMAND.match(output)):
        return _unfenced(output[failure.end() :]), "failed", int(failure[1])
    if output.startswith("Tool canceled") or (is_command and _UNFINISHED_COMMAND.match(output)):
        return output, "unknown", None
    return _unfenced(output) if is_command else output, "failed" if result.get("is_error") else None, None


def _unfenced(output: str) -> str:
    fenced = _FENCED.fullmatch(output.strip())
    return fenced[1] if fenced else output
