"""Text that can make a parser fail or never end. tests/bench/fuzz.py and linear.py look for more."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.connect import jsonc
from memd.distill.rules import distil
from memd.ingest.markdown_notes import markdown_notes
from memd.memories.parsing import parse_statement
from memd.text.clean import clean


@pytest.mark.timeout(30)
@pytest.mark.parametrize("lead", ["we ", "i became "])
def test_a_run_of_adverbs_does_not_hang_the_distiller(lead):
    text = lead + "only " * 80 + "x"
    assert list(distil(text)) == []
    assert parse_statement(text)


def test_json_that_can_be_read_can_be_edited():
    assert jsonc.put('{"a": [NaN, -Infinity]}', ["b"], 1) == '{"a": [NaN, -Infinity], "b": 1}'


def test_a_run_of_accents_loses_none():
    assert len(clean("q" + "\u0301\u0316" * 100_000)) == 200_001


def test_a_markdown_item_gets_only_the_start_of_a_huge_heading():
    (note,) = markdown_notes("# Never " + "x" * 10**6 + "\n- one\ntwo\nthree")
    text = note["values"][0]["text"]
    assert text.endswith("x: one two three")
    assert len(text) < 1100


@given(
    st.text(
        st.sampled_from("ae\n\r\x1b\x85é→\u0301\u0338\u1100\u1161\u0b47\u0b3e\u212b\u202e\ud800 ") | st.characters()
    )
)
def test_cleaned_text_is_composed_and_has_no_control_character(text):
    cleaned = clean(text)
    assert not any(character in cleaned for character in "\r\x1b\x85\u202e\ud800")
    if text.isprintable():
        assert cleaned == unicodedata.normalize("NFC", text)
