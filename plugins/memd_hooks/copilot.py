"""Copilot CLI's hook events. They do not carry their name, so each is known by a field that only it has."""

from __future__ import annotations

from memd.sdk.hook_events import Dialect, on_failure, on_prompt

TYPE_CHECKING = False  # In place of importing `typing`, which would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class Copilot(Dialect):
    """Copilot CLI's dialect."""

    prompt_events = ("userPromptTransformed",)

    def read(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """Return what an event asks for."""
        place = {"session": event["sessionId"], "project": event.get("cwd") or None}
        if parent := event.get("parentAgentId"):
            place |= {"session": parent, "subagent": event["agentId"]}
        if "transformedPrompt" in event:
            return place | on_prompt(event["prompt"])
        if "toolResult" in event:
            return place | on_failure(event["toolArgs"]["command"], event["toolResult"]["textResultForLlm"])
        if "trigger" in event:
            return place | {"occasion": "compact"}
        raise ValueError("This event gets no recall.")

    def reply(self, event: Mapping[str, Any], text: str) -> dict[str, Any] | None:
        """Return the reply that adds *text*. The reply to a prompt takes the prompt's place, and so repeats it."""
        if "transformedPrompt" in event:
            return {"modifiedTransformedPrompt": event["transformedPrompt"] + "\n\n" + text}
        if "trigger" in event:
            return None
        return {"additionalContext": text}

    def sample_event(self, *, session: str, folder: str, prompt: str) -> dict[str, Any]:
        """Return the event that Copilot would send for a prompt."""
        return {"sessionId": session, "cwd": folder, "prompt": prompt, "transformedPrompt": prompt}

    def added_text(self, event: Mapping[str, Any], reply: Mapping[str, Any]) -> str:
        """Return the text that Copilot would add."""
        if "transformedPrompt" in event:
            return str(reply["modifiedTransformedPrompt"]).removeprefix(event["transformedPrompt"]).lstrip()
        return str(reply["additionalContext"])


DIALECT = Copilot()
