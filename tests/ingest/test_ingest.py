import codecs
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from memd.errors import Denied, Invalid, NotFound
from memd.ingest import watcher
from memd.ingest.jsonl import MAX_RECORD_BYTES
from memd.text.clean import MESSAGE_CHARS, TOOL_CHARS
from tests.support.homes import eventually
from tests.support.writers import Claude, Codex, append


def line(chat, text):
    return json.dumps(chat.record("user", text), ensure_ascii=False).encode() + b"\n"


def test_new_folders_and_lines_are_found_unasked_even_after_the_root_is_replaced(memd, home):
    memd.settle()
    chat = Claude(home).user("first sighting")
    eventually(lambda: memd.hits("sighting"))
    chat.assistant("A later remark.")
    eventually(lambda: memd.hits("remark"))
    shutil.rmtree(home / ".claude")
    Claude(home).user("risen again")
    eventually(lambda: memd.hits("risen"))


def test_sweeps_stand_in_when_there_are_no_file_events(memd, home, monkeypatch):
    def at_the_limit(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watcher, "watch", at_the_limit)
    chat = Claude(home).user("hello")
    eventually(lambda: "watch limit" in str(memd.settle()["problems"]))
    chat.user("swept up")
    eventually(lambda: memd.hits("swept"))


def test_a_half_written_line_waits_and_a_whole_one_needs_no_newline(memd, home):
    chat = Claude(home).user("one")
    second = line(chat, "café")
    cut = second.index("é".encode()) + 1
    chat.write(second[:cut])
    assert memd.said() == [("user", "one")]
    chat.write(second[cut:-1])
    assert memd.said() == [("user", "one"), ("user", "café")]
    chat.write(b"\n").user("three")
    assert (len(memd.said()), memd.settle()["problems"]) == (3, [])


@pytest.mark.parametrize(
    "bad",
    [
        b'{"type": "user", "mess\n',
        b"[1, 2]\n",
        b'{"type": "user", "message": 7}\n',
        b"[" * 100_000 + b"\n",
        b"\xff\xfe\x01\n",
    ],
    ids=["cut", "list", "shape", "deep", "binary"],
)
def test_a_bad_record_costs_only_itself_and_is_named(memd, home, bad):
    chat = Claude(home).user("before").write(bad).user("after")
    assert [text for _, text in memd.said()] == ["before", "after"]
    (problem,) = memd.settle()["problems"]
    assert problem["path"] == str(chat.path) and "line 2" in problem["reason"]


def test_a_record_written_onto_a_crashed_one_is_saved(memd, home):
    chat = Claude(home)
    chat.write(line(chat, "lost in the crash")[:50]).user("after the crash")
    assert memd.said() == [("user", "after the crash")]


def test_records_are_read_up_to_the_limit_and_long_text_keeps_both_ends(memd, home):
    chat = Claude(home).tool("Bash", {}, "opening " + "x" * (MAX_RECORD_BYTES - 1000) + " closing")
    chat.user("y" * MAX_RECORD_BYTES).user("alpha " + "word " * MESSAGE_CHARS + "omega")
    _, (_, output), (_, prompt) = memd.said()
    assert output.startswith("opening") and output.endswith("closing") and len(output) < TOOL_CHARS + 100
    assert prompt.startswith("alpha") and prompt.endswith("omega") and "characters left out" in prompt
    assert "line 3 is longer than 64 MiB" in memd.settle()["problems"][0]["reason"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("é", "e\u0301").encode() + b"\0" * 100,
    ],
    ids=["bom", "crlf and blank lines", "cr", "utf-16", "utf-16 unmarked", "cp1252", "decomposed and padded"],
)
def test_a_resaved_file_reads_like_the_clean_one(memd, home, saved):
    chat = Claude(home).user("café “crème”").assistant("Voilà.")
    chat.path.write_bytes(saved(chat.path.read_text()))
    assert (memd.said(), memd.settle()["problems"]) == ([("user", "café “crème”"), ("assistant", "Voilà.")], [])


@pytest.mark.parametrize("stray", [b"\xff", b"\xe9", b"\x81", b"\xe2\x80"])
def test_a_stray_byte_leaves_the_text_around_it_right(memd, home, stray):
    chat = Claude(home).user("naïve")
    chat.write(line(chat, "café “日本語”STRAY日本語").replace(b"STRAY", stray))
    (_, first), (_, second) = memd.said()
    assert (first, second[:10], second[-3:]) == ("naïve", "café “日本語”", "日本語")


def test_odd_characters_are_made_harmless(memd, home):
    chat = Claude(home)
    chat.write(line(chat, "half HALF, \x1b[31mred\x1b[0m\x00 and a\u2028break").replace(b"HALF", b"\\ud83d"))
    assert memd.said() == [("user", "half \ufffd, red and a\u2028break")]


def test_an_unknown_format_is_reported_but_an_empty_session_is_not(memd, home):
    strange = Claude(home).write(*[{"kind": "utterance"}] * 5)
    Claude(home).write(b"")
    Claude(home).write({"type": "file-history-snapshot"}, {"type": "summary", "summary": "Elsewhere"})
    (problem,) = memd.settle()["problems"]
    assert problem["path"] == str(strange.path) and "0 messages read" in problem["reason"]


