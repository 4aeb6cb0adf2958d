"""Translate between coding agents' hook events and memd's `recall.offer`, which picks text to add to a session.

An *event* is the JSON object that an agent hands to its hooks, and a *dialect* is how one agent words its events and
wants them answered. The hook loads this module, so its imports are kept cheap: see `memd.system`.
"""

from __future__ import annotations

from importlib import import_module

from memd.text.wrapping import typed_text

TYPE_CHECKING = False  # In place of importing `typing`.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from memd.system.paths import Paths

DIALECTS = "memd_hooks"
"""The namespace package in which a plugin puts its agent's dialect. Entry points take too long to look through."""
SESSION_VARIABLES = ("MEMD_ACTOR", "MEMD_HOOK")
"""The environment variables that a person may set for one session of an agent."""
TRIAL_SESSION = "memd-doctor-trial"
"""The session in the sample event with which `memd doctor` tries a hook."""
PROMPT_CHARS = 2000
_COMMAND_CHARS = 10_000
_OUTPUT_FIELDS = ("llmContent", "stderr", "stdout", "output")
_OCCASIONS_BY_START_SOURCE = {"resume": "resume", "compact": "compact", "fork": "fork"}


class Dialect:
    """The events that most agents share, and that memd's own extensions send. A plugin overrides what differs."""

    prompt_events: tuple[str, ...] = ("UserPromptSubmit", "BeforeAgent")
    compaction_events = ("PreCompact", "PreCompress")
    tool_events = ("PostToolUseFailure", "PostToolUse", "AfterTool")
    """Some agents have no event for a failure, and only the output tells of one."""

    def read(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """Return the parameters of `recall.offer`, less `agent` and `actor`.

        Raises:
            ValueError, KeyError: The event gets no recall.
        """
        name = event["hook_event_name"]
        place = {"session": event["session_id"], "project": event.get("cwd") or None}
        if subagent := event.get("agent_id"):
            place["subagent"] = subagent
        if name in self.prompt_events:
            return place | on_prompt(event.get("prompt") or "")
        if name == "SessionStart":
            return place | {"occasion": _OCCASIONS_BY_START_SOURCE.get(event.get("source", ""), "start")}
        if name == "SubagentStart" and subagent:
            return place | {"occasion": "start"}
        if name in self.compaction_events:
            return place | {"occasion": "compact"}
        if name in self.tool_events and not event.get("is_interrupt"):
            return place | on_failure(event["tool_input"]["command"], _output_of(event))
        raise ValueError(name)

    def reply(self, event: Mapping[str, Any], text: str) -> dict[str, Any] | None:
        """Return the reply that adds *text* to the model's context, or None if the agent takes none at this event.

        What is not delivered is offered again. So after a compaction the brief comes with the next prompt.
        """
        if event["hook_event_name"] in self.compaction_events:
            return None
        return {"hookSpecificOutput": {"hookEventName": event["hook_event_name"], "additionalContext": text}}

    def session_variables(self, env: Mapping[str, str], folder: str | None) -> dict[str, str]:
        """Return the `SESSION_VARIABLES` of a session in *folder*, given the environment that the agent has passed on.

        Raises:
            Denied: It cannot be told whose session it is, so it must be given nothing.
        """
        return {name: env[name] for name in SESSION_VARIABLES if env.get(name)}

    def session_of_request(self, meta: Mapping[str, Any]) -> str | None:
        """Return the session that the `_meta` of a request to memd's MCP server names, if the agent sends that."""
        return None

    def sample_event(self, *, session: str, folder: str, prompt: str) -> dict[str, Any]:
        """Return the event that the agent would send for a prompt, with which an installed hook can be tried."""
        return {"hook_event_name": self.prompt_events[0], "session_id": session, "cwd": folder, "prompt": prompt}

    def added_text(self, event: Mapping[str, Any], reply: Mapping[str, Any]) -> str:
        """Return the text that the agent would add for a reply to *event*. Raise KeyError if it would add none."""
        return str(reply["hookSpecificOutput"]["additionalContext"])


def dialect_of(agent: str) -> Dialect:
    """Return the `DIALECT` of the module `memd_hooks.AGENT`, or the shared one if there is no such module."""
    name = f"{DIALECTS}.{agent}"
    try:
        dialect: Dialect = import_module(name).DIALECT
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        return Dialect()
    return dialect


def offer_params(agent: str, event: Mapping[str, Any], actor: str | None) -> dict[str, Any]:
    """Return the parameters of `recall.offer` for an event. Raise ValueError or KeyError if it gets no recall."""
    return {"agent": agent, "actor": actor or None, **dialect_of(agent).read(event)}


def on_prompt(prompt: str) -> dict[str, Any]:
    """Return the parameters that ask what bears on a prompt."""
    return {"occasion": "prompt", "query": truncate_middle(typed_text(prompt))}


def on_failure(command: str, output: str) -> dict[str, Any]:
    """Return the parameters that ask for the remedy of a shell command, if its output shows that it was wrong."""
    return {"occasion": "failure", "command": command[:_COMMAND_CHARS], "error": truncate_middle(output)}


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


def truncate_middle(prompt: str) -> str:
    """Cut a long prompt down to its two ends, since the request is at one end and what was pasted is between."""
    if len(prompt) <= PROMPT_CHARS:
        return prompt
    half = PROMPT_CHARS // 2
    return f"{prompt[:half]}\n{prompt[-half:]}"
