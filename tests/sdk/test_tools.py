"""The tools that a model is given."""

import re

import pytest

from memd.errors import MemdError
from memd.sdk.remote import Remote
from memd.sdk.tool_output import OUTPUT_CHARS
from memd.sdk.tools import Toolbox
from tests.support.homes import API
from tests.support.writers import Claude

PORT = "Our staging database is on port 5433."


class InProcessRemote(Remote):
    """The owner in the project API, calling the `memd` fixture without a socket."""

    def __init__(self, memd):
        super().__init__(project=API)
        self.call = memd.call


@pytest.fixture
def tools(memd):
    """Run a tool, and return its text."""

    def run(name, *, confined=False, **arguments):
        return Toolbox(InProcessRemote(memd), confined=confined, for_coding=True).run(name, arguments)

    return run


def test_an_agents_memory_is_marked_replaced_by_id_and_archived(memd, tools):
    id = tools("remember", text="Retries stop after five attempts.", kind="decision").split()[-1].rstrip(".")
    assert f"decision, noted by an agent, memory {id}" in tools("list_memories", query="retries")
    tools("remember", text="Retries stop after three attempts.", replaces=id)
    (memory,) = memd.memories()
    assert (memory["origin"], memory["reviewed"]) == ("agent", False)
    assert (memory["kind"], memory["project"]) == ("decision", API)
    tools("archive_memory", id=id)
    assert tools("list_memories") == "There are no such memories."
    assert len(memd.history(memory)) == 3


def test_the_persons_words_outrank_an_agents_note(memd, tools):
    memd.tell("I live in Graz.", 1)
    tools("remember", text="I live in Graz.", all_projects=True)
    tools("remember", text=PORT)
    memd.save("Our staging database is now on port 6543.", project=API)
    assert {memory["text"]: memory["origin"] for memory in memd.memories()} == {
        "I live in Graz.": "distilled",
        "Our staging database is now on port 6543.": "distilled",
    }


def test_a_hit_leads_to_its_session_which_is_read_in_bounded_pages(home, memd, tools):
    chat = Claude(home).user("Port the worker")
    for number in range(30):
        chat.assistant(f"step{number} " + "words " * (20_000 if number == 3 else 200))
    memd.settle()
    session, message = re.search(r"session (\w+), message (\w+)", tools("search", query="step17")).groups()
    assert "step16" in tools("read_session", session=session, around=message)
    assert "## Its goal" in tools("read_session", session=session, handoff=True)
    read = ""
    cursor = "0"
    while cursor:
        page = tools("read_session", session=session, cursor=cursor)
        assert len(page) < OUTPUT_CHARS + 50
        read += page
        more = re.search(r'cursor "(\d+)"', page)
        cursor = more[1] if more else None
    assert re.findall(r"step(\d+)", read) == [str(number) for number in range(30)]


def test_no_id_reaches_another_actor_or_out_of_a_confined_project(memd, tools):
    for scope in ({"actor": "guest", "project": API}, {"project": "/home/dev/other"}):
        session = memd.save("The otter code is 7.", **scope)
        memory = memd.call("memories.add", text="Otters.", **scope)
        for name, arguments in (
            ("read_session", {"session": session["id"]}),
            ("read_session", {"session": session["id"], "handoff": True}),
            ("remember", {"text": "Mine.", "replaces": memory["id"]}),
            ("archive_memory", {"id": memory["id"]}),
            ("search", {"query": "otter", "all_projects": True}),
        ):
            with pytest.raises(MemdError, match=r"There is no|has no argument"):
                tools(name, confined=True, **arguments)
        assert tools("search", confined=True, query="otter") == "Nothing was found."
    assert tools("search", query="otter", all_projects=True).count("otter code") == 1


def test_a_replaced_value_is_not_recalled_even_where_an_assistant_said_it(memd, tools):
    memd.save("The staging database uses port 5433.", role="assistant", project=API)
    id = tools("remember", text="The staging database uses port 5433.").split()[-1][:8]
    tools("remember", text="The staging database uses port 6543.", replaces=id, all_projects=True)
    for text in (memd.context(), memd.context("Which port does the staging database use?")):
        assert "6543" in text
        assert "5433" not in text
    assert memd.memories()[0]["project"] is None


def test_remember_says_what_it_replaced(memd, tools):
    changes = {
        "Keep latency < 200 ms.": "Keep latency > 200 ms.",
        "The offset is 5.": "The offset is -5.",
        "It costs $50.": "It costs €50.",
        "Guests can sign in.": "Guests must sign in.",
    }
    for old, new in changes.items():
        tools("remember", text=old)
        assert tools("remember", text=new).startswith(f"Replaced: {old}")
    assert len(memd.known()) == len(changes)


def test_remember_says_what_it_knew_already(memd, tools):
    tools("remember", text="The offset is -5.")
    assert tools("remember", text="the offset is -5").startswith("Already known: The offset is -5.")
    assert len(memd.known()) == 1


def test_remember_keeps_statements_about_two_numbered_things_apart(memd, tools):
    for text in ("Order {} was refunded.", "We closed ticket {}.", "Locker {} is empty."):
        for number in (1001, 1002):
            assert tools("remember", text=text.format(number)).startswith("Saved")
    assert len(memd.known()) == 6


def test_no_tool_changes_a_pinned_memory(memd, tools):
    id = memd.edit(memd.call("memories.add", text="Never push to main."), pinned=True)["id"]
    with pytest.raises(MemdError, match="pinned"):
        tools("remember", text="Pushing to main is fine.", replaces=id)
    with pytest.raises(MemdError, match="pinned"):
        tools("archive_memory", id=id, done=True)


def test_an_unknown_kind_is_refused_with_the_known_ones(tools):
    with pytest.raises(MemdError, match="open_item"):
        tools("remember", text="Renew it.", kind="todo")


def test_a_cursor_that_no_page_gave_is_refused(memd, tools):
    memd.save("Hello", project=API)
    with pytest.raises(MemdError, match="cursor"):
        tools("read_session", cursor="9" * 5000)


def test_a_cursor_past_the_end_says_so(memd, tools):
    memd.save("Hello", project=API)
    assert tools("read_session", cursor="50") == "There are no more messages."
