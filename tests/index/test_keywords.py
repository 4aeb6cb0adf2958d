"""Turning text into the terms of the keyword index."""

import os
import signal

import psutil
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memd.index.analysis import StemCache, terms
from memd.index.tokenizer_process import TokenizerProcess
from memd.text.clean import clean
from memd.text.words import text_to_index
from tests.support.homes import eventually
from tests.support.writers import Claude

PIECES = st.sampled_from(
    [
        *" \t\n\\_.'#+=éßİς迁移\u0301\u0338\u00a0\u2014ﬁ½²",
        "parseHTTP",
        "Running",
        "ies",
        "C++",
        "\\n",
        "y",
        "Y2",
        "x" * 40,
    ]
)
BODIES = [(n % 3 == 0, f"Ada: the tokenStore{n} was migrated. ".encode() * 60) for n in range(200)]


@settings(max_examples=500)
@given(st.lists(PIECES | st.text(max_size=3), max_size=12).map("".join).map(clean))
@example("parseHTTPResponse calls loadUser, then parseHTTPResponse again in C++")
def test_a_text_is_indexed_under_the_terms_that_a_query_for_it_has(text):
    stems = StemCache()
    indexed = stems.index_terms(text).split()
    own = terms(text)
    assert indexed[: len(own)] == own
    assert set(indexed) == set(terms(text_to_index(text)))
    assert stems.index_terms(text).split() == indexed


def test_a_phrase_is_found_across_a_word_too_long_to_index(memd):
    text = f"digest {'z' * 65} done"
    memd.save(text, "done with the digest")
    assert memd.snippets(f'"{text}"') == [text]


@pytest.mark.no_shortcuts
def test_a_large_batch_reads_as_small_ones_do_even_if_its_process_is_killed(caplog):
    tokenizer = TokenizerProcess(os.environ)
    before = psutil.Process().children()
    singly = [found for body in BODIES for found in tokenizer.analyse([body])]
    assert not tokenizer.is_running
    assert singly[1][0] == "ada"
    assert len(singly[1][1]) == 3
    assert tokenizer.analyse(BODIES) == singly
    (child,) = set(psutil.Process().children()) - set(before)
    child.send_signal(signal.SIGKILL)
    assert tokenizer.analyse(BODIES) == tokenizer.analyse(BODIES) == singly
    assert not tokenizer.is_running
    assert caplog.text.count("its process ended") == 1


@pytest.mark.no_shortcuts
@pytest.mark.long
def test_a_backfill_ends_unasked_with_all_searchable_and_no_process_left(daemon, home):
    for number in range(100):
        chat = Claude(home)
        texts = [f"batch{number}x {line} " + "filler " * 60 for line in range(100)]
        chat.write(*(chat.record("assistant", [{"type": "text", "text": text}]) for text in texts))
    eventually(lambda: len(daemon.hits("batch0x batch99x", limit=1000)) == 200, 120)
    eventually(lambda: not daemon.children())
    assert not any(daemon.call("status")["pending"][name] for name in ("files", "keywords"))
