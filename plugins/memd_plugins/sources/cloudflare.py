"""Read the sessions of Cloudflare Agents under `wrangler dev`: a SQLite database for each instance of an agent.

An instance is a Durable Object that serves one visitor, so its name is the actor: the person whose sessions they are.

An `Origin` is a message's id and time, and its `part`, by which messages are ordered. `scripted=True` marks a prompt
that a program may have written. `OWNER` is the actor who is the machine's user.
"""

import json
import re
from collections.abc import Callable, Iterator
from sqlite3 import Row

from memd.ingest.source import (
    Database,
    Origin,
    Outcome,
    Record,
    Session,
    Source,
    Transcript,
    as_text,
    is_memd_tool,
    make_id,
)
from memd.protocol import MAX_NAME_CHARS, OWNER, Role
from memd.text.clean import clean

_FILE = re.compile(r"/do/[^/]+/[0-9a-f]{64}\.sqlite$")

_MESSAGES = "cf_agents_session_messages"
_LEGACY_MESSAGES = "cf_ai_chat_agent_messages"
_CHUNKS = "cf_agents_session_message_chunks"
_COMPACTIONS = "cf_agents_session_compactions"
_STATE = "cf_agents_state"
_CONTEXT_BLOCKS = "cf_agents_context_blocks"
_AGENT_TABLES = (_MESSAGES, _LEGACY_MESSAGES, _CHUNKS, _COMPACTIONS, _STATE, _CONTEXT_BLOCKS)
_INSTANCE_NAME = "__miniflare_do_name"
_KEY_VALUES = "_cf_KV"

_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}
_LAST_PART = 2**62  # Sorts state and context blocks after all the messages of the conversation.
_OUTCOMES: dict[str, Outcome] = {"output-error": "failed", "output-denied": "refused"}
# As in tool_x7Kq_get_context. A random id replaces the server's name, so this lists names that only memd's tools have.
_MEMD_TOOL = re.compile(
    r"tool_[a-zA-Z0-9_]+_(?:get_context|save_turn|read_session|list_memories|archive_memory"
    r"|past_work|project_commands|past_fixes)$"
)
_V8_STRING = re.compile(
    rb"\xff.\x00*"  # the version of V8's serialisation, and padding
    rb'(?P<tag>["Sc])'
    rb"[\x80-\xff]*[\x00-\x7f]"  # the length, as a varint
    rb"(?P<text>.*)",
    re.DOTALL,
)
_V8_ENCODINGS = {b'"': "latin-1", b"S": "utf-8", b"c": "utf-16-le"}


class Cloudflare(Source):
    """The source plugin for Cloudflare Agents."""

    agent = "cloudflare"
    version = 2
    project_folders = (".wrangler",)
    ids_repeat_across_projects = True

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a Durable Object's database."""
        return path.endswith(".sqlite") and bool(_FILE.search(path))

    def read(self, file: Transcript) -> None:
        """Add the messages, summaries, context blocks and state that have changed."""
        # Only these tables can be read. Others hold the credentials with which the agent signs in to MCP servers.
        with file.database(*_AGENT_TABLES, _INSTANCE_NAME, _KEY_VALUES) as db:
            if db.tables.isdisjoint(_AGENT_TABLES):
                file.expect_nothing()  # A Durable Object that is no agent.
            else:
                _Reader(file, db).read()


