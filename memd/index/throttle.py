"""Slow the embedding of a backlog down when the machine is busy or on battery.

A low priority is not enough: it spares no battery, and on Linux it counts only against processes of the same login
session.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

# The pause after a batch, as a multiple of the time that the batch took.
_PAUSE_FACTOR_WHEN_BUSY = 3
_PAUSE_FACTOR_ON_BATTERY = 4
_LONGEST_PAUSE_SECONDS = 60
_LOW_BATTERY_PERCENT = 20
_LOW_BATTERY_PAUSE_SECONDS = 300
_MOST_CORES = 4
_FEWEST_SPARE_CORES = 0.25
"""With fewer cores idle than this, the machine counts as busy."""


class Throttle:
    """Times each batch, and says how long to pause before the next."""

    def __init__(self) -> None:
        self._resume_at = 0.0

    def pause(self) -> float:
        """Return the seconds until the next batch is due."""
        return max(0, self._resume_at - time.monotonic())

    @contextmanager
    def timing_batch(self) -> Iterator[None]:
        """Measure the batch that runs in this block, and set when the next is due."""
        began = time.monotonic()
        idle_before = _idle_seconds()
        yield
        took = time.monotonic() - began
        spare_cores = (_idle_seconds() - idle_before) / max(took, 1e-3)
        self._resume_at = time.monotonic() + pause_after_batch(took, spare_cores, _battery_percent())


def pause_after_batch(took: float, spare_cores: float, battery: float | None) -> float:
    """Return the seconds to pause after a batch.

    Args:
        took: The seconds that the batch took.
        spare_cores: How many cores were idle meanwhile, on average.
        battery: The battery's charge in percent, or None if the machine is not running on it.
    """
    if battery is not None:
        if battery < _LOW_BATTERY_PERCENT:
            return _LOW_BATTERY_PAUSE_SECONDS
        return min(_PAUSE_FACTOR_ON_BATTERY * took, _LONGEST_PAUSE_SECONDS)
    if spare_cores < _FEWEST_SPARE_CORES:
        return min(_PAUSE_FACTOR_WHEN_BUSY * took, _LONGEST_PAUSE_SECONDS)
    return 0


def cores_when_awaited() -> int:
    """Return how many cores to embed on while someone waits for the result.

    A backlog otherwise gets one, so that no fan turns for work that nobody asked for.
    """
    if _battery_percent() is not None:
        return 1
    return min(os.cpu_count() or 1, _MOST_CORES)


def _idle_seconds() -> float:
    return float(psutil.cpu_times().idle)


def _battery_percent() -> float | None:
    """Return the battery's charge, or None if the machine is plugged in or has no battery."""
    with suppress(Exception):  # Battery drivers report in many ways.
        battery = psutil.sensors_battery()
        if battery and battery.power_plugged is False:
            return float(battery.percent)
    return None
