"""The pacing of the background workers."""

from memd.runtime import pacer
from memd.runtime.pacer import Pacer
from tests.support.homes import eventually


def test_signals_pass_at_once_until_a_hold_and_then_as_one_when_it_ends(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(pacer, "time", type("Clock", (), {"monotonic": staticmethod(lambda: now[0])}))
    monkeypatch.setattr(pacer, "BATCH_SECONDS", 0.01)
    paced = Pacer()
    emitted = []
    paced.due.subscribe(lambda: emitted.append(now[0]))
    paced.worker.start()
    paced.tell()
    for _ in range(3):
        paced.hold()
        paced.tell()
    assert emitted == [100]
    now[0] = 101
    eventually(lambda: emitted == [100, 101])
    paced.worker.stop()
