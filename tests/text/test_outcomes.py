"""What an agent decided, promised or completed, picked from a conversation."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.text import outcomes
from memd.text.exchanges import Utterance

BOOKED = ["Book me a table on Monday.", "Booked for Monday at 19:00. Your reference is TB-551."]


def conversation(*texts):
    """Return the messages of a user and an agent who take turns."""
    return [Utterance(("user", "assistant")[number % 2], text) for number, text in enumerate(texts)]


def told(*texts):
    messages = conversation(*texts)
    return [outcome.text(messages) for outcome in outcomes.pick(messages)]


def test_the_fix_that_worked_is_kept_without_questions_failed_advice_or_thanks():
    assert told(
        *("My kettle trips the fuse.", "Sorry to hear that. Which socket is it in?"),
        *("The one by the sink.", "Try another socket. Does that help?"),
        *("No luck.", "Could you try drying the base overnight?"),
        *("That worked, thanks!", "Glad to help. Have a nice day!"),
    ) == ["Could you try drying the base overnight?"]


def test_a_promise_is_kept_but_not_narration():
    reply = "Let me check. I'll look at the order. I'll ring the depot and write to you by noon."
    assert told("Where is my sofa?", reply) == ["I'll ring the depot and write to you by noon."]


@pytest.mark.parametrize(
    "change",
    ["Actually, Sunday is better.", "Can we do Sunday instead?", "Please move the table to Sunday.", "Oops, Sunday."],
)
def test_after_a_change_of_mind_only_the_reference_of_the_first_outcome_is_left(change):
    assert told(*BOOKED, change, "Moved to Sunday at 18:30.") == [
        "Your reference is TB-551.",
        "Moved to Sunday at 18:30.",
    ]


def test_a_new_reference_replaces_the_old_one():
    assert told(*BOOKED, "Make it Sunday.", "Rebooked for Sunday as TB-560.") == ["Rebooked for Sunday as TB-560."]


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("Actually, can you also book a taxi?", "A taxi is booked for 18:30."),
        ("Wait, when does the kitchen close?", "It closes at 22:00."),
        ("Can we do Sunday instead?", "I'm afraid Sunday is full."),
        ("Please change my email to jo@example.org.", "I've changed it to jo@example.org."),
        ("I still have no confirmation.", "I've sent it again."),
    ],
)
def test_another_request_a_question_or_a_refused_change_takes_nothing_back(prompt, reply):
    assert told(*BOOKED, prompt, reply) == [BOOKED[1], reply]


def test_an_offer_counts_once_it_is_taken_up():
    offer = ["It is too dear.", "I can take 20% off. Shall I?"]
    assert told(*offer, "Yes please.", "Done.") == [offer[1]]
    assert told(*offer, "No, close the account.", "The account is closed.") == ["The account is closed."]


def test_between_tool_calls_a_decision_counts_but_not_an_intention():
    replies = ["I'll refund the order.", "The March file is corrupt, so I'm skipping it.", "Loaded 11 files."]
    messages = [Utterance("user", "Load the files."), *(Utterance("assistant", reply) for reply in replies)]
    assert [outcome.text(messages) for outcome in outcomes.pick(messages)] == replies[1:]


def test_a_job_that_runs_again_changes_nothing_that_it_decided_before():
    runs = ["Updated 40 prices worth £300. I skipped the broken Lyon file.", "Updated 42 prices worth £310."]
    nights = [outcomes.read(conversation("Update the prices.", reply)) for reply in runs]
    outcomes.apply_later_changes(nights)
    assert [night.outcomes[0].text(night.messages) for night in nights] == runs


def test_a_later_conversation_changes_only_what_it_is_about():
    first = outcomes.read(conversation(*BOOKED))
    other = outcomes.read(conversation("Send me the menu.", "I've sent the menu for Monday."))
    change = outcomes.read(conversation("Please move my table to Friday.", "Your table has been moved to Friday."))
    outcomes.apply_later_changes([first, other, change])
    assert [outcome.text(first.messages) for outcome in first.outcomes] == [
        "Booked … at 19:00. Your reference is TB-551."
    ]
    assert outcomes.quote(BOOKED[0], first.still_said(0)) == "Book me a table"
    assert not other.withdrawn


SAMPLES = [
    *BOOKED,
    "Make it Sunday.",
    "No luck.",
    "That worked.",
    "Shall I?",
    "Yes",
    "Done.",
    "Try again.",
    " ",
    "Moved.",
]


@given(st.lists(st.tuples(st.sampled_from(["user", "assistant", "tool", "outcome"]), st.sampled_from(SAMPLES))))
def test_an_outcome_is_only_ever_the_agents_words(pairs):
    messages = [Utterance(*pair) for pair in pairs]
    conversations = [outcomes.read(messages), outcomes.read(messages)]
    outcomes.apply_later_changes(conversations)
    for outcome in conversations[0].outcomes:
        assert messages[outcome.reply].role in ("assistant", "outcome")
        assert all(part in messages[outcome.reply].text for part in outcome.text(messages).split(" … "))
