"""What the commands write to a terminal."""

from tests.support.homes import MEMD
from tests.support.pty_session import run_on_terminal
from tests.support.writers import Claude


def test_no_color_turns_the_styles_off(chat):
    assert "\x1b" not in run_on_terminal([MEMD, "search", "stale"], NO_COLOR="1")


def test_transcripts_cannot_drive_the_terminal(home):
    evil = "\x1b]0;owned\x07\x1b[2J\x9b2J"
    chat = Claude(home, path=home / f".claude/projects/-a/x{evil}.jsonl", cwd=f"/srv/{evil}").user(f"trap {evil}")
    chat.write({"type": "custom-title", "customTitle": evil}, b"broken\n")
    session = home.json("sessions")["sessions"][0]["id"]
    for words in (["search", "trap"], ["sessions"], ["show", session], ["status"]):
        shown = run_on_terminal([MEMD, *words], NO_COLOR="1")
        assert shown.strip()
        assert not {"\x1b", "\x07", "\x9b"} & set(shown)
