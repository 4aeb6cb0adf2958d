"""Cursor's hook events, which have names and fields of their own."""

from __future__ import annotations

from memd.sdk.hook_events import Dialect, on_failure, on_prompt

TYPE_CHECKING = False  # In place of importing `typing`, which would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class Cursor(Dialect):
    """Cursor's dialect."""

    prompt_events = ("beforeSubmitPrompt",)

    def read(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """Return what an event asks for. The project is the workspace's first folder: hooks run in `~/.cursor`."""
        name = event["hook_event_name"]
        folders = event.get("workspace_roots") or [None]
        place = {"session": event["conversation_id"], "project": folders[0]}
        if name == "sessionStart":
            # Cursor does not wait for this hook, so the first prompt may have had the brief. A start would repeat it.
            return place | {"occasion": "resume"}
        if name == "beforeSubmitPrompt":
            return place | on_prompt(event["prompt"])
        if name == "preCompact":
            return place | {"occasion": "compact"}
        if name == "postToolUseFailure" and not event.get("is_interrupt"):
            return place | on_failure(event["tool_input"]["command"], event["error_message"])
        raise ValueError(name)

    def reply(self, event: Mapping[str, Any], text: str) -> dict[str, Any] | None:
        """Return the reply that adds *text*, or None before a compaction."""
        if event["hook_event_name"] == "preCompact":
            return None
        return {"additional_context": text}

    def sample_event(self, *, session: str, folder: str, prompt: str) -> dict[str, Any]:
        """Return the event that Cursor would send for a prompt."""
        return {
            "hook_event_name": "beforeSubmitPrompt",
            "conversation_id": session,
            "workspace_roots": [folder],
            "prompt": prompt,
        }

    def added_text(self, event: Mapping[str, Any], reply: Mapping[str, Any]) -> str:
        """Return the text that Cursor would add."""
        return str(reply["additional_context"])


DIALECT = Cursor()
