"""Transcripts that are half written, damaged, oversized or saved in another way."""

import codecs
import json

import pytest

from memd.ingest import jsonl, report
from memd.text.clean import MESSAGE_CHARS, TOOL_CHARS
from tests.support.reading import read_file, said_in
from tests.support.writers import Claude


def line(chat, text):
    return json.dumps(chat.record("user", text), ensure_ascii=False).encode() + b"\n"


def problems_of(path):
    return report.file_problems({str(path): read_file(path).cursor})


def test_a_line_is_read_as_soon_as_its_record_is_whole(memd, home):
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
class TestABadRecord:
    def test_costs_only_itself(self, home, bad):
        chat = Claude(home).user("before").write(bad).user("after")
        assert [text for _, text in said_in(chat.path)] == ["before", "after"]

    def test_is_reported_with_its_line(self, home, bad):
        chat = Claude(home).user("before").write(bad).user("after")
        (problem,) = problems_of(chat.path)
        assert problem["path"] == str(chat.path)
        assert "line 2" in problem["reason"]


def test_a_record_written_onto_a_crashed_one_is_saved(home):
    chat = Claude(home)
    chat.write(line(chat, "lost in the crash")[:50]).user("after the crash")
    assert said_in(chat.path) == [("user", "after the crash")]


@pytest.fixture
def record_limit(monkeypatch):
    """A limit of 1 MiB, which shows the same as the real one for less work."""
    assert jsonl.MAX_RECORD_BYTES == 64 * 2**20
    monkeypatch.setattr(jsonl, "MAX_RECORD_BYTES", 2**20)
    return 2**20


def test_a_record_just_within_the_limit_keeps_both_ends_of_its_output(home, record_limit):
    chat = Claude(home).tool("Bash", {}, "opening " + "x" * (record_limit - 1000) + " closing")
    _, (_, output) = said_in(chat.path)
    assert output.startswith("opening")
    assert output.endswith("closing")
    assert len(output) < TOOL_CHARS + 100


def test_a_record_past_the_limit_is_skipped_with_a_report(home, record_limit):
    chat = Claude(home).user("before").user("y" * record_limit).user("after")
    assert [text for _, text in said_in(chat.path)] == ["before", "after"]
    assert "line 2 is longer than 1 MiB" in problems_of(chat.path)[0]["reason"]


def test_a_long_prompt_keeps_both_ends(home):
    chat = Claude(home).user("alpha " + "word " * (MESSAGE_CHARS // 4) + "omega")
    ((_, prompt),) = said_in(chat.path)
    assert prompt.startswith("alpha")
    assert prompt.endswith("omega")
    assert "characters left out" in prompt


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
def test_a_resaved_file_reads_like_the_clean_one(home, saved):
    chat = Claude(home).user("café “crème”").assistant("Voilà.")
    chat.path.write_bytes(saved(chat.path.read_text()))
    assert said_in(chat.path) == [("user", "café “crème”"), ("assistant", "Voilà.")]
    assert problems_of(chat.path) == []


@pytest.mark.parametrize("stray", [b"\xff", b"\xe9", b"\x81", b"\xe2\x80"])
def test_a_stray_byte_loses_no_message_and_spoils_no_other_line(home, stray):
    chat = Claude(home).user("naïve")
    chat.write(line(chat, "beforeSTRAY after").replace(b"STRAY", stray))
    (_, first), (_, second) = said_in(chat.path)
    assert (first, second[:6], second[-5:]) == ("naïve", "before", "after")


def test_odd_characters_are_made_harmless(home):
    chat = Claude(home)
    chat.write(line(chat, "half HALF, \x1b[31mred\x1b[0m\x00 and a\u2028break").replace(b"HALF", b"\\ud83d"))
    assert said_in(chat.path) == [("user", "half \ufffd, red and a\u2028break")]


def test_an_unknown_format_is_reported_but_an_empty_session_is_not(memd, home):
    strange = Claude(home).write(*[{"kind": "utterance"}] * 5)
    Claude(home).write(b"")
    Claude(home).write({"type": "file-history-snapshot"}, {"type": "summary", "summary": "Elsewhere"})
    (problem,) = memd.settle()["problems"]
    assert problem["path"] == str(strange.path)
    assert "0 messages read" in problem["reason"]
