"""What tests/bench/fuzz.py and tests/bench/linear.py have found."""

import json

import pytest

from memd.connect import jsonc
from memd.distill.rules import distil
from memd.memories.compare import parse_statement
from memd.text.clean import clean
from memd.transfer.markdown import markdown_notes
from tests.support.writers import Claude, Codex


def escaped(record):
    return json.dumps(record).encode() + b"\n"


def test_an_odd_value_that_a_reader_keeps_for_later_sinks_neither_its_file_nor_the_others(memd, home):
    chat = Claude(home)
    chat.write(escaped(chat.record("user", "kept one", cwd="/a\ud83d")))
    Claude(home).write({"type": "summary", "summary": "a", "leafUuid": []}).user("kept two")
    Codex(home, source={"subagent": "review"}, parent_thread_id=7).user("kept three")
    call = {"type": "tool_use", "id": "\ud83d", "name": "mcp__memd__search", "input": {}}
    chat.write(escaped(chat.record("assistant", [call])))
    memd.settle()
    assert len(memd.hits("kept")) == 3


@pytest.mark.parametrize("lead", ["we ", "i became "])
def test_a_run_of_adverbs_is_read_at_once(lead):
    text = lead + "only " * 80 + "x"
    assert list(distil(text)) == [] and parse_statement(text)


def test_json_that_can_be_read_can_be_edited():
    assert jsonc.put('{"a": [NaN, -Infinity]}', ["b"], 1) == '{"a": [NaN, -Infinity], "b": 1}'


def test_a_run_of_accents_loses_none():
    assert len(clean("q" + "\u0301\u0316" * 100_000)) == 200_001


def test_a_markdown_item_keeps_its_lines_and_repeats_only_the_start_of_a_huge_heading():
    (note,) = markdown_notes("# Never " + "x" * 10**6 + "\n- one\ntwo\nthree")
    assert note["values"][0]["text"].endswith("x: one two three") and len(note["values"][0]["text"]) < 1100


def test_many_quoted_headings_in_one_code_block_are_one_session(memd, home):
    heading = "# aider chat started at 2026-03-01 10:00:00\n"
    later = "# aider chat started at 2026-03-02 10:00:00\n\n#### next day  \n\nDone.\n"
    (folder := home / "app").mkdir()
    text = f"{heading}\n#### show the log  \n\n```\n{heading * 20_000}```\n\n{later}"
    (folder / ".aider.chat.history.md").write_text(text)
    memd.call("sources.add", path=str(folder))
    assert [each["title"] for each in memd.sessions()] == ["next day", "show the log"]
