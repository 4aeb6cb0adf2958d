"""What holds for any text: redacting twice changes nothing, random passwords go, and the work stays linear."""

import random
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memd.text.redact import GENERATIONS, MARKER, redact
from memd.text.redact.finder import HOLE, FinderSet
from tests.support import passwords

RULES = GENERATIONS[1].rules
SAMPLES = [rule.sample.replace(HOLE, rule.secret) for rule in RULES]
PIECES = [piece for rule in RULES for piece in (*rule.sample.split(HOLE), rule.secret)]
PIECES += [MARKER, "password", "é", "密", *" \n\t\"'`\\=:,;@/|[]{}<>"]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=400)
@given(texts)
def test_redacting_a_redacted_text_changes_nothing(text):
    redacted = redact(text)
    assert redact(redacted) == redacted


@given(texts)
def test_a_text_that_the_first_release_stored_ends_as_a_new_one_does(text):
    assert redact(redact(text, 1)) == redact(text)


@given(st.text(st.characters(min_codepoint=128, codec="utf-8"), max_size=20), st.sampled_from(SAMPLES))
def test_characters_of_several_bytes_do_not_shift_what_is_redacted(noise, sample):
    assert redact(f"{noise}\n\n. \n{sample}") == f"{noise}\n\n" + redact(f". \n{sample}")


def test_a_marker_does_not_spread_to_the_settings_before_it():
    unclosed = 'SHOP_KEY="' * 400
    redacted = redact(f'{unclosed}{RULES[0].secret}"')
    assert redacted.count("SHOP_KEY") > 350
    assert redact(redacted) == redacted


def test_blank_lines_in_a_kubernetes_secret_cause_no_backtracking():
    # A pattern that tried each way to divide this much white space would never finish.
    manifest = '{"kind": "Secret", "data": {' + "\n " * 200 + "}}"
    assert redact(manifest) == manifest


def test_the_hints_hide_no_secret_from_the_rules():
    without_hints = FinderSet([rule._replace(hint="") for rule in RULES])
    for sample in SAMPLES:
        assert GENERATIONS[1].apply(sample.encode()) == without_hints.apply(sample.encode())


@pytest.mark.parametrize("alphabet", passwords.ALPHABETS)
@pytest.mark.long_cases
def test_hardly_any_random_password_survives_in_a_usual_place(alphabet):
    # With every sign allowed, some passwords hold what ends a value in the place where they stand.
    most = 0.03 if alphabet == "all of ASCII" else 0.01
    for length in passwords.LENGTHS:
        tried = list(passwords.in_positions(passwords.ALPHABETS[alphabet], length, 30))
        survivors = [text for text, password in tried if passwords.survives(password, redact(text))]
        assert len(survivors) <= most * len(tried), survivors


@pytest.fixture(params=[" ", "\n", ", ", ', "n": ', "\nn: "])
def table_of_numbers(request):
    pick = random.Random(1)
    numbers = [pick.randrange(10**digits) for digits in (3, 4, 4, 4, 4, 9, 16, 18) * 100]
    return request.param.join(map(str, numbers * 10))


def test_a_long_table_of_numbers_is_kept(table_of_numbers):
    assert redact(table_of_numbers) == table_of_numbers


def test_a_long_table_of_numbers_is_one_cue_to_a_rule_and_not_thousands(table_of_numbers):
    for rule in RULES:
        reader = Mock(wraps=rule.read)
        FinderSet([rule._replace(read=reader)]).apply(table_of_numbers.encode())
        assert reader.call_count <= 1, rule.name
