"""What the scripted HTTP servers have in common."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_POLL_SECONDS = 0.02
"""How soon a server notices that it is to stop."""


class MockServer(ThreadingHTTPServer):
    """It serves on loopback, at `url`, from its creation to the end of its `with` block."""

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()

    def handle_error(self, *request):
        if not isinstance(sys.exception(), ConnectionError):  # A client may hang up.
            super().handle_error(*request)

    def __exit__(self, *error):
        self.shutdown()
        super().__exit__(*error)


class MockHandler(BaseHTTPRequestHandler):
    """Answers one request, and logs nothing."""

    def log_message(self, *_):
        pass

    def read_json(self):
        """Return the request's body, decoded."""
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def send_json(self, value):
        """Answer with a value as JSON."""
        self.send_text("application/json", json.dumps(value))

    def send_events(self, events):
        """Answer with a stream of server-sent events, each named by its `type`."""
        stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        self.send_text("text/event-stream", stream)

    def send_text(self, content_type, text):
        """Answer with the status 200 and a text."""
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
