"""Convert times. Inside memd a time is an integer of microseconds since the epoch, and outside it is ISO 8601."""

import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

# Lengths of time, in microseconds.
MILLISECOND = 1000
SECOND = 1000 * MILLISECOND
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_ONE_MICROSECOND = timedelta(microseconds=1)
_ONE_DAY = timedelta(days=1)
# A later time is taken to be implausible.
_END_OF_TIME = (datetime(9999, 1, 1, tzinfo=UTC) - _EPOCH) // _ONE_MICROSECOND

# The size of an epoch number tells its unit: as seconds or milliseconds, larger ones would lie past the year 5000.
_MAX_EPOCH_SECONDS = 1e11
_MAX_EPOCH_MILLISECONDS = 1e14

_AGE = re.compile(  # As in "7d", "3 weeks ago"
    r"(?P<count>\d{1,5}) ?(?=(?P<unit>min|mo|[smhdwy]))"
    r"(?:[smhdwy]|(?:sec|second|min|minute|hr|hour|day|wk|week|mo|mon|month|yr|year)s?)(?: ago)?"
)
_AGE_UNITS = {"s": SECOND, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": WEEK, "mo": 30 * DAY, "y": 365 * DAY}
_PERIOD = re.compile(r"(?P<year>\d{4})(?:[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?)?")  # 2026, 2026-03, 2026/3/1
_DAY_OF_MONTH = r"\d\d?(?=(?:st|nd|rd|th)?\b)"
_NAMED_DATE = re.compile(
    rf"(?:(?P<day>{_DAY_OF_MONTH})[a-z]{{0,2}}\.? (?:of )?)?"  # Such as "24th of "
    r"(?P<month>[a-z]{3,9})\.?"
    rf"(?: (?P<day_after>{_DAY_OF_MONTH})[a-z]{{0,2}})?"  # Such as " 24th"
    r"(?:,? (?P<year>\d{4}))?"
)
_WEEKDAY = re.compile(r"(?:on |this |(?P<last>last ))?(?P<name>[a-z]{3,9})")  # As in "last tue"
_THIS_OR_LAST = re.compile(r"(?P<which>this|last) (?P<unit>week|month|year)")
MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_YEARS_TO_LEAP_DAY = 8
"""The most years that pass between one 29 February and the next."""


def now() -> int:
    """Return the current time."""
    return time.time_ns() // 1000


def iso(moment: int) -> str:
    """Format a time as ISO 8601, in UTC."""
    return (_EPOCH + moment * _ONE_MICROSECOND).isoformat()


def day(moment: int) -> str:
    """Format the local date of a time, such as 2026-03-01."""
    return (_EPOCH + moment * _ONE_MICROSECOND).astimezone().date().isoformat()


def parse_timestamp(value: object) -> int | None:
    """Parse a time that a program wrote, or return None if *value* is not a plausible time.

    It is ISO 8601 (UTC unless it says otherwise), or a count of seconds, milliseconds or microseconds since the epoch.
    """
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            parsed = datetime.fromisoformat(value.strip())
            if not parsed.tzinfo:
                parsed = parsed.replace(tzinfo=UTC)
            moment = (parsed - _EPOCH) // _ONE_MICROSECOND
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            moment = _from_epoch_number(float(value))
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return moment if 0 <= moment < _END_OF_TIME else None


def parse_user_time(text: str, *, end: bool = False) -> int:
    """Parse a time that a person typed, in local time unless it has an offset. Raise ValueError if it is no time.

    A day, week, month or year stands for its first moment, or with *end* for its last. A weekday, or a date without
    a year, is the latest one that has begun. "Last Tuesday" is never today.
    """
    word = " ".join(text.lower().split())
    if age := _AGE.fullmatch(word):
        return now() - int(age["count"]) * _AGE_UNITS[age["unit"]]
    try:
        if period := _parse_period(word, date.today()):
            first_day, day_after = period
            return _start_of(day_after) - 1 if end else _start_of(first_day)
        return _from_datetime(datetime.fromisoformat(word.upper()))
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text[:40]!r} is not a time. Use a date (2026-03-01, 24 March), a day (yesterday, tuesday), "
            "an age (7d) or an ISO 8601 time."
        ) from None


def _from_epoch_number(number: float) -> int:
    if number < _MAX_EPOCH_SECONDS:
        return round(number * SECOND)
    if number < _MAX_EPOCH_MILLISECONDS:
        return round(number * MILLISECOND)
    return round(number)


def _from_datetime(moment: datetime) -> int:
    return (moment.astimezone(UTC) - _EPOCH) // _ONE_MICROSECOND


def _start_of(local_day: date) -> int:
    return _from_datetime(datetime.combine(local_day, datetime.min.time()))


def _parse_period(word: str, today: date) -> tuple[date, date] | None:
    """Return the first day of the day, week, month or year that *word* names, and the day after its last."""
    if word == "today":
        return today, today + _ONE_DAY
    if word == "yesterday":
        return today - _ONE_DAY, today
    if parts := _PERIOD.fullmatch(word):
        month, day = (int(number) if number else None for number in (parts["month"], parts["day"]))
        return _calendar_period(int(parts["year"]), month, day)
    if parts := _THIS_OR_LAST.fullmatch(word):
        this = _period_around(today, parts["unit"])
        return this if parts["which"] == "this" else _period_around(this[0] - _ONE_DAY, parts["unit"])
    if (parts := _WEEKDAY.fullmatch(word)) and (weekday := _number_of(parts["name"], WEEKDAYS)):
        latest = today - _ONE_DAY if parts["last"] else today
        first = latest - timedelta(days=(latest.isoweekday() - weekday) % len(WEEKDAYS))
        return first, first + _ONE_DAY
    if (parts := _NAMED_DATE.fullmatch(word)) and (month := _number_of(parts["month"], MONTHS)):
        digits = parts["day"] or parts["day_after"]
        day = int(digits) if digits else None
        return _calendar_period(int(parts["year"]), month, day) if parts["year"] else _latest_period(month, day, today)
    return None


def _number_of(start: str, names: list[str]) -> int | None:
    """Return the position, from 1, of the name that starts so."""
    return next((number for number, name in enumerate(names, 1) if name.startswith(start)), None)


def _calendar_period(year: int, month: int | None, day: int | None) -> tuple[date, date]:
    if month is None:
        return date(year, 1, 1), date(year + 1, 1, 1)
    if day is None:
        return date(year, month, 1), date(year + month // 12, month % 12 + 1, 1)
    return date(year, month, day), date(year, month, day) + _ONE_DAY


def _period_around(day: date, unit: str) -> tuple[date, date]:
    """Return the week, month or year that holds a day. A week starts on Monday."""
    if unit == "week":
        monday = day - timedelta(days=day.weekday())
        return monday, monday + timedelta(weeks=1)
    return _calendar_period(day.year, day.month if unit == "month" else None, None)


def _latest_period(month: int, day: int | None, today: date) -> tuple[date, date] | None:
    """Return the latest such month, or day of a month, that has begun."""
    for year in range(today.year, today.year - _YEARS_TO_LEAP_DAY - 1, -1):
        with suppress(ValueError):  # The year has no such day.
            period = _calendar_period(year, month, day)
            if period[0] <= today:
                return period
    return None
