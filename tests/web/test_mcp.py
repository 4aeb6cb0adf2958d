"""MCP over HTTP."""

import json

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from strands import Agent
from strands.tools.mcp import MCPClient

from memd.sdk.tools import TOOLS
from tests.support.homes import API
from tests.support.scripted_model import ScriptedModel
from tests.web.calls import ADDRESS, bearer, tool


@pytest.fixture
def two_actors(memd):
    """The owner has said something in one project, and the actor cust-1 in another."""
    memd.tell(ADDRESS, 1)
    memd.tell("The web project's staging port is 5433.", 1, project="/home/dev/web", actor="cust-1")


def test_a_request_chooses_only_among_its_tokens_actors(memd, web, two_actors):
    customers = memd.token("cust-*", "*")
    assert tool(web, customers, "search", query="address") == 400
    assert tool(web, customers, "search", "actor=owner", query="address") == 403
    assert tool(web, customers, "search", "actor=cust-2", query="address port") == "Nothing was found."
    assert "5433" in tool(web, customers, "search", "actor=cust-1", query="port")


def test_a_request_chooses_only_among_its_tokens_projects(memd, web, two_actors):
    confined = memd.token("cust-1", projects=[API])
    assert tool(web, confined, "search", "project=web", query="port") == 403
    assert tool(web, confined, "search", query="port") == "Nothing was found."
    assert "no argument 'all_projects'" in tool(web, confined, "search", query="port", all_projects=True)
    session = memd.sessions(actor="cust-1")[0]["id"]
    assert "There is no session" in tool(web, confined, "read_session", session=session)


def test_a_token_that_only_writes_learns_what_remember_did_without_the_old_text(memd, web):
    token = memd.token(permissions=["write"])
    assert tool(web, token, "remember", text="The offset is 5.").startswith("Saved as")
    assert tool(web, token, "remember", text="The offset is 5.").startswith("Already known: (not shown)")
    assert tool(web, token, "remember", text="The offset is -5.").startswith("Replaced: (not shown)")


@pytest.mark.parametrize("elsewhere", ["secret", None])
def test_a_token_for_one_project_neither_reads_nor_takes_over_a_chat_outside_it(memd, web, elsewhere):
    memd.call("turns.save", session="taken", messages=[{"role": "user", "text": "Hello."}], project=elsewhere)
    token = memd.token(projects=["open"])
    turn = {"user_message": "Hi.", "assistant_message": "Yes?", "source": "API"}
    assert "There is no session" in tool(web, token, "read_session", session=memd.sessions()[0]["id"])
    assert "in use outside" in tool(web, token, "save_turn", chat_id="taken", **turn)
    assert [tool(web, token, "save_turn", chat_id="own", **turn) for _ in range(2)] == ['{"chat_id": "own"}'] * 2
    assert {session["native_id"]: session["project"] for session in memd.sessions()} == {
        "taken": elsewhere,
        "own": "open",
    }


@pytest.mark.anyio
async def test_the_official_client_saves_and_recalls_in_the_fields_of_hosted_services(memd, web):
    async with (
        httpx2.AsyncClient(headers=bearer(memd.token("ann"))) as http,
        Client(streamable_http_client(f"{web}/mcp", http_client=http)) as client,
    ):
        for_anyone = [name for name, tool in TOOLS.items() if not tool.is_for_coding]
        assert [listed.name for listed in (await client.list_tools()).tools] == for_anyone
        turn = {"user_message": ADDRESS, "assistant_message": "The courier rings twice.", "source": "desk"}
        saved = (await client.call_tool("save_turn", turn)).structured_content
        assert (await client.call_tool("save_turn", turn | saved)).structured_content == saved
        memd.settle()
        result = await client.call_tool("get_context", {"user_prompt": "what is my delivery address"})
    fields = result.structured_content
    assert list(fields) == ["recent_messages", "user_memories", "related_conversations", "instruction"]
    assert [memory["content"] for memory in fields["user_memories"]] == [ADDRESS]
    assert json.loads(result.content[0].text) == fields
    assert [(session["actor"], session["native_id"]) for session in memd.sessions()] == [("ann", saved["chat_id"])]


def test_a_strands_agent_recalls_through_its_mcp_client(memd, web):
    memd.tell(ADDRESS, 1)
    headers = bearer(memd.token())
    model = ScriptedModel(("get_context", {"user_prompt": "delivery address"}))
    with MCPClient(
        lambda: streamable_http_client(f"{web}/mcp", http_client=httpx2.AsyncClient(headers=headers))
    ) as mcp:
        Agent(model=model, tools=mcp.list_tools_sync(), callback_handler=None)("Where do I live?")
    assert "Quince" in json.dumps(model.requests[-1])
