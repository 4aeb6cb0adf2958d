"""Read the sessions of OpenCode, in any of its three layouts.

Before 1.2 there is a JSON file for each session, message and part of a message. Later there is a SQLite database, with
the tables of 1.x or of 2.x. A session that OpenCode has migrated is read from the newest layout that has it.
"""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from sqlite3 import Row

from memd.ingest.source import (
    Database,
    Extension,
    Instructions,
    Record,
    Source,
    Transcript,
    Unreadable,
    Wiring,
    signature_of,
)
from memd.system import times
from memd_plugins.sources.opencode_messages import SessionBuilder, SessionInfo
from memd_plugins.switches.opencode import OpenCodeSwitches

_FILE = re.compile(
    r"/(?:opencode(?:-[^/]+)?\.db"  # As in opencode.db or opencode-beta.db
    r"|storage/(?:session/[^/]+/ses|message/ses_[^/]+/msg|part/msg_[^/]+/prt)_[^/]+\.json"  # part/msg_1/prt_2.json
    r")$"
)
_TABLES = ("session", "message", "part", "session_v2", "session_message")
# Each lists a session's messages with whatever shows a change, and without their text.
_LIST_MESSAGES_V1 = """
    SELECT id, time_created, time_updated,
           (SELECT count(*) || ' ' || sum(time_updated) FROM part WHERE message_id = message.id)
    FROM message WHERE session_id = ? ORDER BY time_created, id"""
_LIST_MESSAGES_V2 = "SELECT id, time_created, time_updated, type FROM session_message WHERE session_id = ? ORDER BY seq"


