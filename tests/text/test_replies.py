"""Finding what a reply has to say."""

import pytest

from memd.text import replies


@pytest.mark.parametrize(
    "reply",
    [
        "Let me look at the tax module.",
        "Good, that compiles. Now the schema:",
        "Committed as `4f2a9c1`. All 212 tests pass.",
        "Pushed to origin.",
        "You're welcome! Is there anything else I can do?",
        "Happy to help, have a good day.",
        "Sorry to hear that. Which model do you have?",
        "OK.",
        "Added.",
    ],
)
def test_narration_receipts_and_pleasantries_are_no_outcome(reply):
    assert not replies.is_outcome(reply)


@pytest.mark.parametrize(
    ("reply", "point"),
    [
        (
            "All tests pass. Here is a summary:\n\nVAT is rounded per line.\n\nShall I commit?",
            "VAT is rounded per line.",
        ),
        ("Sorry about that. I'll refund the 12 euros today. Anything else?", "I'll refund the 12 euros today."),
        ("The tests pass only when TZ is UTC.", "The tests pass only when TZ is UTC."),
        ("Thanks, your reference is RF-2231.", "Thanks, your reference is RF-2231."),
        ("Reset the valve. Let me know if it drips again.", "Reset the valve."),
    ],
)
def test_a_reply_is_cut_to_its_point(reply, point):
    assert replies.is_outcome(reply)
    assert reply[slice(*replies.substance_span(reply))] == point


def test_a_long_report_is_shown_from_after_its_preamble():
    report = "The ledger lacks an index. " * 50
    reply = f"Both searches are back. Let me sum them up.\n\n{report}"
    assert reply[slice(*replies.substance_span(reply))] == report.strip()
