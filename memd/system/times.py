"""Times: microseconds since the epoch inside memd, ISO 8601 outside."""

import re
import time
from datetime import UTC, date, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
_LAST = (datetime(9999, 1, 1, tzinfo=UTC) - EPOCH) // MICROSECOND
_AGO = re.compile(r"(\d{1,5}) ?(min|mo|[smhdwy])[a-z]*(?: ago)?")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "mo": 2_592_000, "y": 31_536_000}


def now() -> int:
    return time.time_ns() // 1000


def iso(moment: int) -> str:
    return (EPOCH + moment * MICROSECOND).isoformat()


def day(moment: int) -> str:
    """Return the local date."""
    return (EPOCH + moment * MICROSECOND).astimezone().date().isoformat()


def parse_timestamp(value: object) -> int | None:
    """Read a time that a program wrote: ISO 8601 (UTC unless it says otherwise) or an epoch in s, ms or µs."""
    try:
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            parsed = datetime.fromisoformat(value.strip())
            moment = ((parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)) - EPOCH) // MICROSECOND
        elif isinstance(value, str | int | float) and not isinstance(value, bool):
            number = float(value)
            moment = round(number * (1e6 if number < 1e11 else 1e3 if number < 1e14 else 1))
        else:
            return None
    except (ValueError, OverflowError):
        return None
    return moment if 0 <= moment < _LAST else None


def parse_user_time(text: str, *, end: bool = False) -> int:
    """Read a time that a person typed, in local time unless it has an offset.

    A day, month or year stands for its first moment, or with *end* for its last.
    """
    word = text.strip().lower()
    if ago := _AGO.fullmatch(word):
        return now() - int(ago[1]) * _SECONDS[ago[2]] * 1_000_000
    try:
        if span := _days(word):
            return _micros(datetime.combine(span[end], datetime.min.time())) - end
        return _micros(datetime.fromisoformat(word.upper()))
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text[:40]!r} is not a time. Use a date (2026-03-01), an ISO 8601 time, today, yesterday or an age (7d)."
        ) from None


def _micros(moment: datetime) -> int:
    return (moment.astimezone(UTC) - EPOCH) // MICROSECOND


def _days(word: str) -> tuple[date, date] | None:
    """Return the first day that *word* names and the day after its last."""
    if word in ("today", "yesterday"):
        first = date.today() - timedelta(days=word == "yesterday")
        return first, first + timedelta(days=1)
    if not (parts := re.fullmatch(r"(\d{4})(?:[-/.](\d\d?)(?:[-/.](\d\d?))?)?", word)):
        return None
    year, month, day = (int(part or 1) for part in parts.groups())
    first = date(year, month, day)
    if parts[3]:
        return first, first + timedelta(days=1)
    return first, date(year + month // 12, month % 12 + 1, 1) if parts[2] else date(year + 1, 1, 1)
