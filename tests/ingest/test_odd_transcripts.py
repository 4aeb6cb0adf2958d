"""Transcripts with values that no agent should write. tests/bench/fuzz.py and linear.py look for more."""

import json

from tests.support.writers import Claude, Codex


def as_ascii_line(record):
    """Return a record's line. It can hold half of a surrogate pair, which UTF-8 cannot."""
    return json.dumps(record).encode() + b"\n"


def test_an_odd_value_that_a_reader_keeps_for_later_sinks_neither_its_file_nor_the_others(memd, home):
    chat = Claude(home)
    chat.write(as_ascii_line(chat.record("user", "kept one", cwd="/a\ud83d")))
    Claude(home).write({"type": "summary", "summary": "a", "leafUuid": []}).user("kept two")
    Codex(home, source={"subagent": "review"}, parent_thread_id=7).user("kept three")
    call = {"type": "tool_use", "id": "\ud83d", "name": "mcp__memd__search", "input": {}}
    chat.write(as_ascii_line(chat.record("assistant", [call])))
    memd.settle()
    assert len(memd.hits("kept")) == 3


def test_many_quoted_headings_in_one_code_block_are_one_session(memd, home):
    heading = "# aider chat started at 2026-03-01 10:00:00\n"
    later = "# aider chat started at 2026-03-02 10:00:00\n\n#### next day  \n\nDone.\n"
    folder = home / "app"
    folder.mkdir()
    text = f"{heading}\n#### show the log  \n\n```\n{heading * 20_000}```\n\n{later}"
    (folder / ".aider.chat.history.md").write_text(text)
    memd.call("sources.add", path=str(folder))
    assert [session["title"] for session in memd.sessions()] == ["next day", "show the log"]