@pytest.mark.skipif(sys.platform != "linux", reason="counts bytes through /proc")
def test_an_append_reads_only_what_is_new(memd, home):
    def bytes_read():
        return int(Path(f"/proc/self/task/{memd.core.ingester.worker._thread.native_id}/io").read_text().split()[1])

    chat = Claude(home).user("start").write(*[{"type": "progress", "data": "x" * 10_000}] * 40)
    memd.settle()
    before = bytes_read()
    chat.user("appended")
    assert len(memd.said()) == 2
    assert bytes_read() - before < 100_000


def test_changes_that_keep_the_size_or_the_time_are_noticed(memd, home):
    chat = Claude(home).user("x" * 3000).user("the red door").user("y" * 3000)
    memd.settle()
    was = chat.path.stat()
    chat.path.write_bytes(chat.path.read_bytes().replace(b"red", b"tan"))
    os.utime(chat.path, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert memd.said()[1] == ("user", "the tan door")
    assert (memd.hits("red"), len(memd.hits("door"))) == ([], 1)


def test_history_outlives_its_file_a_reindex_and_a_restart(memd, home):
    chat = Claude(home).user("the launch is paused")
    assert memd.sessions()[0]["transcript"] == str(chat.path)
    chat.path.unlink()
    memd.call("reindex")
    memd.stop()
    assert (memd.sessions()[0]["transcript"], memd.snippets("launch")) == (None, ["the launch is paused"])


def test_the_newest_file_is_read_first(memd, home):
    for age in (2, 0, 1):
        os.utime(Claude(home).user(f"age {age}").path, (1e9 - age, 1e9 - age))
    memd.settle()
    with memd.core.db.read() as sql:
        assert sql.execute("SELECT opening FROM sessions ORDER BY key").fetchall() == [(f"age {n}",) for n in range(3)]


def test_pipes_loops_and_odd_names_do_no_harm(memd, home):
    chat = Claude(home).user("plain")
    os.mkfifo(chat.path.with_name("pipe.jsonl"))
    chat.path.with_name("loop").symlink_to(chat.path.parent.parent)
    chat.path.with_name("self.jsonl").symlink_to("self.jsonl")
    if sys.platform == "linux":
        Claude(home, path=chat.path.with_name(os.fsdecode(b"caf\xe9.jsonl"))).user("odd")
    assert len(memd.sessions()) == 1 + (sys.platform == "linux")
    chat.user("still watching")
    eventually(lambda: memd.hits("watching"))


def test_a_watched_folder_gives_every_kind_of_session_whatever_its_name(memd, home):
    Claude(home, path=home / "backup/deep/chat.jsonl").user("from claude")
    shutil.move(Codex(home).user("from codex").path, home / "backup/renamed.jsonl")
    append(home / "backup/training.jsonl", {"prompt": "not a session"})
    Claude(home, path=home / "backup/node_modules/fixture.jsonl").user("a package's fixture")
    for _ in range(2):
        memd.call("sources.add", path=str(home / "backup"))
    assert sorted(session["agent"] for session in memd.sessions()) == ["claude", "codex"]
    assert memd.settle()["problems"] == []
    memd.call("sources.remove", path=str(home / "backup"))
    Claude(home, path=home / "backup/later.jsonl").user("too late")
    assert len(memd.sessions()) == 2


def test_a_folder_that_cannot_be_watched_is_named(memd, home):
    with pytest.raises(NotFound, match="nowhere"):
        memd.call("sources.add", path=str(home / "nowhere"))
    with pytest.raises(Invalid, match="absolute"):
        memd.call("sources.add", path="here")


def test_a_project_is_its_repository(memd, home):
    job, hobby = home / "job/api", home / "hobby/api"
    for folder in (home.path, job, hobby):
        home.git(folder, "init")
    home.git(job, "commit", "--allow-empty", "-m", "start")
    for name in ("api-fix", "api-gone"):
        home.git(job, "worktree", "add", home / "job" / name)
    shutil.rmtree(home / "job/api-gone")
    for cwd in (job, job / "web", home / "job/api-fix", home / "job/api-gone/src", job / ".claude/worktrees/x", hobby):
        Claude(home, cwd).user("the flag")
    Claude(home, home / "notes").user("the flag")
    memd.settle()
    asked = (job / "web", hobby, home / "notes/drafts", "hobby/api")
    assert [len(memd.hits("flag", project=str(folder))) for folder in asked] == [5, 1, 1, 1]
    with pytest.raises(Invalid, match="several projects"):
        memd.hits("flag", project="api")


def test_excluded_projects_and_agents_are_never_stored_until_the_setting_goes(memd, home):
    home.configure('[exclude]\nagents = ["codex"]\nprojects = ["~/clients/*", "secret"]')
    Claude(home, home / "clients/acme/src").user("confidential one")
    Claude(home, "/srv/secret").user("confidential two")
    Codex(home).user("confidential three")
    Claude(home, "/srv/secretary").user("public")
    assert (memd.said(), memd.settle()["problems"]) == ([("user", "public")], [])
    with pytest.raises(Denied):
        memd.save("confidential four", project="/srv/secret")
    assert home.files_holding("confidential") == []
    home.configure("")
    assert len(memd.sessions()) == 4


def test_transcripts_are_left_as_they_were(memd, home):
    paths = [Claude(home).user("one").path, Codex(home).user("two").path]
    before = [(path.read_bytes(), path.stat().st_ctime_ns) for path in paths]
    memd.call("reindex")
    assert [(path.read_bytes(), path.stat().st_ctime_ns) for path in paths] == before
    assert {path for path in home.path.rglob("*") if path.is_file()} == set(paths)
