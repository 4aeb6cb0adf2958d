"""How the events of memd's extension for Pi differ from the shared ones."""

from __future__ import annotations

from memd.sdk.hook_events import Dialect

TYPE_CHECKING = False  # In place of importing `typing`, which would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class Pi(Dialect):
    """The dialect of Pi's extension."""

    def reply(self, event: Mapping[str, Any], text: str) -> dict[str, Any] | None:
        """Return the reply that adds *text*. A start takes none, so the brief is saved with the first prompt."""
        return None if event["hook_event_name"] == "SessionStart" else super().reply(event, text)


DIALECT = Pi()
