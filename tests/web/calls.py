"""Requests that the tests of the HTTP server share."""

import httpx2

ALL = ["read", "write", "forget", "admin"]
ADDRESS = "My delivery address is 12 Quince Lane."
ACCEPT = {"Accept": "application/json, text/event-stream"}


def bearer(token):
    """Return the header that presents a token."""
    return {"Authorization": f"Bearer {token}"}


def tool(web, token, name, query_string="", /, **arguments):
    """Call an MCP tool. Return the text of its answer, or the HTTP status of a refusal."""
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    reply = httpx2.post(f"{web}/mcp?{query_string}", json=body, headers=bearer(token) | ACCEPT)
    return reply.json()["result"]["content"][0]["text"] if reply.is_success else reply.status_code
