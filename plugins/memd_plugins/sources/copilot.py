"""Read the sessions of GitHub Copilot CLI: a JSON Lines log of the events of each session and its subagents.

An `Origin` is a message's time and its `native_id`, which is Copilot's own id for it. `file.state` is a dict that lasts
from one pass over the file to the next.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from memd.ingest.source import Instructions, Origin, Outcome, Record, Session, Source, Transcript, Wiring, as_text
from memd.text.clean import without_element
from memd_plugins.switches.copilot import CopilotSwitches

_FILE = re.compile(r"/session-state/(?:[^/]+/events|[0-9a-f-]{36})\.jsonl$")
_KNOWN_FAMILIES = (
    *("session", "assistant", "tool", "hook", "system", "subagent", "skill", "permission", "abort"),
    *("model", "mcp", "workflow"),
)
"""An event's type starts with its family, as in `session.start`."""
_TRUSTED_FOLDER = re.compile(r"Folder (/.+) has been added to trusted folders\.")
_ANSWER = re.compile(r"User (?:selected|responded): (.+)", re.DOTALL)


class Copilot(Source):
    """The source plugin for GitHub Copilot CLI."""

    agent = "copilot"
    version = 2
    instructions = Instructions(("AGENTS.md",))

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folder of the logs."""
        return [_copilot_home(home, env) / "session-state"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a session's log."""
        return path.endswith(".jsonl") and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        """Return whether a record is the event that starts a session."""
        data = record.get("data")
        return record.get("type") == "session.start" and isinstance(data, dict) and "sessionId" in data

    def read(self, file: Transcript) -> None:
        """Add the log's new events to its sessions."""
        reader = _Reader(file)
        file.each(file.lines(), reader.read_event)
        for session in file.sessions.values():
            session.cwd = file.state.get("cwd")

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["copilot", "--resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        """Return where Copilot takes hooks and MCP servers."""
        folder = _copilot_home(home, env)
        return Wiring(
            program="copilot",
            switches=CopilotSwitches(),
            folder=folder,
            hooks=folder / "hooks/memd.json",
            events={"userPromptTransformed": None, "postToolUse": "bash", "preCompact": None},
            flat_hooks=True,
            beside_hooks={"version": 1},
            servers=folder / "mcp-config.json",
            server={"type": "local", "tools": ["*"]},
            variables=("COPILOT_HOME",),
        )


class _Reader:
    """One pass over a log. The state holds `id`, `cwd`, the `subagents`' ids and the last call that `asked`."""

    def __init__(self, file: Transcript) -> None:
        self.file = file
        self.state = file.state
        self.branch = _context_of(file.bookmarked()).get("branch")
        self.id_in_path = file.path.parent.name if file.path.stem == "events" else file.path.stem

    def read_event(self, event: Record) -> None:
        kind = str(event.get("type"))
        data = event.get("data") or {}
        recorded_id = data.get("sessionId") if kind == "session.start" else None
        main_id = self.state.setdefault("id", recorded_id or self.id_in_path)
        subagent_id = self._subagent_of(event)
        if subagent_id:
            # The second argument scopes the id, which may recur elsewhere.
            session = self.file.session(subagent_id, main_id)
            session.set_parent(main_id)
        else:
            session = self.file.session(main_id)
        session.branch = self.branch
        origin = Origin(native_id=event.get("id"), time=event.get("timestamp"))
        if kind in ("session.start", "session.resume", "session.context_changed"):
            context = _context_of(event)
            folder = context.get("cwd")
            if folder:
                self.branch = context.get("branch")
                self.file.bookmark()
            self.state["cwd"] = self.state.get("cwd") or folder
            session.enter(folder)  # Nothing more of the turn is stored if the settings exclude this folder.
        elif kind == "session.info":
            if trusted := _TRUSTED_FOLDER.fullmatch(str(data.get("message"))):
                self.state["cwd"] = self.state.get("cwd") or trusted[1]  # Early versions say it nowhere else.
        elif kind == "session.title_changed":
            session.title = data.get("title")
        elif kind == "user.message":
            _add_prompt(session, data, origin, is_subagent=bool(subagent_id))
        elif kind == "assistant.message":
            session.add("assistant", data.get("content") or "", **origin)
        elif kind == "session.task_complete":
            session.add("assistant", data.get("summary") or "", **origin)
        elif kind == "session.compaction_complete":
            session.add("other", data.get("summaryContent") or "", **origin)
        elif kind in ("tool.execution_start", "tool.user_requested"):
            self._add_call(session, data, origin)
        elif kind == "tool.execution_complete":
            self._add_result(session, data, origin)
        elif kind.partition(".")[0] not in _KNOWN_FAMILIES:
            self.file.unknown()

    def _subagent_of(self, event: Record) -> str | None:
        """Return the id of the subagent that an event is of. Some name it, some the call that started it, some both."""
        data = event.get("data") or {}
        call: str | None = data.get("toolCallId" if event.get("type") == "subagent.started" else "parentToolCallId")
        agent = event.get("agentId")
        if not agent:
            return data.get("parentToolCallId")
        subagent: str = self.state.setdefault("subagents", {}).setdefault(agent, call or agent)
        return subagent

    def _add_call(self, session: Session, data: Record, origin: Origin) -> None:
        call = data.get("toolCallId")
        if call:  # A `!` command can have both kinds of event, which must make one message.
            origin["native_id"] = f"call {call}"
        session.add_call(data["toolName"], data.get("arguments"), call=call, **origin)
        if data["toolName"] == "ask_user":
            self.state["asked"] = call

    def _add_result(self, session: Session, data: Record, origin: Origin) -> None:
        """Add a result. The answer to a question for the user is added as their words too."""
        call = data.get("toolCallId")
        result = data.get("result") or data.get("error")
        if isinstance(result, dict):
            result = result.get("content", result.get("message"))
        output = as_text(result)
        outcome: Outcome | None = "failed" if data.get("success") is False else None
        if outcome and isinstance(data.get("error"), dict) and data["error"].get("code") in ("denied", "rejected"):
            outcome = "refused"
        session.add_result(output, call=call, outcome=outcome, **origin)
        answer = _ANSWER.match(output) if call and call == self.state.get("asked") else None
        if answer:
            session.add("user", answer[1], **origin | Origin(native_id=f"answer {call}"))


def _context_of(event: Record) -> Record:
    """Return the folder and the git state that an event about the session gives."""
    data = event.get("data") or {}
    return data.get("context") or data


def _add_prompt(session: Session, data: Record, origin: Origin, *, is_subagent: bool) -> None:
    source = str(data.get("source") or "user")
    if source.startswith("skill") or data.get("isAutopilotContinuation"):
        return
    text = without_element(data["content"], "system_reminder")
    text = without_element(text, "skill-context")
    is_typed = source == "user" and not is_subagent and not text.lstrip().startswith("<system_notification>")
    session.add("user" if is_typed else "other", text, **origin)


def _copilot_home(home: Path, env: Mapping[str, str]) -> Path:
    return Path(env.get("COPILOT_HOME") or home / ".copilot")
