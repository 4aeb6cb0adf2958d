"""Telling the sentences that make a statement again, or give it away, from those that only share words with it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.forget.restatements import Wording, erase_spans

BUYER = "The buyer is Kestrel Holdings."


@pytest.mark.parametrize(
    ("statement", "restating", "unrelated"),
    [
        (
            BUYER,
            ["As agreed, THE BUYER IS\nKESTREL holdings.", "Kestrel Holdings is the buyer.", "buyer: Kestrel Holdings"],
            ["The buyer page needs a title.", "A kestrel is a falcon.", "Ask the buyer. Kestrel Holdings can wait."],
        ),
        (
            "I live in Bern.",
            ["Since you live in Bern, take the tram.", "The user lives in Bern.", "Lives in Bern"],
            ["Your sister lives in Bern.", "The live demo in Bern is on Friday.", "Bern is a city."],
        ),
        (
            "We always use pnpm in this repo.",
            ["You always use pnpm here."],
            ["I ran pnpm install.", "I will use pnpm to add it.", "Always check the repo."],
        ),
        (
            "Never commit to main.",
            ["I won't commit to main.", "Rule: do not commit to main."],
            ["I committed to main.", "The main function never returns.", "Do not forget the commit on main."],
        ),
        ("I prefer dark mode.", ["You prefer dark mode."], ["Added a dark mode toggle."]),
        ("My editor is Helix.", ["Helix is your editor.", "Editor: Helix"], ["The editor shows a helix."]),
        (
            "Our staging database is on port 5433, because 5432 is taken.",
            ["STAGING_DATABASE_PORT=5433"],
            ["The staging database is on port 6543.", "Port 5433 is free."],
        ),
        ("买家是红隼控股", ["记住买家是红隼控股。"], ["买家页面需要标题。"]),
    ],
)
def test_only_a_sentence_that_makes_the_statement_counts_as_restating_it(statement, restating, unrelated):
    wording = Wording(statement)
    for sentence in restating:
        text = f"First this.\n- {sentence}\n\nThen that."
        assert erase_spans(text, wording.restatements(text)) == "First this.\n- [forgotten]\n\nThen that."
    assert [text for text in unrelated if wording.restatements(text)] == []


@pytest.mark.parametrize(
    ("statement", "beside", "reply", "left"),
    [
        (BUYER, "", "Got it, Kestrel is buying. Hold on.", "[forgotten] Hold on."),
        (BUYER, "", "Kestrel it is. The buyer page is next.", "[forgotten] The buyer page is next."),
        ("Kestrel is the buyer.", "", "Kestrel it is. The buyer page is next.", "[forgotten] The buyer page is next."),
        ("My daughter Mia is allergic to sesame.", "", "I will keep sesame out. And?", "[forgotten] And?"),
        ("Always use pnpm instead of npm.", "From now on,", "**Will do**: pnpm it is. Done.", "[forgotten] Done."),
        ("I work as a vet.", "Can you fix the login bug?", "A vet, nice! It is fixed.", "[forgotten] It is fixed."),
        ("the buyer is kestrel", "", "Fine, so Kestrel signs.", "[forgotten]"),
        ("I am allergic to sesame.", "", "No sesame then. What else?", "[forgotten] What else?"),
    ],
)
def test_the_answer_loses_what_gives_the_statement_away(statement, beside, reply, left):
    assert erase_spans(reply, Wording(statement, beside).mentions(reply)) == left


@pytest.mark.parametrize(
    ("statement", "beside", "reply"),
    [
        ("Never commit to main.", "Where is the entry point?", "It is main in app.py."),
        ("I live in Bern.", "What is on in Bern?", "Bern has a fair."),
        ("Our guide is docs/setup/local-install.md", "Fix the typos.", "I edited docs/setup/local-install.md"),
        ("We track the changed files of each checkpoint in one table.", "", "// Files are sorted"),
    ],
)
def test_an_answer_that_only_shares_words_with_the_statement_stays(statement, beside, reply):
    assert erase_spans(reply, Wording(statement, beside).mentions(reply)) == reply


_PLAIN = st.lists(
    st.sampled_from(["the", "buyer", "is", "page", "holdings", "Noted", ".", "\n", ":", "é"]), max_size=12
)


@given(_PLAIN.map(" ".join), _PLAIN.map(" ".join), st.sampled_from([str.upper, str.lower]), st.sampled_from(" \n"))
def test_a_restatement_goes_wherever_it_stands(before, after, case, gap):
    wording = Wording(BUYER)
    text = f"{before} {case(BUYER).replace(' ', gap)} {after}"
    assert "kestrel" not in erase_spans(text, wording.restatements(text)).lower()


@given(_PLAIN.map(" ".join), _PLAIN.map(" ".join))
def test_a_text_without_the_statements_name_restates_nothing(before, after):
    assert Wording(BUYER).restatements(f"{before} {after}") == []
