"""Times as agents record them, and as people type them."""

from datetime import date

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


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        ("tuesday", "2026-03-24", "2026-03-24"),
        ("Last  Tuesday", "2026-03-17", "2026-03-17"),
        ("wed", "2026-03-18", "2026-03-18"),
        ("24 March", "2026-03-24", "2026-03-24"),
        ("25th of march", "2025-03-25", "2025-03-25"),
        ("Sept. 3rd, 2024", "2024-09-03", "2024-09-03"),
        ("29 feb", "2024-02-29", "2024-02-29"),
        ("december", "2025-12-01", "2025-12-31"),
        ("may 2025", "2025-05-01", "2025-05-31"),
        ("last week", "2026-03-16", "2026-03-22"),
        ("this month", "2026-03-01", "2026-03-31"),
    ],
)
def test_a_named_day_or_period_is_the_latest_that_has_begun(monkeypatch, typed, first, last):
    class OnATuesday(date):
        @classmethod
        def today(cls):
            return date(2026, 3, 24)

    monkeypatch.setattr(times, "date", OnATuesday)
    assert times.day(times.parse_user_time(typed)) == first
    assert times.day(times.parse_user_time(typed, end=True)) == last


@pytest.mark.parametrize("typed", ["31 february", "24 marhc", "0 may", "2026-00", "next tuesday", "last", ""])
def test_a_mistyped_time_is_refused_and_not_read_as_another(typed):
    with pytest.raises(ValueError, match="is not a time"):
        times.parse_user_time(typed)
