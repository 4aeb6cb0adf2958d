"""Codex: one JSON Lines rollout for each thread, in any of its three generations, plain or compressed."""

import json
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from memd.ingest.source import UNDOABLE_PROMPTS, Origin, Outcome, Record, Session, Source, Transcript, Wiring
from memd.ingest.tool_calls import as_text
from memd.model.ids import is_uuid
from memd.system import times
from memd.text.clean import text_for_id

_FILE = re.compile(r"/rollout-[^/]+\.jsonl(?:\.zst)?$")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_BOOKKEEPING = ("world_state", "inter_agent_communication_metadata", "reasoning", "ghost_snapshot")
_INJECTED = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<user_instructions>",
    "<recommended_plugins>",
    "<skill>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_action>",
    "<user_shell_command>",
    "<hook_prompt",
    "<image",
    "</image>",
)
_WRAPPED = (
    "# Context from my IDE",
    "# Files mentioned by",
    "# Diff comments:",
    "# Review findings:",
    "# In app browser",
)
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_ABORTED = re.compile(r"(?:Wall time: [^\n]*\n)?aborted(?: by user.*)?")
_ELEMENT = re.compile(r"<([a-z]+_[a-z_]+)[ >]")


class Codex(Source):
    agent = "codex"

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        return [Path(env.get("CODEX_HOME") or home / ".codex") / name for name in ("sessions", "archived_sessions")]

    def claims(self, path: str) -> bool:
        return bool(_FILE.search(path))

    def recognises(self, record: Record) -> bool:
        return record.get("type") in ("session_meta", "response_item") and "payload" in record

    def read(self, file: Transcript) -> None:
        reader = _Reader(file)
        file.each(file.lines(), reader.record)
        if not file.state.get("events"):
            reader.release()
        if file.sessions:
            reader.session.cwd = file.state.get("cwd")
            if (parent := file.state.get("parent")) and isinstance(parent, str):
                reader.session.set_parent(parent)

    def resume(self, native_id: str) -> list[str]:
        return ["codex", "resume", native_id]

    def wiring(self, home: Path, env: Mapping[str, str]) -> Wiring:
        folder = Path(env.get("CODEX_HOME") or home / ".codex")
        return Wiring(
            "codex",
            folder,
            folder / "hooks.json",
            {"SessionStart": None, "UserPromptSubmit": None},
            folder / "config.toml",
            "mcp_servers",
            variables=("CODEX_HOME",),
            advice="Codex skips a new hook until you trust it: run /hooks there.",
        )