class OpenCode(Source):
    """The source plugin for OpenCode."""

    agent = "opencode"
    version = 2
    instructions = Instructions(("AGENTS.md", "CLAUDE.md"))
    variables = ("OPENCODE_DB",)

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the databases, and the folder of the JSON files."""
        folder = Path(env.get("XDG_DATA_HOME") or home / ".local/share") / "opencode"
        # Not the whole folder: it also holds credentials, snapshots and checkouts of projects.
        names = {"opencode.db", "storage", env.get("OPENCODE_DB") or "opencode.db"} - {":memory:"}
        return sorted({*(folder / name for name in names), *folder.glob("opencode-*.db")})

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a database, or of the file of a session, a message or a part."""
        return path.endswith((".db", ".json")) and bool(_FILE.search(path))

    def read(self, file: Transcript) -> None:
        """Add the message that a JSON file belongs to, or the messages that have changed in a database."""
        if file.path.suffix == ".json":
            _read_json_file(file)
        else:
            with file.database(*_TABLES) as db:
                _DatabaseReader(file, db).read()

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["opencode", "-s", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        """Return where OpenCode takes plugins and MCP servers."""
        folder = Path(env.get("XDG_CONFIG_HOME") or home / ".config") / "opencode"
        return Wiring(
            program="opencode",
            switches=OpenCodeSwitches(),
            folder=folder,
            hooks=None,
            events={},
            extension=Extension(folder / "plugins/memd.js", handlers=Path(__file__).with_suffix(".js")),
            servers=_settings_file(folder),
            table="mcp",
            server={"type": "local"},
            command_list=True,
            env_key="environment",
        )


def _settings_file(folder: Path) -> Path:
    """Return the settings file that names memd already, else one that exists, else the one to make."""
    existing = [path for path in (folder / "opencode.jsonc", folder / "opencode.json") if path.exists()]
    for path in existing:
        if '"memd"' in (Transcript.side_text(path.resolve()) or ""):
            return path
    return existing[0] if existing else folder / "opencode.json"


class _DatabaseReader:
    """One pass over a database."""

    def __init__(self, file: Transcript, db: Database) -> None:
        self.file = file
        self.db = db

    def read(self) -> None:
        db = self.db
        has_sessions = {"session", "message"} <= db.tables or {"session_v2", "session_message"} <= db.tables
        if not has_sessions and not db.is_empty:
            raise Unreadable("it has no tables of sessions. The format may be newer than this memd")
        sessions = self._list_sessions()
        row_counts: Counter[str] = Counter()
        for table in db.tables & {"part", "session_message"}:  # An index answers this, without the rows.
            row_counts.update(dict(db.rows(f"SELECT session_id, count(*) FROM {table} GROUP BY 1").fetchall()))
        latest = sorted(sessions.values(), key=lambda row: times.parse_timestamp(row["updated"]) or 0, reverse=True)
        # For each session, a cheap value that changes with it. `db.active` picks the sessions to check by these.
        stamps = {row["id"]: (*row, row_counts[row["id"]]) for row in latest}
        self.file.each(db.active(stamps), lambda id: self._read_session(sessions[id]))

    def _list_sessions(self) -> dict[str, Row]:
        """Return each session's row by id, from the newer table if it is in both."""
        sessions = {}
        for table in ("session", "session_v2"):
            if table not in self.db.tables:
                continue
            columns = [column[0] for column in self.db.rows(f"SELECT * FROM {table} LIMIT 0").description]
            created = "time_created" if "time_created" in columns else "NULL"
            fields = f"id, directory, title, parent_id, time_updated AS updated, {created} AS created"
            for row in self.db.rows(f"SELECT {fields} FROM {table}"):
                sessions[row["id"]] = row
        return sessions

    def _read_session(self, row: Row) -> None:
        info = SessionInfo(
            id=row["id"], folder=row["directory"], title=row["title"], parent=row["parent_id"], created=row["created"]
        )
        layout = _newest_layout(self.db, info.id)
        if not layout:
            return
        # The body runs once if these fields have changed since the last pass, and otherwise not at all.
        for _ in self.db.changed(f"{info.id} about", [(info.id, info.folder, info.title, info.parent)]):
            SessionBuilder(self.file, info)  # Making one records a new title, even with no new message.
        if layout == 2:
            listing = self.db.rows(_LIST_MESSAGES_V2, info.id)
            read_message = self._read_message_v2
        else:
            listing = self.db.rows(_LIST_MESSAGES_V1, info.id)
            read_message = self._read_message_v1
        self.file.each(self.db.changed(info.id, listing), partial(read_message, info))

    def _read_message_v1(self, info: SessionInfo, row: Row) -> None:
        parts: list[Record] = []
        part_rows = self.db.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", row["id"])
        self.file.each(part_rows, lambda part: parts.append(self.db.record(part["data"])))
        data = self.db.record(self.db.value("SELECT data FROM message WHERE id = ?", row["id"]))
        builder = SessionBuilder(self.file, info)
        is_summary = data.get("summary") is True
        builder.add_v1(row["id"], parts, role=data.get("role"), time=row["time_created"], is_summary=is_summary)

    def _read_message_v2(self, info: SessionInfo, row: Row) -> None:
        data = self.db.record(self.db.value("SELECT data FROM session_message WHERE id = ?", row["id"]))
        SessionBuilder(self.file, info).add_v2(row["id"], data, kind=row["type"], time=row["time_created"])


def _newest_layout(db: Database, session_id: str) -> int | None:
    """Return 2 or 1 for the newest tables in which a session has messages, or None if it has none."""

    def has_row(table: str, condition: str) -> bool:
        return table in db.tables and bool(db.value(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1", session_id))

    is_in_v1 = has_row("message", "session_id = ?")
    if is_in_v1 and not has_row("session_v2", "id = ?"):
        return 1  # Late 1.x puts a few messages in the newer table too.
    if has_row("session_message", "session_id = ? AND type IN ('user', 'assistant')"):
        return 2
    return 1 if is_in_v1 else None


def _read_json_file(file: Transcript) -> None:
    """Read storage/KIND/PARENT/ID.json, where KIND is "session", "message" or "part".

    A message is spread over several files. All are read together, when the one that was written last comes up.
    """
    file.expect_nothing()  # It is no fault if this file yields no message.
    storage = file.path.parents[2]
    kind = file.path.parts[-3]
    session_id = _session_id_of(file, storage, kind)
    if not session_id or _is_migrated(storage, session_id):
        return
    message_id = file.path.parent.name if kind == "part" else file.path.stem
    message_path = storage / "message" / session_id / f"{message_id}.json"
    part_paths = sorted((storage / "part" / message_id).glob("prt_*.json"))
    if kind != "session" and _written_at(file.path) < max(map(_written_at, [message_path, *part_paths])):
        return
    builder = SessionBuilder(file, _read_session_file(file, storage, session_id))
    data = file.side_document(message_path)
    if not data:
        return
    builder.session.cwd = builder.session.cwd or data.get("path", {}).get("cwd")
    builder.add_v1(
        message_id,
        [file.side_document(path) for path in part_paths],
        role=data.get("role"),
        time=data.get("time", {}).get("created"),
        is_summary=data.get("summary") is True,
    )


def _session_id_of(file: Transcript, storage: Path, kind: str) -> str | None:
    document = file.document() or {}  # Read in any case, so that a broken file is reported.
    owner = file.path.parent.name  # The id of a message's session, or of a part's message.
    if kind == "session":
        return file.path.stem
    if kind == "message":
        return owner
    session_id: str | None = document.get("sessionID")
    if session_id:
        return session_id
    for message_path in storage.glob(f"message/*/{owner}.json"):
        return message_path.parent.name
    return None


def _read_session_file(file: Transcript, storage: Path, session_id: str) -> SessionInfo:
    paths = list(storage.glob(f"session/*/{session_id}.json"))
    document = file.side_document(paths[0]) if paths else {}
    return SessionInfo(
        id=session_id,
        folder=document.get("directory"),
        title=document.get("title"),
        parent=document.get("parentID"),
        created=document.get("time", {}).get("created"),
    )


def _written_at(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_ctime_ns
    return 0


def _is_migrated(storage: Path, session_id: str) -> bool:
    """Return whether a database has taken a session over from the files, which then stay as they were."""
    for path in storage.parent.glob("opencode*.db"):
        with suppress(OSError):
            if _database_holds(path, signature_of(str(path), path.stat()), session_id):
                return True
    return False


@lru_cache(1024)
def _database_holds(path: Path, _signature: object, session_id: str) -> bool:
    """The signature is only part of the cache's key, so that a changed database is asked again."""
    with suppress(Unreadable, OSError), Transcript.side_database(path, *_TABLES) as db:
        return bool(_newest_layout(db, session_id))
    return False
