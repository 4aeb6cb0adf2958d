"""Turning HTTP on and off, and managing its tokens, from the command line."""

import socket
import subprocess
import sys

import httpx2
import pytest

from tests.web.calls import tool


def test_a_token_works_only_while_http_is_on_and_until_it_is_revoked(home):
    made = home.cli("token", "create", "ci", "--actor", "ann", "--permission", "read")
    token = made.stdout.strip()
    assert "HTTP is off" in made.stderr
    assert home.json("status")["http"] is None
    assert "a token named 'ci' already" in home.cli("token", "create", "ci").stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot serve HTTP on port" in home.cli("http", "on", "--port", taken.getsockname()[1]).stderr
    assert home.cli("http", "on", "--port", 0).returncode == 0
    web = home.json("status")["http"]
    assert tool(web, token, "search", query="x") == "Nothing was found."
    assert [(listed["name"], listed["actors"]) for listed in home.json("token", "list")["tokens"]] == [("ci", ["ann"])]
    assert token not in home.cli("token", "list", "--json").stdout
    assert not home.files_holding(token[5:])
    home.cli("token", "revoke", "ci")
    assert tool(web, token, "search", query="x") == 401
    home.cli("http", "off")
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(web)


def test_a_tokens_actors_are_given_as_a_list(home):
    assert home.json("token", "create", "--actor", "ann, bob", "--permission", "read,")["actors"] == ["ann", "bob"]


def test_a_token_that_would_reach_no_actor_is_refused(home):
    assert "can only end" in home.cli("token", "create", "--actor", "*-eu").stderr
    assert "at least one actor" in home.cli("token", "create", "--actor", " ").stderr


@pytest.mark.long
def test_the_daemon_loads_no_server_or_framework_that_is_not_in_use():
    code = """
import sys
import memd.daemon.main, memd.daemon.http
from memd.system.paths import Paths
from memd.daemon.wiring import open_daemon
Paths().prepare()
open_daemon(Paths())
print(*{"starlette", "uvicorn", "mcp", "botocore", "strands", "claude_agent_sdk", "textual"} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"
