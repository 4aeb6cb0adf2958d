"""Cursor: a log without ids or times for each agent session, and the editor's chats in its SQLite database."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

from memd.ingest.source import Database, Outcome, Record, Session, Source, Transcript, Turns, Wiring
from memd.ingest.tool_calls import as_text, parsed

_FILE = re.compile(r"/agent-transcripts/.+\.jsonl$|/Cursor/User/globalStorage/state\.vscdb$")
_QUERY = re.compile(r"(?:^|(?<=>))[^\S\n]*<user_query>", re.MULTILINE)
_FILLER = re.compile(r"^\[REDACTED\]$|\[REDACTED\]\s*\Z", re.MULTILINE)
_PATH = re.compile(r"^\w+: (/.*)", re.MULTILINE)
_PROMPT = 1
_RANGE = "FROM cursorDiskKV WHERE key > ? || ':' AND key < ? || ';'"


class Cursor(Source):
    agent = "cursor"

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        mac = home / "Library/Application Support"
        settings = mac if mac.is_dir() else Path(env.get("XDG_CONFIG_HOME") or home / ".config")
        return [home / ".cursor/projects", settings / "Cursor/User/globalStorage/state.vscdb"]

    def claims(self, path: str) -> bool:
        return path.endswith((".jsonl", ".vscdb")) and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        return record.keys() == {"role", "message"} and "<user_query>" in as_text(record["message"])

    def read(self, file: Transcript) -> None:
        if file.path.suffix == ".jsonl":
            return _Log(file).read()
        with file.database("cursorDiskKV") as db:  # The other table holds the editor's tokens.
            return _read_chats(file, db)

    def resume(self, native_id: str) -> list[str]:
        return ["cursor-agent", "--resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        return Wiring("cursor-agent", home / ".cursor", None, {}, home / ".cursor/mcp.json", server={"type": "stdio"})


class _Log:
    def __init__(self, file: Transcript) -> None:
        self.file, self.turns = file, Turns(file.state, file.modified)
        self.session = file.session(file.path.stem)
        self.delegated = file.path.parent.name == "subagents"
        self.project = next((up.parent.name for up in file.path.parents if up.name == "agent-transcripts"), "")

    def read(self) -> None:
        state = self.file.state
        state["cwd"] = state.get("cwd") or (self.project and _decoded("/", _encoded(self.project)))
        self.file.each(self.file.lines(), self._record)
        self.session.cwd, self.session.cwd_slug = state["cwd"], self.project
        if self.delegated:
            self.session.set_parent(self.file.path.parts[-3])

    def _record(self, record: Record) -> None:
        if record.get("role") not in ("user", "assistant"):
            return None if record.get("type") == "turn_ended" else self.file.unknown()
        content = record["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        texts = [block.get("text") or "" for block in blocks if block.get("type") == "text"]
        if record["role"] == "user":
            closed = (text.rpartition("</user_query>")[0] for text in texts)
            queries = [text[found.end() :] for text in closed if (found := _QUERY.search(text))]
            if text := "\n\n".join(queries or [text for text in texts if not text.lstrip().startswith("<")]).strip():
                self.session.add("other" if self.delegated else "user", text, **self.turns.prompt(text))
            return None
        if text := _FILLER.sub("", "\n\n".join(texts)).strip():
            self.session.add("assistant", text, **self.turns.following("reply"))
        for block in blocks:
            if block.get("type") == "tool_use":
                origin = self.turns.following("call")
                self.session.add_call(block["name"], block.get("input"), call=origin["native_id"], **origin)
                self._find_cwd(block.get("input"))
        return None

    def _find_cwd(self, arguments: object) -> None:
        """If the project is not on this disk, a path in a tool call often lies under it."""
        for path in _PATH.findall(as_text(arguments)[:2000]) if self.project and not self.file.state["cwd"] else ():
            for folder in map(str, (path, *PurePath(path).parents)):
                if _encoded(folder) == _encoded(self.project):
                    self.file.state["cwd"] = folder


def _encoded(path: str) -> str:
    return re.sub(r"[^a-zA-Z0-9]+", "-", path).strip("-")


def _decoded(folder: str, rest: str) -> str | None:
    """A dash stands for any punctuation, so only the disk can tell which folder a project's name means."""
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):
            if (step := _encoded(name)) and f"{rest}-".startswith(f"{step}-"):
                path, left = os.path.join(folder, name), rest[len(step) + 1 :]
                if os.path.isdir(path) and (found := _decoded(path, left) if left else path):
                    return found
    return None


