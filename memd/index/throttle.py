"""How fast a backlog may be embedded. A low priority is not enough: it spares no battery, and on Linux it counts only
against processes of the same login session."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

REST_WHEN_BUSY, REST_ON_BATTERY = 3, 4
"""How many times as long as a batch took, to rest after it."""
LOW_BATTERY_PERCENT, LOW_BATTERY_REST_SECONDS = 20, 300
_MOST_CORES = 4
_SPARE_CORES = 0.25
_LONGEST_REST_SECONDS = 60


class Throttle:
    def __init__(self) -> None:
        self._resume_at = 0.0

    def pause(self) -> float:
        """Return the seconds until the next batch is due."""
        return max(0, self._resume_at - time.monotonic())

    @contextmanager
    def working(self) -> Iterator[None]:
        began, idle = time.monotonic(), _idle_seconds()
        yield
        took = time.monotonic() - began
        spare = (_idle_seconds() - idle) / max(took, 1e-3)
        self._resume_at = time.monotonic() + rest(took, spare, _battery_percent())


def rest(took: float, spare_cores: float, battery: float | None) -> float:
    """*spare_cores* were idle during the batch. *battery* is its charge in percent, while it is drawn on."""
    if battery is not None and battery < LOW_BATTERY_PERCENT:
        return LOW_BATTERY_REST_SECONDS
    times = REST_ON_BATTERY if battery is not None else REST_WHEN_BUSY if spare_cores < _SPARE_CORES else 0
    return min(times * took, _LONGEST_REST_SECONDS)


def cores_when_awaited() -> int:
    """A backlog otherwise gets one, so that no fan turns for work that nobody asked for."""
    return 1 if _battery_percent() is not None else min(os.cpu_count() or 1, _MOST_CORES)


def _idle_seconds() -> float:
    return float(psutil.cpu_times().idle)


def _battery_percent() -> float | None:
    with suppress(Exception):  # Its drivers report in many ways.
        if (battery := psutil.sensors_battery()) and battery.power_plugged is False:
            return float(battery.percent)
    return None
