"""A scripted OpenAI-compatible server on loopback."""

import json

from tests.support.mock_server import MockHandler, MockServer


class ChatServer(MockServer):
    """It gives its `replies` in turn, and after them an empty answer.

    A reply is an answer, a text, a whole completion, a status with its headers and perhaps a reason, or a function
    that is called and returns one of those.
    """

    def __init__(self):
        super().__init__(_Handler)
        self.url += "/v1"
        self.replies = []
        self.requests = []
        self.headers = []

    def sent(self):
        """Return all that it has been sent."""
        return json.dumps(self.requests, ensure_ascii=False)


def claim(text, quote, message=1, **fields):
    """Return one memory of an answer."""
    return {
        "message": message,
        "quote": quote,
        "text": text,
        "kind": "preference",
        "scope": "project",
        "replaces": 0,
    } | fields


def answer(*claims, done=()):
    return {"memories": list(claims), "done": list(done)}


class _Handler(MockHandler):
    def do_POST(self):
        self.server.requests.append(self.read_json())
        self.server.headers.append(self.headers)
        reply = self.server.replies.pop(0) if self.server.replies else answer()
        reply = reply() if callable(reply) else reply
        if isinstance(reply, tuple):
            status, headers, *reason = reply
            body = {"error": reason[0] if reason else {"message": f"refused {self.headers['Authorization']}"}}
        elif isinstance(reply, dict) and "choices" in reply:
            status, headers, body = 200, {}, reply
        else:
            status, headers = 200, {}
            body = {"choices": [{"message": {"content": reply if isinstance(reply, str) else json.dumps(reply)}}]}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
