"""The store holds everything, so the keyword index can always be made again from it."""

import shutil

import pytest


def fill_with_junk(index, earlier_index):
    for path in index.glob("*/*"):
        path.write_bytes(b"junk")


def flip_one_bit(index, earlier_index):
    for path in index.glob("*/*.idx"):
        content = bytearray(path.read_bytes())
        content[0] ^= 1
        path.write_bytes(content)


def delete(index, earlier_index):
    shutil.rmtree(index)


def put_earlier_index_back(index, earlier_index):
    shutil.rmtree(index)
    shutil.copytree(earlier_index, index)


def save_then_stop(memd, text):
    memd.save(text)
    memd.settle()
    memd.stop()


@pytest.mark.parametrize("harm", [fill_with_junk, flip_one_bit, delete, put_earlier_index_back])
@pytest.mark.long_cases
def test_the_keyword_index_is_rebuilt_or_caught_up_from_the_store(memd, home, harm):
    index = home.data / "keywords"
    save_then_stop(memd, "first entry")
    earlier_index = shutil.copytree(index, home.tmp / "earlier")
    save_then_stop(memd, "second entry")
    harm(index, earlier_index)
    assert sorted(memd.snippets("entry")) == ["first entry", "second entry"]
