"""Read the sessions of Claude Code and the Claude Agent SDK: a JSON Lines file for each session and each subagent.

A fork is a session that begins with a copy of another's lines. A claim is a note, left by a hook or an adapter, that a
session belongs to some actor (a person) other than the machine's owner. The method `Claude.claims` is unrelated.

A `native_id` is Claude Code's own id, and a session's *scope* tells it from others with the same id. A *scripted*
prompt is one that a program may have written. An `Origin` is a message's id and time, and whether it is a `copy` (which
never replaces the original) or `inherited` (a fork only copied it). Trailing comments on patterns are samples.
"""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from memd import claims
from memd.ingest.source import (
    UNDOABLE_PROMPTS,
    EntryLayout,
    Instructions,
    Notebook,
    Origin,
    Outcome,
    Record,
    Source,
    Transcript,
    Wiring,
    as_text,
    is_uuid,
    memory_folder_notes,
)
from memd.protocol import Role
from memd_plugins.sources.claude_text import unwrap_user_text, without_reminders
from memd_plugins.switches.claude import ClaudeSwitches

_FILE = re.compile(
    r"(?:/\.claude/projects/[^/]+|/projects/-[^/]*)/[^/]+\.jsonl$"  # ~/.claude/projects/-home-dev-api/ID.jsonl
    r"|/subagents/(?:.+/)?agent-[^/]+\.jsonl$"  # ID/subagents/agent-a1.jsonl
)
_BOOKKEEPING_TYPE = re.compile(
    r"system|progress|file-history-.*|queue-operation|last-prompt|(permission-)?mode|.*-link|.*-state|api-request.*|"
    r"agent-.*|tag|bridge-session|tools-used|call-started|atis-latch|relocated|"
    r"content-replacement|data-flow-.*|derived-from|memory-mode|ended-by-model"
)
_FRONT_ENDS = ("claude-vscode", "claude-desktop")
"""These pass on through the SDK what a person types."""
_TITLE_FIELDS = {"summary": (1, "summary"), "ai-title": (2, "aiTitle"), "custom-title": (3, "customTitle")}
"""For each type of record that gives a title, its rank and its field. The highest rank wins."""
_MEMD_TOOL_IN_PLUGIN = re.compile(r"mcp[-_]+plugin_\w+_memd[-_./]")  # mcp__plugin_memory_memd__search
_REJECTION = re.compile(
    r"The user doesn't want to [^\n]{0,300}?(?:the user said:|the following reason for the rejection:)\s*"
)
_SIDE_FILE = re.compile(
    r"<persisted-output>\s[^\n]{0,80}saved to: [^\n]*/"  # Output too large. Full output saved to: /any/folder/
    r"([\w-]+/tool-results/[\w-][\w.-]*)\s"  # ID/tool-results/b1.txt
)
_INTERRUPTED = ("[Tool call interrupted", "[Request interrupted")
_FIRST_WITH_EXIT_CODES = (2, 0, 37)
"""From this version on, the result of a command that ran and failed starts with one of `_COMMAND_ERRORS`."""
_COMMAND_ERRORS = (
    "Exit code ",
    "Error: Exit code ",
    "<tool_use_error>",
    "Working directory ",
    "Command timed out",
    "Command failed",
)
_PARALLEL_COMMANDS = 20
_DEFAULT_CLEANUP_DAYS = 30
_AS_GOOD_AS_FOREVER_DAYS = 3650


