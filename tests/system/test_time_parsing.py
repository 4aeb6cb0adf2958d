"""Times as agents record them, and as people type them."""

import pytest

from memd.system import times


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-01T10:00:00Z",
        "2026-03-01 12:00:00+02:00",
        "2026-03-01T10:00",
        1772359200,
        1772359200000,
        "1772359200.0",
    ],
)
def test_recorded_times_are_read_in_any_usual_form(value):
    assert times.iso(times.parse_timestamp(value)) == "2026-03-01T10:00:00+00:00"


@pytest.mark.parametrize("value", [None, True, "", "soon", float("nan"), 1e400, -5, [], "99999-01-01", "²"])
def test_what_is_no_time_is_none(value):
    assert times.parse_timestamp(value) is None


@pytest.mark.parametrize(("typed", "days"), [("7d", 7), ("2 weeks ago", 14), ("48h", 2), ("1mo", 30), ("1 month", 30)])
def test_an_age_counts_back_from_now(typed, days):
    assert round((times.now() - times.parse_user_time(typed)) / 86_400_000_000, 3) == days
