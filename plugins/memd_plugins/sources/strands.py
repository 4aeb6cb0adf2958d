"""Strands Agents, its harness and strands-compose: a file for each message, or a snapshot for each agent."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from memd.ingest.source import Origin, Outcome, Record, Session, Source, Transcript
from memd.ingest.tool_calls import as_text
from memd.model.ids import make_id, show_id
from memd.protocol import Role
from memd.system import times
from memd.text.clean import text_for_id
from memd_plugins.strands_messages import MARK, mark_of, text_of

_LAYOUTS = (
    re.compile(
        r"(?P<store>.*)/session_(?P<session>[^/]+)/(?:agents/agent_(?P<agent>[^/]+)/"
        r"(?:agent|messages/message_(?P<number>\d{1,9}))|multi_agents/multi_agent_(?P<team>[^/]+)/multi_agent)\.json"
    ),
    re.compile(
        r"(?P<store>.*?)(?:/session)?/(?P<session>[^/]+)/scopes/(?:agent/(?P<agent>[^/]+)|multiAgent/(?P<team>[^/]+))"
        r"/snapshots/(?:snapshot_latest|(?P<history>immutable_history)/snapshot_[\w-]+)\.json"
    ),
)
_IN_PROJECT = re.compile(r"(.+)/(?:\.sessions|\.agent|\.strands)(?:/.*)?")
_LAST = 2**62  # The part of what is not conversation, so that it comes after all of that.
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}


class Strands(Source):
    agent = "strands"
    project_folders = (".sessions", ".agent/sessions", ".strands")

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        return [home / ".strands/sessions", Path(env.get("TMPDIR") or "/tmp") / "strands/sessions"]

    def claims(self, path: str) -> bool:
        return path.endswith(".json") and any(layout.fullmatch(path) for layout in _LAYOUTS)

    def read(self, file: Transcript) -> None:
        if (document := file.document()) is not None:
            _Reader(file).read(document)


class _Reader:
    """Each agent of a session is a session here. Ids such as `default` recur, so each needs a scope."""

    def __init__(self, file: Transcript) -> None:
        self.file = file
        self.at = next(filter(None, (layout.fullmatch(str(file.path)) for layout in _LAYOUTS))).groupdict()
        self.snapshot = "history" in self.at
        # When it began tells a session from a namesake, and survives a move. Snapshots do not record that.
        folder = Path(self.at["store"], f"session_{self.at['session']}")
        self.began = not self.snapshot and file.side_document(folder / "session.json").get("created_at")
        self.repeats: Counter[int] = Counter()
        self.delegated: dict[int, str] | None = None

    def read(self, document: Record) -> None:
        number, data = self.at.get("number"), document["data"] if self.snapshot else document
        self.mark = self._mark(data)
        scope = self._scope(self.at["agent"] or f"/{self.at['team']}")
        self.session: Session = self.file.session(self.at["session"], scope, actor=self.mark.get("actor"))
        self.session.cwd = _working_directory(Path(self.at["store"]), added=bool(self.file.added_folder))
        self.session.cwd = self.mark.get("project", self.session.cwd)
        time = document.get("created_at" if self.snapshot or number else "updated_at")
        # A snapshot's messages have no times. Those that it is the first to show go after all earlier ones.
        part = times.parse_timestamp(time) or (0 if number else self.session.time)
        part = part // 1000 * 1000 + int(number) if number else part
        self.origin = Origin(time=time, part=part, copy=bool(self.at.get("history")))
        if self.at["team"]:
            self._team(data["state"] if self.snapshot else data)
        elif number:  # The numbers start again when an id is used for a new conversation.
            self._message(data.get("redact_message") or data["message"], f"message_{number}@{time}")
        else:
            self._agent(data)

    def _mark(self, data: Record) -> Record:
        """Return what memd's own store noted in the messages or the state: whose they are, and in which project."""
        state = data.get("state")
        if self.at["team"]:
            held = [*_replies(state if self.snapshot and state else data)]
        else:
            held = data.get("messages") or [data.get("redact_message") or {}, data.get("message") or {}]
        marks = [*map(mark_of, held), state.get(MARK) if isinstance(state, dict) else None]
        return next((mark for mark in marks if isinstance(mark, dict)), {})

    def _scope(self, member: str) -> str:
        return f"{self.began or self.at['store']}\n{member}"

    def _agent(self, data: Record) -> None:
        summary = (data.get("conversation_manager_state") or {}).get("summary_message")
        messages = data["messages"] if self.snapshot else []
        self.file.each(messages, lambda message: self._message(message, role="other" if message == summary else None))
        self.origin["part"] = _LAST
        if summary and summary not in messages:
            self._message(summary, role="other")
        if isinstance(state := data.get("state"), dict):
            state = {name: value for name, value in state.items() if name != MARK}
        if state:
            self.session.add(
                "other", f"State\n{as_text(state)}", scripted=True, **self.origin | Origin(native_id="state")
            )

    def _team(self, state: Record) -> None:
        """A Graph or Swarm keeps only its task and each node's last reply."""
        task = state.get("current_task") or ""
        if not any(_replies(state)):
            return  # Whose task it is shows only in the replies.
        content = [{"text": task}] if isinstance(task, str) else task
        self._message({"role": "user", "content": content, "tracking_id": self.mark.get("prompt")})
        self.file.each(_replies(state), self._message)

    def _message(self, message: Record, name: str | None = None, role: Role | None = None) -> None:
        blocks = message["content"]
        text = text_of(message)
        if not (native_id := message.get("tracking_id") or name):
            content = make_id(message["role"], text_for_id(as_text(blocks)))
            self.repeats[content] += 1
            native_id = f"{show_id(content)}:{self.repeats[content]}"
        role = role or _ROLES.get(message["role"], "other")
        if role == "user" and text and ((mark_of(message) or {}).get("relayed") or self._is_delegated(text)):
            role = "other"
        self.session.add(role, text, scripted=True, **self.origin | Origin(native_id=native_id))
        for number, block in enumerate(blocks):
            origin = self.origin | Origin(native_id=f"{native_id}#{number}")
            if use := block.get("toolUse"):
                self.session.add_call(use["name"], use.get("input"), call=use.get("toolUseId"), **origin)
            elif result := block.get("toolResult"):
                output = [item.get("json", item) for item in result.get("content", [])]
                outcome: Outcome | None = "failed" if result.get("status") == "error" else None
                outcome = "unknown" if output == [{"text": "Tool was interrupted."}] else outcome
                origin["copy"] |= "... [truncated:" in as_text(output)  # The window shortens results in place.
                self.session.add_result(output, call=result.get("toolUseId"), outcome=outcome, **origin)
            elif "summary" in block:
                self.session.add("other", as_text(block["summary"]), **origin)

    def _is_delegated(self, prompt: str) -> bool:
        """Whether another agent of the session wrote *prompt*, by calling this one as a tool."""
        if self.delegated is None:
            self.delegated = {text: caller for caller, texts in self._requests_by_others() for text in texts}
        if caller := self.delegated.get(hash(prompt)):
            self.session.set_parent(self.at["session"], self._scope(caller))
        return bool(caller)

    def _requests_by_others(self) -> Iterator[tuple[str, frozenset[int]]]:
        own = self.file.path.parents[1 + bool(self.at.get("history"))]
        for other in (
            (folder for folder in own.parent.iterdir() if folder != own) if self.at["agent"] and own.is_dir() else ()
        ):
            if (folder := other / ("snapshots" if self.snapshot else "messages")).is_dir():
                name = other.name if self.snapshot else other.name.removeprefix("agent_")
                yield name, _requests_in(folder, folder.stat().st_mtime_ns, self.at["agent"])


