import json
import sqlite3
from contextlib import closing

import pytest

from memd.errors import Conflict
from memd.transfer.markdown import markdown_notes
from tests.support.writers import Claude, Codex


@pytest.fixture
def elsewhere(home):
    """Run a command against a second, empty store on a machine with no transcripts."""
    (home.root / "bare").mkdir()
    env = {"MEMD_HOME": str(home.root / "other"), "HOME": str(home.root / "bare")}
    yield lambda *words, stdin="": home.cli(*words, stdin=stdin, **env)
    home.cli("stop", **env)


def fill(daemon, home):
    chat = (
        Claude(home)
        .user("I live in Bern.")
        .tool("Read", {"file_path": "/a/b.py"}, "line\u2028é " * 9000)
        .tool("Bash", {})
    )
    Claude(home).write(chat.path.read_bytes()).user("My name is Noor and I am allergic to sesame.")
    Codex(home).user("I live in Ghent now.").assistant("Noted.")
    daemon.save(*[f"long {n} " + "filler " * 100_000 for n in range(8)], session="large", actor="guest")
    daemon.save("to be forgotten", session="gone")
    daemon.call("forget", session="gone")
    daemon.call("forget", memory=daemon.memories(query="sesame")[0]["id"])
    written = daemon.call("memories.add", text="Two\nlines", kind="decision", project="/home/dev/api")
    daemon.edit(written, text="One line")
    with pytest.raises(Conflict):
        daemon.edit(written, text="Rival")


def test_an_export_comes_back_whole_and_twice_adds_nothing(daemon, home, elsewhere):
    fill(daemon, home)
    (path := home.tmp / "all.jsonl").write_text(backup := home.cli("export").stdout)
    assert "Imported 15 new messages and 3 new memories" in elsewhere("import", path).stdout
    assert "Imported 0 new messages and 0 new memories" in elsewhere("import", "-", stdin=backup).stdout
    assert elsewhere("export").stdout == backup
    for command in ("memories", "sessions"):
        assert json.loads(elsewhere(command, "--json").stdout) == home.json(command)
    assert home.cli("import", path).returncode == 0 and home.cli("export").stdout == backup


