"""The events that reach `memd hook` through the Claude Code plugin in plugins/claude-code.

Claude Code runs the plugin's hook at the same moment as one that `memd connect` has installed, so neither could learn
what the other has given. The plugin's hook therefore leaves each event to the other, if there is one.
"""

from __future__ import annotations

import json
import os

from memd.sdk import hook_command
from memd_hooks.claude import Claude

TYPE_CHECKING = False  # In place of importing `typing`, which would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_OTHER_HOSTS_VARIABLES = ("PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT")
"""Codex and Copilot CLI can install Claude Code's plugins, and then name the plugin's folder in one of these too."""


class ClaudePlugin(Claude):
    """Claude Code's dialect, for the events that no hook in its settings answers."""

    def read(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """Return what an event asks for, in the name of Claude Code."""
        plugin_folder = os.environ.get("CLAUDE_PLUGIN_ROOT")
        if plugin_folder and plugin_folder in map(os.environ.get, _OTHER_HOSTS_VARIABLES):
            raise ValueError("Another agent runs the plugin. Its sessions are not Claude Code's.")
        if any(map(_is_working_hook, _commands_in_settings(event["hook_event_name"]))):
            raise ValueError("The hook in the settings answers this event.")
        return super().read(event) | {"agent": "claude"}


def _commands_in_settings(event_name: str) -> list[str]:
    """Return the commands that the user's settings run at an event. Claude Code runs none from a broken file."""
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    try:
        with open(os.path.join(folder, "settings.json"), "rb") as file:
            groups = json.load(file)["hooks"][event_name]
        return [str(hook.get("command")) for group in groups for hook in group.get("hooks", [])]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


def _is_working_hook(command: str) -> bool:
    if "memd" not in command or " hook claude" not in command:
        return False
    parsed = hook_command.parse(command, os.environ)
    return parsed is None or hook_command.is_program(parsed.words[0], os.environ)


DIALECT = ClaudePlugin()
