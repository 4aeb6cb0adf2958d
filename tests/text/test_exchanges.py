"""How prompts and replies are put together as exchanges."""

from memd.text import exchanges
from memd.text.exchanges import Utterance


def conversation(*texts):
    return [Utterance("assistant" if number % 2 else "user", text) for number, text in enumerate(texts)]


def key_texts(messages):
    return [
        [messages[position].text for position in exchange.key_positions()] for exchange in exchanges.split(messages)
    ]


def test_follow_ups_belong_to_their_request_and_a_new_subject_does_not():
    messages = conversation(
        "why is the ledger slow?",
        "It lacks an index on the account. Shall I add one?",
        "yes",
        "The ledger now has an index on the account.",
        "commit",
        "That is now 4f2a9c1 on the ledger branch.",
        "restyle the footer",
        "The footer is grey.",
    )
    assert key_texts(messages) == [
        ["why is the ledger slow?", "The ledger now has an index on the account."],
        ["restyle the footer", "The footer is grey."],
    ]


def test_a_no_that_answers_a_question_corrects_nothing():
    messages = conversation("The oven stays cold.", "Is the clock set?", "No.", "Set the clock, which unlocks it.")
    assert key_texts(messages) == [["The oven stays cold.", "Set the clock, which unlocks it."]]


def test_advice_that_failed_is_not_the_outcome_even_if_nothing_followed():
    messages = conversation("The oven stays cold.", "Replace the fuse.", "That didn't help.", "Sorry to hear that.")
    assert key_texts(messages) == [["The oven stays cold.", "That didn't help."]]
