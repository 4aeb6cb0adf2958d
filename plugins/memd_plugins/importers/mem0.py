"""Import Mem0's `history.db`, which logs every change to a memory."""

import sqlite3
from contextlib import closing
from pathlib import Path

from memd.errors import Invalid
from memd.notes import Note, Value


def read(path: Path) -> list[Note] | None:
    """Earlier texts become a memory's history. One that was deleted there is left out."""
    with path.open("rb") as file:
        if file.read(16) != b"SQLite format 3\0":
            return None
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda raw: raw.decode(errors="replace")
            rows = [dict(row) for row in db.execute("SELECT * FROM history ORDER BY rowid")]
    except sqlite3.Error as error:
        raise Invalid(f"{path} is a SQLite file, but not Mem0's history.db: {error}") from None
    values: dict[object, list[Value]] = {}
    for row in rows:
        if row.get("event") == "DELETE" or row.get("is_deleted"):
            values.pop(row.get("memory_id"), None)
        elif text := row.get("new_memory") or row.get("new_value"):
            time = row.get("updated_at") or row.get("created_at") or row.get("timestamp")
            values.setdefault(row.get("memory_id"), []).append(Value(text=str(text), time=time))
    return [Note(values=each, origin="agent", key=f"mem0 {key}") for key, each in values.items()]
