"""The part of a long message that a hit shows."""

import random
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from memd.text.passages import OVERLAP_CHARS, spans


def test_the_snippet_is_centred_on_the_rare_words(memd):
    filler = "The server answered the request as usual. " * 40
    memd.save(*["the server is up"] * 20, f"{filler}Then the server's certificate expired. {filler}")
    hit = memd.hits("server certificate expiry expired")[0]
    assert 100 < hit["snippet"].index("certificate") < 220
    assert len(hit["snippet"]) < 350
    assert {"certificate", "expired", "server"} == {hit["snippet"][low:high] for low, high in hit["highlights"]}


def test_every_phrase_of_a_long_message_is_highlighted_in_its_snippet(memd):
    pick = random.Random(1)
    words = ["".join(pick.choices("bcdfgaeiou", k=pick.randint(3, 9))) for _ in range(1200)]
    memd.save(" ".join(words))
    for start in range(0, 1150, 23):
        phrase = " ".join(words[start : start + pick.choice([2, 7, 45])])
        (hit,) = memd.hits(f'"{phrase}"')
        assert phrase in [hit["snippet"][low:high] for low, high in hit["highlights"]]


@given(st.text("ab .\n", min_size=1, max_size=30), st.integers(1, 400))
def test_overlapping_passages_cover_a_text(piece, times):
    cuts = spans(piece * times)
    assert cuts[0][0] == 0
    assert cuts[-1][1] == len(piece) * times
    for (start, end), (next_start, _) in pairwise(cuts):
        assert start < next_start <= end - OVERLAP_CHARS
