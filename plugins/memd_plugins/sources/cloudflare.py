"""Cloudflare Agents under `wrangler dev`: a SQLite database for each instance, whose name is the actor."""

import json
import re
from collections.abc import Callable, Iterator
from sqlite3 import Row

from memd.ingest.source import Database, Origin, Outcome, Record, Session, Source, Transcript
from memd.ingest.tool_calls import as_text, is_memds
from memd.model.ids import make_id
from memd.protocol import MAX_NAME_CHARS, OWNER, Role
from memd.text.clean import clean

_FILE = re.compile(r"/do/[^/]+/[0-9a-f]{64}\.sqlite$")
_MESSAGES, _LEGACY = "cf_agents_session_messages", "cf_ai_chat_agent_messages"
_CHUNKS, _COMPACTIONS = "cf_agents_session_message_chunks", "cf_agents_session_compactions"
_STATE, _BLOCKS = "cf_agents_state", "cf_agents_context_blocks"
_NAME, _STORAGE = "__miniflare_do_name", "_cf_KV"
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}
_LAST = 2**62  # The part of what is not conversation, so that it comes after all of that.
_V8_STRING = re.compile(rb'\xff.\x00*(["Sc])[\x80-\xff]*[\x00-\x7f](.*)', re.DOTALL)
_V8_ENCODINGS = {b'"': "latin-1", b"S": "utf-8", b"c": "utf-16-le"}


class Cloudflare(Source):
    agent = "cloudflare"
    project_folders = (".wrangler",)
    ids_repeat_across_projects = True

    def claims(self, path: str) -> bool:
        return path.endswith(".sqlite") and bool(_FILE.search(path))

    def read(self, file: Transcript) -> None:
        # Other tables hold the headers with which the agent signs in to MCP servers.
        with file.database(_MESSAGES, _LEGACY, _CHUNKS, _COMPACTIONS, _STATE, _BLOCKS, _NAME, _STORAGE) as db:
            if db.tables - {_NAME, _STORAGE}:
                _Reader(file, db).read()
            else:
                file.expect_nothing()  # A Durable Object that is no agent.


