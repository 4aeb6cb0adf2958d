"""What was stored before its folder was excluded is hidden, and can be forgotten."""

import pytest

from memd.errors import NotFound
from tests.ingest.acme import ACME, MERGER, exclude, exported_text, visit_acme, write_cursor_chat
from tests.support.homes import API
from tests.support.machines import held, put
from tests.support.writers import Claude


def test_what_was_read_before_an_exclusion_is_hidden_until_it_is_lifted(memd, home):
    first = Claude(home, ACME).user("I work as a consultant for Acme Holdings.").user("Never deploy Acme on Fridays.")
    visit_acme(home)
    write_cursor_chat(home, "home-dev-clients-acme", MERGER)
    memd.call("memories.add", text="Acme pays late.", origin="agent", written_in=ACME)
    before = memd.known(), len(memd.hits("Acme"))
    exclude(home)
    (session,) = memd.sessions()
    assert memd.known() == []
    assert memd.hits("Acme") == []
    for project in (API, ACME, "/home/dev", None):
        assert "Acme" not in memd.context(project=project)
        assert "Acme" not in memd.context("when does the Acme merger close", project=project)
    assert "Acme" not in str(memd.said(session))
    assert "Acme" not in memd.call("handoff", session=session["id"])["text"]
    with pytest.raises(NotFound):
        memd.call("sessions.get", id=first.id)
    assert "memd forget --excluded" in memd.settle()["problems"][0]["reason"]
    home.configure("")
    assert (memd.known(), len(memd.hits("Acme"))) == before


def test_what_an_exclusion_hides_can_be_forgotten(memd, home):
    Claude(home, ACME).user("I work as a consultant for Acme Holdings.")
    visit_acme(home).write({"type": "ai-title", "aiTitle": "The Acme merger"})
    memd.call("memories.add", text="Acme pays late.", origin="agent", written_in=ACME)
    memd.call("memories.add", text="Acme is on Postgres.", project=ACME)
    put(memd, "1:Acme's entry", project=ACME)
    memd.settle()
    exclude(home)
    assert memd.call("forget", excluded=True, preview=True)["memories"] == 3
    memd.call("forget", excluded=True)
    assert memd.settle()["problems"] == []
    home.configure("")
    assert "Acme" not in exported_text(memd)
    assert held(memd) == []
    assert memd.hits("dotfiles")


def test_a_hidden_text_does_not_come_out_through_a_title_a_name_or_a_memory(memd, home):
    visit_acme(home).write({"type": "ai-title", "aiTitle": "The Acme merger"})
    memd.tell("I work at Acme Holdings.", 1, project=ACME)
    memd.tell("I live in Lyon. The Acme merger is why.", 1, project=ACME)
    memd.tell("I live in Lyon.", 2)
    exclude(home)
    (lyon,) = memd.memories()
    added = memd.call("memories.add", text="I work at Initech.", origin="agent")
    shown = [
        added,
        memd.call("memories.get", id=lyon["id"]),
        memd.sessions(),
        memd.hits("dotfiles"),
        memd.call("names"),
    ]
    assert "acme" not in str(shown).lower()
