"""Forgetting and editing on a machine whose clock is set forward or back."""

import pytest

from memd.system import times
from tests.support.homes import API
from tests.support.writers import Claude

YEAR = 365 * times.DAY


@pytest.fixture
def set_clock(monkeypatch):
    """A function that puts memd's clock so many years ahead of the true time."""
    now = times.now

    def set_years_ahead(years):
        monkeypatch.setattr(times, "now", lambda: now() + years * YEAR)

    return set_years_ahead


@pytest.mark.parametrize("target", [{"text": "osprey"}, {"project": API}, {"actor": "owner"}], ids=str)
@pytest.mark.long_cases
def test_a_forget_under_a_clock_that_was_ahead_spares_what_is_said_once_it_is_right(memd, home, set_clock, target):
    memd.save("bystander", session="other", actor="guest", time="2020-01-01")
    chat = Claude(home, day="2020-02-01").user("osprey, long ago")
    set_clock(1)
    chat.user("osprey, misdated", timestamp=times.iso(times.now()))
    memd.call("forget", **target)
    set_clock(0)
    memd.call("memories.add", text="The osprey is back.", project=API)
    chat.user("osprey, said since", timestamp=times.iso(times.now()))
    memd.save("We always deploy osprey with Docker.", project=API)
    Claude(home, day="2020-03-01").user("osprey, in a transcript that turns up late")
    memd.call("reindex")
    assert memd.known() == ["The osprey is back.", "We always deploy osprey with Docker."]
    assert sorted(memd.snippets("osprey")) == ["We always deploy osprey with Docker.", "osprey, said since"]


def test_a_clock_that_falls_behind_undoes_neither_an_edit_nor_a_forget(memd, home, set_clock):
    memd.save("bystander", time="2020-06-01")
    memd.call("forget", text="osprey")
    memory = memd.call("memories.add", text="Deploys are on Monday.", project=API)
    set_clock(-20)
    memd.edit(memory, text="Deploys are on Friday.")
    memd.save("said meanwhile")
    Claude(home, day="2020-03-01").user("osprey, in a transcript that turns up late")
    assert memd.known() == ["Deploys are on Friday."]
    assert memd.hits("osprey") == []
    assert len(memd.hits("meanwhile")) == 1
    memd.call("forget", project=API)
    assert memd.memories(state="all") == []
