"""Requests that undo earlier work."""

import pytest

from memd.text.reversals import is_reversal, undone_words


@pytest.mark.parametrize(
    ("request_text", "named"),
    [
        ("Drop the tariff cache again", ["tariff", "cache"]),
        ("Rename paidAt to settledAt", ["paidat"]),
        ("Use a queue instead of polling, it is too slow", ["polling"]),
        ("Implement the following plan:\n\n# Replace cron with timers\n\nDelete the old logs too.", ["cron"]),
        ("ok, can we completely remove the sitemap?", ["sitemap"]),
        ("Use a queue instead", []),
        ("We don't need the sitemap any more", []),
    ],
)
def test_a_reversal_names_the_old_thing_and_not_the_new(request_text, named):
    assert is_reversal(request_text)
    assert undone_words(request_text) == named


@pytest.mark.parametrize(
    "request_text",
    [
        "Document the switch to Postgres",
        "Fix drag and drop on the board",
        "Style our delete button",
        "Login doesn't work anymore",
        "Add a cache\nand remove its debug lines",
    ],
)
def test_a_noun_a_complaint_or_a_later_line_makes_no_reversal(request_text):
    assert not is_reversal(request_text)
