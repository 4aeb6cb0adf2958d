"""Whose session it is when Codex runs the hook and the MCP server from the background server that its terminals share.

Shells under Codex's name stand in for its processes, of which only names, arguments, folders and variables are read.
"""

import json
import os
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from memd import claims
from memd.system.paths import Paths
from tests.support.homes import MEMD

OWNERS = "The office safe is behind the map."
GUESTS = "Parcels go to the side door."


@pytest.fixture
def codex(home, daemon):
    """The path of a shell that is named `codex`."""
    daemon.call("memories.add", text=OWNERS)
    daemon.call("memories.add", text=GUESTS, actor="guest")
    (home / "codex").symlink_to("/bin/bash")
    return home / "codex"


@pytest.fixture
def open_terminal(codex):
    """A function that starts a terminal of Codex with some arguments and variables."""
    processes = []

    def start(folder, *words, **env):
        command = [codex, "-c", "echo; read", *words]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        processes.append(subprocess.Popen(command, cwd=folder, env=os.environ | env, **pipes))
        processes[-1].stdout.readline()

    yield start
    for process in processes:
        process.communicate()


def told(codex, folder, **server_env):
    """Run the hook from the shared server for a new session, and return the memories that it gives."""
    event = {"hook_event_name": "SessionStart", "session_id": os.urandom(4).hex(), "cwd": str(folder)}
    command = [codex, "-c", f"{MEMD} hook codex; true", "app-server", "--managed-daemon"]
    env = os.environ | server_env | {"MEMD_HOOK_MS": "20000"}
    printed = subprocess.run(command, input=json.dumps(event), env=env, capture_output=True, text=True).stdout
    return [text for text in (OWNERS, GUESTS) if text in printed]


def test_each_terminal_is_served_its_own_actor_whichever_started_the_server(home, project, codex, open_terminal):
    open_terminal(project, MEMD_ACTOR="guest")
    open_terminal(home.path)
    assert told(codex, project) == [GUESTS]
    assert told(codex, home.path, MEMD_ACTOR="guest") == [OWNERS]


def test_a_terminal_can_switch_the_hook_off(project, codex, open_terminal):
    open_terminal(project, MEMD_HOOK="off")
    assert told(codex, project) == []


def test_a_session_that_may_be_either_actors_is_given_nothing(home, project, codex, open_terminal):
    open_terminal(project)
    open_terminal(home.path, "--no-daemon", "-C", project, MEMD_ACTOR="guest")
    assert told(codex, project) == [OWNERS]
    open_terminal(home.path, "-C", project, MEMD_ACTOR="guest")
    assert told(codex, project) == []


def test_a_session_with_no_terminal_is_the_owners_only_if_no_actor_is_named_anywhere(project, codex):
    assert told(codex, project) == [OWNERS]
    assert told(codex, project, MEMD_ACTOR="guest") == []


def started_by(codex, folder, *words, **env):
    """Return a client of the MCP server, which a Codex with some arguments and variables starts without MEMD_ACTOR."""
    arguments = ["-c", f"env -u MEMD_ACTOR {MEMD} mcp --hooked codex; true", *words]
    return Client(StdioServerParameters(command=str(codex), args=arguments, env=os.environ | env, cwd=folder))


async def listed(client, **meta):
    result = await client.call_tool("list_memories", {}, meta=meta)
    return [text for text in (OWNERS, GUESTS) if text in result.content[0].text]


@pytest.mark.anyio
async def test_the_tools_serve_the_agents_actor_although_the_variable_is_not_passed_on(project, codex):
    async with started_by(codex, project, "exec", MEMD_ACTOR="guest") as client:
        assert await listed(client) == [GUESTS]


@pytest.mark.anyio
async def test_a_server_that_sessions_share_decides_for_each_call_whose_it_is(project, codex, open_terminal):
    open_terminal(project)
    async with started_by(codex, project, "app-server", "--managed-daemon") as client:
        assert await listed(client, sessionId="one") == [OWNERS]
        open_terminal(project, MEMD_ACTOR="guest")
        assert await listed(client, sessionId="two") == []
        claims.claim(Paths().claims, "codex", "two", "guest")
        assert await listed(client, sessionId="two") == [GUESTS]
