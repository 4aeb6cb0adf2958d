import os
import pty
import subprocess

import pytest

from tests.support.homes import MEMD
from tests.support.writers import Claude, Codex


def on_terminal(*words, **env):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [MEMD, *words], stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm", **env}
    ):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as screen:
            try:
                while piece := screen.read(4096):
                    shown += piece
            except OSError:
                pass
    return shown.decode()


def test_a_first_run_shows_progress_and_then_finds_the_oldest_message(home):
    os.utime(Claude(home).user("the very first lighthouse").path, (1, 1))
    for _ in range(40):
        chat = Claude(home)
        chat.write(*(chat.record("user", "filler " * 50) for _ in range(300)))
    shown = on_terminal("search", "lighthouse")
    assert "Indexing" in shown and "\x1b[1;33mlighthouse\x1b[0m" in shown


def test_with_no_sessions_it_says_where_it_looked(home):
    done = home.cli("search", "anything")
    assert (done.returncode, done.stdout) == (0, "")
    assert "~/.claude/projects" in done.stderr and "memd watch" in done.stderr


def test_searching_listing_and_reading(home):
    chat = Claude(home).user("why does --force fail?").tool("Bash", {"command": "make"}, "step\n" * 50 + "last step")
    chat.assistant("A stale lock.")
    Codex(home, "/home/dev/web").user("stale styles")

    plain = home.cli("search", "stale", "--agent", "claude", "lock").stdout
    (hit,) = home.json("search", "stale", "--project", "api")["hits"]
    assert plain.startswith(f"{hit['session'][:8]} {hit['id'][:8]}  2026-03-01") and "\x1b" not in plain
    assert "why does" in home.cli("search", "--force").stdout
    assert "why does" in home.cli("search", "-name", "fail", "-n", 5).stdout
    assert "Did you mean --since" in home.cli("search", "stale", "--sinse", "7d").stderr
    assert "Nothing matches 'stale' with --until 2020" in home.cli("search", "stale", "--until", "2020").stderr
    assert "No session has the agent 'cloud'" in home.cli("search", "stale", "--agent", "cloud").stderr
    assert "\x1b" not in on_terminal("search", "stale", NO_COLOR="1")

    assert [line.split()[3] for line in home.cli("sessions").stdout.splitlines()[1:]] == ["codex", "claude"]
    shown = home.cli("show", hit["session"][:6]).stdout
    assert "→ Bash command: make" in shown and "48 more lines" in shown and "A stale lock." in shown
    assert "last step" in home.cli("show", chat.id, "--full").stdout
    assert [m["text"] for m in home.json("show", chat.id, hit["id"][:8], "-n", 1)["messages"]] == ["A stale lock."]
    missing = home.cli("show", "ffff0000")
    assert (missing.returncode, missing.stderr) == (1, "memd: There is no session 'ffff0000'.\n")


def test_transcripts_cannot_drive_the_terminal(home):
    evil = "\x1b]0;owned\x07\x1b[2J\x9b2J"
    chat = Claude(home, path=home / f".claude/projects/-a/x{evil}.jsonl", cwd=f"/srv/{evil}").user(f"trap {evil}")
    chat.write({"type": "custom-title", "customTitle": evil}, b"broken\n")
    session = home.json("sessions")["sessions"][0]["id"]
    for words in (["search", "trap"], ["sessions"], ["show", session], ["status"]):
        shown = on_terminal(*words, NO_COLOR="1")
        assert shown.strip() and not {"\x1b", "\x07", "\x9b"} & set(shown)


def test_resume_prints_in_a_pipe_and_runs_on_a_terminal(home):
    folder, fake = home / "it's $here", home / "bin/claude"
    folder.mkdir()
    fake.parent.mkdir()
    fake.write_text('#!/bin/sh\necho "ran $* in $(pwd)"\n')
    fake.chmod(0o755)
    chat, path = Claude(home, folder).user("hello"), str(fake.parent)
    expected = f"ran --resume {chat.id} in {folder}"
    printed = home.cli("resume", chat.id[:8]).stdout
    assert (
        subprocess.run(["/bin/sh", "-c", printed], env={"PATH": path}, capture_output=True, text=True).stdout.strip()
        == expected
    )
    assert expected in on_terminal("resume", chat.id, PATH=path)
    assert "Cannot run claude" in on_terminal("resume", chat.id, PATH=str(home.tmp))


def test_resume_passes_no_option_from_a_file_name(home):
    Claude(home, name="--dangerously-skip-permissions").user("hello")
    done = home.cli("resume", home.json("sessions")["sessions"][0]["id"])
    assert (done.returncode, done.stdout) == (1, "")


def test_watching_and_unwatching(home):
    Claude(home, path=home / "old/chat.jsonl").user("from a backup")
    assert home.cli("watch", "old").stdout == "Watching ~/old: 1 message in 1 file.\n"
    assert "~/old" in home.cli("sources").stdout
    assert home.cli("unwatch", "old/").returncode == 0
    assert "~/old" not in home.cli("sources").stdout
    assert home.json("reindex")["messages"] == 1
    assert "not a folder that was added" in home.cli("unwatch", "old").stderr


def test_bash_completes_commands_and_options(home):
    script = home.cli("completion", "bash").stdout
    ask = 'COMP_WORDS=(memd {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _shtab_memd; echo "${{COMPREPLY[@]}}"'
    for typed, offered in (("unw", "unwatch"), ("search --sin", "--since")):
        done = subprocess.run(["bash", "-c", f"{script}\n{ask.format(typed)}"], capture_output=True, text=True)
        assert done.stdout.strip() == offered


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_script(home, shell):
    assert "reindex" in home.cli("completion", shell).stdout
