"""Every route checks the host, origin, token and size of a request, and keeps within the token."""

import socket
from urllib.parse import urlsplit

import httpx2
import pytest

from memd.protocol import MAX_REQUEST_BYTES
from tests.support.homes import API
from tests.web.calls import ACCEPT, ADDRESS, ALL, bearer, tool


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
    record = found["memoryRecordId"]
    memory = f"/memories/{id}"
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
    good = memd.token("ann", permissions=ALL)
    revoked = memd.token("ann", permissions=ALL)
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
    before = memd.core.db.seq
    with httpx2.Client(base_url=web, headers=bearer(token) | ACCEPT) as http:
        replies = [(path, http.request(method, path, json=body).text) for method, path, body in routes]
    assert [path for path, text in replies if "Quince" in text or '"actorId": "ann"' in text] == []
    assert memd.core.db.seq == before
    assert memd.known(actor="ann") == [ADDRESS]


def test_a_token_that_only_reads_changes_nothing(memd, web, routes):
    token = memd.token("ann", permissions=["read"])
    before = memd.core.db.seq
    with httpx2.Client(base_url=web, headers=bearer(token)) as http:
        replies = [http.request(method, path, json=body).text for method, path, body in routes]
    assert sum("Quince" in text for text in replies) >= 5
    assert tool(web, token, "remember", text="Planted.") == "This token may not write."
    assert memd.core.db.seq == before


def test_a_token_that_only_writes_reads_nothing(memd, web, routes):
    with httpx2.Client(base_url=web, headers=bearer(memd.token("ann", permissions=["write"])) | ACCEPT) as http:
        replies = {(method, path): http.request(method, path, json=body) for method, path, body in routes}
    saved = [path for (method, path), reply in replies.items() if reply.status_code == 201]
    assert [path.rpartition("/")[2] for path in saved] == ["events", "batchCreate"]
    # CreateEvent echoes the event that it was sent.
    assert [path for (_, path), reply in replies.items() if "Quince" in reply.text] == saved[:1]


@pytest.mark.parametrize("path", ["/mcp", "/memories/create"])
def test_a_body_past_the_limit_is_refused_whether_or_not_its_length_is_declared(memd, web, path):
    token = memd.token(permissions=ALL)
    address = urlsplit(web)
    with socket.create_connection((address.hostname, address.port)) as link:
        head = f"Host: localhost\r\nAuthorization: Bearer {token}\r\nContent-Length: {MAX_REQUEST_BYTES + 1}"
        link.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert link.recv(12) == b"HTTP/1.1 413"
    headers = bearer(token) | ACCEPT | {"Content-Type": "application/json"}
    pieces = iter([b" " * MAX_REQUEST_BYTES, b" "])
    assert httpx2.post(web + path, content=pieces, headers=headers).status_code == 413


def test_a_tunnels_host_is_let_in_once_config_names_it(memd, home, web):
    headers = bearer(memd.token()) | {"Host": "Memd.Example.org", "Origin": "https://memd.example.org"}
    assert httpx2.post(f"{web}/memories/", headers=headers).status_code == 421
    home.configure('[http]\nhosts = ["memd.example.org"]')
    assert httpx2.post(f"{web}/memories/", headers=headers).json() == {"memories": []}