@lru_cache(64)
def _requests_in(folder: Path, _version: int, agent: str) -> frozenset[int]:
    """Return the hashes of what one agent's files pass to another. Each write changes the folder's time."""
    documents = map(Transcript.side_document, folder.glob("*.json"))
    messages = (m for each in documents for m in each.get("data", {}).get("messages") or [each.get("message", {})])
    return frozenset(hash(text) for message in messages for text in _requests(message, agent))


def _working_directory(store: Path, *, added: bool) -> str | None:
    """Strands records none, but a store usually lies in its project."""
    if inside := _IN_PROJECT.fullmatch(str(store)):
        return None if store == Path.home().resolve() / ".strands/sessions" else inside[1]
    return str(store.parent if re.search("session|storage|^data$", store.name) else store) if added else None


def _requests(message: Record, agent: str) -> list[str]:
    """Return the texts that a message passes to the tool named after *agent*."""
    uses = [block["toolUse"] for block in message.get("content", []) if "toolUse" in block]
    inputs = [use.get("input") for use in uses if agent in str(use.get("name"))]
    values = [value for given in inputs for value in (given.values() if isinstance(given, dict) else [given])]
    return [value for value in values if isinstance(value, str)]


def _replies(state: Record) -> Iterator[Record]:
    results = state.get("node_results") or state.get("results") or {}
    for node in dict.fromkeys([*(state.get("execution_order") or state.get("node_history") or []), *results]):
        result = results.get(node, {}).get("result", {})
        yield from [result["message"]] if isinstance(result.get("message"), dict) else _replies(result)
