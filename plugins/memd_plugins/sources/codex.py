"""Read the sessions of Codex: a JSON Lines "rollout" for each thread, in any of three formats, plain or compressed.

A rollout has items, which are what the model saw and said, and events, which are what the person saw. Most messages
are recorded as both. Prompts are taken from events, since items hold injected context too, and the rest from items.

Messages have no ids, and a fork repeats them with new times. So a message's id is its place within a turn, which a
fork keeps: the turn's id, the kind of message, its length, and how many like it came before.

A *thread* is Codex's word for a session, a *fork* is a thread that begins with a copy of another, and a *turn* is a
prompt and what follows it. A *scripted* prompt is one that a program may have written. An `Origin` is a message's id
and time, its `part` (which orders a session's files), and whether a fork only copied it.
"""

import json
import re
import uuid
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from pathlib import Path

from memd.ingest.source import (
    UNDOABLE_PROMPTS,
    Instructions,
    Notebook,
    Origin,
    Outcome,
    Record,
    Session,
    Source,
    Transcript,
    Wiring,
    as_text,
    is_uuid,
    parse_arguments,
)
from memd.system import times
from memd.text.clean import text_for_id
from memd_plugins.sources import codex_imports, codex_names
from memd_plugins.sources.codex_notes import read_notes
from memd_plugins.sources.codex_text import answers_in, is_injected, is_scheduled_run, typed_words, whose_words
from memd_plugins.switches.codex import CodexSwitches

_FILE = re.compile(r"/rollout-[^/]+\.jsonl(?:\.zst)?$")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SESSION_FOLDERS = ("sessions", "archived_sessions")
_BOOKKEEPING_TYPES = (
    *("world_state", "token_usage_record", "dynamic_tools_updated", "security_risk_score", "retained_context"),
    *("inter_agent_communication", "inter_agent_communication_metadata", "realtime_item"),
    *("reasoning", "ghost_snapshot", "compaction", "context_compaction", "compaction_trigger", "configuration_update"),
)
_REMEMBERED_QUESTIONS = 20
_ABORTED = re.compile(r"(?:Wall time: [^\n]*\n)?aborted(?: by user.*)?")
_FORK_COPY_MICROSECONDS = 1_000_000
"""A fork writes its copy of the history within this time of its start."""


