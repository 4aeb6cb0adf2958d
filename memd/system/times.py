"""Convert times. Inside memd a time is an integer of microseconds since the epoch, and outside it is ISO 8601."""

import re
import time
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

_AGE = re.compile(r"(?P<count>\d{1,5}) ?(?P<unit>min|mo|[smhdwy])[a-z]*(?: ago)?")  # As in "7d", "3 weeks ago"
_AGE_UNITS = {"s": SECOND, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": WEEK, "mo": 30 * DAY, "y": 365 * DAY}
_PERIOD = re.compile(r"(?P<year>\d{4})(?:[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?)?")  # 2026, 2026-03, 2026/3/1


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

    A day, month or year stands for its first moment, or with *end* for its last.
    """
    word = text.strip().lower()
    if age := _AGE.fullmatch(word):
        return now() - int(age["count"]) * _AGE_UNITS[age["unit"]]
    try:
        if period := _parse_period(word):
            first_day, day_after = period
            return _start_of(day_after) - 1 if end else _start_of(first_day)
        return _from_datetime(datetime.fromisoformat(word.upper()))
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text[:40]!r} is not a time. Use a date (2026-03-01), an ISO 8601 time, today, yesterday or an age (7d)."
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


def _parse_period(word: str) -> tuple[date, date] | None:
    """Return the first day of the day, month or year that *word* names, and the day after its last."""
    today = date.today()
    if word == "today":
        return today, today + _ONE_DAY
    if word == "yesterday":
        return today - _ONE_DAY, today
    parts = _PERIOD.fullmatch(word)
    if not parts:
        return None
    first = date(int(parts["year"]), int(parts["month"] or 1), int(parts["day"] or 1))
    if parts["day"]:
        return first, first + _ONE_DAY
    if parts["month"] and first.month < 12:
        return first, date(first.year, first.month + 1, 1)
    return first, date(first.year + 1, 1, 1)
