"""How much of the machine embedding may take."""

import os
from types import SimpleNamespace

import psutil
import pytest

from memd.index import throttle


@pytest.mark.parametrize(
    ("spare_cores", "battery", "seconds"), [(1, None, 0), (0.1, None, 6), (1, 80, 8), (1, 10, 300), (0.1, 80, 8)]
)
def test_embedding_rests_when_the_machine_is_busy_or_on_battery(spare_cores, battery, seconds):
    assert throttle.pause_after_batch(2, spare_cores, battery) == seconds


@pytest.mark.parametrize(("plugged", "cores"), [(True, 4), (False, 1)])
def test_several_cores_are_not_used_on_battery(monkeypatch, plugged, cores):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    monkeypatch.setattr(psutil, "sensors_battery", lambda: SimpleNamespace(percent=90, power_plugged=plugged))
    assert throttle.cores_when_awaited() == cores
