"""A scripted Anthropic API on loopback, and the real Claude Code that the Agent SDK's wheel holds."""

import json
import subprocess
import uuid
from importlib.util import find_spec
from pathlib import Path

from tests.support.mock_server import MockHandler, MockServer

CLI = Path(find_spec("claude_agent_sdk").origin).parent / "_bundled/claude"


class Anthropic(MockServer):
    """The API's server. It gives its `replies`, each a text or a tool's name and input, and after them "Noted."."""

    def __init__(self):
        super().__init__(_Handler)
        self.replies = []
        self.requests = []
        self.env = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "NO_PROXY": "127.0.0.1",
            "MEMD_HOOK_MS": "4000",  # Tests share their cores, and time nothing.
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "60000",
        }

    def received(self):
        """Return all that the model has been sent since the last call."""
        sent = json.dumps(self.requests, ensure_ascii=False)
        self.requests = []
        return sent

    def claude(self, prompt, *flags, cwd):
        """Run Claude Code on one prompt, and return what the model was sent."""
        done = subprocess.run(
            [CLI, "-p", prompt, *flags], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return self.received()


class _Handler(MockHandler):
    def do_POST(self):
        request = self.read_json()
        if "count_tokens" in self.path:
            return self.send_json({"input_tokens": 1})
        self.server.requests.append(request)
        reply = self.server.replies.pop(0) if self.server.replies and request.get("tools") else "Noted."
        return self.send_events(anthropic_events(reply, request["model"]))


def anthropic_events(reply, model, input_tokens=1):
    """Return the events that stream a reply, which is a text or a tool's name and input."""
    block = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": reply}
    if isinstance(reply, tuple):
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": reply[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply[1])}
    usage = {"input_tokens": input_tokens, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if "id" in block else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]
