"""Read the sessions of Strands Agents, its harness and strands-compose.

A store is the folder that a session manager writes to. It has a JSON file for each message, or a snapshot with all the
messages of an agent. A team is a Graph or a Swarm of agents. The mark is what memd's adapter notes in a message or in
an agent's state: whose it is, and in which project.

A *snapshot* is one file with an agent's or a team's whole state, and an *actor* is the person whose session it is. An
`Origin` is a message's id and time, its `part` (by which messages are ordered), and whether it is a `copy`, which never
replaces a stored message. `scripted=True` marks a prompt that a program may have written. Trailing comments on patterns
are samples.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memd.ingest.source import EntryLayout, Origin, Outcome, Record, Source, Transcript, as_text, make_id, show_id
from memd.protocol import Role
from memd.system import times
from memd.text.clean import text_for_id
from memd_plugins.strands_messages import MARK, mark_of, text_of

_LAYOUTS = (
    re.compile(
        r"(?P<store>.*)/session_(?P<session>[^/]+)/(?:"
        r"agents/agent_(?P<agent>[^/]+)/(?:agent|messages/message_(?P<number>\d{1,9}))"  # agents/agent_a/agent
        r"|multi_agents/multi_agent_(?P<team>[^/]+)/multi_agent"  # multi_agents/multi_agent_g/multi_agent
        r")\.json"
    ),
    re.compile(
        r"(?P<store>.*?)(?:/session)?/(?P<session>[^/]+)/scopes/"
        r"(?:agent/(?P<agent>[^/]+)|multiAgent/(?P<team>[^/]+))"  # agent/a, multiAgent/g
        r"/snapshots/(?:snapshot_latest|(?P<history>immutable_history)/snapshot_[\w-]+)\.json"
    ),
)
_IN_PROJECT = re.compile(r"(.+)/(?:\.sessions|\.agent|\.strands)(?:/.*)?")
_STORE_NAME = re.compile("session|storage|^data$")
_LAST_PART = 2**62  # Sorts the summary and the state after all the messages of the conversation.
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant"}


class Strands(Source):
    """The source plugin for Strands Agents."""

    agent = "strands"
    project_folders = (".sessions", ".agent/sessions", ".strands")
    # Which keys `memd forget` must treat specially, when Strands keeps its session data in memd.
    entry_layout = EntryLayout(
        structure_keys=(
            *("role", "name", "status", "signature", "format", "data", "*source", "*reason"),  # Of messages.
            *("scope", "*version", "*mode", "*model"),  # Of snapshots.
            *("*node", "*nodes", "node_history", "execution_order", "next_nodes_to_execute"),  # Of teams.
            *("actor", "project", "written_in"),  # Of the mark.
        ),
        free_keys=("input", "json", "structuredContent", "state", "custom"),
        # The records of a message, an agent and a team.
        record_shapes=(("created_at", "message_id"), ("created_at", "agent_id"), ("node_results",)),
        record_keys=(MARK,),
    )

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the stores that Strands uses when it is given none."""
        return [home / ".strands/sessions", Path(env.get("TMPDIR") or "/tmp") / "strands/sessions"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a message, an agent, a team or a snapshot."""
        return path.endswith(".json") and any(layout.fullmatch(path) for layout in _LAYOUTS)

    def read(self, file: Transcript) -> None:
        """Add all that the file holds to its session."""
        document = file.document()
        if document is not None:
            _Reader(file, document).read()


class _Place(NamedTuple):
    """What a file's path says about it."""

    store: str
    session: str
    agent: str | None
    team: str | None
    message_number: int | None
    is_snapshot: bool
    is_old_snapshot: bool


def _place_of(path: Path) -> _Place:
    for layout in _LAYOUTS:
        if match := layout.fullmatch(str(path)):
            groups = match.groupdict()
            return _Place(
                store=groups["store"],
                session=groups["session"],
                agent=groups["agent"],
                team=groups["team"],
                message_number=int(groups["number"]) if groups.get("number") else None,
                is_snapshot="history" in groups,
                is_old_snapshot=bool(groups.get("history")),
            )
    raise ValueError("the path is in none of Strands' layouts")


class _Reader:
    """Reads one file. Each agent of a Strands session is a session of its own in memd."""

    def __init__(self, file: Transcript, document: Record) -> None:
        self.file = file
        self.place = _place_of(file.path)
        self.data = document["data"] if self.place.is_snapshot else document
        self.mark = self._find_mark()
        self.session_began = None
        if not self.place.is_snapshot:
            session_file = Path(self.place.store, f"session_{self.place.session}", "session.json")
            self.session_began = file.side_document(session_file).get("created_at")
        scope = self._scope_of(self.place.agent or f"/{self.place.team}")
        self.session = file.session(self.place.session, scope, actor=self.mark.get("actor"))
        self.origin = self._file_origin(document)
        self.repeats: Counter[int] = Counter()
        self.callers: dict[int, str] | None = None
        """The agent that passed each text to this one, by the text's hash. It is filled when first needed."""

    def read(self) -> None:
        guessed_cwd = _guess_cwd(Path(self.place.store), is_watched=bool(self.file.added_folder))
        self.session.cwd = self.mark.get("project", guessed_cwd)
        if not self.session.cwd and self.mark.get("written_in"):
            self.session.cwd = self.mark["written_in"]
            self.session.project = ""  # None, whichever the folder is in.
        if self.place.team:
            self._read_team(self.data["state"] if self.place.is_snapshot else self.data)
        elif self.place.message_number is not None:
            # The numbers start again when a session's id is used for a new conversation.
            fallback_id = f"{self.file.path.stem}@{self.origin['time']}"
            self._read_message(self.data.get("redact_message") or self.data["message"], fallback_id=fallback_id)
        else:
            self._read_agent()

    def _scope_of(self, member: str) -> str:
        """Return what tells a session from others with the same id, since ids such as `default` recur.

        That is its start time, which survives a move of the store, or for a snapshot, which has none, the store's path.
        *member* is the agent's id, or "/" and the team's.
        """
        return f"{self.session_began or self.place.store}\n{member}"

    def _file_origin(self, document: Record) -> Origin:
        """Return the time and order of the file's messages."""
        number = self.place.message_number
        time = document.get("created_at" if self.place.is_snapshot or number is not None else "updated_at")
        microseconds = times.parse_timestamp(time)
        if number is None:
            # A snapshot's messages have no times. Those that it is the first to show go after all earlier ones.
            part = microseconds or self.session.time
        else:
            whole_milliseconds = (microseconds or 0) // 1000 * 1000
            part = whole_milliseconds + number  # The number orders the messages of one millisecond.
        return Origin(time=time, part=part, copy=self.place.is_old_snapshot)

    def _find_mark(self) -> Record:
        """Return the first mark in the messages or the state, or an empty one."""
        data = self.data
        state = data.get("state")
        if self.place.team:
            messages = list(_node_replies(state if self.place.is_snapshot and state else data))
        else:
            messages = data.get("messages") or [data.get("redact_message") or {}, data.get("message") or {}]
        for message in messages:
            mark = mark_of(message)
            if mark is not None:
                return mark
        state_mark = state.get(MARK) if isinstance(state, dict) else None
        return state_mark if isinstance(state_mark, dict) else {}

    def _read_agent(self) -> None:
        """Read an agent's summary and state, and its messages if the file is a snapshot."""
        summary = (self.data.get("conversation_manager_state") or {}).get("summary_message")
        messages = self.data["messages"] if self.place.is_snapshot else []
        self.file.each(messages, lambda message: self._read_message(message, is_summary=message == summary))
        self.origin["part"] = _LAST_PART
        if summary and summary not in messages:
            self._read_message(summary, is_summary=True)
        state = self.data.get("state")
        if isinstance(state, dict):
            state = {name: value for name, value in state.items() if name != MARK}
        if state:
            origin = self.origin | Origin(native_id="state")
            self.session.add("other", f"State\n{as_text(state)}", scripted=True, **origin)

    def _read_team(self, state: Record) -> None:
        """A team keeps only its task and each node's last reply."""
        task = state.get("current_task") or ""
        if not any(_node_replies(state)):
            return  # Whose task it is shows only in the replies.
        content = [{"text": task}] if isinstance(task, str) else task
        self._read_message({"role": "user", "content": content, "tracking_id": self.mark.get("prompt")})
        self.file.each(_node_replies(state), self._read_message)

    def _read_message(self, message: Record, *, fallback_id: str | None = None, is_summary: bool = False) -> None:
        blocks = message["content"]
        text = text_of(message)
        native_id = message.get("tracking_id") or fallback_id or self._id_from_content(message)
        role = "other" if is_summary else _ROLES.get(message["role"], "other")
        if role == "user" and text:
            is_relayed = (mark_of(message) or {}).get("relayed")
            if is_relayed or self._link_to_caller(text):
                role = "other"
        self.session.add(role, text, scripted=True, **self.origin | Origin(native_id=native_id))
        for number, block in enumerate(blocks):
            origin = self.origin | Origin(native_id=f"{native_id}#{number}")
            if use := block.get("toolUse"):
                self.session.add_call(use["name"], use.get("input"), call=use.get("toolUseId"), **origin)
            elif result := block.get("toolResult"):
                self._read_result(result, origin)
            elif "summary" in block:
                self.session.add("other", as_text(block["summary"]), **origin)

    def _read_result(self, result: Record, origin: Origin) -> None:
        output = [item.get("json", item) for item in result.get("content", [])]
        outcome: Outcome | None = None
        if output == [{"text": "Tool was interrupted."}]:
            outcome = "unknown"
        elif result.get("status") == "error":
            outcome = "failed"
        if "... [truncated:" in as_text(output):  # Strands has shortened it in place, so keep any whole one.
            origin["copy"] = True
        self.session.add_result(output, call=result.get("toolUseId"), outcome=outcome, **origin)

    def _id_from_content(self, message: Record) -> str:
        content = make_id(message["role"], text_for_id(as_text(message["content"])))
        self.repeats[content] += 1
        return f"{show_id(content)}:{self.repeats[content]}"

    def _link_to_caller(self, prompt: str) -> bool:
        """If another agent wrote *prompt* by calling this one as a tool, make it the parent and return True."""
        if self.callers is None:
            self.callers = self._find_callers()
        caller = self.callers.get(hash(prompt))
        if caller:
            self.session.set_parent(self.place.session, self._scope_of(caller))
        return bool(caller)

    def _find_callers(self) -> dict[int, str]:
        own_folder = self.file.path.parents[2 if self.place.is_old_snapshot else 1]  # This agent's folder.
        if not self.place.agent or not own_folder.is_dir():
            return {}
        callers: dict[int, str] = {}
        for agent_folder in own_folder.parent.iterdir():
            folder = agent_folder / ("snapshots" if self.place.is_snapshot else "messages")
            if agent_folder == own_folder or not folder.is_dir():
                continue
            caller = agent_folder.name if self.place.is_snapshot else agent_folder.name.removeprefix("agent_")
            callers |= dict.fromkeys(_request_hashes(folder, folder.stat().st_mtime_ns, self.place.agent), caller)
        return callers


@lru_cache(64)
def _request_hashes(folder: Path, _modified: int, agent: str) -> frozenset[int]:
    """Return the hashes of the texts that the messages in a folder pass to *agent*.

    The folder's time, which each write changes, is only part of the cache's key.
    """
    hashes: set[int] = set()
    for path in folder.glob("*.json"):
        document = Transcript.side_document(path)
        for message in document.get("data", {}).get("messages") or [document.get("message", {})]:
            hashes.update(map(hash, _requests(message, agent)))
    return frozenset(hashes)


def _requests(message: Record, agent: str) -> Iterator[str]:
    """Yield the texts that a message passes to the tool named after *agent*."""
    for block in message.get("content", []):
        if "toolUse" not in block or agent not in str(block["toolUse"].get("name")):
            continue
        arguments = block["toolUse"].get("input")
        values = arguments.values() if isinstance(arguments, dict) else [arguments]
        yield from (value for value in values if isinstance(value, str))


def _guess_cwd(store: Path, *, is_watched: bool) -> str | None:
    """Strands records no working directory, but a store usually lies in its project."""
    if in_project := _IN_PROJECT.fullmatch(str(store)):
        return None if store == Path.home().resolve() / ".strands/sessions" else in_project[1]
    if not is_watched:
        return None
    return str(store.parent if _STORE_NAME.search(store.name) else store)


def _node_replies(state: Record) -> Iterator[Record]:
    """Yield the last message of each of a team's nodes, in the order in which they ran. A node can be a team too."""
    results = state.get("node_results") or state.get("results") or {}
    order = state.get("execution_order") or state.get("node_history") or []
    for node in dict.fromkeys([*order, *results]):
        result = results.get(node, {}).get("result", {})
        if isinstance(result.get("message"), dict):
            yield result["message"]
        else:
            yield from _node_replies(result)
