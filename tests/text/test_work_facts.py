"""What is said of an episode beside its hits."""

import pytest

from memd.text.work_facts import facts_to_add

START = "The nightly job locked the ledger table while it rebuilt every index, one after the other."
END = "It now rebuilds them concurrently, so that payments are no longer held up while the job runs at night."


@pytest.mark.parametrize(
    ("snippet", "added"),
    [
        (f"{START}…", []),
        (f"…one after the other. {END}", []),
        ("Why do payments time out?", [("Outcome", f"{START} {END}")]),
    ],
)
def test_an_outcome_is_added_unless_a_hit_shows_most_of_it(snippet, added):
    group = {
        "episode": {"request": "Why do payments time out?", "outcome": f"{START} {END}"},
        "hits": [{"snippet": snippet, "sessions": 1}],
    }
    assert facts_to_add(group) == added
