"""The age limits of `[retention]`, which erase old messages and leave the memories."""

import pytest

from memd.system import times
from tests.support.in_process import InProcess
from tests.support.writers import Claude


def days_ago(days):
    return times.iso(times.now() - round(days * times.DAY))


@pytest.fixture
def aged(memd, home):
    """memd, after an age limit has taken a prompt of 400 days ago and a tool call of 40 days ago."""
    chat = Claude(home, timestamp=days_ago(400)).user("I live in Lyon. Where is the osprey?")
    chat.common["timestamp"] = days_ago(40)
    chat.user("The heron?").tool("Bash", {"command": "ls walrus"}, "walrus")
    chat.common["timestamp"] = days_ago(1)
    chat.tool("Bash", {"command": "ls otter"}, "otter")
    assert memd.settle()["messages"] == 6
    home.configure("[retention]\ntool_days = 30\nconversation_days = 365")
    memd.settle()
    return memd


def test_old_messages_are_gone_for_as_long_as_their_limit_is_set(aged, home):
    aged.call("reindex")
    assert [text for _, text in aged.said()] == ["The heron?", "Bash\ncommand: ls otter", "otter"]
    aged.core.forgetter.purge.wait()
    assert not home.files_holding("osprey")
    assert not home.files_holding("walrus")
    home.configure("")
    aged.settle()
    aged.call("reindex")
    assert len(aged.said()) == 6


def test_a_memory_outlives_its_message_also_in_an_export(aged, home):
    aged.call("reindex")
    assert aged.known() == ["I live in Lyon."]
    other = InProcess(home.another("other"))
    try:
        other.call("import", rows=aged.call("export")["rows"])
        assert other.known() == ["I live in Lyon."]
    finally:
        other.stop()


def test_a_clock_that_jumps_ahead_by_years_costs_two_days(memd, home, monkeypatch):
    home.configure("[retention]\nconversation_days = 30")
    for days in (29.5, 27):
        memd.save(f"Said {days} days ago.", time=days_ago(days))
    memd.settle()
    later = times.now() + 3000 * times.DAY
    monkeypatch.setattr(times, "now", lambda: later)
    memd.settle()
    assert memd.said() == [("user", "Said 27 days ago.")]
