"""A scripted OpenAI-compatible server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ChatServer(ThreadingHTTPServer):
    """It gives its `replies` in turn, and after them an empty answer.

    A reply is an answer, a text, a whole completion, a status with its headers and perhaps a reason, or a function
    that is called and returns one of those.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies = []
        self.requests = []
        self.headers = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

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


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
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
