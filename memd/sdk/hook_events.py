"""Translate between coding agents' hook events and memd's `recall.offer`, which picks text to add to a session.

An event is the JSON object that an agent hands to its hooks. The hook loads this module, so its imports are kept
cheap: see `memd.system`.
"""

from __future__ import annotations

from memd.text.wrapping import typed_text

TYPE_CHECKING = False  # In place of importing `typing`.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from memd.system.paths import Paths

PROMPT_CHARS = 2000
_PROMPT_EVENTS = ("UserPromptSubmit", "BeforeAgent")
_PRE_COMPACTION_EVENTS = ("PreCompact", "PreCompress")
_TOOL_EVENTS = ("PostToolUseFailure", "PostToolUse", "AfterTool")
"""Some agents have no event for a failure, and only the output tells of one."""
_OUTPUT_FIELDS = ("llmContent", "stderr", "stdout", "output")
_COMMAND_CHARS = 10_000
_TRIGGERS_BY_START_SOURCE = {"resume": "resume", "compact": "compact"}


def offer_params(agent: str, event: Mapping[str, Any], actor: str | None) -> dict[str, Any]:
    """Return the parameters of `recall.offer` for an event. Raise ValueError or KeyError if it gets no recall."""
    name = event["hook_event_name"]
    params = {
        "agent": agent,
        "session": event["session_id"],
        "project": event.get("cwd") or None,
        "actor": actor or None,
    }
    if name in _PROMPT_EVENTS:
        return params | {"occasion": "prompt", "query": truncate_middle(typed_text(event.get("prompt") or ""))}
    if name == "SessionStart":
        return params | {"occasion": _TRIGGERS_BY_START_SOURCE.get(event.get("source", ""), "start")}
    if name in _PRE_COMPACTION_EVENTS:
        return params | {"occasion": "compact"}
    if name in _TOOL_EVENTS and not event.get("is_interrupt"):
        command = event["tool_input"]["command"][:_COMMAND_CHARS]
        return params | {"occasion": "failure", "command": command, "error": truncate_middle(_output_of(event))}
    raise ValueError(name)


def _output_of(event: Mapping[str, Any]) -> str:
    """Return what the command of a tool's event printed."""
    output = event.get("error") or event["tool_response"]
    if isinstance(output, dict):
        return "\n".join(output[field] for field in _OUTPUT_FIELDS if isinstance(output.get(field), str))
    return str(output)


def claim_session(paths: Paths, params: Mapping[str, Any]) -> bool:
    """Claim the session in *params* for its actor, so that its transcript is not read as the owner's.

    The actor is the person whose session it is, the owner is the machine's user, and a claim is a file that says so.
    Return False if the session is already another actor's. Without an actor there is nothing to claim.
    """
    if not params["actor"]:
        return True
    from memd import claims

    paths.prepare()
    return claims.claim(paths.claims, params["agent"], params["session"], params["actor"])


def can_deliver(event: Mapping[str, Any]) -> bool:
    """Return whether the agent takes added text at this event.

    It takes none before a compaction, so the brief of main memories then comes with the next prompt.
    """
    return event["hook_event_name"] not in _PRE_COMPACTION_EVENTS


def build_reply(event: Mapping[str, Any], text: str) -> dict[str, Any]:
    """Return the hook's reply that has the agent add *text* to the model's context."""
    return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": text}}


def truncate_middle(prompt: str) -> str:
    """Cut a long prompt down to its two ends, since the request is at one end and what was pasted is between."""
    if len(prompt) <= PROMPT_CHARS:
        return prompt
    half = PROMPT_CHARS // 2
    return f"{prompt[:half]}\n{prompt[-half:]}"
