"""Threads that wait for the same job share one run of it."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from memd.runtime.grouping import GroupedJob


def run_behind_a_first(items):
    """Hand in the items while a first run is under way. Return the runs that succeeded, and each item's future."""
    runs = []
    has_begun, may_end = threading.Event(), threading.Event()

    def job(group):
        has_begun.set()
        may_end.wait()
        if "bad" in group:
            raise ValueError("bad")
        runs.append(sorted(group))
        return sorted(group)

    grouped = GroupedJob(job)
    with ThreadPoolExecutor(len(items) + 1) as pool:
        pool.submit(grouped.run, "first")
        has_begun.wait()
        futures = [pool.submit(grouped.run, item) for item in items]
        while len(grouped._next.items) < len(items):
            time.sleep(0.001)
        may_end.set()
    return runs, futures


def test_the_items_that_arrive_during_a_run_share_the_next():
    runs, futures = run_behind_a_first(["a", "b", "c"])
    assert runs == [["first"], ["a", "b", "c"]]
    assert [future.result() for future in futures] == [["a", "b", "c"]] * 3


def test_a_bad_item_fails_only_its_own_caller():
    runs, (first, bad, last) = run_behind_a_first(["a", "bad", "c"])
    assert sorted(runs) == [["a"], ["c"], ["first"]]
    assert (first.result(), last.result()) == (["a"], ["c"])
    with pytest.raises(ValueError, match="bad"):
        bad.result()
