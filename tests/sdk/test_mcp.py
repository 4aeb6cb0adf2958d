"""`memd mcp` and its tools."""

import json
import os
import re

import pytest
from mcp import Client, StdioServerParameters

from memd.errors import MemdError
from memd.sdk.remote import Remote
from memd.sdk.tools import OUTPUT_CHARS, Toolbox
from tests.support.homes import API, MEMD
from tests.support.writers import Claude

PORT = "Our staging database is on port 5433."


@pytest.fixture
def tools(daemon):
    daemon.settle()
    return lambda name, toolbox=None, **arguments: (toolbox or Toolbox(Remote(project=API))).run(name, arguments)


@pytest.mark.anyio
async def test_a_watched_clients_model_is_told_to_recall_and_not_to_save_turns(daemon):
    daemon.start()
    async with Client(StdioServerParameters(command=MEMD, args=["mcp", "--watched"], env=dict(os.environ))) as client:
        assert "Call get_context" in client.instructions and "do not call save_turn" in client.instructions


@pytest.mark.anyio
async def test_the_official_client_saves_and_recalls_through_a_short_list_that_cannot_erase(project):
    server = StdioServerParameters(command=MEMD, args=["mcp"], env=dict(os.environ), cwd=project)
    async with Client(server) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            return result.is_error, result.content[0].text

        listed = await client.list_tools()
        assert len(json.dumps(listed.model_dump(by_alias=True, exclude_none=True))) < 4000
        assert not re.search("forget|erase|delete|actor", listed.model_dump_json())
        turn = {"user_message": PORT, "assistant_message": "Noted.", "source": "Desk App"}
        saved = json.loads((await call("save_turn", **turn))[1])
        assert json.loads((await call("save_turn", **turn, **saved))[1]) == saved
        assert "5433" in (await call("get_context", user_prompt="staging database port"))[1]
        assert (await call("read_session"))[1].count("desk app") == 2
        assert await call("remember", text="x", actor="guest") == (
            True,
            "remember has no argument 'actor'. Known: all_projects, kind, replaces, text.",
        )


def test_an_agents_memory_is_marked_replaced_by_id_and_archived(daemon, tools):
    id = tools("remember", text="Retries stop after five attempts.", kind="decision").split()[-1].rstrip(".")
    assert f"decision, noted by an agent, memory {id}" in tools("list_memories", query="retries")
    tools("remember", text="Retries stop after three attempts.", replaces=id)
    (memory,) = daemon.memories()
    assert (memory["origin"], memory["reviewed"], memory["kind"], memory["project"]) == (
        "agent",
        False,
        "decision",
        API,
    )
    tools("archive_memory", id=id)
    assert tools("list_memories") == "There are no such memories."
    assert len(daemon.history(memory)) == 3


def test_an_agents_repeat_leaves_the_persons_words_and_their_next_words_replace_its_note(daemon, tools):
    daemon.tell("I live in Graz.", 1)
    tools("remember", text="I live in Graz.", all_projects=True)
    tools("remember", text=PORT)
    daemon.save("Our staging database is now on port 6543.", project=API)
    assert {each["text"]: each["origin"] for each in daemon.memories()} == {
        "I live in Graz.": "distilled",
        "Our staging database is now on port 6543.": "distilled",
    }


def test_a_hit_leads_to_its_session_which_is_read_in_bounded_pages(home, daemon, tools):
    chat = Claude(home).user("Port the worker")
    for number in range(30):
        chat.assistant(f"step{number} " + "words " * (200_000 if number == 3 else 200))
    daemon.settle()
    session, message = re.search(r"session (\w+), message (\w+)", tools("search", query="step17")).groups()
    assert "step16" in tools("read_session", session=session, around=message)
    assert "## Its goal" in tools("read_session", session=session, handoff=True)
    read, cursor = "", "0"
    while cursor:
        page = tools("read_session", session=session, cursor=cursor)
        assert len(page) < OUTPUT_CHARS + 50
        read, cursor = read + page, (re.findall(r'cursor "(\d+)"', page) or [None])[0]
    assert re.findall(r"step(\d+)", read) == [str(number) for number in range(30)]


def test_no_id_reaches_another_actor_or_out_of_a_confined_project(daemon, tools):
    for scope in ({"actor": "guest", "project": API}, {"project": "/home/dev/other"}):
        session, memory = (
            daemon.save("The otter code is 7.", **scope),
            daemon.call("memories.add", text="Otters.", **scope),
        )
        confined = Toolbox(Remote(project=API), confined=True)
        for name, arguments in (
            ("read_session", {"session": session["id"]}),
            ("read_session", {"session": session["id"], "handoff": True}),
            ("remember", {"text": "Mine.", "replaces": memory["id"]}),
            ("archive_memory", {"id": memory["id"]}),
            ("search", {"query": "otter", "all_projects": True}),
        ):
            with pytest.raises(MemdError, match=r"There is no|has no argument"):
                tools(name, confined, **arguments)
        assert tools("search", confined, query="otter") == "Nothing was found."
    assert tools("search", query="otter", all_projects=True).count("otter code") == 1


@pytest.fixture
def inside(memd, monkeypatch):
    monkeypatch.setattr(remote := Remote(project=API), "call", memd.call)
    return lambda name, **arguments: Toolbox(remote).run(name, arguments)


def test_remember_says_what_it_replaced_or_knew_and_keeps_two_orders_apart(memd, inside):
    changes = [("Keep latency < 200 ms.", "<", ">"), ("The offset is 5.", "5", "-5"), ("It costs $50.", "$", "€")]
    for old, one, other in [*changes, ("Guests can sign in.", "can", "must")]:
        inside("remember", text=old)
        assert inside("remember", text=old.replace(one, other)).startswith(f"Replaced: {old}")
    assert inside("remember", text="the offset is -5").startswith("Already known: The offset is -5.")
    for text in ("Order {} was refunded.", "We closed ticket {}.", "Locker {} is empty."):
        assert all(inside("remember", text=text.format(number)).startswith("Saved") for number in (1001, 1002))
    assert len(memd.known()) == 10


def test_a_replaced_value_leaves_recall_and_the_brief_also_where_an_assistant_said_it(memd, inside):
    memd.save("The staging database uses port 5433.", role="assistant", project=API)
    id = inside("remember", text="The staging database uses port 5433.").split()[-1][:8]
    inside("remember", text="The staging database uses port 6543.", replaces=id, all_projects=True)
    for text in (memd.context(), memd.context("Which port does the staging database use?")):
        assert "6543" in text and "5433" not in text
    assert memd.memories()[0]["project"] is None


def test_a_pinned_memory_and_bad_arguments_are_refused_with_the_reason(memd, inside):
    id = memd.edit(memd.call("memories.add", text="Never push to main."), pinned=True)["id"]
    memd.save("Hello", project=API)
    for name, arguments, reason in (
        ("remember", {"text": "Pushing to main is fine.", "replaces": id}, "pinned"),
        ("archive_memory", {"id": id, "done": True}, "pinned"),
        ("remember", {"text": "Renew it.", "kind": "todo"}, "open_item"),
        ("read_session", {"cursor": "9" * 5000}, "cursor"),
    ):
        with pytest.raises(MemdError, match=reason):
            inside(name, **arguments)
    assert inside("read_session", cursor="50") == "There are no more messages."