class _Reader:
    """Messages have no ids, and a fork repeats them with new times. So an id is a place within a turn, which a fork
    keeps: the turn's id, the kind of message, its length, and how many like it came before."""

    def __init__(self, file: Transcript) -> None:
        self.file, self.state = file, file.state
        self.named = _UUID.findall(file.path.name)
        self.time: object = None
        self.held: list[tuple[str, object]] = []

    @property
    def session(self) -> Session:
        name = self.named[0] if self.named else self.file.path.name.partition(".jsonl")[0]
        return self.file.session(self.state.setdefault("id", name))

    def record(self, record: Record) -> None:
        kind, payload = record.get("type"), record.get("payload")
        self.time = record.get("timestamp") or self.state.get("began")
        if kind == "session_meta":
            self._meta(record["payload"])
        elif kind == "event_msg":
            self._event(record["payload"])
        elif kind == "response_item":
            self._item(record["payload"])
        elif kind == "compacted":
            self._say("summary", record["payload"].get("message") or "")
        elif kind == "turn_context":
            self.session.enter(record["payload"].get("cwd"))
        elif kind in _BOOKKEEPING or "record_type" in record:
            return
        elif payload is not None:
            self.file.unknown()
        elif kind is None and "id" in record:  # The first generation has a bare header and bare items.
            self._meta(record)
        else:
            self._item(record)

    def release(self) -> None:
        """Take the held items for prompts, since no event has told of one."""
        held, self.held, now = self.held, [], self.time
        for text, time in held:
            self.time = time
            self._prompt(text, "item")
        self.time = now

    def _meta(self, meta: Record) -> None:
        source = meta.get("source")
        author = "agent" if isinstance(source, dict) else "script" if source == "exec" else "person"
        if "author" not in self.state:
            self.state.setdefault("id", str(meta["id"]))
            self.state.update(
                author=author, began=self.time, cwd=meta.get("cwd"), fork=bool(meta.get("forked_from_id"))
            )
            if isinstance(source, dict):
                subagent = source.get("subagent")
                spawn = subagent.get("thread_spawn", {}) if isinstance(subagent, dict) else {}
                self.state["parent"] = meta.get("parent_thread_id") or spawn.get("parent_thread_id")
        elif meta["id"] != self.state["id"]:  # A fork goes on with its parent's header and history.
            self.state.update(fork=True, inherited_author=author, seed=str(meta["id"]))

    def _event(self, event: Record) -> None:
        kind = event.get("type")
        if kind in ("task_started", "turn_started") and is_uuid(turn := str(event.get("turn_id"))):
            self.release()
            self.state.update(turn=turn, named_turns=True, events=True, seen={}, prompted=False, last=None)
        elif kind == "user_message":
            self._prompted(event["message"], "event")
        elif kind == "item_completed" and event["item"].get("type") == "UserMessage":
            self._prompted("\n".join(_texts(event["item"]["content"])), "completed")
        elif kind in ("entered_review_mode", "exited_review_mode"):
            self.state["review"] = kind.startswith("entered")
        elif kind == "thread_rolled_back":
            self._roll_back(int(event["num_turns"]))
        elif kind == "thread_name_updated":
            self.session.title = event.get("thread_name")

    def _roll_back(self, turns: int) -> None:
        prompts = self.state.get("prompts", [])
        for _ in range(min(turns, len(prompts))):
            if native_id := prompts.pop():
                self.session.take_back(native_id)

    def _prompted(self, text: str, form: str) -> None:
        self.held = []
        self.state.update(events=True, prompted=True)
        self._prompt(text, form)

    def _prompt(self, text: str, form: str) -> None:
        if not (text := _typed(text)):
            return
        last, self.state["last"] = self.state.get("last"), [len(text), form]
        if last and last[0] == len(text) and last[1] != form:  # The same prompt in its other form.
            self.state["last"] = None
            return
        if not self.state.get("named_turns"):
            self.state.update(turn=str(uuid.uuid5(uuid.NAMESPACE_OID, self._turn() + text_for_id(text))), seen={})
        inherited = self._inherited()
        author = self.state.get("inherited_author", "person") if inherited else self.state.get("author")
        scripted = author == "script" or bool(self.state.get("review"))
        origin = self._origin("prompt", text)
        self.session.add("other" if author == "agent" else "user", text, scripted=scripted, **origin)
        # A fork cannot undo a prompt for the session that it was said in.
        undoable = None if inherited else origin["native_id"]
        self.state["prompts"] = [*self.state.get("prompts", [])[-UNDOABLE_PROMPTS:], undoable]

    def _item(self, item: Record) -> None:
        kind = str(item.get("type"))
        if kind == "message" and item["role"] == "user":
            return self._hold(_texts(item["content"]))
        if kind in _BOOKKEEPING or (kind == "message" and item["role"] != "assistant"):
            return None
        self.release()
        self.state["last"] = None
        call = item.get("call_id")
        if kind in ("message", "agent_message"):
            self._say("reply" if kind == "message" else "relay", "\n".join(_texts(item["content"])))
        elif kind.endswith("_output"):
            output = _output(item.get("output"))
            outcome: Outcome | None = "unknown" if _ABORTED.fullmatch(output) else None
            self.session.add_result(output, call=call, outcome=outcome, **self._origin(f"result:{call}"))
        elif kind.endswith("_call"):
            name = item.get("name") or kind.removesuffix("_call")
            name = f"{item['namespace'].rstrip('_')}__{name}" if item.get("namespace") else name
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            self.session.add_call(name, arguments, call=call, **self._origin(f"call:{call}"))
        else:
            self.file.unknown()
        return None

    def _hold(self, texts: list[str]) -> None:
        """A user item holds injected context too, so it counts only where no event gives the prompt."""
        if "<cwd>" in (joined := "".join(texts)) and joined.startswith("<environment_context>"):
            folder = joined.partition("<cwd>")[2].partition("</cwd>")[0]
            self.state["cwd"] = self.state.get("cwd") or folder
            self.session.enter(folder)
        typed = "\n".join(text for text in texts if not _is_injected(text.strip()))
        if typed.strip() and not self.state.get("prompted"):
            self.held.append((typed, self.time))

    def _say(self, kind: str, text: str) -> None:
        self.session.add("assistant" if kind == "reply" else "other", text, **self._origin(kind, text))

    def _turn(self) -> str:
        # A reverted thread goes on in a further file, whose turns must not be taken for the first file's.
        seed = (
            self.named[1]
            if len(self.named) > 1
            else self.state.get("seed") or self.state.get("id") or self.file.path.name
        )
        return str(self.state.get("turn") or uuid.uuid5(uuid.NAMESPACE_OID, seed))

    def _inherited(self) -> bool:
        if not self.state.get("fork"):
            return False
        turn, thread = _minted(self._turn()), _minted(self.state["id"])
        if turn and thread:
            return turn < thread
        return (times.parse_timestamp(self.time) or 0) - (times.parse_timestamp(self.state["began"]) or 0) < 1_000_000

    def _origin(self, kind: str, text: str = "") -> Origin:
        seen, slot = self.state.setdefault("seen", {}), f"{kind}:{len(text)}"
        count = seen[slot] = seen.get(slot, 0) + 1
        if kind.partition(":call_")[2]:  # Such an id is unique, and a turn can have thousands.
            del seen[slot]
        inherited = self._inherited()
        return Origin(
            native_id=f"{self._turn()}:{slot}:{count}",
            time=(inherited and _minted(self._turn())) or self.time,
            part=(_minted(self.named[1]) or 1) if len(self.named) > 1 else 0,
            copy=inherited,
            inherited=inherited,
        )


def _minted(id: str) -> int | None:
    """Return the millisecond in which a version 7 UUID was made."""
    return int(id[:8] + id[9:13], 16) if _UUID.fullmatch(id) and id[14] == "7" else None


def _texts(content: str | list[Record]) -> list[str]:
    return [content] if isinstance(content, str) else [block["text"] for block in content if "text" in block]


def _is_injected(text: str) -> bool:
    tag = _ELEMENT.match(text)
    return text.startswith(_INJECTED) or bool(tag and text.endswith(f"</{tag[1]}>"))


def _typed(text: str) -> str:
    """Return the person's words in a prompt that the IDE or the app may have wrapped."""
    text = text.strip()
    if not text.startswith(_WRAPPED):
        return "" if text.startswith(_INJECTED[0]) or (text.startswith(_INJECTED) and text.endswith(">")) else text
    context, *request = _REQUEST.split(text, maxsplit=1)
    comments = [part.partition("\nComment:")[2] for part in context.split("\n## Comment ")[1:]]
    return "\n\n".join(part.strip() for part in [*comments, *request]).strip() if comments or request else text


def _output(output: object) -> str:
    """Older versions wrap a command's output in a JSON string."""
    if isinstance(output, str) and output.startswith('{"output"'):
        with suppress(ValueError):
            output = json.loads(output)["output"]
    return as_text(output)