def test_an_import_keeps_later_edits_and_joins_what_was_distilled_here_too(memd, home):
    Claude(home).user("I live in Bern.")
    Claude(home, day="2026-05-01").user("I live in Ghent.")
    backup = memd.call("export")["rows"]
    memd.stop()
    home.data.rename(home.root / "old")
    (memory,) = memd.memories()
    memd.edit(memory, pinned=True)
    memd.call("import", rows=backup)
    assert [(m["text"], m["pinned"]) for m in memd.memories()] == [("I live in Ghent.", True)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_resaved_export_reads_like_the_clean_one(daemon, home, elsewhere, encoding):
    daemon.save("I live in Zürich.")
    backup = home.cli("export").stdout
    (home.tmp / "a").write_bytes(backup.replace("\n", "\r\n\r\n").encode(encoding))
    assert elsewhere("import", home.tmp / "a").returncode == 0 and elsewhere("export").stdout == backup


def test_damage_in_an_export_is_named_and_costs_only_its_line(daemon, home, elsewhere):
    daemon.save("one", "two", "three")
    lines = home.cli("export").stdout.splitlines()
    lines[2], lines[3] = lines[2][:30], lines[3].replace('"user"', '"robot"')
    done = elsewhere("import", "-", stdin="\n".join(lines[:-1]))
    assert done.returncode == 1 and "Imported 1 new message" in done.stdout
    assert all(cause in done.stderr for cause in ("line 3", "line 4", "role", "cut short"))
    assert "Upgrade memd" in elsewhere("import", "-", stdin='{"type": "memd-export", "format": 99}').stderr


def test_memories_as_markdown_read_back_in(daemon, home, elsewhere):
    daemon.edit(daemon.call("memories.add", text="Use *tabs*.", kind="preference"), pinned=True)
    daemon.call("memories.add", text="Renew it.", kind="open_item", project="/home/dev/api", actor="guest")
    markdown = home.cli("export", "--markdown").stdout
    assert elsewhere("import", "-", stdin=markdown).returncode == 0
    assert elsewhere("export", "--markdown").stdout == markdown and "- [ ] Renew it." in markdown
    assert "0 new memories" in home.cli("import", "-", stdin=markdown).stdout


def test_a_session_as_markdown_fences_its_tool_output(home):
    chat = Claude(home).user("show it").tool("Read", {}, "```\ninner\n```").assistant("Shown.")
    markdown = home.cli("export", "--session", chat.id).stdout
    assert markdown.startswith("# show it\n") and "````text\n```\ninner\n```\n````" in markdown


def test_a_markdown_list_is_imported_once_and_never_undoes_an_edit_or_a_forget(daemon, home):
    listed = "Intro.\n\n# Decisions\n* Use NATS,\n  not Kafka\n```\n- code\n```\n"
    listed += "# Other\n1. Café opens at 9\n- [x] Paid\n- Gone\n"
    (path := home / "notes.md").write_bytes(listed.replace("\n", "\r\n").encode("cp1252"))
    daemon.start()
    assert home.json("import", path)["memories"] == 4
    assert {(m["text"], m["kind"], m["state"]) for m in daemon.memories(state="all")} == {
        ("Use NATS, not Kafka", "decision", "active"),
        ("Café opens at 9", "fact", "active"),
        ("Paid", "open_item", "done"),
        ("Gone", "fact", "active"),
    }
    daemon.edit(daemon.memories(query="cafe")[0], text="Opens at 8")
    daemon.call("forget", memory=daemon.memories(query="gone")[0]["id"])
    assert home.json("import", path)["memories"] == 0
    assert daemon.known() == ["Opens at 8", "Use NATS, not Kafka"]


def test_an_item_keeps_the_words_that_govern_it():
    listed = "## Decisions\n### Data\n- Do not use:\n  - lodash\n- NATS\n"
    listed += "<!--\n- hidden\n-->\n## Never do these\n- Force-push\n"
    assert [(note["values"][0]["text"], note["kind"]) for note in markdown_notes(listed)] == [
        ("Do not use: lodash", "decision"),
        ("NATS", "decision"),
        ("Never do these: Force-push", "fact"),
    ]


def test_strands_memory_files_are_imported_into_their_project(daemon, home):
    for name, text in {
        "app/.agent/memory/layout.md": "# Layout\nThe lexer is in lex.py.\nTests are in t/.",
        "app/.strands/memory/notes/user-preferences.md": "# User preferences\nNoor prefers tabs.",
        ".strands/memory/notes.json": '[{"id": "1", "content": "Noor is a vet.", "createdAt": "2026-01-02T00:00:00Z"}]',
    }.items():
        (home / name).parent.mkdir(parents=True)
        (home / name).write_text(text)
    daemon.start()
    assert [home.json("import", folder)["memories"] for folder in ("app", ".strands/memory", "app/.agent/memory")] == [
        3,
        1,
        0,
    ]
    found = {m["text"]: (m["kind"], m["project"], m["origin"]) for m in daemon.memories()}
    assert found["Noor prefers tabs."] == ("preference", str(home / "app"), "agent")
    assert found["Noor is a vet."] == ("fact", None, "agent")


def test_mem0s_history_is_imported_with_its_updates_and_without_its_deletions(daemon, home):
    with closing(sqlite3.connect(path := home / "history.db")) as db, db:
        db.execute(
            "CREATE TABLE history (id, memory_id, old_memory, new_memory, event, created_at, updated_at, is_deleted)"
        )
        db.executemany(
            "INSERT INTO history VALUES (?, ?, ?, ?, ?, '2026-01-01T00:00:00-08:00', ?, ?)",
            [
                (1, "a", None, "Lives in Bern", "ADD", None, 0),
                (2, "b", None, "Likes jazz", "ADD", None, 0),
                (3, "a", "Lives in Bern", "Lives in Ghent", "UPDATE", "2026-02-01T00:00:00Z", 0),
                (4, "b", "Likes jazz", None, "DELETE", None, 1),
            ],
        )
    before = path.read_bytes()
    daemon.start()
    assert [home.json("import", path, "--actor", "noor")["memories"] for _ in range(2)] == [1, 0]
    (memory,) = daemon.memories(actor="noor", state="all")
    assert (daemon.history(memory), memory["time"][:10]) == (["Lives in Bern", "Lives in Ghent"], "2026-02-01")
    assert path.read_bytes() == before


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
    assert done.returncode == 1 and cause in done.stderr and "Traceback" not in done.stderr
