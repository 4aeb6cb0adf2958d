"""Tokens, the guard of every route, and MCP over HTTP."""

import json
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from strands import Agent
from strands.tools.mcp import MCPClient

from memd.protocol import MAX_REQUEST_BYTES
from memd.sdk.tools import TOOLS
from tests.support.homes import API
from tests.support.scripted_model import ScriptedModel

ALL = ["read", "write", "forget", "admin"]
ADDRESS = "My delivery address is 12 Quince Lane."


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def tool(web, token, name, asking="", /, **arguments):
    """Return the status of a refusal, or the text of the tool's answer."""
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    accept = {"Accept": "application/json, text/event-stream"}
    reply = httpx2.post(f"{web}/mcp?{asking}", json=body, headers=bearer(token) | accept)
    return reply.json()["result"]["content"][0]["text"] if reply.is_success else reply.status_code


@pytest.fixture
def routes(memd, web):
    """Every route, as a request for something of the actor `ann`."""
    with httpx2.Client(base_url=f"{web}/memories", headers=bearer(memd.token("ann", permissions=ALL))) as http:
        strategies = [{"semanticMemoryStrategy": {"name": "facts", "namespaces": ["/facts/{actorId}/"]}}]
        creation = {"name": "shop", "eventExpiryDuration": 7, "memoryStrategies": strategies}
        id = http.post("/create", json=creation).json()["memory"]["id"]
        said = [{"conversational": {"role": "USER", "content": {"text": ADDRESS}}}]
        new = {"actorId": "ann", "sessionId": "s", "eventTimestamp": 1.7e9, "payload": said}
        event = http.post(f"/{id}/events", json=new).json()["event"]["eventId"].replace("#", "%23")
        memd.settle()
        where = {"namespace": "/facts/ann/"}
        (found,) = http.post(f"/{id}/memoryRecords", json=where).json()["memoryRecordSummaries"]
    record, memory = found["memoryRecordId"], f"/memories/{id}"
    note = {"namespaces": ["/facts/ann/"], "content": {"text": "Planted."}, "timestamp": 1.7e9}
    search = {"name": "search", "arguments": {"query": "address"}}
    return [
        ("POST", "/mcp?actor=ann", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": search}),
        ("GET", "/mcp?actor=ann", None),
        ("DELETE", "/mcp?actor=ann", None),
        ("POST", "/memories/", {}),
        ("POST", "/memories/create", creation),
        ("GET", f"{memory}/details", None),
        ("PUT", f"{memory}/update", {}),
        ("POST", f"{memory}/events", new),
        ("POST", f"{memory}/actors", {}),
        ("POST", f"{memory}/actor/ann/sessions", {}),
        ("POST", f"{memory}/actor/ann/sessions/s", {}),
        ("GET", f"{memory}/actor/ann/sessions/s/events/{event}", None),
        ("DELETE", f"{memory}/actor/ann/sessions/s/events/{event}", None),
        ("POST", f"{memory}/retrieve", {"namespacePath": "/", "searchCriteria": {"searchQuery": "address"}}),
        ("POST", f"{memory}/memoryRecords", where),
        ("GET", f"{memory}/memoryRecord/{record}", None),
        ("DELETE", f"{memory}/memoryRecords/{record}", None),
        ("POST", f"{memory}/memoryRecords/batchCreate", {"records": [note | {"requestIdentifier": "r"}]}),
        ("POST", f"{memory}/memoryRecords/batchUpdate", {"records": [note | {"memoryRecordId": record}]}),
        ("POST", f"{memory}/memoryRecords/batchDelete", {"records": [{"memoryRecordId": record}]}),
        ("DELETE", f"{memory}/delete", None),
        ("GET", "/", None),
    ]


def test_no_route_answers_without_a_valid_token_host_and_origin(memd, web, routes):
    good, revoked = memd.token("ann", permissions=ALL), memd.token("ann", permissions=ALL)
    memd.call("tokens.revoke", name=revoked)
    refusals = [
        ({}, (401, 403)),
        (bearer(revoked), (401, 403)),
        ({"Authorization": f"AWS4-HMAC-SHA256 Credential={revoked}/20260101/x/y/aws4_request"}, (401, 403)),
        (bearer(good) | {"Host": "evil.invalid"}, (421,)),
        (bearer(good) | {"Host": "127.0.0.1.evil.invalid"}, (421,)),
        (bearer(good) | {"Origin": "http://evil.invalid"}, (403,)),
        (bearer(good) | {"Origin": "http://127.0.0.1:1"}, (403,)),
        (bearer(good) | {"Origin": "null"}, (403,)),
    ]
    before = memd.core.db.seq
    with httpx2.Client(base_url=web) as http:
        for method, path, body in routes:
            for headers, statuses in refusals:
                assert http.request(method, path, json=body, headers=headers).status_code in statuses, (path, headers)
    assert memd.core.db.seq == before


@pytest.mark.parametrize(
    "grant",
    [{"actors": ["bob"]}, {"actors": ["an"]}, {"actors": ["b*", "owner"]}, {"actors": ["ann"], "projects": [API]}],
    ids=["another actor", "a shorter name", "a prefix and the owner", "another project"],
)
def test_no_route_shows_or_changes_what_the_token_does_not_reach(memd, web, routes, grant):
    memd.tell("Hello.", 1)
    token = memd.call("tokens.create", name="other", permissions=ALL, **grant)["token"]
    headers, before = bearer(token) | {"Accept": "application/json, text/event-stream"}, memd.core.db.seq
    with httpx2.Client(base_url=web, headers=headers) as http:
        replies = [(path, http.request(method, path, json=body).text) for method, path, body in routes]
    assert [path for path, text in replies if "Quince" in text or '"actorId": "ann"' in text] == []
    assert memd.core.db.seq == before
    assert memd.known(actor="ann") == [ADDRESS]


def test_a_token_that_only_reads_changes_nothing(memd, web, routes):
    token, before = memd.token("ann", permissions=["read"]), memd.core.db.seq
    with httpx2.Client(base_url=web, headers=bearer(token)) as http:
        replies = [http.request(method, path, json=body).text for method, path, body in routes]
    assert sum("Quince" in text for text in replies) >= 5
    assert tool(web, token, "remember", text="Planted.") == "This token may not write."
    assert memd.core.db.seq == before


@pytest.mark.parametrize("path", ["/mcp", "/memories/create"])
def test_a_body_past_the_limit_is_refused_whether_or_not_its_length_is_declared(memd, web, path):
    token, address = memd.token(permissions=ALL), urlsplit(web)
    with socket.create_connection((address.hostname, address.port)) as link:
        head = f"Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {MAX_REQUEST_BYTES + 1}"
        link.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert link.recv(12) == b"HTTP/1.1 413"
    headers = bearer(token) | {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
    pieces = iter([b" " * MAX_REQUEST_BYTES, b" "])
    assert httpx2.post(web + path, content=pieces, headers=headers).status_code == 413


def test_a_tunnels_host_is_let_in_once_config_names_it(memd, home, web):
    headers = bearer(memd.token()) | {"Host": "Memd.Example.org", "Origin": "https://memd.example.org"}
    assert httpx2.post(f"{web}/memories/", headers=headers).status_code == 421
    home.configure('[http]\nhosts = ["memd.example.org"]')
    assert httpx2.post(f"{web}/memories/", headers=headers).json() == {"memories": []}


def test_a_request_chooses_only_among_its_tokens_actors_and_projects(memd, web):
    memd.tell(ADDRESS, 1)
    memd.tell("The web project's staging port is 5433.", 1, project="/home/dev/web", actor="cust-1")
    customers, confined = memd.token("cust-*", "*"), memd.token("cust-1", projects=[API])
    assert tool(web, customers, "search", query="address") == 400
    assert tool(web, customers, "search", "actor=owner", query="address") == 403
    assert tool(web, customers, "search", "actor=cust-2", query="address port") == "Nothing was found."
    assert "5433" in tool(web, customers, "search", "actor=cust-1", query="port")
    assert tool(web, confined, "search", "project=web", query="port") == 403
    assert tool(web, confined, "search", query="port") == "Nothing was found."
    assert "no argument 'all_projects'" in tool(web, confined, "search", query="port", all_projects=True)
    session = memd.sessions(actor="cust-1")[0]["id"]
    assert "There is no session" in tool(web, confined, "read_session", session=session)


@pytest.mark.parametrize("elsewhere", ["secret", None])
def test_a_token_for_one_project_neither_reads_nor_takes_over_a_chat_outside_it(memd, web, elsewhere):
    memd.call("turns.save", session="taken", messages=[{"role": "user", "text": "Hello."}], project=elsewhere)
    token, turn = memd.token(projects=["open"]), {"user_message": "Hi.", "assistant_message": "Yes?", "source": "API"}
    assert "There is no session" in tool(web, token, "read_session", session=memd.sessions()[0]["id"])
    assert "in use outside" in tool(web, token, "save_turn", chat_id="taken", **turn)
    assert [tool(web, token, "save_turn", chat_id="own", **turn) for _ in "12"] == ['{"chat_id": "own"}'] * 2
    assert {each["native_id"]: each["project"] for each in memd.sessions()} == {"taken": elsewhere, "own": "open"}


@pytest.mark.anyio
async def test_the_mcp_client_gets_the_tools_of_stdio_and_the_fields_of_hosted_services(memd, web):
    async with (
        httpx2.AsyncClient(headers=bearer(memd.token("ann"))) as http,
        Client(streamable_http_client(f"{web}/mcp", http_client=http)) as client,
    ):
        assert [each.name for each in (await client.list_tools()).tools] == list(TOOLS)
        turn = {"user_message": ADDRESS, "assistant_message": "The courier rings twice.", "source": "desk"}
        saved = (await client.call_tool("save_turn", turn)).structured_content
        assert (await client.call_tool("save_turn", turn | saved)).structured_content == saved
        memd.settle()
        result = await client.call_tool("get_context", {"user_prompt": "what is my delivery address"})
    fields = result.structured_content
    assert list(fields) == ["recent_messages", "user_memories", "related_conversations", "instruction"]
    assert [each["content"] for each in fields["user_memories"]] == [ADDRESS]
    assert json.loads(result.content[0].text) == fields
    assert [(each["actor"], each["native_id"]) for each in memd.sessions()] == [("ann", saved["chat_id"])]


def test_a_strands_agent_recalls_through_its_mcp_client(memd, web):
    memd.tell(ADDRESS, 1)
    headers, model = bearer(memd.token()), ScriptedModel(("get_context", {"user_prompt": "delivery address"}))
    with MCPClient(
        lambda: streamable_http_client(f"{web}/mcp", http_client=httpx2.AsyncClient(headers=headers))
    ) as mcp:
        Agent(model=model, tools=mcp.list_tools_sync(), callback_handler=None)("Where do I live?")
    assert "Quince" in json.dumps(model.requests[-1])


def test_http_is_off_until_it_is_switched_on_and_a_token_is_shown_once(home):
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
    assert [(each["name"], each["actors"]) for each in home.json("token", "list")["tokens"]] == [("ci", ["ann"])]
    assert token not in home.cli("token", "list", "--json").stdout
    assert not home.files_holding(token[5:])
    home.cli("token", "revoke", "ci")
    assert tool(web, token, "search", query="x") == 401
    home.cli("http", "off")
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(web)


def test_actors_are_a_list_and_a_pattern_that_matches_no_one_is_refused(home):
    assert home.json("token", "create", "--actor", "ann, bob", "--permission", "read,")["actors"] == ["ann", "bob"]
    assert "can only end" in home.cli("token", "create", "--actor", "*-eu").stderr
    assert "at least one actor" in home.cli("token", "create", "--actor", " ").stderr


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