class _Reader:
    def __init__(self, file: Transcript, db: Database) -> None:
        self.file, self.db = file, db
        self.actor = clean(_name(db)).strip()[:MAX_NAME_CHARS] or f"unnamed-{file.path.stem[:16]}"

    def read(self) -> None:
        self._each(_LEGACY, "ORDER BY rowid", self._message)
        self._each(_MESSAGES, "ORDER BY {order}", self._message)
        self._each(_COMPACTIONS, "ORDER BY created_at, id", self._compaction)
        self._each(_BLOCKS, "ORDER BY label", self._block)
        self._each(_STATE, "WHERE id = 'cf_state_row_id'", self._state)

    def _each(self, table: str, clause: str, read: Callable[[Record], None]) -> None:
        """Columns have come and gone between releases, so a row is taken with whichever it has."""
        if table not in self.db.tables or not (first := self.db.rows(f"SELECT * FROM {table} LIMIT 1").fetchone()):
            return
        columns, name = set(first.keys()), f"{table} {make_id(self.actor)}"  # An instance can get its name late.
        clause = clause.format(order="session_id, seq" if "seq" in columns else "rowid")
        if "content_hash" in columns:  # The text of a row is then read only if it has changed.
            listed = f"SELECT session_id, id, coalesce(content_hash, content) FROM {table} {clause}"
            changed = self._whole(self.db.changed(name, self.db.rows(listed)))
        else:
            changed = self.db.changed(name, self.db.rows(f"SELECT * FROM {table} {clause}"))
        self.file.each(map(dict, changed), read)

    def _whole(self, listed: Iterator[Row]) -> Iterator[Row]:
        for row in listed:
            yield from self.db.rows(f"SELECT * FROM {_MESSAGES} WHERE session_id = ? AND id = ?", *row[:2])

    def _session(self, row: Record) -> Session:
        """The file's name is a hash of the worker, the class and the instance, and so survives a move."""
        name = f"{self.file.path.parent.name}/{self.actor}/{row.get('session_id') or ''}".rstrip("/")
        # A visitor picks the instance by its URL, so its name does not prove that the owner spoke.
        session = self.file.session(name, self.file.path.stem, actor=self.actor, assumed=self.actor == OWNER)
        project, inside, _ = str(self.file.path).rpartition("/.wrangler/")
        session.cwd = project if inside else str(self.file.added_folder or "")
        return session

    def _message(self, row: Record) -> None:
        text = row["content"] if "content" in row else row["message"]
        if row.get("content_chunks"):
            query = f"SELECT content FROM {_CHUNKS} WHERE session_id = ? AND id = ? ORDER BY idx"
            text += "".join(chunk for (chunk,) in self.db.rows(query, row["session_id"], row["id"]))
        message, session = self.db.record(text), self._session(row)
        role = _ROLES.get(message.get("role") or row["role"], "other")
        parts = message.get("parts") or message.get("content") or []  # Before version 5 of the AI SDK, a string.
        parts = [{"type": "text", "text": parts}] if isinstance(parts, str) else parts
        if role != "assistant":
            parts = [{"type": "text", "text": "\n\n".join(p["text"] for p in parts if p.get("type") == "text")}]
        for number, part in enumerate(parts):
            id, kind = f"{row['id']}#{number}", part.get("type", "")
            origin = Origin(native_id=id, time=row.get("created_at"))
            if kind == "text":
                session.add(role, part["text"], scripted=True, **origin)
            elif kind.startswith("tool-") or kind == "dynamic-tool":
                use = part.get("toolInvocation", part)
                tool, output = use.get("toolName") or kind.removeprefix("tool-"), use.get("output", use.get("result"))
                if _server(output) == "memd" and not is_memds(tool):  # A `search` could be any server's.
                    tool = f"memd_{tool.rpartition('_')[2]}"
                session.add_call(tool, use.get("input", use.get("args")), call=id, **origin)
                outcome: Outcome | None = "failed" if use.get("state") in ("output-error", "output-denied") else None
                if outcome or "output" in use or "result" in use:
                    output = use.get("errorText") or (output | {"_meta": None} if _server(output) else output)
                    session.add_result(output, call=id, outcome=outcome, **origin | Origin(native_id=f"{id} result"))

    def _compaction(self, row: Record) -> None:
        id = f"summary {row['from_message_id']} {row['to_message_id']}"
        self._session(row).add("other", row["summary"], native_id=id, time=row.get("created_at"))

    def _block(self, row: Record) -> None:
        # A label that starts with an underscore is the SDK's own, such as its copy of the system prompt.
        if row["content"] and not row["label"].startswith("_"):
            origin = Origin(native_id=f"block {row['label']}", time=row.get("updated_at"), part=_LAST)
            self._session(row).add("other", f"{row['label']}\n{row['content']}", **origin)

    def _state(self, row: Record) -> None:
        if text := as_text(json.loads(row["state"] or "null")):
            self._session(row).add("other", f"State\n{text}", native_id="state", time=self.file.modified, part=_LAST)


def _server(output: object) -> object:
    """Return the name with which an MCP server has signed a tool's result."""
    match output:
        case {"_meta": {"io.modelcontextprotocol/serverInfo": {"name": name}}}:
            return name
    return None


def _name(db: Database) -> str:
    if _NAME in db.tables and (name := db.value(f"SELECT name FROM {_NAME}")):
        return str(name)
    stored = _STORAGE in db.tables and db.value(f"SELECT value FROM {_STORAGE} WHERE key = '__ps_name'")
    found = _V8_STRING.fullmatch(stored) if isinstance(stored, bytes) else None
    return found[2].decode(_V8_ENCODINGS[found[1]], "replace") if found else ""
