"""The dates that a query names."""

from datetime import date, timedelta

import pytest

from memd.recall import dates

TODAY = date(2026, 3, 11)  # A Wednesday.


@pytest.mark.parametrize(
    ("text", "first", "days"),
    [
        ("on July 8th, 2025", "2025-07-08", 1),
        ("the 8th of Jul 2025", "2025-07-08", 1),
        ("2025-12-31", "2025-12-31", 1),
        ("December 2025", "2025-12-01", 31),
        ("in February", "2026-02-01", 28),
        ("on 29 February", "2024-02-29", 1),
        ("in 2024", "2024-01-01", 366),
        ("yesterday", "2026-03-10", 1),
        ("on Wednesday", "2026-03-04", 1),
        ("last week", "2026-03-02", 7),
        ("last month", "2026-02-01", 28),
        ("this year", "2026-01-01", 365),
        ("3 days ago", "2026-03-08", 1),
        ("a couple of weeks ago", "2026-02-22", 7),
    ],
)
def test_dates_are_read_as_people_write_them(text, first, days):
    start = date.fromisoformat(first)
    assert dates.find_periods(f"what broke {text}?", TODAY)[-1] == (start, start + timedelta(days))


def test_what_only_looks_like_a_date_is_none():
    assert dates.find_periods("this may march on port 2024 in decimal, 2025-13-45, 31 June, 999 years ago", TODAY) == []
