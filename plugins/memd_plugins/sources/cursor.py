"""Read the sessions of Cursor: a log without ids or times for each agent session, and the editor's chats in SQLite.

A session can be in both. Both give its messages the same made-up ids, so each is stored once. A log's project is known
only by its slug: the path with a dash for each run of punctuation.

A *turn* is a prompt and what follows it. `Turns` makes up each message's id and order (its `Origin`) from the prompt's
text and the message's position in the turn.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

from memd.ingest.source import (
    Database,
    Instructions,
    Origin,
    Outcome,
    Record,
    Session,
    Source,
    Transcript,
    Turns,
    Wiring,
    as_text,
    parse_arguments,
    target_tool,
)
from memd.protocol import Role

_FILE = re.compile(r"/agent-transcripts/.+\.jsonl$|/Cursor/User/globalStorage/state\.vscdb$")
_QUERY_START = re.compile(r"(?:^|(?<=>))[^\S\n]*<user_query>", re.MULTILINE)
_REDACTED_THINKING = re.compile(r"^\[REDACTED\]$|\[REDACTED\]\s*\Z", re.MULTILINE)
_PATH_ARGUMENT = re.compile(r"^\w+: (/.*)", re.MULTILINE)
_ARGUMENT_CHARS = 2000  # How much of a tool call's arguments is searched for the working directory.
_MEMD_TOOL = re.compile(
    r"(?:mcp[-_]+|tool_)?"
    r"(?:user-|project-\d+-[\w.-]+-)"  # where the server was set up, as in "user-" or "project-0-shop-"
    r"memd[-_./]"
)
_BUILD_PLAN = re.compile(  # What the button "Build" sends: the plan's title, and set words.
    r"(?P<title>[^\n]{1,300}\n\n)?Implement the plan as specified, it is attached for your reference\."
    r".{0,400}completed all the to-?dos\.",
    re.DOTALL,
)
_PROMPT_BUBBLE = 1  # The `type` of a bubble (a message in the editor) that the user wrote.
_KEYS_WITH_PREFIX = "FROM cursorDiskKV WHERE key > ?1 || ':' AND key < ?1 || ';'"  # ";" comes next after ":".


class Cursor(Source):
    """The source plugin for Cursor's editor and its command-line agent."""

    agent = "cursor"
    version = 3
    instructions = Instructions(("AGENTS.md",))

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folder of the logs, and the editor's database."""
        mac_settings = home / "Library/Application Support"
        settings = mac_settings if mac_settings.is_dir() else Path(env.get("XDG_CONFIG_HOME") or home / ".config")
        return [home / ".cursor/projects", settings / "Cursor/User/globalStorage/state.vscdb"]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a log or of the editor's database."""
        return path.endswith((".jsonl", ".vscdb")) and bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        """Return whether a record is a prompt in a log."""
        return record.keys() == {"role", "message"} and "<user_query>" in as_text(record["message"])

    def read(self, file: Transcript) -> None:
        """Add a log's new lines, or the turns that have changed in the editor's chats."""
        if file.path.suffix == ".jsonl":
            _LogReader(file).read()
        else:
            with file.database("cursorDiskKV") as db:  # The other table holds the editor's credentials.
                if db.tables:
                    _EditorReader(file, db).read()

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["cursor-agent", "--resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        """Return where Cursor takes hooks and MCP servers."""
        return Wiring(
            program="cursor-agent",
            folder=home / ".cursor",
            hooks=home / ".cursor/hooks.json",
            events={
                "sessionStart": None,
                "beforeSubmitPrompt": None,
                "postToolUseFailure": "Shell",
                "preCompact": None,
            },
            flat_hooks=True,
            beside_hooks={"version": 1},
            servers=home / ".cursor/mcp.json",
            server={"type": "stdio"},
            server_arguments=("--project", "${workspaceFolder}"),  # Cursor starts the server in the home folder.
        )


class _LogReader:
    """One pass over a log."""

    def __init__(self, file: Transcript) -> None:
        self.file = file
        self.turns = Turns(file.state, file.modified)
        self.session = file.session(file.path.stem)
        self.is_subagent = file.path.parent.name == "subagents"
        self.slug = _project_slug(file.path)

    def read(self) -> None:
        state = self.file.state
        if not state.get("cwd"):
            state["cwd"] = _find_folder("/", _slugify(self.slug)) if self.slug else ""
        self.file.each(self.file.lines(), self._read_record)
        self.session.cwd = state["cwd"]
        self.session.cwd_slug = self.slug
        if self.is_subagent:  # PARENT/subagents/ID.jsonl
            self.session.set_parent(self.file.path.parts[-3])

    def _read_record(self, record: Record) -> None:
        if record.get("role") not in ("user", "assistant"):
            if record.get("type") != "turn_ended":
                self.file.unknown()
            return
        content = record["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        texts = [block.get("text") or "" for block in blocks if block.get("type") == "text"]
        if record["role"] == "user":
            if prompt := _typed_words(texts):
                role, words = _whose_words(prompt)
                self.session.add("other" if self.is_subagent else role, words, **self.turns.prompt(prompt))
            return
        if reply := _REDACTED_THINKING.sub("", "\n\n".join(texts)).strip():
            self.session.add("assistant", reply, **self.turns.following("reply"))
        for block in blocks:
            if block.get("type") == "tool_use":
                origin = self.turns.following("call")
                _add_call(self.session, block["name"], block.get("input"), origin=origin)
                self._look_for_cwd(block.get("input"))

    def _look_for_cwd(self, arguments: object) -> None:
        """If the project is not on this disk, a path in a tool call often lies under it."""
        if not self.slug or self.file.state["cwd"]:
            return
        for path in _PATH_ARGUMENT.findall(as_text(arguments)[:_ARGUMENT_CHARS]):
            for folder in map(str, (path, *PurePath(path).parents)):
                if _slugify(folder) == _slugify(self.slug):
                    self.file.state["cwd"] = folder


class _EditorReader:
    """One pass over the editor's table of keys and values.

    A chat is the row `composerData:CHAT`. Its messages, which Cursor calls bubbles, are the rows `bubbleId:CHAT:ID` or,
    in older versions, lie inside the chat's row. The editor replaces a row to change it, which gives it a higher rowid.
    """

    def __init__(self, file: Transcript, db: Database) -> None:
        self.file = file
        self.db = db

    def read(self) -> None:
        chats = self.db.rows(f"SELECT key, rowid {_KEYS_WITH_PREFIX} ORDER BY rowid DESC", "composerData").fetchall()
        stamps = {}  # For each chat, a cheap value that changes with it. `db.active` picks the chats to check by these.
        for key, rowid in chats:
            chat_id = key.removeprefix("composerData:")
            bubbles = self.db.rows(f"SELECT count(*), max(rowid) {_KEYS_WITH_PREFIX}", f"bubbleId:{chat_id}").fetchone()
            stamps[chat_id] = (rowid, *bubbles)
        self.file.each(self.db.active(stamps), self._read_chat_if_changed)

    def _read_chat_if_changed(self, chat_id: str) -> None:
        rows = self.db.rows(f"SELECT key, rowid, length(value) {_KEYS_WITH_PREFIX}", f"bubbleId:{chat_id}")
        versions = {key.rpartition(":")[2]: (rowid, length) for key, rowid, length in rows}
        chat_json = self._value(f"composerData:{chat_id}")
        # The body runs once if the chat has changed since the last pass, and otherwise not at all.
        for _ in self.db.changed(f"{chat_id} about", [(chat_json, versions)]):
            self._read_chat(chat_id, self.db.record(chat_json), versions)

    def _read_chat(self, chat_id: str, chat: Record, versions: Mapping[Any, object]) -> None:
        session = self.file.session(chat_id)
        turns = _split_into_turns(chat, versions)
        openers = [self._whole_bubble(chat_id, turn[0]) for turn in turns]
        session.cwd = _workspace(chat, openers)
        session.title = chat.get("name") if turns else None
        ids = Turns({}, chat.get("createdAt"))
        turns_counted = 0
        # `together=1` yields only the turns that changed, and not their neighbours.
        for number, turn in self.db.changed(chat_id, enumerate(turns), together=1):
            for opener in openers[turns_counted:number]:  # The ids depend on the unchanged prompts too.
                if opener.get("type") == _PROMPT_BUBBLE and opener.get("text"):
                    ids.prompt(opener["text"])
            self.file.each(turn, partial(self._read_bubble, chat_id, ids))
            turns_counted = number + 1

    def _read_bubble(self, chat_id: str, ids: Turns, header: Record) -> None:
        session = self.file.session(chat_id)
        bubble = self._whole_bubble(chat_id, header)
        ids.time = bubble.get("createdAt") or ids.time
        text = bubble.get("text") or ""
        if bubble.get("type") == _PROMPT_BUBBLE and text:
            role, words = _whose_words(text)
            session.add("other" if bubble.get("isSimulatedMsg") else role, words, **ids.prompt(text))
        elif text.strip() and not bubble.get("isThought"):
            session.add("assistant", text, **ids.following("reply"))
        use = bubble.get("toolFormerData") or {}
        if not use.get("name"):
            return
        call_origin = ids.following("call")
        result_origin = ids.following("result")
        _add_call(session, use["name"], use.get("rawArgs") or use.get("params"), origin=call_origin)
        if output := use.get("result") or use.get("error"):
            result = parse_arguments(output)
            fields = result if isinstance(result, dict) else {}
            session.add_result(
                result,
                call=call_origin["native_id"],
                outcome=_outcome(use, fields),
                exit_code=fields.get("exitCodeV2", fields.get("exitCode")),
                **result_origin,
            )

    def _whole_bubble(self, chat_id: str, header: Record) -> Record:
        if "text" in header:
            return header
        return self.db.record(self._value(f"bubbleId:{chat_id}:{header.get('bubbleId')}"))

    def _value(self, key: str) -> Any:
        return self.db.value("SELECT value FROM cursorDiskKV WHERE key = ?", key)


def _add_call(session: Session, tool: str, arguments: object, *, origin: Origin) -> None:
    arguments = parse_arguments(arguments)
    to_memd = bool(_MEMD_TOOL.match(target_tool(tool, arguments)))
    session.add_call(tool, arguments, call=origin["native_id"], to_memd=to_memd, **origin)


def _outcome(use: Record, result: Record) -> Outcome | None:
    if result.get("rejected") or use.get("userDecision") == "rejected":
        return "refused"
    if use.get("status") == "cancelled":
        return "unknown"
    return "failed" if use.get("status") == "error" else None


def _typed_words(texts: list[str]) -> str:
    """Return what is inside `<user_query>` or, without that, the texts that are not tagged context."""
    queries = []
    for text in texts:
        before_end = text.rpartition("</user_query>")[0]
        if start := _QUERY_START.search(before_end):
            queries.append(before_end[start.end() :])
    untagged = [text for text in texts if not text.lstrip().startswith("<")]
    return "\n\n".join(queries or untagged).strip()


def _whose_words(prompt: str) -> tuple[Role, str]:
    """Return who wrote a prompt, and its words. A plan that the person has approved is worded as other agents do."""
    plan = _BUILD_PLAN.fullmatch(prompt.strip())
    if not plan:
        return "user", prompt
    return "other", f"Implement this plan: {plan['title']}" if plan["title"] else "Implement the plan."


def _split_into_turns(chat: Record, versions: Mapping[Any, object]) -> list[list[Record]]:
    """Return a chat's bubbles or their headers by turn, each with the version of its row so that a change shows."""
    turns: list[list[Record]] = []
    for header in chat.get("fullConversationHeadersOnly") or chat.get("conversation") or []:
        if header.get("type") == _PROMPT_BUBBLE or not turns:
            turns.append([])
        turns[-1].append(header | {"version": versions.get(header.get("bubbleId"))})
    return turns


def _workspace(chat: Record, prompts: list[Record]) -> str | None:
    """Return the folder that the editor had open."""
    workspace_uri = (chat.get("workspaceIdentifier") or {}).get("uri") or {}
    folder: str | None = workspace_uri.get("fsPath")
    if folder:
        return folder
    for prompt in prompts:
        for uri in prompt.get("workspaceUris") or []:
            if uri.startswith("file:///"):
                return unquote(uri.removeprefix("file://"))
    return None


def _project_slug(log: Path) -> str:
    for folder in log.parents:
        if folder.name == "agent-transcripts":
            return folder.parent.name
    return ""


def _slugify(path: str) -> str:
    return re.sub(r"[^a-zA-Z0-9]+", "-", path).strip("-")


def _find_folder(parent: str, slug: str) -> str | None:
    """Return the folder under *parent* that a slug means. A dash stands for any punctuation, so only the disk tells."""
    with suppress(OSError):
        for name in sorted(os.listdir(parent)):
            step = _slugify(name)
            path = os.path.join(parent, name)
            if not step or not f"{slug}-".startswith(f"{step}-") or not os.path.isdir(path):
                continue
            rest = slug[len(step) + 1 :]
            found = _find_folder(path, rest) if rest else path
            if found:
                return found
    return None
