"""The variable that keeps OpenCode from loading memd's plugin."""

from collections.abc import Iterator

from memd.ingest.source import Obstacle, Setup, Switches


class OpenCodeSwitches(Switches):
    """Reads the environment. OpenCode's settings have no switch for a plugin that lies in its folder."""

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        """Yield OPENCODE_PURE if it is on, as `opencode --pure` also has it."""
        if setup.env.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            yield Obstacle("OPENCODE_PURE keeps it from loading plugins.", "unset OPENCODE_PURE")
