"""Importing memories from a Markdown list, and from other programs' files."""

import sqlite3
from contextlib import closing

import pytest

from memd.ingest.markdown_notes import markdown_notes

NOTES = """\
Intro.

# Decisions
* Use NATS,
  not Kafka
```
- code
```
# Other
1. Café opens at 9
- [x] Paid
- Gone
"""
NESTED_NOTES = """\
## Decisions
### Data
- Do not use:
  - lodash
- NATS
<!--
- hidden
-->
## Never do these
- Force-push
"""
STRANDS_FILES = {
    "app/.agent/memory/layout.md": "# Layout\nThe lexer is in lex.py.\nTests are in t/.",
    "app/.strands/memory/notes/user-preferences.md": "# User preferences\nNoor prefers tabs.",
    ".strands/memory/notes.json": '[{"id": "1", "content": "Noor is a vet.", "createdAt": "2026-01-02T00:00:00Z"}]',
}
MEM0_EVENTS = [
    (1, "a", None, "Lives in Bern", "ADD", None, 0),
    (2, "b", None, "Likes jazz", "ADD", None, 0),
    (3, "a", "Lives in Bern", "Lives in Ghent", "UPDATE", "2026-02-01T00:00:00Z", 0),
    (4, "b", "Likes jazz", None, "DELETE", None, 1),
]


@pytest.fixture
def notes_file(home):
    """A list as an old Windows editor saves it."""
    path = home / "notes.md"
    path.write_bytes(NOTES.replace("\n", "\r\n").encode("cp1252"))
    return path


@pytest.fixture
def mem0_file(home):
    path = home / "history.db"
    columns = "id, memory_id, old_memory, new_memory, event, created_at, updated_at, is_deleted"
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"CREATE TABLE history ({columns})")
        db.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?, '2026-01-01T00:00:00-08:00', ?, ?)", MEM0_EVENTS)
    return path


def test_each_item_of_a_markdown_list_becomes_a_memory(daemon, home, notes_file):
    daemon.start()
    assert home.json("import", notes_file)["memories"] == 4
    assert {(memory["text"], memory["kind"], memory["state"]) for memory in daemon.memories(state="all")} == {
        ("Use NATS, not Kafka", "decision", "active"),
        ("Café opens at 9", "fact", "active"),
        ("Paid", "open_item", "done"),
        ("Gone", "fact", "active"),
    }


def test_importing_a_list_again_undoes_no_edit_or_forget(daemon, home, notes_file):
    daemon.start()
    home.json("import", notes_file)
    daemon.edit(daemon.memories(query="cafe")[0], text="Opens at 8")
    daemon.call("forget", memory=daemon.memories(query="gone")[0]["id"])
    assert home.json("import", notes_file)["memories"] == 0
    assert daemon.known() == ["Opens at 8", "Use NATS, not Kafka"]


def test_an_item_keeps_the_words_that_govern_it():
    assert [(note["values"][0]["text"], note["kind"]) for note in markdown_notes(NESTED_NOTES)] == [
        ("Do not use: lodash", "decision"),
        ("NATS", "decision"),
        ("Never do these: Force-push", "fact"),
    ]


def test_strands_memory_files_are_imported_into_their_project(daemon, home):
    for name, text in STRANDS_FILES.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(text)
    daemon.start()
    assert home.json("import", "app")["memories"] == 3
    assert home.json("import", ".strands/memory")["memories"] == 1
    assert home.json("import", "app/.agent/memory")["memories"] == 0
    found = {memory["text"]: (memory["kind"], memory["project"], memory["origin"]) for memory in daemon.memories()}
    assert found["Noor prefers tabs."] == ("preference", str(home / "app"), "agent")
    assert found["Noor is a vet."] == ("fact", None, "agent")


def test_mem0s_history_gives_each_undeleted_memory_once_with_its_updates(daemon, home, mem0_file):
    content = mem0_file.read_bytes()
    daemon.start()
    assert home.json("import", mem0_file, "--actor", "noor")["memories"] == 1
    assert home.json("import", mem0_file, "--actor", "noor")["memories"] == 0
    (memory,) = daemon.memories(actor="noor", state="all")
    assert daemon.history(memory) == ["Lives in Bern", "Lives in Ghent"]
    assert memory["time"].startswith("2026-02-01")
    assert mem0_file.read_bytes() == content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "Cannot read"),
        (b"just prose", "Markdown list"),
        (b"[1,]", "line 1"),
        (b"SQLite format 3\0" + b"x" * 99, "Mem0"),
    ],
)
def test_a_file_of_no_known_kind_is_refused(home, content, cause):
    if content:
        (home / "file").write_bytes(content)
    done = home.cli("import", "file")
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