class _Reader:
    """One pass over an instance's database."""

    def __init__(self, file: Transcript, db: Database) -> None:
        self.file = file
        self.db = db
        self.actor = clean(_instance_name(db)).strip()[:MAX_NAME_CHARS] or f"unnamed-{file.path.stem[:16]}"

    def read(self) -> None:
        self._read_table(_LEGACY_MESSAGES, "ORDER BY rowid", self._read_message)
        self._read_table(_MESSAGES, "ORDER BY {order}", self._read_message)
        self._read_table(_COMPACTIONS, "ORDER BY created_at, id", self._read_compaction)
        self._read_table(_CONTEXT_BLOCKS, "ORDER BY label", self._read_context_block)
        self._read_table(_STATE, "WHERE id = 'cf_state_row_id'", self._read_state)

    def _read_table(self, table: str, clause: str, read_row: Callable[[Record], None]) -> None:
        """Read a table's changed rows. Columns have come and gone between releases, so a row has whichever exist."""
        if table not in self.db.tables:
            return
        first_row = self.db.rows(f"SELECT * FROM {table} LIMIT 1").fetchone()
        if not first_row:
            return
        columns = set(first_row.keys())
        list_name = f"{table} {make_id(self.actor)}"  # An instance can get its name late, and is then read again.
        clause = clause.format(order="session_id, seq" if "seq" in columns else "rowid")
        if "content_hash" in columns:  # The text of a row is then read only if it has changed.
            hashes = self.db.rows(f"SELECT session_id, id, coalesce(content_hash, content) FROM {table} {clause}")
            changed = self._whole_messages(self.db.changed(list_name, hashes))
        else:
            changed = self.db.changed(list_name, self.db.rows(f"SELECT * FROM {table} {clause}"))
        self.file.each(map(dict, changed), read_row)

    def _whole_messages(self, hashes: Iterator[Row]) -> Iterator[Row]:
        for session_id, id, _ in hashes:
            yield from self.db.rows(f"SELECT * FROM {_MESSAGES} WHERE session_id = ? AND id = ?", session_id, id)

    def _session_of(self, row: Record) -> Session:
        path = self.file.path
        name = f"{path.parent.name}/{self.actor}/{row.get('session_id') or ''}".rstrip("/")
        # The file's name is a hash of the worker, the class and the instance, and so survives a move.
        # A visitor picks the instance by its URL, so its name does not prove that the owner spoke.
        session = self.file.session(name, path.stem, actor=self.actor, assumed=self.actor == OWNER)
        project, is_in_project, _ = str(path).rpartition("/.wrangler/")
        session.cwd = project if is_in_project else str(self.file.added_folder or "")
        return session

    def _read_message(self, row: Record) -> None:
        message = self.db.record(self._message_json(row))
        session = self._session_of(row)
        role = _ROLES.get(message.get("role") or row["role"], "other")
        parts = message.get("parts") or message.get("content") or []
        if isinstance(parts, str):  # Before version 5 of the AI SDK.
            parts = [{"type": "text", "text": parts}]
        if role != "assistant":
            text = "\n\n".join(part["text"] for part in parts if part.get("type") == "text")
            parts = [{"type": "text", "text": text}]
        for number, part in enumerate(parts):
            kind = part.get("type", "")
            origin = Origin(native_id=f"{row['id']}#{number}", time=row.get("created_at"))
            if kind == "text":
                session.add(role, part["text"], scripted=True, **origin)
            elif kind.startswith("tool-") or kind == "dynamic-tool":
                _add_tool_part(session, part, origin)

    def _message_json(self, row: Record) -> str:
        """Return a message's JSON, of which a long one goes on in the table of chunks."""
        text: str = row["content"] if "content" in row else row["message"]
        if row.get("content_chunks"):
            query = f"SELECT content FROM {_CHUNKS} WHERE session_id = ? AND id = ? ORDER BY idx"
            text += "".join(chunk for (chunk,) in self.db.rows(query, row["session_id"], row["id"]))
        return text

    def _read_compaction(self, row: Record) -> None:
        native_id = f"summary {row['from_message_id']} {row['to_message_id']}"
        self._session_of(row).add("other", row["summary"], native_id=native_id, time=row.get("created_at"))

    def _read_context_block(self, row: Record) -> None:
        # A label that starts with an underscore is the SDK's own, such as its copy of the system prompt.
        if row["content"] and not row["label"].startswith("_"):
            origin = Origin(native_id=f"block {row['label']}", time=row.get("updated_at"), part=_LAST_PART)
            self._session_of(row).add("other", f"{row['label']}\n{row['content']}", **origin)

    def _read_state(self, row: Record) -> None:
        if text := as_text(json.loads(row["state"] or "null")):
            origin = Origin(native_id="state", time=self.file.modified, part=_LAST_PART)
            self._session_of(row).add("other", f"State\n{text}", **origin)


def _add_tool_part(session: Session, part: Record, origin: Origin) -> None:
    """Add a call, and its result if it has one yet."""
    call = origin["native_id"]
    use = part.get("toolInvocation", part)
    tool = use.get("toolName") or part["type"].removeprefix("tool-")
    output = use.get("output", use.get("result"))
    server = _server_name(output)
    to_memd = is_memd_tool(tool) or bool(_MEMD_TOOL.match(tool))
    if server == "memd" and not to_memd:  # By its name alone, a `search` could be any server's.
        tool = f"memd_{tool.rpartition('_')[2]}"
    session.add_call(tool, use.get("input", use.get("args")), call=call, to_memd=to_memd, **origin)
    outcome: Outcome | None = _OUTCOMES.get(str(use.get("state")))
    if outcome or "output" in use or "result" in use:
        if server:
            output = output | {"_meta": None}
        result_origin = origin | Origin(native_id=f"{call} result")
        session.add_result(use.get("errorText") or output, call=call, outcome=outcome, **result_origin)


def _server_name(output: object) -> object:
    """Return the name with which an MCP server has signed a tool's result, or None."""
    match output:
        case {"_meta": {"io.modelcontextprotocol/serverInfo": {"name": name}}}:
            return name
    return None


def _instance_name(db: Database) -> str:
    """Return the name that wrangler or, failing that, the SDK has stored, or "" if neither has."""
    name = db.value(f"SELECT name FROM {_INSTANCE_NAME}") if _INSTANCE_NAME in db.tables else None
    if name:
        return str(name)
    if _KEY_VALUES not in db.tables:
        return ""
    stored = db.value(f"SELECT value FROM {_KEY_VALUES} WHERE key = '__ps_name'")
    string = _V8_STRING.fullmatch(stored) if isinstance(stored, bytes) else None
    return string["text"].decode(_V8_ENCODINGS[string["tag"]], "replace") if string else ""
