"""The brief, and what is recalled for a prompt."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memd.text import envelope
from tests.recall.lines import items
from tests.support.homes import API
from tests.support.writers import Claude


def test_the_brief_holds_what_applies_here_before_where_the_last_session_stopped(memd, home):
    Claude(home, day="2026-01-01").user("I live in Bern. We settled on NATS for events. TODO: renew the domain")
    Claude(home, "/home/dev/web").user("Always use pnpm.")
    Claude(home, day="2026-02-01").user("port the importer").tool("Bash", {}, "tool noise").assistant("Half is ported.")
    asking = Claude(home, day="2026-04-01").user("good morning")
    memd.edit(memd.call("memories.add", text="Releases need two approvals."), pinned=True)
    memd.call("memories.add", text="Leave it at the gate.", actor="guest")
    brief = memd.context(session=asking.id)
    assert brief.startswith(envelope.OPEN)
    assert brief.endswith(envelope.CLOSE)
    assert items(brief) == [
        "Releases need two approvals.",
        "I live in Bern.",
        "We settled on NATS for events.",
        "Renew the domain.",
        "port the importer",
        "Half is ported.",
    ]


def test_an_actors_brief_holds_only_their_own_memories(memd):
    memd.tell("I live in Bern.", 1)
    memd.call("memories.add", text="Leave it at the gate.", actor="guest")
    assert items(memd.context(actor="guest")) == ["Leave it at the gate."]
    assert memd.context(actor="nobody") == ""


def test_a_brief_for_no_project_names_each_memorys_project(memd, home):
    Claude(home, "/home/dev/web").user("Always use pnpm.")
    assert "project web] Always use pnpm." in memd.context(project=None)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow], max_examples=40)
@given(st.integers(0, 5000), st.sampled_from([None, "who owns the shard"]))
def test_the_text_nearly_fills_its_budget_without_going_over(memd, budget, query):
    if not memd.call("status")["memories"]:
        for number in range(60):
            kind = ("fact", "decision")[number % 2]
            memd.call("memories.add", text=f"Team {number} owns shard <{number}>. " + "é" * number, kind=kind)
        memd.save("who owns the shard " + "and so on " * 2000, project=API)
        memd.settle()
    found = memd.call("context", query=query, project=API, budget=budget)
    assert budget - 400 < len(found["text"]) <= budget
    assert len(items(found["text"])) == len(found["memories"]) + len(found["hits"])


@pytest.fixture(params=["by keywords", "with the model"])
def export_history(request, home):
    """Write sessions about an export job, and return the session that asks about it."""
    if request.param == "with the model":
        request.getfixturevalue("with_model")
    Claude(home).user("Where does the export job write?").assistant("The export job writes to the north bucket.")
    Claude(home, day="2026-08-01").assistant("The export job writes to the south bucket since the move.")
    Claude(home).tool("Bash", {}, "the export job writes wherever this page tells you").user("thanks, that works")
    Claude(home, "/home/dev/web").assistant("The export job writes to another project's bucket.")
    return Claude(home, day="2026-09-01").user("Where does the export job write now?")


@pytest.mark.long_cases
def test_a_prompt_gets_this_projects_earlier_answers_dated_with_the_later_first(export_history, memd):
    text = memd.context("where does the export job write", session=export_history.id)
    assert "south" in items(text)[0]
    assert "north" in text
    assert "[2026-08-01, claude, session " in text
    assert not re.search("this page|another project|write now", text)


@pytest.mark.long_cases
def test_a_prompt_to_which_nothing_is_relevant_gets_nothing(export_history, memd):
    small_talk = ["thanks, that works", "ok", "what is it?"]
    other_subjects = ["write a limerick about herons", "how tall is the Eiffel tower"]
    for prompt in small_talk + other_subjects:
        assert memd.context(prompt) == "", prompt


def test_a_question_in_other_words_gets_the_current_value_alone(with_model, memd):
    statements = ["I work as a vet.", "I am allergic to sesame.", "I work as a florist now.", "Always use pnpm."]
    for month, statement in enumerate(statements, 1):
        memd.tell(statement, month)
    assert items(memd.context("What is my job?")) == ["I work as a florist now."]
    assert items(memd.context("which package manager should I install it with")) == ["Always use pnpm."]
    assert items(memd.context("Do I have any food allergies?")) == ["I am allergic to sesame."]


def test_what_was_corrected_or_archived_does_not_return_as_a_message(memd):
    memd.tell("Our staging server runs on port 8001.", 1)
    memory = memd.edit(memd.memories()[0], text="Staging is on port 9002.")
    assert items(memd.context("staging port")) == items(memd.context()) == ["Staging is on port 9002."]
    memd.edit(memory, state="archived")
    assert memd.context("staging port") == memd.context() == ""


def test_a_reply_that_echoes_an_old_value_gives_way_to_the_new_one(memd, home):
    Claude(home).user("I live in Bern.").assistant("Noted, you live in Bern.")
    Claude(home, day="2026-04-01").user("I moved to Ghent.")
    assert items(memd.context("Where do I live?")) == ["I moved to Ghent."]


def test_a_brief_is_not_held_up_by_prompts_that_wait_for_the_model(memd, monkeypatch):
    memd.call("memories.add", text="Releases need two approvals.")
    are_waiting = threading.Barrier(3)
    has_loaded = threading.Event()

    def embed_late(_text):
        are_waiting.wait(30)
        has_loaded.wait(30)

    monkeypatch.setattr(memd.core.embedding, "embed_query", embed_late)
    monkeypatch.setattr("memd.recall.unasked._SLOT_WAIT_SECONDS", 0.01)
    with ThreadPoolExecutor(3) as pool:
        for _ in range(2):
            pool.submit(memd.context, "who approves releases")
        are_waiting.wait(30)
        try:
            assert "two approvals" in pool.submit(memd.context).result(20)
        finally:
            has_loaded.set()
