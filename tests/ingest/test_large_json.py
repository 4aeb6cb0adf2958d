"""Huge lists of numbers in a transcript are read as text, and all else as it is."""

import io
import json
import random
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.ingest import jsonl, large_json, tool_calls
from tests.support.writers import Claude

NUMBERS = list(range(300_000))


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize("as_string", [False, True])
def test_a_call_with_a_huge_list_keeps_both_its_ends_and_its_other_arguments(memd, home, as_string, repeats):
    arguments = {"title": "tides", "values": NUMBERS * repeats, "unit": "cm"}
    Claude(home).tool("plot", json.dumps(arguments) if as_string else arguments, "drawn")
    (_, call), (_, result) = memd.said()
    assert call.startswith("plot\ntitle: tides\nvalues: 0 1 2 3 ")
    assert call.endswith(" 299998 299999\nunit: cm")
    assert call.count("characters left out") == 1
    assert result == "drawn"


def test_a_flat_list_of_numbers_has_the_text_that_it_would_have_if_parsed():
    pick = random.Random(1)
    value = {"data": [pick.choice([pick.randint(-9, 10**6), pick.random()]) for _ in range(150_000)]}
    decoded = large_json.decode(json.dumps(value).encode())
    assert isinstance(decoded["data"], str)
    assert tool_calls.as_text(decoded) == tool_calls.as_text(value)


def test_rows_of_numbers_keep_their_columns_names():
    rows = [{"day": number, "level": None} for number in range(60_000)]
    assert large_json.decode(json.dumps({"rows": rows}).encode())["rows"].startswith("day:0 level:null day:1 ")


@pytest.mark.parametrize("value", [NUMBERS, {"mixed": [*NUMBERS, "a word"]}, {"csv": "1,2," * 300_000}])
def test_other_large_values_are_parsed_whole(value):
    assert large_json.decode(json.dumps(value).encode()) == value


@pytest.mark.parametrize("odd", [float("nan"), "half an emoji \ud83d"])
def test_large_arguments_that_only_the_lenient_parser_takes_are_parsed(odd):
    arguments = json.dumps({"command": "plot\ntides", "odd": odd, "csv": "1 2 " * 300_000})
    assert tool_calls.parse_arguments(arguments)["command"] == "plot\ntides"


@given(st.lists(st.sampled_from([b"a", b"bcd", b"\n"])).map(b"".join), st.integers(1, 12))
def test_lines_that_are_read_in_pieces_are_those_of_readline(content, limit):
    plain, in_pieces = io.BytesIO(content), io.BytesIO(content)
    with patch.object(jsonl, "_CHUNK_BYTES", 4):
        assert list(iter(lambda: jsonl._read_line(in_pieces, limit), b"")) == list(
            iter(lambda: plain.readline(limit), b"")
        )
