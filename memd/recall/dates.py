"""Find the days that a question speaks of: "on 8 July", "in May 2025", "last week"."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta

import numpy as np

from memd.index.arrays import Array

Period = tuple[date, date]
"""The first day, and the day after the last."""

_MOST = 4
_YEARS_BACK = 10
_DAY = 86_400_000_000
_DAYS_EARLY, _DAYS_LATE = 2, 10
"""How long closeness takes to fade. Things are more often told after the day than before it."""
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_COUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "a couple of": 2, "a few": 3}
_UNIT_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_MONTH = "|".join([*_MONTHS, "sept", *(name[:3] for name in _MONTHS)])
_YEAR = r"(?:19|20)\d\d"
_NAMED = re.compile(
    rf"""\b(?:
        (?P<iso>{_YEAR}-\d\d-\d\d)
      | (?:(?P<cue>in|of|during|since|last|this|early|mid|late)[ -])?
        (?:(?P<day>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?)? (?P<month>{_MONTH})\b
        (?:\.?\ (?P<day_after>\d\d?)(?:st|nd|rd|th)?\b)? (?:,?\ ?(?P<year>{_YEAR}))?
      | (?:in|of|during)\ (?P<whole_year>{_YEAR})(?!-\d)
      | (?P<near>today|this\ morning|yesterday|last\ night)
      | (?P<which>this|last)\ (?P<unit>week|month|year)(?!\ of)
      | (?:on|last)\ (?P<weekday>{"|".join(_WEEKDAYS)})
      | (?P<count>\d{{1,3}}|{"|".join(_COUNTS).replace(" ", "[ ]")})\ (?P<units>day|week|month|year)s?\ ago
    )\b""",
    re.VERBOSE,
)


def periods(text: str, today: date) -> list[Period]:
    """Return what *text* names. A date without a year stands for that date in each of the last years."""
    found: list[Period] = []
    for match in list(_NAMED.finditer(text.lower()))[:_MOST]:
        with suppress(ValueError, OverflowError):
            found += _on_calendar(match, today) if match["month"] else [_period(match, today)]
    return [period for period in found if period[0].year > 1970]


def closeness(moments: Array, named: list[Period]) -> Array:
    """Return 1 for each moment inside a period, in local time, and less with each day outside."""
    if not named:
        return np.zeros(len(moments))
    bounds = _bounds(named)
    early, late = (bounds[:, :1] - moments) / _DAY / _DAYS_EARLY, (moments - bounds[:, 1:]) / _DAY / _DAYS_LATE
    close: Array = (1 - np.maximum(early, late)).clip(0, 1).max(axis=0)
    return close


def during(moments: Array, named: list[Period]) -> Array:
    """Return a mask of the moments inside a period. They may be millions."""
    inside, first, last = np.zeros(len(moments), bool), moments.min(where=moments > 0, initial=2**62), moments.max()
    for start, end in _bounds(named).astype(np.int64):
        if first < end and start <= last:
            inside |= (moments >= start) & (moments < end)
    return inside


def _bounds(named: list[Period]) -> Array:
    return np.array([[datetime.combine(day, time()).timestamp() * 1e6 for day in period] for period in named])


def _on_calendar(match: re.Match[str], today: date) -> Iterator[Period]:
    month = [name[:3] for name in _MONTHS].index(match["month"][:3]) + 1
    day = int(match["day"] or match["day_after"] or 0)
    if not (day or match["year"] or match["cue"]) or (match["cue"], match["month"]) == ("this", "may"):
        return  # "May" and "march" are also verbs.
    for year in [int(match["year"])] if match["year"] else range(today.year - _YEARS_BACK, today.year + 1):
        with suppress(ValueError):  # Not every year has a 29 February.
            yield _days(date(year, month, day), 1) if day else _month(date(year, month, 1))


def _period(match: re.Match[str], today: date) -> Period:
    if match["iso"]:
        return _days(date.fromisoformat(match["iso"]), 1)
    if match["whole_year"]:
        return _year(int(match["whole_year"]))
    if match["near"]:
        return _days(today - timedelta(match["near"] in ("yesterday", "last night")), 1)
    if match["weekday"]:
        return _days(today - timedelta((today.weekday() - _WEEKDAYS.index(match["weekday"])) % 7 or 7), 1)
    if match["count"]:
        unit = _UNIT_DAYS[match["units"]]
        return _days(today - timedelta(unit * int(_COUNTS.get(match["count"], match["count"])) + unit // 2), unit)
    last = match["which"] == "last"
    if match["unit"] == "week":
        return _days(today - timedelta(today.weekday() + 7 * last), 7)
    return _month(today - timedelta(today.day * last)) if match["unit"] == "month" else _year(today.year - last)


def _days(first: date, count: int) -> Period:
    return first, first + timedelta(count)


def _month(day: date) -> Period:
    return day.replace(day=1), date(day.year + day.month // 12, day.month % 12 + 1, 1)


def _year(year: int) -> Period:
    return date(year, 1, 1), date(year + 1, 1, 1)
