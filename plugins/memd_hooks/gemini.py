"""How Gemini CLI's hook events differ from the shared ones."""

from __future__ import annotations

from memd.sdk.hook_events import Dialect

TYPE_CHECKING = False  # In place of importing `typing`, which would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_ESCAPING_NOTE = "In these notes, read &lt; and &gt; as the plain less-than and greater-than signs."


class Gemini(Dialect):
    """Gemini CLI's dialect."""

    prompt_events = ("BeforeAgent",)

    def read(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """Return what an event asks for. Gemini does not save the brief, so a resumed session starts afresh."""
        params = super().read(event)
        if params["occasion"] == "resume":
            params["occasion"] = "start"
        return params

    def reply(self, event: Mapping[str, Any], text: str) -> dict[str, Any] | None:
        """Return the reply that adds *text*. Gemini drops what it is given after `/clear`, so it gets none then."""
        if event["hook_event_name"] == "SessionStart" and event.get("source") == "clear":
            return None
        return super().reply(event, _with_escaping_note(text))


def _with_escaping_note(text: str) -> str:
    """Add a last line inside the envelope if Gemini will escape a sign in it, as in `make 2>&1`."""
    opening, *lines, closing = text.split("\n")
    if not any("<" in line or ">" in line for line in lines):
        return text
    return "\n".join([opening, *lines, _ESCAPING_NOTE, closing])


DIALECT = Gemini()