class Codex(Source):
    """The source plugin for Codex."""

    agent = "codex"
    version = 3
    instructions = Instructions(("AGENTS.override.md", "AGENTS.md"), max_bytes=32 * 1024)

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folders of the current and the archived sessions, and the file of their names."""
        return [_codex_home(home, env) / name for name in (*_SESSION_FOLDERS, codex_names.INDEX)]

    def signs_of_work(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return what changes when a thread is opened, with each of its turns, and with each prompt in a terminal."""
        folder = _codex_home(home, env)
        logs = [Path(f"{database}-wal") for database in folder.glob("state_*.sqlite")]
        return [folder / "thread-writer-locks", *logs, folder / "history.jsonl"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a rollout."""
        return bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        """Return whether a record is a rollout's header or one of its items."""
        return record.get("type") in ("session_meta", "response_item") and "payload" in record

    def read(self, file: Transcript) -> None:
        """Add the rollout's new lines to its session."""
        if file.path.name == codex_names.INDEX:
            codex_names.read_index(file)
        else:
            _Reader(file).read()

    def notebooks(self, home: Path, env: Mapping[str, str]) -> list[Notebook]:
        """Return the file in which Codex sums up what it has learned in all projects."""
        folder = _codex_home(home, env)
        return [Notebook(base=folder, path=folder / "memories/MEMORY.md", read=read_notes)]

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["codex", "resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        """Return where Codex takes hooks and MCP servers."""
        folder = _codex_home(home, env)
        return Wiring(
            program="codex",
            switches=CodexSwitches(),
            folder=folder,
            hooks=folder / "hooks.json",
            events={"SessionStart": None, "SubagentStart": None, "UserPromptSubmit": None, "PostToolUse": "Bash"},
            servers=folder / "config.toml",
            table="mcp_servers",
            variables=("CODEX_HOME",),
            advice="Codex skips a new hook until you trust it: run /hooks there.",
        )


class _Reader:
    """One pass over a rollout. The state that lasts between passes holds:

    id, cwd, began, parent: From the header.
    author: Who writes the prompts: a "person", a "script" or an "agent".
    fork, seed, inherited_author: Whether the thread is a fork, and the id and author of the thread that it copies.
    events, named_turns: Whether the file has events for its prompts, and whether it gives its turns ids.
    turn, seen, prompted: The turn's id, its counts of messages by kind and length, and whether its prompt has come.
    last: The length and form of the latest prompt, if nothing has followed it.
    review: Whether Codex is in review mode, where it writes the prompts itself.
    prompts: The ids of the latest prompts, for a rollback.
    scheduled: Whether an automation began the thread, and no person has joined it yet.
    asked: The ids of the latest calls that put questions to the person.
    imported, open_calls: When a turn that was copied from another agent began, and its calls that lack a result.
    """

    def __init__(self, file: Transcript) -> None:
        self.file = file
        self.state = file.state
        uuids = _UUID.findall(file.path.name)
        self.id_in_name: str = uuids[0] if uuids else file.path.name.partition(".jsonl")[0]
        # A reverted thread goes on in a further file, whose name has a second UUID.
        self.continuation_id: str | None = uuids[1] if len(uuids) > 1 else None
        self.branch = _branch_in(file.bookmarked())
        self.codex_home = next((above.parent for above in file.path.parents if above.name in _SESSION_FOLDERS), None)
        self.time: object = None
        self.pending_prompts: list[tuple[str, object]] = []
        """The texts and times of user items, which count as prompts only if no event gives the prompt."""

    @property
    def session(self) -> Session:
        session = self.file.session(self.state.setdefault("id", self.id_in_name))
        session.branch = self.branch
        return session

    @cached_property
    def original(self) -> tuple[str, str]:
        """The agent and the file that the thread's imported turns were copied from."""
        return codex_imports.find_original(self.codex_home, [self.state.get("id"), self.state.get("seed")])

    def read(self) -> None:
        self.file.each(self.file.lines(), self._read_record)
        if not self.state.get("events"):
            self._add_pending_prompts()
        if self.codex_home and (name := codex_names.name_of(self.state.get("id", self.id_in_name), self.codex_home)):
            self.session.title = name
        if self.file.sessions:
            self.session.cwd = self.state.get("cwd")
            parent = self.state.get("parent")
            if parent and isinstance(parent, str):
                self.session.set_parent(parent)

    def _read_record(self, record: Record) -> None:
        kind = record.get("type")
        self.time = record.get("timestamp") or self.state.get("began")
        if kind == "session_meta":
            self._read_header(record["payload"])
        elif kind == "event_msg":
            self._read_event(record["payload"])
        elif kind == "response_item":
            self._read_item(record["payload"])
        elif kind == "compacted":
            self._add_text("summary", record["payload"].get("message") or "")
        elif kind == "turn_context":
            # Nothing more of the turn is stored if the settings exclude this folder.
            self.session.enter(record["payload"].get("cwd"))
        elif kind in _BOOKKEEPING_TYPES or "record_type" in record:
            return
        elif record.get("payload") is not None:
            self.file.unknown()
        elif kind is None and "id" in record:  # The oldest format has a bare header and bare items.
            self._read_header(record)
        else:
            self._read_item(record)

    def _read_header(self, header: Record) -> None:
        source = header.get("source")
        author = _author_of(source)
        if "author" not in self.state:
            self.state.setdefault("id", str(header["id"]))
            self.branch = _branch_in(header)
            self.file.bookmark()
            is_fork = bool(header.get("forked_from_id"))
            self.state.update(author=author, began=self.time, cwd=header.get("cwd"), fork=is_fork)
            if isinstance(header.get("git"), dict):
                self.session.set_remote(header["git"].get("repository_url"))
            if isinstance(source, dict):
                subagent = source.get("subagent")
                spawn = subagent.get("thread_spawn", {}) if isinstance(subagent, dict) else {}
                self.state["parent"] = header.get("parent_thread_id") or spawn.get("parent_thread_id")
        elif header["id"] != self.state["id"]:  # A fork goes on with its parent's header and history.
            self.state.update(fork=True, inherited_author=author, seed=str(header["id"]))

    def _read_event(self, event: Record) -> None:
        kind = event.get("type")
        if kind in ("task_started", "turn_started"):
            self._begin_turn(event)
        elif kind == "user_message":
            self._add_event_prompt(event["message"], form="event")
        elif kind == "item_completed" and event["item"].get("type") == "UserMessage":
            self._add_event_prompt("\n".join(_texts(event["item"]["content"])), form="completed")
        elif kind in ("entered_review_mode", "exited_review_mode"):
            self.state["review"] = kind == "entered_review_mode"
        elif kind == "thread_rolled_back":
            self._roll_back(int(event["num_turns"]))
        elif kind == "thread_name_updated":
            self.session.title = event.get("thread_name")

    def _begin_turn(self, event: Record) -> None:
        turn = str(event.get("turn_id"))
        if is_uuid(turn):
            self._add_pending_prompts()
            self.state.update(turn=turn, named_turns=True, events=True, seen={}, prompted=False, last=None)
        if turn.startswith(codex_imports.TURN_PREFIX):
            began = times.parse_timestamp(event.get("started_at")) or self.state.get("imported")
            self.state.update(imported=began or times.parse_timestamp(self.time) or self.file.modified, open_calls=[])
        else:
            self.state.pop("imported", None)

    def _read_item(self, item: Record) -> None:
        kind = str(item.get("type"))
        if kind == "message" and item["role"] == "user":
            self._read_user_item(_texts(item["content"]))
            return
        if kind in _BOOKKEEPING_TYPES or (kind == "message" and item["role"] != "assistant"):
            return
        self._add_pending_prompts()
        self.state["last"] = None
        call = item.get("call_id")
        if kind == "message" and self.state.get("imported"):
            text = "\n".join(_texts(item["content"]))
            with self._copying():
                codex_imports.add_reply(self.session, text, self._next_origin("reply", text), self.state["open_calls"])
        elif kind in ("message", "agent_message"):
            self._add_text("reply" if kind == "message" else "relay", "\n".join(_texts(item["content"])))
        elif kind.endswith("_output"):
            self._add_result(item)
        elif kind.endswith("_call"):
            tool = item.get("name") or kind.removesuffix("_call")
            if item.get("namespace"):
                tool = f"{item['namespace'].rstrip('_')}__{tool}"
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            self.session.add_call(tool, arguments, call=call, **self._next_origin(f"call:{call}"))
            if item.get("name") == "request_user_input" and not _asks_for_secret(arguments):
                self.state["asked"] = [*self.state.get("asked", [])[-_REMEMBERED_QUESTIONS:], call]
        else:
            self.file.unknown()

    def _add_result(self, item: Record) -> None:
        """Add a tool's result. The answers to questions for the person are added as their words too."""
        call = item.get("call_id")
        output, exit_code = _output_and_exit_code(item.get("output"))
        outcome: Outcome | None = "unknown" if _ABORTED.fullmatch(output) else None
        origin = self._next_origin(f"result:{call}")
        self.session.add_result(output, call=call, outcome=outcome, exit_code=exit_code, **origin)
        if call in self.state.get("asked", ()):
            origin["native_id"] = f"{origin['native_id']}#said"
            self.session.add("user", answers_in(output), scripted=self.state.get("author") == "script", **origin)

    def _read_user_item(self, texts: list[str]) -> None:
        joined = "".join(texts)
        if joined.startswith("<environment_context>") and "<cwd>" in joined:
            folder = joined.partition("<cwd>")[2].partition("</cwd>")[0]
            self.state["cwd"] = self.state.get("cwd") or folder
            self.session.enter(folder)
        typed = "\n".join(text for text in texts if not is_injected(text.strip()))
        if typed.strip() and not self.state.get("prompted"):
            self.pending_prompts.append((typed, self.time))

    def _add_pending_prompts(self) -> None:
        """Add the waiting user items as prompts, since no event has recorded the prompt."""
        pending = self.pending_prompts
        self.pending_prompts = []
        record_time = self.time
        for text, time in pending:
            self.time = time
            self._add_prompt(text, form="item")
        self.time = record_time

    def _add_event_prompt(self, text: str, *, form: str) -> None:
        self.pending_prompts = []
        self.state.update(events=True, prompted=True)
        self._add_prompt(text, form=form)

    def _add_prompt(self, prompt: str, *, form: str) -> None:
        """Add a prompt, unless it has just come in another *form*: as an item, or as the other kind of event."""
        text = typed_words(prompt)
        if not text:
            return
        last_length, last_form = self.state.get("last") or (None, None)
        if last_length == len(text) and last_form != form:
            self.state["last"] = None
            return
        self.state["last"] = [len(text), form]
        if not self.state.get("named_turns"):
            turn = uuid.uuid5(uuid.NAMESPACE_OID, self._turn_id() + text_for_id(text))
            self.state.update(turn=str(turn), seen={})
        is_inherited = self._is_inherited()
        author = self.state.get("inherited_author", "person") if is_inherited else self.state.get("author")
        scripted = author == "script" or bool(self.state.get("review"))
        origin = self._next_origin("prompt", text)
        if self.state.get("imported"):
            with self._copying():
                codex_imports.add_prompt(self.session, text, origin)
        else:
            role, words = whose_words(text)
            if is_scheduled_run(text):
                self.state["scheduled"] = scripted = True
            elif role == "user" and author == "person" and self.state.pop("scheduled", False):
                self.session.vouch()
            self.session.add("other" if author == "agent" else role, words, scripted=scripted, **origin)
        # A fork cannot undo a prompt for the session that it was said in.
        undoable_id = None if is_inherited else origin["native_id"]
        self.state["prompts"] = [*self.state.get("prompts", [])[-UNDOABLE_PROMPTS:], undoable_id]

    def _add_text(self, kind: str, text: str) -> None:
        self.session.add("assistant" if kind == "reply" else "other", text, **self._next_origin(kind, text))

    def _copying(self) -> AbstractContextManager[None]:
        return self.session.copying(*self.original)

    def _roll_back(self, turns: int) -> None:
        prompts = self.state.get("prompts", [])
        for _ in range(min(turns, len(prompts))):
            if native_id := prompts.pop():
                self.session.take_back(native_id)

    def _turn_id(self) -> str:
        if turn := self.state.get("turn"):
            return str(turn)
        # The turns of a continuation must not be taken for the first file's.
        seed = self.continuation_id or self.state.get("seed") or self.state.get("id") or self.file.path.name
        return str(uuid.uuid5(uuid.NAMESPACE_OID, seed))

    def _is_inherited(self) -> bool:
        """Return whether the current turn is a fork's copy of its parent's history."""
        if not self.state.get("fork"):
            return False
        turn_began = _uuid_time(self._turn_id())
        thread_began = _uuid_time(self.state["id"])
        if turn_began and thread_began:
            return turn_began < thread_began
        written = times.parse_timestamp(self.time) or 0
        began = times.parse_timestamp(self.state["began"]) or 0
        return written - began < _FORK_COPY_MICROSECONDS

    def _next_origin(self, kind: str, text: str = "") -> Origin:
        """Count a message of the current turn, and return its origin."""
        counts = self.state.setdefault("seen", {})
        key = f"{kind}:{len(text)}"
        count = counts.get(key, 0) + 1
        has_unique_call_id = bool(kind.partition(":call_")[2])
        if not has_unique_call_id:  # A turn can have thousands of calls, whose counts would only take room.
            counts[key] = count
        turn = self._turn_id()
        is_inherited = self._is_inherited()
        original_time = _uuid_time(turn) if is_inherited else None
        if imported := self.state.get("imported"):
            original_time = min(imported, times.parse_timestamp(self.time) or imported)
        part = 0
        if self.continuation_id:
            part = _uuid_time(self.continuation_id) or 1  # After the first file, whose part is 0.
        return Origin(
            native_id=f"{turn}:{key}:{count}",
            time=original_time or self.time,
            part=part,
            copy=is_inherited,
            inherited=is_inherited,
        )


def _codex_home(home: Path, env: Mapping[str, str]) -> Path:
    return Path(env.get("CODEX_HOME") or home / ".codex")


def _author_of(source: object) -> str:
    """Return who writes a thread's prompts, given the `source` in its header."""
    if isinstance(source, dict):
        return "agent"
    return "script" if source == "exec" else "person"


def _asks_for_secret(arguments: object) -> bool:
    """Return whether a call for the person's answers has Codex hide what they type."""
    match parse_arguments(arguments):
        case {"questions": list(questions)}:
            return any(isinstance(question, dict) and question.get("isSecret") for question in questions)
    return False


def _uuid_time(id: str) -> int | None:
    """Return when a version 7 UUID was made, in milliseconds since the epoch, or None for any other id."""
    return int(id[:8] + id[9:13], 16) if _UUID.fullmatch(id) and id[14] == "7" else None


def _texts(content: str | list[Record]) -> list[str]:
    return [content] if isinstance(content, str) else [block["text"] for block in content if "text" in block]


def _branch_in(header: Record) -> str | None:
    """Return the git branch that a header, bare or within its record, says that the thread began on."""
    match header.get("payload", header):
        case {"git": {"branch": str(branch)}}:
            return branch
    return None


def _output_and_exit_code(output: object) -> tuple[str, int | None]:
    """Older versions wrap a command's output in a JSON string. Newer ones have the exit code in the text."""
    if isinstance(output, str) and output.startswith('{"output"'):
        with suppress(ValueError):
            wrapped = json.loads(output)
            metadata = wrapped.get("metadata")
            return as_text(wrapped["output"]), metadata.get("exit_code") if isinstance(metadata, dict) else None
    return as_text(output), None