class Claude(Source):
    """The source plugin for Claude Code."""

    agent = "claude"
    version = 4
    instructions = Instructions(("CLAUDE.md",), has_imports=True)
    # Which keys of a line `memd forget` must treat specially, when the SDK keeps a transcript in memd.
    entry_layout = EntryLayout(
        structure_keys=(
            *("role", "name", "signature", "data", "format", "*model", "*reason", "*source"),  # Of messages.
            *("cwd", "gitBranch", "entrypoint", "operation", "status", "scope", "*version", "*mode"),  # Of lines.
        ),
        free_keys=("input", "toolUseResult", "structuredContent"),
        title_keys=("*title", "summary"),
    )

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the `projects` folder."""
        return [Path(env.get("CLAUDE_CONFIG_DIR") or home / ".claude") / "projects"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a session's or a subagent's file."""
        return path.endswith(".jsonl") and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        """Return whether a record is a prompt or a reply in Claude Code's shape."""
        return record.get("type") in ("user", "assistant") and {"sessionId", "uuid", "message"} <= record.keys()

    def read(self, file: Transcript) -> None:
        """Add the file's new lines to its session."""
        _Reader(file).read()

    def notebooks(self, home: Path, env: Mapping[str, str]) -> list[Notebook]:
        """Return each project's memory folder. A repository's subfolders and worktrees share that of its root."""
        (projects,) = self.default_folders(home, env)
        return [
            Notebook(
                base=projects,
                path=folder,
                read=memory_folder_notes,
                is_about=partial(_has_slug, folder.parent.name),
                sessions_in=folder.parent,
            )
            for folder in projects.glob("*/memory")
        ]

    def deletes_after(self, settings: Mapping[str, object]) -> str | None:
        """Return after how many days Claude Code deletes a transcript, unless that is ten years or more."""
        days = settings.get("cleanupPeriodDays", _DEFAULT_CLEANUP_DAYS)
        if isinstance(days, int) and days < _AS_GOOD_AS_FOREVER_DAYS:
            return f"{days} days (cleanupPeriodDays)"
        return None

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["claude", "--resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        """Return where Claude Code takes hooks and MCP servers."""
        moved_folder = env.get("CLAUDE_CONFIG_DIR")
        folder = Path(moved_folder or home / ".claude")
        return Wiring(
            program="claude",
            switches=ClaudeSwitches(),
            folder=folder,
            hooks=folder / "settings.json",
            events={
                "SessionStart": None,
                "SubagentStart": None,
                "UserPromptSubmit": None,
                "PostToolUseFailure": "Bash",
            },
            servers=(folder if moved_folder else home) / ".claude.json",
            # Without `alwaysLoad`, the model gets the tools' names and no schemas.
            server={"type": "stdio", "alwaysLoad": True},
            variables=("CLAUDE_CONFIG_DIR",),
        )


class _Reader:
    """One pass over a file.

    The state that lasts between passes holds `cwd`, a subagent's `parent`, the rank of the `title` so far, the ids of
    the latest shell `commands`, and the latest `prompts`, each as the id of the line before it and its own.
    `scheduled` says whether a scheduled task began the session, and no person has joined it yet.
    """

    def __init__(self, file: Transcript) -> None:
        self.file = file
        self.state = file.state
        # The id is the file's name: a fork's lines can carry several session ids, and a subagent's carry its parent's.
        self.native_id = file.path.stem
        self.is_subagent = self.native_id.startswith("agent-")
        self.project_folder = file.path.parent
        parent_folder = _folder_above_subagents(file.path) if self.is_subagent else None
        if parent_folder:
            self.project_folder = parent_folder.parent
            self.state["parent"] = parent_folder.name
        self.scope = self._scope_of(self.native_id)
        self.summaries: list[Record] = []
        self.uuids_after_summary: set[str] = set()
        self.actor = self._claimed_actor()

    def read(self) -> None:
        self.file.each(self.file.lines(), self._read_record)
        # A summary usually describes another session. It names the last line of the session that it is about.
        own_summaries = [record for record in self.summaries if str(record.get("leafUuid")) in self.uuids_after_summary]
        self.file.each(own_summaries, self._read_title)
        slug = self.project_folder.name  # The working directory with dashes for its slashes, as in "-home-dev-api".
        for session in self.file.sessions.values():
            session.cwd = self.state.get("cwd")
            session.cwd_slug = slug if slug.startswith("-") else None
            if parent := self.state.get("parent"):
                session.set_parent(parent, self._scope_of(parent))
                metadata = self.file.side_document(self.file.path.with_suffix(".meta.json"))
                session.title = session.title or metadata.get("description")

    def _scope_of(self, native_id: str) -> str:
        """An id that is not a UUID is unique only within its project."""
        return "" if is_uuid(native_id) else self.project_folder.name

    def _claimed_actor(self) -> str | None:
        """Return the actor who claimed the session. A subagent or a fork of a claimed session is that actor's too."""
        for native_id in (self.native_id, self.state.get("parent")):
            actor = self.file.claimant(native_id) if native_id else None
            if actor:
                return actor
        return self.file.inherit_claim(self.native_id, _original_sessions)

    def _read_record(self, record: Record) -> None:
        if self.actor and claims.is_sealed(self.actor):  # The actor has been forgotten.
            return
        if "cwd" not in self.state and record.get("cwd"):
            self.state["cwd"] = record["cwd"]
        if self.is_subagent and isinstance(record.get("sessionId"), str):
            self.state.setdefault("parent", record["sessionId"])
        scope = self.state.get("parent", self.project_folder.name) if self.is_subagent else self.scope
        self.session = self.file.session(self.native_id, scope, actor=self.actor)
        self.session.enter(record.get("cwd"))  # Nothing more of the turn is stored if the settings exclude this folder.
        self.session.branch = record.get("gitBranch")
        kind = record.get("type")
        if kind == "assistant":
            self._read_reply(record)
        elif kind == "user":
            self._read_user_content(record, record["message"]["content"])
        elif kind == "attachment":
            self._read_attachment(record)
        elif kind == "summary":
            self.summaries.append(record)
        elif kind in _TITLE_FIELDS:
            self._read_title(record)
        elif not _BOOKKEEPING_TYPE.fullmatch(str(kind)):
            self.file.unknown()
        if self.summaries:
            self.uuids_after_summary.add(str(record.get("uuid")))

    def _blocks(self, record: Record, content: str | list[Record]) -> Iterator[tuple[Record, Origin]]:
        """Yield each content block with its origin. A fork's copy of a line gets the original's id."""
        original_uuid = (record.get("forkedFrom") or {}).get("messageUuid")
        is_copy = bool(original_uuid)
        uuid = original_uuid or record.get("uuid")
        written_by = record.get("requestSessionId") or record.get("sessionId") or self.native_id
        is_inherited = is_copy or (is_uuid(self.native_id) and written_by != self.native_id)
        blocks: list[Record] = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for number, block in enumerate(blocks):
            native_id = f"{uuid}#{number}" if uuid and number else uuid
            yield block, Origin(native_id=native_id, time=record.get("timestamp"), copy=is_copy, inherited=is_inherited)

    def _read_title(self, record: Record) -> None:
        rank, field = _TITLE_FIELDS[record["type"]]
        if rank >= self.state.get("title", 0):
            self.session.title = record[field]
            self.state["title"] = rank

    def _read_reply(self, record: Record) -> None:
        message = record["message"]
        if message.get("model") == "<synthetic>" or record.get("isApiErrorMessage"):
            return
        for block, origin in self._blocks(record, message["content"]):
            if block["type"] == "text":
                self.session.add("assistant", block["text"], **origin)
            elif block["type"].endswith("tool_use"):
                to_memd = bool(_MEMD_TOOL_IN_PLUGIN.match(block["name"]))
                call = block.get("id")
                folder = None if record.get("cwd") == self.state.get("cwd") else record.get("cwd")
                self.session.add_call(
                    block["name"], block.get("input"), call=call, to_memd=to_memd, folder=folder, **origin
                )
                if block["name"] == "Bash":
                    self.state["commands"] = [*self.state.get("commands", [])[-_PARALLEL_COMMANDS:], call]
            elif "thinking" not in block["type"]:
                self.file.unknown()

    def _read_attachment(self, record: Record) -> None:
        """A prompt that is typed while the agent works is recorded only as an attachment."""
        attachment = record["attachment"]
        if attachment.get("type") == "queued_command" and attachment.get("commandMode", "prompt") == "prompt":
            as_prompt = record | {"origin": attachment.get("origin"), "isMeta": attachment.get("isMeta")}
            self._read_user_content(as_prompt, attachment["prompt"])

    def _read_user_content(self, record: Record, content: str | list[Record]) -> None:
        """Read what a record has in the user's place: prompts, tools' results, and what agents say to each other."""
        if record.get("isMeta"):
            return
        by_role: dict[Role, tuple[list[str], Origin]] = {}
        for block, origin in self._blocks(record, content):
            if block["type"] == "tool_result":
                self._read_result(record, block, origin)
            elif block["type"] == "text":
                role, text = unwrap_user_text(block["text"])
                if role == "user" and (self.is_subagent or not _is_from_person(record)):
                    role = "other"
                # "Warmup" is a prompt that Claude Code sends by itself.
                if text and (role, text) != ("other", "Warmup"):
                    texts, _ = by_role.setdefault(role, ([], origin))
                    texts.append(text)
            elif block["type"] not in ("image", "document"):
                self.file.unknown()
        scripted = self._is_scripted(record, {role: texts[0] for role, (texts, _) in by_role.items()})
        for role, (texts, origin) in by_role.items():
            self.session.add(role, "\n\n".join(texts), scripted=scripted, **origin)
            if role == "user" and record.get("type") == "user" and not (scripted or origin["inherited"]):
                self._note_prompt(record.get("parentUuid"), origin["native_id"])

    def _is_scripted(self, record: Record, text_by_role: Mapping[Role, str]) -> bool:
        """Return whether a program drives the session at this record, and vouch for it if that only seems so."""
        was_scheduled = self.state.get("scheduled")
        if "user" in text_by_role:
            self.state["scheduled"] = False
        elif text_by_role.get("other", "").startswith("<scheduled-task"):
            self.state.setdefault("scheduled", True)
        if self.state.get("scheduled"):
            return True
        entrypoint = str(record.get("entrypoint"))
        is_passed_on = entrypoint.startswith("sdk") or record.get("promptSource") == "sdk"
        if is_passed_on and entrypoint not in _FRONT_ENDS:
            return True
        if is_passed_on or was_scheduled:
            self.session.vouch()  # Records that the person typed the prompts.
        return False

    def _note_prompt(self, previous_line: str | None, native_id: str | None) -> None:
        """A second prompt that follows the same line means a rewind, which takes back the first and all after it."""
        prompts = self.state.get("prompts", [])
        if not previous_line or not native_id or [previous_line, native_id] in prompts:
            return
        while any(line == previous_line for line, _ in prompts):
            _, undone = prompts.pop()
            self.session.take_back(undone)
        self.state["prompts"] = [*prompts[-UNDOABLE_PROMPTS:], [previous_line, native_id]]

    def _read_result(self, record: Record, block: Record, origin: Origin) -> None:
        """Add a tool's result, and any words of the person in it: a reason for a refusal, or answers to questions."""
        text = as_text(block.get("content"))
        detail = record.get("toolUseResult")
        persons_words = ""
        rejection = _REJECTION.match(text) if block.get("is_error") else None
        if rejection:
            persons_words = text[rejection.end() :].partition("\n\nNote: The user's next")[0]
            text = "The user rejected this call."
        elif isinstance(detail, dict) and "questions" in detail and isinstance(detail.get("answers"), dict):
            persons_words = "\n".join(map(as_text, detail["answers"].values()))
        elif side_file := _SIDE_FILE.match(text):
            if whole_output := self.file.side_text(self.project_folder / side_file[1]):
                text = whole_output
            else:  # This preview must not replace the whole output, if that was stored before its file was deleted.
                origin["copy"] = True
        outcome = _outcome(block, text)
        is_command = block.get("tool_use_id") in self.state.get("commands", ())
        if outcome == "failed" and (record.get("toolDenialKind") or (is_command and _never_ran(record, text))):
            outcome = "refused"
        self.session.add_result(without_reminders(text), call=block.get("tool_use_id"), outcome=outcome, **origin)
        if persons_words:
            if origin["native_id"]:
                origin["native_id"] = f"{origin['native_id']}#said"
            self.session.add("user", without_reminders(persons_words), **origin)


def _folder_above_subagents(path: Path) -> Path | None:
    """Return the folder that holds `subagents`, which is named after the parent session."""
    for folder in path.parents:
        if folder.name == "subagents":
            return folder.parent
    return None


def _original_sessions(records: Iterator[Record]) -> Iterator[object]:
    """Yield the sessions that the lines were copied from. In some forks, only the first reply names it."""
    for record in records:
        if isinstance(record.get("forkedFrom"), dict):
            yield record["forkedFrom"].get("sessionId")
        yield record.get("sessionId")
        yield record.get("requestSessionId")
        if record.get("type") == "assistant":
            return


def _is_from_person(record: Record) -> bool:
    origin = record.get("origin")
    if isinstance(origin, dict) and origin.get("kind", "human") != "human":
        return False
    return not (record.get("isSidechain") or record.get("isCompactSummary") or record.get("promptSource") == "system")


def _never_ran(record: Record, text: str) -> bool:
    """Whether a command's error is a refusal. A hook or a program that denies a command gives its own words alone."""
    version = tuple(int(number) for number in re.findall(r"\d{1,9}", str(record.get("version"))))
    return version >= _FIRST_WITH_EXIT_CODES and not text.startswith(_COMMAND_ERRORS)


def _outcome(result: Record, text: str) -> Outcome | None:
    if text.startswith(_INTERRUPTED):
        return "unknown"
    return "failed" if result.get("is_error") else None


def _has_slug(slug: str, folder: str) -> bool:
    """Return whether Claude Code names its own folder for a project's *folder* so, as in -home-dev-api."""
    return len(slug) == len(folder) and re.sub(r"[^a-zA-Z0-9]", "-", folder) == slug
