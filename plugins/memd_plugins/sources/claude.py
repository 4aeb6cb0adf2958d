"""Claude Code and the Claude Agent SDK: one JSON Lines file for each session and each subagent."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from memd import claims
from memd.ingest.source import UNDOABLE_PROMPTS, Origin, Outcome, Record, Source, Transcript, Wiring
from memd.ingest.tool_calls import as_text
from memd.model.ids import is_uuid
from memd.protocol import Role
from memd.text.clean import element, without_element

_FILE = re.compile(
    r"(?:/\.claude/projects/[^/]+|/projects/-[^/]*)/[^/]+\.jsonl$|/subagents/(?:.+/)?agent-[^/]+\.jsonl$"
)
_BOOKKEEPING = re.compile(
    r"system|progress|file-history-.*|queue-operation|last-prompt|(permission-)?mode|.*-link|.*-state|api-request.*|"
    r"agent-.*|tag|bridge-session|tools-used|call-started|atis-latch|relocated"
)
_FRONT_ENDS = ("claude-vscode", "claude-desktop")
"""They pass on through the SDK what a person types."""
_TITLES = {"summary": (1, "summary"), "ai-title": (2, "aiTitle"), "custom-title": (3, "customTitle")}
_INJECTED = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
    "user-prompt-submit-hook",
    "session-start-hook",
    "post-tool-use-hook",
)
_NOTICES = (
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    *(f"<{n}>\n" for n in _INJECTED),
)
_BY_AGENTS = (
    "Implement the following plan:",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "<task-notification>",
    "<bash-notification>",
    "<agent-notification>",
    "<teammate-message",
    "<scheduled-task",
)
_HOUSEKEEPING = re.compile(
    r"/(agents|clear|compact|config|context|copy|cost|doctor|effort|exit|fast|help|hooks|ide|login|logout|mcp|memory|"
    r"model|permissions|plugin|quit|reload-plugins|remote-control|rename|resume|stats|status|terminal-setup|theme|usage)"
)
_REJECTION = re.compile(
    r"The user doesn't want to [^\n]{0,300}?(?:the user said:|the following reason for the rejection:)\s*"
)
_SIDE_FILE = re.compile(r"<persisted-output>\s[^\n]{0,80}saved to: [^\n]*/([\w-]+/tool-results/[\w-][\w.-]*)\s")


class Claude(Source):
    agent = "claude"
    version = 2

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        return [Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude") / "projects"]

    def claims(self, path: str) -> bool:
        return path.endswith(".jsonl") and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        return record.get("type") in ("user", "assistant") and {"sessionId", "uuid", "message"} <= record.keys()

    def read(self, file: Transcript) -> None:
        _Reader(file).read()

    def deletes_after(self, settings: Mapping[str, object]) -> str | None:
        days = settings.get("cleanupPeriodDays", 30)
        return f"{days} days (cleanupPeriodDays)" if isinstance(days, int) and days < 3650 else None

    def resume(self, native_id: str) -> list[str]:
        return ["claude", "--resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        chosen = env.get("CLAUDE_CONFIG_DIR")
        folder = Path(chosen or home / ".claude")
        return Wiring(
            "claude",
            folder,
            folder / "settings.json",
            {"SessionStart": None, "UserPromptSubmit": None},
            (folder if chosen else home) / ".claude.json",
            # Without it the model gets the tools' names and no schemas.
            server={"type": "stdio", "alwaysLoad": True},
            variables=("CLAUDE_CONFIG_DIR",),
        )


class _Reader:
    def __init__(self, file: Transcript) -> None:
        self.file, self.state = file, file.state
        # The id is the file's name: a fork's lines can carry several session ids, and a subagent's carry its parent's.
        name = file.path.stem
        self.subagent = name.startswith("agent-")
        holder = next((p.parent for p in file.path.parents if p.name == "subagents"), None) if self.subagent else None
        self.folder = holder.parent if holder else file.path.parent
        if holder:
            self.state["parent"] = holder.name
        self.name, self.scope = name, self._scope(name)
        self.uuids: set[str] = set()
        self.summaries: list[Record] = []
        self.actor = self._actor()

    def read(self) -> None:
        self.file.each(self.file.lines(), self._record)
        self.file.each([record for record in self.summaries if str(record.get("leafUuid")) in self.uuids], self._title)
        for session in self.file.sessions.values():
            session.cwd = self.state.get("cwd")
            session.cwd_slug = self.folder.name if self.folder.name.startswith("-") else None
            if parent := self.state.get("parent"):
                session.set_parent(parent, self._scope(parent))
                meta = self.file.side_document(self.file.path.with_suffix(".meta.json"))
                session.title = session.title or meta.get("description")

    def _scope(self, name: str) -> str:
        return "" if is_uuid(name) else self.folder.name

    def _record(self, record: Record) -> None:
        kind = record.get("type")
        if self.actor and claims.is_sealed(self.actor):
            return
        if "cwd" not in self.state and record.get("cwd"):
            self.state["cwd"] = record["cwd"]
        if self.subagent and isinstance(record.get("sessionId"), str):
            self.state.setdefault("parent", record["sessionId"])
        scope = self.state.get("parent", self.folder.name) if self.subagent else self.scope
        self.session = self.file.session(self.name, scope, actor=self.actor)
        self.session.enter(record.get("cwd"))
        if kind == "assistant":
            self._reply(record)
        elif kind == "user":
            self._prompt(record, record["message"]["content"])
        elif kind == "attachment":
            attached = record["attachment"]
            if attached.get("type") == "queued_command" and attached.get("commandMode", "prompt") == "prompt":
                self._prompt(
                    record | {"origin": attached.get("origin"), "isMeta": attached.get("isMeta")}, attached["prompt"]
                )
        elif kind == "summary":  # It usually describes another session.
            self.summaries.append(record)
        elif kind in _TITLES:
            self._title(record)
        elif not _BOOKKEEPING.fullmatch(str(kind)):
            self.file.unknown()
        if self.summaries:
            self.uuids.add(str(record.get("uuid")))

    def _actor(self) -> str | None:
        """A subagent or a fork of a claimed session is that actor's too."""
        claimed = filter(None, map(self.file.claimant, filter(None, (self.name, self.state.get("parent")))))
        return next(claimed, None) or self.file.inherit_claim(self.name, _origins)

    def _blocks(self, record: Record, content: str | list[Record]) -> Iterator[tuple[Record, Origin]]:
        """Yield each block with its origin. A fork's copy of a line gets the original's id."""
        copied = (record.get("forkedFrom") or {}).get("messageUuid")
        uuid = copied or record.get("uuid")
        written_by = record.get("requestSessionId") or record.get("sessionId") or self.name
        inherited = bool(copied) or (is_uuid(self.name) and written_by != self.name)
        blocks: list[Record] = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for number, block in enumerate(blocks):
            native_id = f"{uuid}#{number}" if uuid and number else uuid
            yield (
                block,
                Origin(native_id=native_id, time=record.get("timestamp"), copy=bool(copied), inherited=inherited),
            )

    def _title(self, record: Record) -> None:
        rank, field = _TITLES[record["type"]]
        if rank >= self.state.get("title", 0):
            self.state["title"], self.session.title = rank, record[field]

    def _reply(self, record: Record) -> None:
        message = record["message"]
        if message.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
            return
        for block, origin in self._blocks(record, message["content"]):
            if block["type"] == "text":
                self.session.add("assistant", block["text"], **origin)
            elif block["type"].endswith("tool_use"):
                self.session.add_call(block["name"], block.get("input"), call=block.get("id"), **origin)
            elif "thinking" not in block["type"]:
                self.file.unknown()

    def _prompt(self, record: Record, content: str | list[Record]) -> None:
        if record.get("isMeta"):
            return
        said: dict[Role, tuple[list[str], Origin]] = {}
        for block, origin in self._blocks(record, content):
            if block["type"] == "tool_result":
                self._result(record, block, origin)
            elif block["type"] == "text":
                role, text = _typed(block["text"])
                role = "other" if role == "user" and (self.subagent or not _by_person(record)) else role
                if text and (role, text) != ("other", "Warmup"):
                    said.setdefault(role, ([], origin))[0].append(text)
            elif block["type"] not in ("image", "document"):
                self.file.unknown()
        entrypoint = str(record.get("entrypoint"))
        scripted = entrypoint.startswith("sdk") or record.get("promptSource") == "sdk"
        if scripted and entrypoint in _FRONT_ENDS:
            self.session.vouch()
            scripted = False
        for role, (texts, origin) in said.items():
            self.session.add(role, "\n\n".join(texts), scripted=scripted, **origin)
            if role == "user" and record.get("type") == "user" and not (scripted or origin["inherited"]):
                self._note_prompt(record.get("parentUuid"), origin["native_id"])

    def _note_prompt(self, parent: str | None, native_id: str | None) -> None:
        """A second prompt that follows the same line means a rewind, which takes back the first and all after it."""
        prompts = self.state.get("prompts", [])
        if not parent or not native_id or [parent, native_id] in prompts:
            return
        while any(earlier == parent for earlier, _ in prompts):
            self.session.take_back(prompts.pop()[1])
        self.state["prompts"] = [*prompts[-UNDOABLE_PROMPTS:], [parent, native_id]]

    def _result(self, record: Record, block: Record, origin: Origin) -> None:
        text, detail, words = as_text(block.get("content")), record.get("toolUseResult"), ""
        words_origin = origin | Origin(native_id=origin["native_id"] and f"{origin['native_id']}#said")
        if block.get("is_error") and (rejection := _REJECTION.match(text)):
            text, words = (
                "The user rejected this call.",
                text[rejection.end() :].partition("\n\nNote: The user's next")[0],
            )
        elif isinstance(detail, dict) and "questions" in detail and isinstance(detail.get("answers"), dict):
            words = "\n".join(map(as_text, detail["answers"].values()))
        elif side := _SIDE_FILE.match(text):
            whole = self.file.side_text(self.folder / side[1])
            text, origin["copy"] = whole or text, origin["copy"] or not whole
        outcome: Outcome | None = "failed" if block.get("is_error") else None
        outcome = "unknown" if text.startswith(("[Tool call interrupted", "[Request interrupted")) else outcome
        self.session.add_result(_without_injected(text), call=block.get("tool_use_id"), outcome=outcome, **origin)
        if words:
            self.session.add("user", _without_injected(words), **words_origin)


