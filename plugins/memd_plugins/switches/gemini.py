"""The settings that keep Gemini CLI from running memd's hook, and the folders in which it runs none."""

import os
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from memd.ingest.source import Obstacle, Setup, Switches, switched_off

_SYSTEM_FOLDER = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"
_UNTRUSTED = "runs neither the hook nor the MCP server in a folder that it does not trust"


class GeminiSwitches(Switches):
    """Reads the user's, the project's and the administrator's settings, and the list of trusted folders."""

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        """Yield the switches that hold, and whether the session's folder is not trusted."""
        system = Path(setup.env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{_SYSTEM_FOLDER}/settings.json")
        defaults = Path(setup.env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.parent / "system-defaults.json")
        user = setup.home / "settings.json"
        files = [defaults, user, *setup.in_project(".gemini/settings.json"), system]
        if file := setup.file_that_sets(files, "hooksConfig", "enabled", to=False):
            yield switched_off("hooksConfig.enabled", file)
        for file in files:
            if events := _disabled_events(setup, file):
                yield switched_off("hooksConfig.disabled", file, events)
        if not setup.file_that_sets([defaults, user, system], "security", "folderTrust", "enabled", to=False):
            yield from _distrust(setup)


def _disabled_events(setup: Setup, file: Path) -> list[str]:
    """Return the events whose hook a file lists as disabled. A hook without a name goes by its command."""
    names = setup.get(file, "hooksConfig", "disabled")
    if not isinstance(names, list):
        return []
    return [hook.event for hook in setup.hooks if (hook.entry.get("name") or hook.entry["command"]) in names]


def _distrust(setup: Setup) -> Iterator[Obstacle]:
    if not setup.project or setup.env.get("GEMINI_CLI_TRUST_WORKSPACE") == "true":
        return
    file = Path(setup.env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or setup.home / "trustedFolders.json")
    level = _trust_level(setup, file, setup.project.resolve())
    if level == "DO_NOT_TRUST":
        yield Obstacle(f"It {_UNTRUSTED}, such as {setup.project}.", f"$EDITOR {shlex.quote(str(file))}")
    elif level is None:
        reason = f"It {_UNTRUSTED}, and has yet to ask you about {setup.project}."
        yield Obstacle(reason, "gemini  # and trust the folder", is_certain=False)


def _trust_level(setup: Setup, file: Path, project: Path) -> object:
    """Return the level of the longest rule that covers a folder, or None."""
    rules = setup.read(file)
    for path in sorted(rules, key=len, reverse=True):
        covered = os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path
        if project.is_relative_to(os.path.realpath(covered)):
            return rules[path]
    return None
