"""Which messages the daemon distils, and what becomes of their memories."""

import json

import pytest

from tests.support.statements import trials
from tests.support.writers import Claude


def test_a_paste_does_not_change_a_memory(memd, home):
    Claude(home).user("I live in Bern.").user("Bob 10:42 AM\nI moved to Ghent last week.\n\nhow should I answer Bob?")
    assert memd.known() == ["I live in Bern."]


@pytest.mark.long
def test_the_rules_alone_do_well_on_the_labelled_statements(memd):
    shares = {kind: sum(right for right, *_ in cases) / len(cases) for kind, cases in trials(memd, "dev").items()}
    assert shares["keep"] >= 0.8
    assert shares["skip"] >= 0.95
    assert shares["replace"] >= 0.5
    assert shares["coexist"] >= 0.8


def test_only_a_persons_words_are_distilled(memd, home):
    chat = Claude(home).tool("WebFetch", {}, "I live in Oslo.").assistant("I live in the cloud.")
    chat.user("I live in Turin.", isSidechain=True).user("I live in Bern.")
    (memory,) = memd.memories()
    assert memory["text"] == "I live in Bern."
    assert memory["origin"] == "distilled"
    assert memory["time"] == "2026-03-01T00:00:05+00:00"


def test_a_memory_cites_the_message_that_said_it(memd, home):
    Claude(home).user("Hello.").user("I live in Bern.")
    (memory,) = memd.memories()
    assert [message["id"] for message in memd.call("memories.get", id=memory["id"])["messages"]] == memory["evidence"]
    assert memory["evidence"] == [memd.hits("Bern")[0]["id"]]


def test_a_prompt_redacted_in_place_takes_its_memory_out_of_the_files(memd, home):
    def save(text):
        memd.call("turns.save", session="s", messages=[{"role": "user", "text": text, "native_id": "1"}])

    save("My address is 4 Wren Mews.")
    assert memd.known()
    assert home.files_holding("Wren")
    save("[withheld]")
    assert memd.known(state="all") == []
    memd.core.forgetter.purge.worker.wait_for(lambda: not home.files_holding("Wren"), 60)
    assert home.files_holding("Wren") == []


def test_distilling_can_be_turned_off(memd, home):
    home.configure("[memories]\ndistillers = []")
    memd.tell("I live in Bern.", 1)
    assert memd.known() == []


def test_a_fresh_daemon_knows_the_fact_and_then_its_new_value(daemon, home):
    Claude(home).user("I work as a vet.")
    daemon.settle()
    daemon.stop(kill=True)
    assert "I work as a vet." in daemon.context(project="/elsewhere")
    daemon.save("I work as a florist now.", agent="another")
    daemon.stop(kill=True)
    brief = daemon.context()
    assert "florist" in brief
    assert "vet" not in brief
    assert "vet" in json.dumps(daemon.history(daemon.memories()[0]))
