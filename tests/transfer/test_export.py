"""What memd exports, it imports again."""

import json

import pytest

from memd.errors import Conflict
from tests.support.writers import Claude, Codex


@pytest.fixture
def elsewhere(home):
    """Run a command against a second, empty store on a machine with no transcripts."""
    (home.root / "bare").mkdir()
    env = {"MEMD_HOME": str(home.root / "other"), "HOME": str(home.root / "bare")}
    yield lambda *words, stdin="": home.cli(*words, stdin=stdin, **env)
    home.cli("stop", **env)


def fill(daemon, home):
    """Store a fork, more than a page of text, two tombstones, a replaced value and a conflict."""
    chat = Claude(home).user("I live in Bern.")
    chat.tool("Read", {"file_path": "/a/b.py"}, "line\u2028é " * 9000).tool("Bash", {})
    Claude(home).write(chat.path.read_bytes()).user("My name is Noor and I am allergic to sesame.")
    Codex(home).user("I live in Ghent now.").assistant("Noted.")
    daemon.save(*[f"long {number} " + "filler " * 100_000 for number in range(8)], session="large", actor="guest")
    daemon.save("to be forgotten", session="gone")
    daemon.call("forget", session="gone")
    daemon.call("forget", memory=daemon.memories(query="sesame")[0]["id"])
    written = daemon.call("memories.add", text="Two\nlines", kind="decision", project="/home/dev/api")
    daemon.edit(written, text="One line")
    with pytest.raises(Conflict):
        daemon.edit(written, text="Rival")


@pytest.mark.long
def test_an_export_comes_back_whole_however_often_it_is_imported(daemon, home, elsewhere):
    fill(daemon, home)
    export = home.cli("export").stdout
    path = home.tmp / "all.jsonl"
    path.write_text(export)
    assert "Imported 15 new messages and 3 new memories" in elsewhere("import", path).stdout
    assert "Imported 0 new messages and 0 new memories" in elsewhere("import", "-", stdin=export).stdout
    assert elsewhere("export").stdout == export
    for command in ("memories", "sessions"):
        assert json.loads(elsewhere(command, "--json").stdout) == home.json(command)
    assert home.cli("import", path).returncode == 0
    assert home.cli("export").stdout == export


def test_an_import_keeps_an_edit_of_the_same_memory_distilled_here(memd, home):
    Claude(home).user("I live in Bern.")
    Claude(home, day="2026-05-01").user("I live in Ghent.")
    rows = memd.call("export")["rows"]
    memd.stop()
    home.data.rename(home.root / "old")
    (memory,) = memd.memories()
    memd.edit(memory, pinned=True)
    memd.call("import", rows=rows)
    assert [(memory["text"], memory["pinned"]) for memory in memd.memories()] == [("I live in Ghent.", True)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.long_cases
def test_a_resaved_export_reads_like_the_clean_one(daemon, home, elsewhere, encoding):
    daemon.save("I live in Zürich.")
    export = home.cli("export").stdout
    path = home.tmp / "resaved"
    path.write_bytes(export.replace("\n", "\r\n\r\n").encode(encoding))
    assert elsewhere("import", path).returncode == 0
    assert elsewhere("export").stdout == export


def test_damage_in_an_export_costs_only_the_lines_that_are_named(daemon, home, elsewhere):
    daemon.save("one", "two", "three")
    lines = home.cli("export").stdout.splitlines()
    lines[2] = lines[2][:30]
    lines[3] = lines[3].replace('"user"', '"robot"')
    done = elsewhere("import", "-", stdin="\n".join(lines[:-1]))
    assert done.returncode == 1
    assert "Imported 1 new message" in done.stdout
    for cause in ("line 3", "line 4", "role", "cut short"):
        assert cause in done.stderr


def test_an_export_of_a_newer_format_is_refused(home):
    assert "Upgrade memd" in home.cli("import", "-", stdin='{"type": "memd-export", "format": 99}').stderr


def test_memories_as_markdown_read_back_in(daemon, home, elsewhere):
    daemon.edit(daemon.call("memories.add", text="Use *tabs*.", kind="preference"), pinned=True)
    daemon.call("memories.add", text="Renew it.", kind="open_item", project="/home/dev/api", actor="guest")
    markdown = home.cli("export", "--markdown").stdout
    assert "- [ ] Renew it." in markdown
    assert elsewhere("import", "-", stdin=markdown).returncode == 0
    assert elsewhere("export", "--markdown").stdout == markdown
    assert "0 new memories" in home.cli("import", "-", stdin=markdown).stdout


def test_a_session_as_markdown_fences_its_tool_output(home):
    chat = Claude(home).user("show the invoice template").tool("Read", {}, "```\ninner\n```").assistant("Shown.")
    markdown = home.cli("export", "--session", chat.id).stdout
    assert markdown.startswith("# show the invoice template\n")
    assert "````text\n```\ninner\n```\n````" in markdown
