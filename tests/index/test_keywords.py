import os
import signal

import psutil
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from memd.index.analysis import StemCache, terms
from memd.index.tokenizer_process import TokenizerProcess
from memd.text.clean import clean
from memd.text.words import searchable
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
    lexicon = StemCache()
    indexed, own = lexicon.indexed(text).split(), terms(text)
    assert indexed[: len(own)] == own
    assert set(indexed) == set(terms(searchable(text)))
    assert lexicon.indexed(text).split() == indexed


def test_a_phrase_is_found_across_a_word_too_long_to_index(memd):
    memd.save(text := f"digest {'z' * 65} done", "done with the digest")
    assert memd.snippets(f'"{text}"') == [text]


@pytest.mark.no_shortcuts
def test_a_large_batch_reads_as_small_ones_do_even_if_its_process_is_killed(caplog):
    analyst, before = TokenizerProcess(os.environ), psutil.Process().children()
    singly = [found for body in BODIES for found in analyst.analyse([body])]
    assert not analyst.awake and singly[1][0] == "ada" and len(singly[1][1]) == 3
    assert analyst.analyse(BODIES) == singly
    (child,) = set(psutil.Process().children()) - set(before)
    child.send_signal(signal.SIGKILL)
    assert analyst.analyse(BODIES) == analyst.analyse(BODIES) == singly and not analyst.awake
    assert caplog.text.count("its process ended") == 1


@pytest.mark.no_shortcuts
def test_a_backfill_becomes_searchable_unasked_and_leaves_no_process_behind(daemon, home):
    for number in range(100):
        chat = Claude(home)
        chat.write(
            *(
                chat.record("assistant", [{"type": "text", "text": f"batch{number}x {n} " + "filler " * 60}])
                for n in range(100)
            )
        )
    eventually(lambda: len(daemon.hits("batch0x batch99x", limit=1000)) == 200, 120)
    eventually(lambda: not daemon.children())
    assert not any(daemon.call("status")["pending"][name] for name in ("files", "keywords"))
