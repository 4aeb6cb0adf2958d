"""Pausing, and the age limit."""

import pytest

from memd.errors import Denied
from memd.forget.retention import DAY
from memd.system import times
from tests.support.in_process import InProcess
from tests.support.writers import Claude, append


def ago(days):
    return times.iso(times.now() - round(days * DAY))


def test_what_is_said_in_a_pause_is_never_recorded_also_while_the_daemon_is_down(memd, home):
    chat = Claude(home).user("Before the pause.", timestamp=ago(0))
    assert memd.call("pause")["paused"]
    chat.user("I live in Ouagadougou.", timestamp=ago(0)).write({"type": "ai-title", "aiTitle": "Ouagadougou"})
    for call, params in (
        ("turns.save", {"session": "s", "messages": [{"role": "user", "text": "Ouagadougou"}]}),
        ("memories.add", {"text": "Ouagadougou", "origin": "agent"}),
    ):
        with pytest.raises(Denied, match="memd unpause"):
            memd.call(call, **params)
    Claude(home).user("An old session, found late.")
    memd.settle()
    memd.stop()
    Claude(home).user("More of Ouagadougou.", timestamp=ago(0))
    assert memd.call("status")["paused"] and not memd.call("unpause")["paused"]
    chat.user("After the pause.", timestamp=ago(0))
    memd.call("reindex")
    assert [[text for _, text in memd.said(each)] for each in memd.sessions()] == [
        ["Before the pause.", "After the pause."],
        ["An old session, found late."],
    ]
    assert not home.files_holding("Ouagadougou")


def test_a_pause_holds_for_an_agent_whose_messages_have_no_times(memd, home):
    log = home / "shop/.aider.chat.history.md"
    append(log, b"# aider chat started at 2026-03-01 10:00:00\n\n#### Before the pause.  \n\nYes.\n")
    memd.call("sources.add", path=str(log.parent))
    memd.call("pause")
    append(log, b"\n#### I live in Ouagadougou.  \n\nOuagadougou it is.\n")
    memd.call("unpause")
    append(log, b"\n#### After the pause.  \n")
    memd.call("reindex")
    assert [text for _, text in memd.said()] == ["Before the pause.", "Yes.", "After the pause."]


def test_the_age_limit_takes_tool_output_and_conversation_apart_and_leaves_the_memories(memd, home):
    chat = Claude(home, timestamp=ago(400)).user("I live in Lyon. Where is the osprey?")
    chat.common["timestamp"] = ago(40)
    chat.user("The heron?").tool("Bash", {"command": "ls walrus"}, "walrus")
    chat.common["timestamp"] = ago(1)
    chat.tool("Bash", {"command": "ls otter"}, "otter")
    assert memd.settle()["messages"] == 6
    home.configure("[retention]\ntool_days = 30\nconversation_days = 365")
    memd.settle()
    memd.call("reindex")
    assert [text for _, text in memd.said()] == ["The heron?", "Bash\ncommand: ls otter", "otter"]
    memd.core.forgetter.purge.wait()
    assert memd.known() == ["I live in Lyon."] and not home.files_holding("osprey") and not home.files_holding("walrus")
    other = InProcess(home.another("other"))
    other.call("import", rows=memd.call("export")["rows"])
    assert other.known() == ["I live in Lyon."]
    other.stop()
    home.configure("")
    memd.settle()
    memd.call("reindex")
    assert len(memd.said()) == 6


def test_a_clock_that_jumps_ahead_by_years_costs_two_days(memd, home, monkeypatch):
    home.configure("[retention]\nconversation_days = 30")
    for days in (29.5, 27):
        memd.save(f"Said {days} days ago.", time=ago(days))
    memd.settle()
    later = times.now() + 3000 * DAY
    monkeypatch.setattr(times, "now", lambda: later)
    memd.settle()
    assert memd.said() == [("user", "Said 27 days ago.")]
