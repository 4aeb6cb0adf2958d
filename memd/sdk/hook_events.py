"""The hook events that coding agents have in common, as parameters of `recall.offer`."""

from __future__ import annotations

from memd.text.wrapping import typed_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from memd.system.paths import Paths

PROMPT_CHARS = 2000
_PROMPTS = ("UserPromptSubmit", "BeforeAgent")
_BEFORE_COMPACTING = ("PreCompact", "PreCompress")
_STARTS = {"resume": "resume", "compact": "compact"}


def offer_params(agent: str, event: Mapping[str, Any], actor: str | None) -> dict[str, Any]:
    """Raise ValueError or KeyError for an event that gets no recall."""
    name = event["hook_event_name"]
    params = {
        "agent": agent,
        "session": event["session_id"],
        "project": event.get("cwd") or None,
        "actor": actor or None,
    }
    if name in _PROMPTS:
        return params | {"occasion": "prompt", "query": truncate_middle(typed_text(event.get("prompt") or ""))}
    if name == "SessionStart":
        return params | {"occasion": _STARTS.get(event.get("source", ""), "start")}
    if name in _BEFORE_COMPACTING:
        return params | {"occasion": "compact"}
    raise ValueError(name)


def claim(paths: Paths, params: Mapping[str, Any]) -> bool:
    """Keep the transcript of another actor's session from being read as the owner's. False if it is a third's."""
    if not params["actor"]:
        return True
    from memd import claims

    paths.prepare()
    return claims.claim(claims.folder(paths.data), params["agent"], params["session"], params["actor"])


def can_deliver(event: Mapping[str, Any]) -> bool:
    """Nothing can be added before a compaction. The brief then comes with the next prompt."""
    return event["hook_event_name"] not in _BEFORE_COMPACTING


def output(event: Mapping[str, Any], text: str) -> dict[str, Any]:
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": text}}


def truncate_middle(prompt: str) -> str:
    """Of a long prompt, the request is at one end and what was pasted is between."""
    return prompt if len(prompt) <= PROMPT_CHARS else f"{prompt[: PROMPT_CHARS // 2]}\n{prompt[-PROMPT_CHARS // 2 :]}"
