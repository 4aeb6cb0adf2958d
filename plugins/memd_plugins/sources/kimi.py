"""Read the sessions of Kimi Code: a log of events, wire.jsonl, for the main agent and for each subagent.

The folder and the title are in the session's state.json. The earlier Kimi CLI has other events: see `kimi_cli`.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from memd.ingest.source import UNDOABLE_PROMPTS, Origin, Record, Source, Transcript, as_text, text_id
from memd_plugins.sources import kimi_cli
from memd_plugins.sources.kimi_text import QUESTION_TOOL, add_result, text_of

_FILE = re.compile(r"/sessions/wd_[^/]+/[^/]+/agents/[^/]+/wire\.jsonl$")  # sessions/wd_shop_8eb9/ID/agents/main/...


class Kimi(Source):
    """The source plugin for Kimi Code, and for the Kimi CLI that it replaced."""

    agent = "kimi"
    variables = ("KIMI_CODE_HOME", "KIMI_SHARE_DIR")
    writes_whole_records = True

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the folders of both programs' sessions."""
        homes = (env.get("KIMI_CODE_HOME") or home / ".kimi-code", env.get("KIMI_SHARE_DIR") or home / ".kimi")
        return [Path(folder) / "sessions" for folder in homes]

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a log."""
        return path.endswith("/wire.jsonl") and bool(_FILE.search(path) or kimi_cli.FILE.search(path))

    def read(self, file: Transcript) -> None:
        """Add the log's new events to its session."""
        reader = _Reader(file) if _FILE.search(str(file.path)) else kimi_cli.Reader(file)
        file.each(file.lines(), reader.read_event)

    def resume(self, native_id: str) -> list[str]:
        """Return the command that continues a session."""
        return ["kimi", "--session", native_id]


class _Reader:
    """One pass over a log. The state holds the ids of the latest `prompts`, and the call that `asked` the user."""

    def __init__(self, file: Transcript) -> None:
        self.file = file
        folder = file.path.parents[2]
        agent = file.path.parent.name
        about = file.side_document(folder / "state.json")
        self.is_subagent = agent != "main"
        if self.is_subagent:
            self.session = file.session(agent, folder.name)
            self.session.set_parent(folder.name)
        else:
            self.session = file.session(folder.name)
            self.session.title = about.get("title") if about.get("title") != "New Session" else None
        self.session.cwd = about.get("cwd") or about.get("workDir")

    def read_event(self, event: Record) -> None:
        kind = str(event.get("type"))
        time = event.get("time")
        if kind in ("turn.prompt", "turn.steer"):
            self._add_prompt(event)
        elif kind == "context.append_loop_event":
            self._read_step(event["event"], time)
        elif kind == "context.apply_compaction":
            summary = event.get("summary") or event.get("contextSummary")
            text = text_of(summary["content"]) if isinstance(summary, dict) else as_text(summary)
            self.session.add("other", text, native_id=f"summary {time}", time=time)
        elif kind == "context.undo":
            prompts = self.file.state.get("prompts", [])
            for _ in range(min(event["count"], len(prompts))):
                self.session.take_back(prompts.pop())
        elif "." not in kind and kind != "metadata":
            self.file.unknown()

    def _add_prompt(self, event: Record) -> None:
        cause = event.get("origin") or {"kind": "user"}
        text = text_of(event["input"])
        if cause.get("trigger") == "user-slash":  # The input is the skill's or the command's own text.
            name = cause.get("skillName") or cause.get("commandName")
            text = f"/{name} {cause.get('skillArgs') or cause.get('commandArgs') or ''}"
        elif cause["kind"] == "injection":
            return
        is_typed = not self.is_subagent and (cause["kind"] == "user" or cause.get("trigger") == "user-slash")
        prompt_id = f"prompt {event.get('time')} {text_id(text)}"
        self.session.add("user" if is_typed else "other", text, native_id=prompt_id, time=event.get("time"))
        if is_typed:
            self.file.state["prompts"] = [*self.file.state.get("prompts", [])[-UNDOABLE_PROMPTS:], prompt_id]

    def _read_step(self, step: Record, time: object) -> None:
        kind = step["type"]
        call = step.get("toolCallId")
        origin = Origin(native_id=f"{kind} {step.get('uuid') or step.get('parentUuid') or call}", time=time)
        if kind == "content.part":
            self.session.add("assistant", text_of([step["part"]]), **origin)
        elif kind == "tool.call":
            self.session.add_call(step["name"], step.get("args"), call=call, **origin)
            if step["name"] == QUESTION_TOOL:
                self.file.state["asked"] = call
        elif kind == "tool.result":
            result = step["result"]
            add_result(
                self.session,
                as_text(result.get("output")),
                call=call,
                is_error=bool(result.get("isError")),
                is_answer=call == self.file.state.get("asked"),
                origin=origin,
            )