def _origins(records: Iterator[Record]) -> Iterator[object]:
    """Yield the sessions that the lines were copied from. Of some forks, only the first reply tells."""
    for record in records:
        yield record["forkedFrom"].get("sessionId") if isinstance(record.get("forkedFrom"), dict) else None
        yield from (record.get("sessionId"), record.get("requestSessionId"))
        if record.get("type") == "assistant":
            return


def _by_person(record: Record) -> bool:
    origin = record.get("origin")
    if isinstance(origin, dict) and origin.get("kind", "human") != "human":
        return False
    return not (record.get("isSidechain") or record.get("isCompactSummary") or record.get("promptSource") == "system")


def _without_injected(text: str, names: tuple[str, ...] = _INJECTED[:1]) -> str:
    for name in names if "<" in text else ():
        text = without_element(text, name)
    return text.strip()


def _typed(text: str) -> tuple[Role, str]:
    """Return whose words a text block of a `user` line is, and the words without the client's wrapping."""
    text = _without_injected(text, _INJECTED)
    if text.startswith(_NOTICES):
        return "other", ""
    if text.startswith(_BY_AGENTS):
        return "other", text
    if text.startswith(("<command-name>", "<command-message>")):
        name, arguments = element(text, "command-name") or "", element(text, "command-args") or ""
        return "user", "" if _HOUSEKEEPING.fullmatch(name) and " " not in arguments else f"{name} {arguments}".strip()
    if text.startswith("<bash-input>"):
        return "user", f"!{element(text, 'bash-input') or ''}"
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        return "tool", "\n".join(element(text, name) or "" for name in ("bash-stdout", "bash-stderr")).strip()
    return "user", element(text, "user-memory-input") or text
