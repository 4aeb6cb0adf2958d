"""Import the memories in Mem0's `history.db`, which logs every change to a memory.

A `Note` is a memory from another program, in the form that `memd import` takes.
"""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from memd.errors import Invalid
from memd.notes import Note, Value

_SQLITE_HEADER = b"SQLite format 3\0"


def read(path: Path) -> list[Note] | None:
    """Return a note for each memory that Mem0 has not deleted, with its earlier texts as its history.

    Return None if the file is not a SQLite database, and raise Invalid if it is some other program's.
    """
    with path.open("rb") as file:
        if file.read(len(_SQLITE_HEADER)) != _SQLITE_HEADER:
            return None
    histories: dict[object, list[Value]] = {}
    for change in _read_changes(path):
        memory_id = change.get("memory_id")
        if change.get("event") == "DELETE" or change.get("is_deleted"):
            histories.pop(memory_id, None)
        elif text := change.get("new_memory") or change.get("new_value"):
            time = change.get("updated_at") or change.get("created_at") or change.get("timestamp")
            histories.setdefault(memory_id, []).append(Value(text=str(text), time=time))
    return [Note(values=history, origin="agent", key=f"mem0 {memory_id}") for memory_id, history in histories.items()]


def _read_changes(path: Path) -> list[dict[str, Any]]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            db.row_factory = sqlite3.Row
            db.text_factory = lambda raw: raw.decode(errors="replace")
            return [dict(row) for row in db.execute("SELECT * FROM history ORDER BY rowid")]
    except sqlite3.Error as error:
        raise Invalid(f"{path} is a SQLite file, but not Mem0's history.db: {error}") from None
