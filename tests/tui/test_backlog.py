"""The estimate of the time that is left."""

from memd_tui.backlog import Backlog


def notes(*samples):
    backlog = Backlog()
    for seconds, waiting in samples:
        backlog.update(waiting, seconds)
        yield backlog.with_estimate("Reading")


def test_the_time_is_told_only_once_the_speed_is_known_and_without_the_wait_before_it():
    told = list(notes((0, 500), (30, 499), (33, 498), (40, 399), (75, 49)))
    assert told == ["Reading", "Reading", "Reading", "Reading, about 40 s left", "Reading, about 5 s left"]


def test_work_that_arrives_later_adds_to_the_time_and_a_new_backlog_starts_afresh():
    told = list(notes((0, 100), (1, 90), (11, 80), (21, 600), (22, 0), (900, 50)))
    assert told[2:] == ["Reading, about 1 min left", "Reading, about 20 min left", "Reading", "Reading"]
