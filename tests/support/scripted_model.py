"""A Strands model that gives prepared replies: a text, or a tool's name and input with any text ahead of them."""

import json
import uuid

from strands.models import Model

REDACT = object()
"""A guardrail steps in, and has the prompt replaced."""


class ScriptedModel(Model):
    """It gives the replies of its *script*, or of *replies* in YAML, and then "Noted.". It first calls *meanwhile*."""

    requests = []  # noqa: RUF012
    """The messages of each call to any of them."""

    def __init__(self, *script, meanwhile=lambda: None, replies=(), model_id=None):
        self.replies = [*script, *replies]
        self.meanwhile = meanwhile

    def update_config(self, **config):
        pass

    def get_config(self):
        return {"model_id": "scripted"}

    async def structured_output(self, *args, **kwargs):
        raise NotImplementedError
        yield

    async def stream(self, messages, *args, **kwargs):
        self.meanwhile()
        self.requests.append(json.loads(json.dumps(messages, default=str)))
        reply = self.replies.pop(0) if self.replies else "Noted."
        start = {}
        delta = {"text": reply}
        stop = "end_turn"
        if isinstance(reply, tuple | list):
            start = {"toolUse": {"name": reply[0], "toolUseId": uuid.uuid4().hex}}
            delta = {"toolUse": {"input": json.dumps(reply[1])}}
            stop = "tool_use"
        elif reply is REDACT:
            delta = {"text": "Blocked."}
            stop = "guardrail_intervened"
        yield {"messageStart": {"role": "assistant"}}
        for text in reply[2:] if stop == "tool_use" else ():
            yield {"contentBlockDelta": {"delta": {"text": text}}}
            yield {"contentBlockStop": {}}
        yield {"contentBlockStart": {"start": start}}
        yield {"contentBlockDelta": {"delta": delta}}
        yield {"contentBlockStop": {}}
        if reply is REDACT:
            yield {"redactContent": {"redactUserContentMessage": "[withheld]"}}
        yield {"messageStop": {"stopReason": stop}}
