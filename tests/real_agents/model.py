"""A scripted model on loopback that speaks the streaming APIs of Anthropic, OpenAI (Responses) and Gemini."""

import json
import uuid

from tests.support.mock_claude import anthropic_events
from tests.support.mock_server import MockHandler, MockServer


class Model(MockServer):
    """The server. It gives its `replies`, each a text or a tool's name and input, and after them "Noted."."""

    def __init__(self):
        super().__init__(_Handler)
        self.replies = []
        self.requests = []
        """All but an agent's own errands, such as a title or a summary."""
        self.input_tokens = []
        """What the next replies report as their request's size. A large one makes an agent compact its context."""


class _Handler(MockHandler):
    def do_POST(self):
        request = self.read_json()
        if "count" in self.path:
            return self.send_json({"input_tokens": 1, "totalTokens": 1})
        reply = "Noted."
        tokens = 1
        if not _is_errand(request):
            self.server.requests.append(request)
            reply = self.server.replies.pop(0) if self.server.replies else reply
            tokens = self.server.input_tokens.pop(0) if self.server.input_tokens else tokens
        if ":generateContent" in self.path:
            return self.send_json(_gemini_response(reply))
        if ":streamGenerateContent" in self.path:
            return self.send_text("text/event-stream", f"data: {json.dumps(_gemini_response(reply))}\n\n")
        if "/responses" in self.path:
            return self.send_events(_openai_events(reply, tokens))
        return self.send_events(anthropic_events(reply, request["model"], tokens))


def _is_errand(request):
    last_message = json.dumps(request.get("messages", [])[-1:])
    return not request.get("tools") or "detailed summary" in last_message


def _gemini_response(reply):
    part = {"functionCall": {"name": reply[0], "args": reply[1]}} if isinstance(reply, tuple) else {"text": reply}
    return {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def _openai_events(reply, tokens):
    unique = uuid.uuid4().hex
    if isinstance(reply, tuple):
        namespace, _, name = reply[0].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{unique}", "name": name, "arguments": json.dumps(reply[1])}
        item |= {"namespace": namespace} if namespace else {}
    else:
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": content}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": {"id": unique}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": unique, "usage": usage}},
    ]
