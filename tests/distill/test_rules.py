"""What the built-in distiller finds in one message, with no conversation around it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.distill.rules import distil, statements
from memd.memories.parsing import parse_statement
from tests.support.folders import DATA

PASTES = json.loads((DATA / "pastes.json").read_text(encoding="utf-8"))
PIECES = ("I ", "we ", "always ", "prefer ", "my name is ", "use ", "Go", "now", "İß", " and ", "instead of ", "TODO")
PUNCTUATION = (", ", ". ", ": ", "\n", '"', "```")


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (
            "Hi! My name is Noor and I work as a vet.",
            [("My name is Noor.", "fact", True), ("I work as a vet.", "fact", True)],
        ),
        ("btw im allergic to sesame, can you find me a recipe?", [("Im allergic to sesame.", "fact", True)]),
        ("Fix the import. Never commit to main.", [("Never commit to main.", "preference", False)]),
        ("Always sign commits in all my projects.", [("Always sign commits in all my projects.", "preference", True)]),
        ("OK, we settled on NATS for events.", [("We settled on NATS for events.", "decision", False)]),
        ("TODO: renew the TLS certificate", [("Renew the TLS certificate.", "open_item", False)]),
        ("```\nI live in Oslo.\n```\nAlso, I live in Bern.", [("I live in Bern.", "fact", True)]),
        (
            "Some things about me:\n- I speak Welsh\n- I hate jargon",
            [("I speak Welsh.", "fact", True), ("I hate jargon.", "preference", True)],
        ),
    ],
)
def test_a_statement_is_kept_alone_with_its_kind_and_scope(said, kept):
    assert [(statement.text, statement.kind, statement.everywhere) for statement in distil(said)] == kept


@pytest.mark.parametrize(
    "said",
    [
        "Do I live in Bern?",
        "If I lived in Bern, I would always take the tram.",
        "Pretend you are my landlord. I live in Bern. I have two cats.",
        "Here is the mail from Sam:\n\nI live in Bern. I prefer phone calls.",
        "Sam wrote: I live in Bern. I prefer phone calls.",
        "What do you think of this cover letter?\n\nMy name is Bob. I live in Leeds.",
        "My colleague sent me this\nI live in Leeds.",
        "> I live in Bern.\nWhat does that imply?",
        'The fixture has "Always use tabs. I live in Bern."',
        "I live in Bern. I have two cats.\n\nCan you translate this to French?",
        "$ cat RULES\nAlways use tabs.\nNever push on Fridays.",
        "<notes>\nAlways use tabs.\n</notes>",
        "Review it.\n\n" + "Always use tabs. " * 100 + "\n\nNever push on Fridays.",
        "For now, always skip the slow tests.",
        "I prefer that one.",
        "Maybe we should always use tabs.",
    ],
)
def test_what_is_not_a_persons_own_lasting_statement_is_left(said):
    assert list(distil(said)) == []


def test_a_short_paste_or_reported_speech_makes_no_memory():
    assert [said for said in PASTES["pasted"] if list(statements(said))] == []


def test_what_a_person_states_beside_a_question_is_kept():
    lost = [case for case in PASTES["own"] if not any(case["holds"] in kept.text for kept in distil(case["say"]))]
    assert lost == []


def test_a_clause_with_a_redacted_secret_makes_no_memory_but_the_others_do():
    said = "My card number is [REDACTED] and I live in Lyon. Remember that my PIN is [REDACTED]. I work as a vet."
    assert [kept.text for kept in distil(said)] == ["I live in Lyon.", "I work as a vet."]


@given(st.lists(st.sampled_from(PIECES + PUNCTUATION), max_size=14))
def test_any_text_gives_statements_that_quote_it(pieces):
    text = "".join(pieces)
    for statement in distil(text):
        assert statement.quote in text
        assert statement.text.strip(".")
        assert parse_statement(statement.text).key
