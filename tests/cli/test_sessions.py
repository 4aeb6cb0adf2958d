"""`memd sessions` and `memd show`."""


def test_sessions_are_listed_newest_first(home, chat):
    _heading, *rows = home.cli("sessions").stdout.splitlines()
    assert [row.split()[3] for row in rows] == ["codex", "claude"]


def test_tools_are_shortened_unless_the_full_text_is_asked_for(home, chat):
    session = home.json("show", chat.id)["session"]
    shown = home.cli("show", session["id"][:6]).stdout
    assert "→ Bash command: make" in shown
    assert "48 more lines" in shown
    assert "A stale lock." in shown
    assert "last step" in home.cli("show", chat.id, "--full").stdout


def test_one_message_is_shown_by_the_start_of_its_id(home, daemon, chat):
    (hit,) = daemon.hits("lock")
    (message,) = home.json("show", chat.id, hit["id"][:8], "-n", 1)["messages"]
    assert message["text"] == "A stale lock."


def test_an_unknown_session_is_an_error(home):
    done = home.cli("show", "ffff0000")
    assert (done.returncode, done.stderr) == (1, "memd: There is no session 'ffff0000'.\n")
