"""Write files as the coding agents do."""

import json
import re
import uuid
from datetime import datetime


def append(path, *records):
    """Append records as JSON Lines, and bytes as they are. The file and its folders are made if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        for record in records:
            file.write(record if isinstance(record, bytes) else json.dumps(record, ensure_ascii=False).encode() + b"\n")
    return path


def uuid7(milliseconds):
    """Return a random version 7 UUID of that time."""
    stamp = f"{milliseconds:012x}"
    return f"{stamp[:8]}-{stamp[8:]}-7{str(uuid.uuid4())[15:]}"


class Claude:
    """A session of Claude Code. Each record is a second later than the last, and has the *common* fields."""

    def __init__(self, home, cwd="/home/dev/api", day="2026-03-01", name=None, path=None, **common):
        self.id = name or str(uuid.uuid4())
        self.cwd = str(cwd)
        self.day = day
        self.count = 0
        self.common = common
        self.path = path or home / ".claude/projects" / re.sub(r"[^a-zA-Z0-9]", "-", self.cwd) / f"{self.id}.jsonl"

    def record(self, kind, content=None, **extra):
        self.count += 1
        clock = f"{self.count // 3600:02}:{self.count // 60 % 60:02}:{self.count % 60:02}"
        record = {"type": kind, "uuid": str(uuid.uuid4()), "sessionId": self.id, "cwd": self.cwd}
        record |= {"timestamp": f"{self.day}T{clock}.000Z", "message": {"role": kind, "content": content}}
        return record | self.common | extra

    def write(self, *records):
        append(self.path, *records)
        return self

    def user(self, content, **extra):
        return self.write(self.record("user", content, **extra))

    def assistant(self, text, **extra):
        return self.write(self.record("assistant", [{"type": "text", "text": text}], **extra))

    def tool(self, name, arguments, output=None, error=False, **extra):
        call = f"toolu_{uuid.uuid4().hex}"
        self.write(self.record("assistant", [{"type": "tool_use", "id": call, "name": name, "input": arguments}]))
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": error}
        return self if output is None else self.user([result], **extra)


class Codex:
    """A rollout of Codex, begun at the millisecond *born*. *meta* goes into its header."""

    def __init__(self, home, cwd="/home/dev/api", born=1_775_000_000_000, **meta):
        self.id = meta.get("id") or uuid7(born)
        self.clock = born
        self.path = home / f".codex/sessions/2026/04/01/rollout-2026-04-01T10-00-00-{self.id}.jsonl"
        self.write("session_meta", {"id": self.id, "cwd": str(cwd), "source": "cli", **meta})

    def write(self, kind, payload):
        self.clock += 1000
        append(self.path, {"timestamp": self.clock, "type": kind, "payload": payload})
        return self

    def turn(self):
        return self.write("event_msg", {"type": "task_started", "turn_id": uuid7(self.clock)})

    def item(self, role, text):
        content = [{"type": "output_text" if role == "assistant" else "input_text", "text": text}]
        return self.write("response_item", {"type": "message", "role": role, "content": content})

    def user(self, text):
        return self.turn().item("user", text).write("event_msg", {"type": "user_message", "message": text})

    def imported(self, text, said_at):
        """Write a prompt as Codex copies it from another agent, where it was said at an ISO time."""
        began = int(datetime.fromisoformat(said_at).timestamp())
        turn = {"type": "task_started", "turn_id": f"external-import-turn-{self.clock}", "started_at": began}
        return (
            self.write("event_msg", turn)
            .write("event_msg", {"type": "user_message", "message": text})
            .item("user", text)
        )

    def assistant(self, text):
        return self.write("event_msg", {"type": "agent_message", "message": text}).item("assistant", text)

    def tool(self, name, arguments, output=None):
        call = f"call_{uuid.uuid4().hex}"
        self.write(
            "response_item",
            {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": call},
        )
        result = {"type": "function_call_output", "call_id": call, "output": output}
        return self if output is None else self.write("response_item", result)


class Gemini:
    """A JSON Lines session of Gemini CLI."""

    def __init__(self, home, project="api", project_hash="0" * 64, path=None, **header):
        self.id = str(uuid.uuid4())
        self.path = path or home / f".gemini/tmp/{project}/chats/session-2026-05-01T10-00-{self.id[:8]}.jsonl"
        self.header = {"sessionId": self.id, "projectHash": project_hash, **header}
        self.messages = []
        append(self.path, self.header)

    def say(self, kind, content, **extra):
        time = f"2026-05-01T10:00:{len(self.messages):02}.000Z"
        self.messages.append({"id": str(uuid.uuid4()), "timestamp": time, "type": kind, "content": content, **extra})
        append(self.path, self.messages[-1])
        return self

    def tool(self, name, arguments, output=None):
        call = {"id": uuid.uuid4().hex, "name": name, "args": arguments}
        result = {} if output is None else {"result": [{"functionResponse": {"response": {"output": output}}}]}
        return self.say("gemini", "", toolCalls=[call | result])