def _read_chats(file: Transcript, db: Database) -> None:
    """The editor replaces a row to change it, which gives it a higher rowid."""
    if not db.tables:
        return
    chats = db.rows(f"SELECT substr(key, 14), rowid {_RANGE} ORDER BY 2 DESC", *["composerData"] * 2).fetchall()
    stamps = {
        id: (rowid, *db.rows(f"SELECT count(*), max(rowid) {_RANGE}", *[f"bubbleId:{id}"] * 2).fetchone())
        for id, rowid in chats
    }
    file.each(db.active(stamps), partial(_read_chat, file, db))


def _read_chat(file: Transcript, db: Database, id: str) -> None:
    def stored(key: str) -> Any:
        return db.value("SELECT value FROM cursorDiskKV WHERE key = ?", key)

    def whole(bubble: Record) -> Record:
        return bubble if "text" in bubble else db.record(stored(f"bubbleId:{id}:{bubble.get('bubbleId')}"))

    def add(session: Session, ids: Turns, bubble: Record) -> None:
        _bubble(session, ids, whole(bubble))

    listed = db.rows(f"SELECT key, rowid, length(value) {_RANGE}", *[f"bubbleId:{id}"] * 2)
    versions = {key.rpartition(":")[2]: tuple(version) for key, *version in listed}
    for text, _ in db.changed(f"{id} about", [(stored(f"composerData:{id}"), versions)]):
        chat, session = db.record(text), file.session(id)
        turns: list[list[Record]] = []
        for bubble in chat.get("fullConversationHeadersOnly") or chat.get("conversation") or []:
            turns += [[]] if bubble.get("type") == _PROMPT or not turns else []
            turns[-1].append(bubble | {"version": versions.get(bubble.get("bubbleId"))})
        prompts = [whole(turn[0]) for turn in turns]
        session.cwd, session.title = _workspace(chat, prompts), chat.get("name") if turns else None
        ids, counted = Turns({}, chat.get("createdAt")), 0
        for number, turn in db.changed(id, enumerate(turns), together=1):
            for earlier in prompts[counted:number]:
                if earlier.get("type") == _PROMPT and (said := earlier.get("text")):
                    ids.prompt(said)
            file.each(turn, partial(add, session, ids))
            counted = number + 1


def _workspace(chat: Record, prompts: list[Record]) -> str | None:
    named = ((chat.get("workspaceIdentifier") or {}).get("uri") or {}).get("fsPath")
    uris = (uri for prompt in prompts for uri in prompt.get("workspaceUris") or [])
    return named or next((unquote(uri[7:]) for uri in uris if uri.startswith("file:///")), None)


def _bubble(session: Session, ids: Turns, bubble: Record) -> None:
    ids.time, text = bubble.get("createdAt") or ids.time, bubble.get("text") or ""
    if bubble.get("type") == _PROMPT and text:
        session.add("other" if bubble.get("isSimulatedMsg") else "user", text, **ids.prompt(text))
    elif text.strip() and not bubble.get("isThought"):
        session.add("assistant", text, **ids.following("reply"))
    if (use := bubble.get("toolFormerData") or {}).get("name"):
        origin, result = ids.following("call"), ids.following("result")
        session.add_call(use["name"], use.get("rawArgs") or use.get("params"), call=origin["native_id"], **origin)
        outcome: Outcome | None = "failed" if use.get("status") == "error" else None
        if output := use.get("result") or use.get("error"):
            session.add_result(parsed(output), call=origin["native_id"], outcome=outcome, **result)
