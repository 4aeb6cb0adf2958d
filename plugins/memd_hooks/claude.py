"""How Claude Code's hook events differ from the shared ones."""

from __future__ import annotations

from memd.sdk.hook_events import Dialect

TYPE_CHECKING = False  # In place of importing `typing`, which would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_MACHINE_SOURCES = ("system", "loop_wakeup", "schedule_wakeup", "poll_event")


class Claude(Dialect):
    """Claude Code's dialect."""

    def read(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """Return what an event asks for. A turn that no person began is not searched with."""
        if "cursor_version" in event:
            raise ValueError("Cursor runs Claude Code's hooks besides its own, and is answered by its own.")
        params = super().read(event)
        if params["occasion"] == "prompt" and event.get("source") in _MACHINE_SOURCES:
            params["query"] = ""
        return params


DIALECT = Claude()
