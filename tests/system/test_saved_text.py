import pytest

from memd.errors import Invalid
from memd.system.saved_text import decode_saved


@pytest.mark.parametrize("text", ["", "é", "Ã©", "日本語", "😀", "x\0y", "\x1b[1m ÿ þ ¿¿¿ ±±", "# coding: latin-1\né"])
def test_valid_utf8_is_read_as_utf8_however_short_or_odd(text):
    assert decode_saved(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["é", "café", "“hi” costs €5"])
def test_short_text_is_read_in_each_likely_encoding(text, encoding):
    assert decode_saved(text.encode(encoding)) == text


def test_every_line_end_becomes_a_newline():
    assert decode_saved(b"a\r\nb\rc\n") == "a\nb\nc\n"


def test_bytes_that_are_not_text_are_refused_with_a_remedy():
    with pytest.raises(Invalid, match="Save it as UTF-8"):
        decode_saved(b"\x81\x8d\xff")
