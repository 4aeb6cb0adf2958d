"""OpenCode: a file for each message and part (before 1.2), or a SQLite database with the tables of 1.x or 2.x."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from sqlite3 import Row

from memd.ingest.source import Database, Origin, Outcome, Record, Session, Source, Transcript, Unreadable, Wiring
from memd.ingest.sqlite import signature
from memd.ingest.tool_calls import as_text
from memd.system import times

_FILE = re.compile(
    r"/(?:opencode(?:-[^/]+)?\.db|storage/(?:session/[^/]+/ses|message/ses_[^/]+/msg|part/msg_[^/]+/prt)_[^/]+\.json)$"
)
_TABLES = ("session", "message", "part", "session_v2", "session_message")
_UNTITLED = re.compile(r"(?:New|Child) session - \d{4}-\S+")
_FEEDBACK = "this specific tool call with the following feedback:"
_NOT_SAID = ("synthetic", "system", "skill", "agent-switched", "model-switched", "location-switched", "idle")
_MESSAGES_1 = """
    SELECT id, time_created, time_updated,
           (SELECT count(*) || ' ' || sum(time_updated) FROM part WHERE message_id = message.id)
    FROM message WHERE session_id = ? ORDER BY time_created, id"""
_MESSAGES_2 = "SELECT id, time_created, time_updated, type FROM session_message WHERE session_id = ? ORDER BY seq"


class OpenCode(Source):
    agent = "opencode"
    variables = ("OPENCODE_DB",)

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        folder = Path(env.get("XDG_DATA_HOME") or home / ".local/share") / "opencode"
        # Not the whole folder: it also holds credentials, snapshots and checkouts of projects.
        names = {"opencode.db", "storage", env.get("OPENCODE_DB") or "opencode.db"} - {":memory:"}
        return sorted({*(folder / name for name in names), *folder.glob("opencode-*.db")})

    def claims(self, path: str) -> bool:
        return path.endswith((".db", ".json")) and bool(_FILE.search(path))

    def read(self, file: Transcript) -> None:
        if file.path.suffix == ".json":
            return _read_file(file)
        with file.database(*_TABLES) as db:
            return _read_database(file, db)

    def resume(self, native_id: str) -> list[str]:
        return ["opencode", "-s", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        folder = Path(env.get("XDG_CONFIG_HOME") or home / ".config") / "opencode"
        present = [path for name in ("opencode.jsonc", "opencode.json") if (path := folder / name).exists()]
        ours = [path for path in present if '"memd"' in (Transcript.side_text(path.resolve()) or "")]
        settings = [*ours, *present, folder / "opencode.json"][0]
        server = {"type": "local"}
        return Wiring("opencode", folder, None, {}, settings, "mcp", server, command_list=True, env_key="environment")


def _read_database(file: Transcript, db: Database) -> None:
    if not db.is_empty and not ({"session", "message"} <= db.tables or {"session_v2", "session_message"} <= db.tables):
        raise Unreadable("it has no tables of sessions. The format may be newer than this memd")
    sessions = {
        row["id"]: row
        for table in ("session", "session_v2")
        if table in db.tables
        for row in db.rows(f"SELECT id, directory, title, parent_id, time_updated, {_created(db, table)} FROM {table}")
    }
    counts = Counter[str]()
    for table in db.tables & {"part", "session_message"}:  # An index answers this, without the rows.
        counts.update(dict(db.rows(f"SELECT session_id, count(*) FROM {table} GROUP BY 1").fetchall()))
    latest = sorted(sessions.values(), key=lambda row: times.parse_timestamp(row["time_updated"]) or 0, reverse=True)
    stamps = {row["id"]: (*row, counts[row["id"]]) for row in latest}
    file.each(db.active(stamps), lambda id: _read_session(file, db, sessions[id]))


def _created(db: Database, table: str) -> str:
    """Return the column that says when a session was made, or NULL if this version has none."""
    columns = [column[0] for column in db.rows(f"SELECT * FROM {table} LIMIT 0").description]
    return "time_created" if "time_created" in columns else "NULL"


def _read_session(file: Transcript, db: Database, about: Row) -> None:
    def reader() -> _Reader:
        return _Reader(file, *about[:4], created=about[5])

    def message_1(row: Row) -> None:
        parts: list[Record] = []
        stored = db.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", row["id"])
        file.each(stored, lambda part: parts.append(db.record(part["data"])))
        data = db.record(db.value("SELECT data FROM message WHERE id = ?", row["id"]))
        reader().message(row["id"], data.get("role"), row["time_created"], data, parts)

    def message_2(row: Row) -> None:
        data = db.record(db.value("SELECT data FROM session_message WHERE id = ?", row["id"]))
        reader().message_2(row["id"], row["type"], row["time_created"], data)

    id = about["id"]
    if layout := _layout(db, id):
        for _ in db.changed(f"{id} about", [about[:4]]):
            reader()
        listed = db.rows(_MESSAGES_2 if layout == 2 else _MESSAGES_1, id)
        file.each(db.changed(id, listed), message_2 if layout == 2 else message_1)


def _layout(db: Database, session: str) -> int | None:
    """Return the newest layout in which a session has messages. Late 1.x puts a few of them in the newer table too."""

    def has(table: str, condition: str) -> bool:
        return table in db.tables and bool(db.value(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", session))

    old = has("message", "session_id = ?")
    new = (not old or has("session_v2", "id = ?")) and has(
        "session_message", "session_id = ? AND type IN ('user', 'assistant')"
    )
    return 2 if new else 1 if old else None


def _read_file(file: Transcript) -> None:
    """A message is read whole, for whichever of its files was written last."""
    file.expect_nothing()
    document = file.document() or {}
    storage, kind, folder = file.path.parents[2], file.path.parts[-3], file.path.parent.name
    session = {"session": file.path.stem, "message": folder}.get(kind) or document.get("sessionID")
    if kind == "part" and not session:
        session = next((path.parent.name for path in storage.glob(f"message/*/{folder}.json")), None)
    if not session or any(_holds(path, _version(path), session) for path in storage.parent.glob("opencode*.db")):
        return
    name = folder if kind == "part" else file.path.stem
    paths = [storage / "message" / session / f"{name}.json", *sorted((storage / "part" / name).glob("prt_*.json"))]
    if kind != "session" and _written(file.path) < max(map(_written, paths)):
        return
    about = next(map(file.side_document, storage.glob(f"session/*/{session}.json")), Record())
    created = about.get("time", {}).get("created")
    reader = _Reader(file, session, about.get("directory"), about.get("title"), about.get("parentID"), created=created)
    data, *parts = map(file.side_document, paths)
    if data:
        reader.session.cwd = reader.session.cwd or data.get("path", {}).get("cwd")
        reader.message(name, data.get("role"), data.get("time", {}).get("created"), data, parts)


def _written(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_ctime_ns
    return 0


def _version(path: Path) -> object:
    with suppress(OSError):
        return signature(str(path), path.stat())
    return None


@lru_cache(1024)
def _holds(path: Path, _version: object, session: str) -> bool:
    """Whether a database has taken a session over from the files, which then stay as they were."""
    with suppress(Unreadable, OSError), Transcript.side_database(path, *_TABLES) as db:
        return bool(_layout(db, session))
    return False


class _Reader:
    """2.x gives its parts no ids. So in every layout they are numbered within their message, by kind."""

    def __init__(
        self, file: Transcript, id: str, folder: str | None, title: str | None, parent: str | None, *, created: object
    ) -> None:
        self.file, self.delegated, self.created = file, bool(parent), times.parse_timestamp(created) or 0
        self.session: Session = file.session(id)
        self.session.cwd, self.session.title = folder, None if _UNTITLED.fullmatch(str(title)) else title
        if parent:
            self.session.set_parent(parent)

    def message_2(self, id: str, kind: str, time: object, data: Record) -> None:
        if kind == "shell":
            output = data.get("output")
            state: Record = {"input": {"command": data.get("command")}, "status": "completed" if output else "running"}
            state["output"] = output.get("output") if isinstance(output, dict) else output
            self.message(id, "assistant", time, {}, [{"type": "tool", "name": "bash", "state": state}])
        elif kind == "compaction":
            self.message(id, "assistant", time, {"summary": True}, [{"type": "text", "text": data.get("summary", "")}])
        elif kind not in _NOT_SAID:
            self.message(id, kind, time, data, data.get("content") or [{"type": "text", "text": data.get("text", "")}])

    def message(self, id: str, role: object, time: object, data: Record, parts: list[Record]) -> None:
        # Files and changed rows arrive in any order. A reply can begin in its prompt's millisecond.
        said = times.parse_timestamp(time) or 0
        origin = Origin(native_id=id, time=time, part=said + (role != "user"))
        origin["inherited"] = 0 < said < self.created  # A fork copies messages under new ids, with their old times.
        parts = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
        if role == "user":
            text = "\n\n".join(part["text"] for part in parts if part.get("type") == "text")
            self.session.add("other" if self.delegated else "user", text, **origin)
        elif role == "assistant":
            self.file.each(parts, partial(self._part, origin, Counter(), data.get("summary") is True))
        else:
            self.file.unknown()

    def _part(self, message: Origin, counts: Counter[str], summary: bool, part: Record) -> None:
        counts[kind := part.get("type", "")] += 1
        id = f"{message['native_id']}#{kind}{counts[kind]}"
        if kind == "text":
            self.session.add("other" if summary else "assistant", part["text"], **message | Origin(native_id=id))
        elif kind == "tool" and (state := part["state"]).get("status") not in ("pending", "streaming"):
            tool, status = part.get("tool") or part["name"], state.get("status")
            self.session.add_call(tool, state.get("input"), call=id, **message | Origin(native_id=id))
            if status in ("completed", "error"):
                output = as_text(state.get("error") or state.get("output") or state.get("content"))
                outcome: Outcome | None = "failed" if status == "error" else None
                self.session.add_result(output, call=id, outcome=outcome, **message | Origin(native_id=f"{id} result"))
                answers = (state.get("metadata") or {}).get("answers") if tool == "question" else None
                rejected = outcome and "The user rejected" in output[:40]
                said = output.partition(_FEEDBACK)[2] if rejected else as_text(answers)
                self.session.add("user", said, **message | Origin(native_id=f"{id} answer"))
