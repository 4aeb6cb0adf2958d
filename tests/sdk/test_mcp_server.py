"""`memd mcp`, through the official client."""

import json
import os
import re

import pytest
from mcp import Client, StdioServerParameters

from tests.support.homes import MEMD

PORT = "Our staging database is on port 5433."


@pytest.mark.anyio
async def test_a_watched_clients_model_is_told_to_recall_and_not_to_save_turns(daemon):
    daemon.start()
    async with Client(StdioServerParameters(command=MEMD, args=["mcp", "--watched"], env=dict(os.environ))) as client:
        assert "Call get_context" in client.instructions
        assert "do not call save_turn" in client.instructions


@pytest.mark.anyio
async def test_the_official_client_saves_and_recalls_through_a_short_list_that_cannot_erase(project):
    server = StdioServerParameters(command=MEMD, args=["mcp"], env=dict(os.environ), cwd=project)
    async with Client(server) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            return result.is_error, result.content[0].text

        listed = await client.list_tools()
        assert len(json.dumps(listed.model_dump(by_alias=True, exclude_none=True))) < 5200
        assert not re.search("forget|erase|delete|actor", listed.model_dump_json())
        turn = {"user_message": PORT, "assistant_message": "Noted.", "source": "Desk App"}
        saved = json.loads((await call("save_turn", **turn))[1])
        assert json.loads((await call("save_turn", **turn, **saved))[1]) == saved
        assert "5433" in (await call("get_context", user_prompt="staging database port"))[1]
        assert (await call("read_session"))[1].count("desk app") == 2
        refusal = "remember has no argument 'actor'. Known: all_projects, kind, replaces, text."
        assert await call("remember", text="x", actor="guest") == (True, refusal)
