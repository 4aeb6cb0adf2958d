"""Find the days that a query speaks of ("on 8 July", "in May 2025", "last week"), and the messages near them.

Timestamps, also called *moments*, are microseconds since the epoch. Days are in local time.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta

import numpy as np

from memd.index.arrays import Array
from memd.system.times import DAY, MONTHS, SECOND, WEEKDAYS

Period = tuple[date, date]
"""The first day, and the day after the last."""

_MOST_DATES = 4
"""How many of a query's dates are used."""
_YEARS_BACK = 10
"""How many years before this one a date without a year may lie."""
_EPOCH_YEAR = 1970
# Days before and after a period at which closeness falls to 0. An event is more often mentioned after it than before.
_DAYS_EARLY = 2
_DAYS_LATE = 10
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "a couple of": 2, "a few": 3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}

_MONTH = "|".join([*MONTHS, "sept", *(name[:3] for name in MONTHS)])
_YEAR = r"(?:19|20)\d\d"
_ORDINAL = r"(?:st|nd|rd|th)?"
_ISO_DATE = rf"(?P<iso>{_YEAR}-\d\d-\d\d)"  # As in "2025-07-08"
_CALENDAR_DATE = (
    r"(?:(?P<cue>in|of|during|since|last|this|early|mid|late)[ -])?"  # Such as "mid-" in "mid-july"
    rf"(?:(?P<day>\d\d?){_ORDINAL} (?:of )?)?"  # Such as "8th of " in "8th of july"
    rf"(?P<month>{_MONTH})\b"
    rf"(?:\.? (?P<day_after>\d\d?){_ORDINAL}\b)?"  # Such as ". 8th" in "jul. 8th"
    rf"(?:,? ?(?P<year>{_YEAR}))?"  # Such as ", 2025" in "july, 2025"
)
_WHOLE_YEAR = rf"(?:in|of|during) (?P<whole_year>{_YEAR})(?!-\d)"  # As in "in 2024"
_NEAR_DAY = r"(?P<near>today|this morning|yesterday|last night)"
# As in "last week", but not "last week of may"
_THIS_OR_LAST = r"(?P<which>this|last) (?P<unit>week|month|year)(?! of)"
_WEEKDAY = rf"(?:on|last) (?P<weekday>{'|'.join(WEEKDAYS)})"  # As in "on friday"
_AGO = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}) (?P<units>day|week|month|year)s? ago"  # As in "a few weeks ago"
_DATE = re.compile(rf"\b(?:{_ISO_DATE}|{_CALENDAR_DATE}|{_WHOLE_YEAR}|{_NEAR_DAY}|{_THIS_OR_LAST}|{_WEEKDAY}|{_AGO})\b")


def find_periods(text: str, today: date) -> list[Period]:
    """Return the periods that *text* names. A date without a year stands for that date in each of the last years."""
    periods: list[Period] = []
    for match in list(_DATE.finditer(text.lower()))[:_MOST_DATES]:
        with suppress(ValueError, OverflowError):  # There is no such date.
            if match["month"]:
                periods += _calendar_periods(match, today)
            else:
                periods.append(_single_period(match, today))
    return [(first, end) for first, end in periods if first.year > _EPOCH_YEAR]


def closeness(moments: Array, periods: list[Period]) -> Array:
    """Return 1 for each timestamp inside a period, in local time, and less with each day outside, down to 0."""
    if not periods:
        return np.zeros(len(moments))
    bounds = _as_timestamps(periods)
    too_early = (bounds[:, :1] - moments) / DAY / _DAYS_EARLY
    too_late = (moments - bounds[:, 1:]) / DAY / _DAYS_LATE
    close: Array = (1 - np.maximum(too_early, too_late)).clip(0, 1).max(axis=0)
    return close


def is_during(moments: Array, periods: list[Period]) -> Array:
    """Return a mask of the timestamps that lie inside a period."""
    inside = np.zeros(len(moments), bool)
    earliest = moments.min(where=moments > 0, initial=2**62)
    latest = moments.max()
    for start, end in _as_timestamps(periods).astype(np.int64):
        if earliest < end and start <= latest:  # There may be millions of timestamps to compare.
            inside |= (moments >= start) & (moments < end)
    return inside


def _as_timestamps(periods: list[Period]) -> Array:
    return np.array([[_midnight(first), _midnight(end)] for first, end in periods])


def _midnight(day: date) -> float:
    return datetime.combine(day, time()).timestamp() * SECOND


def _calendar_periods(match: re.Match[str], today: date) -> Iterator[Period]:
    """Yield the day or month that a match with a month's name stands for, in each year that it may mean."""
    month = [name[:3] for name in MONTHS].index(match["month"][:3]) + 1
    day = int(match["day"] or match["day_after"] or 0)
    is_bare_name = not (day or match["year"] or match["cue"])
    if is_bare_name or (match["cue"], match["month"]) == ("this", "may"):
        return  # "May" and "march" are also verbs.
    years = [int(match["year"])] if match["year"] else range(today.year - _YEARS_BACK, today.year + 1)
    for year in years:
        with suppress(ValueError):  # Not every year has a 29 February.
            yield _days(date(year, month, day), 1) if day else _month(date(year, month, 1))


def _single_period(match: re.Match[str], today: date) -> Period:
    """Return the period of a match that has no month's name."""
    if match["iso"]:
        return _days(date.fromisoformat(match["iso"]), 1)
    if match["whole_year"]:
        return _year(int(match["whole_year"]))
    if match["near"]:
        days_back = 1 if match["near"] in ("yesterday", "last night") else 0
        return _days(today - timedelta(days_back), 1)
    if match["weekday"]:
        days_back = (today.weekday() - WEEKDAYS.index(match["weekday"])) % 7 or 7
        return _days(today - timedelta(days_back), 1)
    if match["count"]:
        count = int(_COUNTS.get(match["count"], match["count"]))
        unit_days = _UNIT_DAYS[match["units"]]
        days_back = count * unit_days + unit_days // 2  # The period is centred on that day.
        return _days(today - timedelta(days_back), unit_days)
    return _this_or_last(match["unit"], today, is_last=match["which"] == "last")


def _this_or_last(unit: str, today: date, *, is_last: bool) -> Period:
    if unit == "week":
        monday = today - timedelta(today.weekday())
        return _days(monday - timedelta(7) if is_last else monday, 7)
    if unit == "month":
        return _month(today - timedelta(today.day) if is_last else today)
    return _year(today.year - 1 if is_last else today.year)


def _days(first: date, count: int) -> Period:
    return first, first + timedelta(count)


def _month(day: date) -> Period:
    return day.replace(day=1), date(day.year + day.month // 12, day.month % 12 + 1, 1)


def _year(year: int) -> Period:
    return date(year, 1, 1), date(year + 1, 1, 1)
