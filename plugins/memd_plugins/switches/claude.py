"""The settings that keep Claude Code from running memd's hook, and how to tell that it has memd's plugin."""

import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from memd.ingest.source import AgentPlugin, Obstacle, Setup, Switches, switched_off

MANAGED_FOLDER = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
"""Where an administrator puts the settings that override all others."""
_PLUGIN_COMMAND = "memd hook claude_plugin"


class ClaudeSwitches(Switches):
    """Reads the user's, the project's and the administrator's settings files."""

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        """Yield the switches that hold. An administrator may allow a plugin's hooks and not the user's."""
        managed = _managed_files()
        if file := setup.file_that_sets(_all_files(setup), "disableAllHooks", to=True):
            yield switched_off("disableAllHooks", file)
        is_managed_plugin = not setup.hooks and _enabled_plugins(setup, managed)
        if not is_managed_plugin and (file := setup.file_that_sets(managed, "allowManagedHooksOnly", to=True)):
            yield switched_off("allowManagedHooksOnly", file)
        for file in managed:
            locked = setup.get(file, "strictPluginOnlyCustomization")
            if setup.hooks and (locked is True or (isinstance(locked, list) and "hooks" in locked)):
                yield Obstacle(f"{file} allows only plugins' hooks. Use memd's plugin.", "memd disconnect claude")

    def plugin(self, setup: Setup) -> AgentPlugin | None:
        """Return memd's plugin, from whichever marketplace it came."""
        for name in _enabled_plugins(setup, _all_files(setup)):
            copies = setup.get(setup.home / "plugins/installed_plugins.json", "plugins", name)
            for copy in copies if isinstance(copies, list) else []:
                if events := _hooked_events(setup, copy):
                    return AgentPlugin(_PLUGIN_COMMAND, events, update=f"claude plugin update {shlex.quote(name)}")
        return None


def _managed_files() -> list[Path]:
    return [MANAGED_FOLDER / "managed-settings.json", *sorted(MANAGED_FOLDER.glob("managed-settings.d/[!.]*.json"))]


def _all_files(setup: Setup) -> list[Path]:
    """Return the settings files, each of which overrides those before it."""
    in_project = setup.in_project(".claude/settings.json", ".claude/settings.local.json")
    return [setup.home / "settings.json", *in_project, *_managed_files()]


def _enabled_plugins(setup: Setup, files: list[Path]) -> list[str]:
    """Return the full names, such as `memd@memd`, of the plugins called memd that some files switch on."""
    enabled = {}
    for file in files:
        if isinstance(table := setup.get(file, "enabledPlugins"), dict):
            enabled.update(table)
    return [name for name, is_on in enabled.items() if is_on and name.startswith("memd@")]


def _hooked_events(setup: Setup, copy: object) -> tuple[str, ...]:
    """Return the events at which an installed copy of a plugin runs memd's hook."""
    folder = copy.get("installPath") if isinstance(copy, dict) else None
    hooks = setup.get(Path(folder, "hooks/hooks.json"), "hooks") if isinstance(folder, str) else None
    if not isinstance(hooks, dict):
        return ()
    return tuple(event for event, groups in hooks.items() if _PLUGIN_COMMAND in str(groups))
