"""Read the sessions of Goose, which keeps them all in one SQLite database.

Goose deletes and writes a session's rows again when it compacts, so a message's id is made of its time and content.
Session ids are a date and a count, which another machine has too, so the time of creation is their scope.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from sqlite3 import Row

from memd.ingest.source import Database, Outcome, Record, Session, Source, Transcript, Unreadable, as_text, text_id
from memd.text.clean import without_element

_LIST_MESSAGES = "SELECT id, created_timestamp, length(content_json) FROM messages WHERE session_id = ? ORDER BY id"
_LATER_COLUMNS = {"name", "description", "session_type", "parent_session_id"}  # Others hold extensions' settings.
_TYPED_SESSION_TYPES = ("user", "terminal", "acp", None)  # Others are run by a timer, a program or a chat service.
_PLACEHOLDER_TITLES = ("CLI Session", "New Chat", "New session")
_USUAL_NAMES = {"text_editor": "editor"}
_DECLINED = "The user has declined to run this tool"


class Goose(Source):
    """The source plugin for Goose."""

    agent = "goose"
    variables = ("GOOSE_PATH_ROOT",)
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the database, which is in the same place on macOS."""
        if root := env.get("GOOSE_PATH_ROOT"):
            return [Path(root) / "data/sessions/sessions.db"]
        return [Path(env.get("XDG_DATA_HOME") or home / ".local/share") / "goose/sessions/sessions.db"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of the database."""
        return path.endswith("/goose/sessions/sessions.db")

    def read(self, file: Transcript) -> None:
        """Add the messages that have changed."""
        with file.database("sessions", "messages") as db:
            if len(db.tables) == 2:
                _Reader(file, db).read()
            elif not db.is_empty:
                raise Unreadable("it has no tables of sessions. The format may be newer than this memd")

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["goose", "session", "--resume", "--session-id", native_id]


class _Reader:
    """One pass over the database."""

    def __init__(self, file: Transcript, db: Database) -> None:
        self.file = file
        self.db = db
        present = [column[0] for column in db.rows("SELECT * FROM sessions LIMIT 0").description]
        columns = ", ".join(["id", "working_dir", "created_at", "updated_at", *_LATER_COLUMNS.intersection(present)])
        rows = db.rows(f"SELECT {columns} FROM sessions ORDER BY updated_at DESC")
        self.sessions: dict[str, Record] = {row["id"]: dict(row) for row in rows}

    def read(self) -> None:
        last_rows = dict(self.db.rows("SELECT session_id, max(id) FROM messages GROUP BY 1").fetchall())
        stamps = {id: (about["updated_at"], last_rows[id]) for id, about in self.sessions.items() if id in last_rows}
        self.file.each(self.db.active(stamps), self._read_session)

    def _read_session(self, id: str) -> None:
        about = self.sessions[id]
        # The body runs once if these fields have changed since the last pass, and otherwise not at all.
        for _ in self.db.changed(f"{id} about", [(_title(about), about["working_dir"])]):
            self._session(about)
        self.file.each(self.db.changed(id, self.db.rows(_LIST_MESSAGES, id)), partial(self._read_message, about))

    def _session(self, about: Record) -> Session:
        session = self.file.session(about["id"], str(about["created_at"]))
        session.cwd = about["working_dir"]
        session.title = _title(about)
        if parent := self.sessions.get(about.get("parent_session_id") or ""):
            session.set_parent(parent["id"], str(parent["created_at"]))
        return session

    def _read_message(self, about: Record, listed: Row) -> None:
        row = dict(self.db.rows("SELECT * FROM messages WHERE id = ?", listed["id"]).fetchone())
        if self.db.record(row.get("metadata_json")).get("userVisible") is False:
            return
        blocks = self.db.record(f'{{"blocks": {row["content_json"]}}}')["blocks"]
        session = self._session(about)
        time = row["created_timestamp"]
        text = "\n\n".join(block["text"] for block in blocks if block.get("type") == "text" and _is_for(block, "user"))
        native_id = f"{row['role']} {time} {text_id(text)}"
        if row["role"] == "assistant":
            session.add("assistant", text, native_id=native_id, time=time)
        for block in blocks:
            if block.get("type") == "toolRequest":
                _add_call(session, block, time)
            elif block.get("type") == "toolResponse":
                _add_result(session, block, time)
        if row["role"] == "user" and (words := without_element(text, "info-msg")):
            kind = about.get("session_type")
            if kind == "sub_agent":
                session.add("other", words, native_id=native_id, time=time)
            else:
                session.add("user", words, scripted=kind not in _TYPED_SESSION_TYPES, native_id=native_id, time=time)


def _title(about: Record) -> str | None:
    title = about.get("name") or about.get("description")
    return None if title in _PLACEHOLDER_TITLES else title


def _add_call(session: Session, block: Record, time: object) -> None:
    if call := block["toolCall"].get("value"):  # A call that Goose could not parse has none.
        tool = call["name"].removeprefix("developer__")
        native_id = f"call {time} {block['id']}"
        tool = _USUAL_NAMES.get(tool, tool)
        session.add_call(tool, call.get("arguments"), call=block["id"], native_id=native_id, time=time)


def _add_result(session: Session, block: Record, time: object) -> None:
    result = block["toolResult"]
    value = result.get("value") or {}
    if isinstance(value, list):
        value = {"content": value}
    items = value.get("content") or []
    output = as_text(result.get("error") or [item for item in items if _is_for(item, "assistant")])
    exit_code = (value.get("structuredContent") or {}).get("exit_code")
    outcome: Outcome | None = None
    if output.startswith(_DECLINED):
        outcome = "refused"
    elif result["status"] == "error" or value.get("isError"):
        outcome = "failed"
    elif exit_code is None and len(items) == 2 and as_text(items[0]) == as_text(items[1]):
        outcome = "unreported"  # The earlier shell tool gave its output once for each audience, and no exit code.
    native_id = f"result {time} {block['id']}"
    session.add_result(output, call=block["id"], outcome=outcome, exit_code=exit_code, native_id=native_id, time=time)


def _is_for(item: Record, reader: str) -> bool:
    audience = (item.get("annotations") or {}).get("audience")
    return not audience or reader in audience
