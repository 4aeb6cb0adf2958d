"""Plan and make the edits that put memd's hook and MCP server into one agent's settings, or take them out.

An agent is an AI tool. Its *wiring*, which comes from the plugin for that agent, says where the settings are and what
shape they have. The hook is the command `memd hook AGENT`, which the agent runs at events such as a new prompt.
"""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from memd.connect.jsonc import APPEND
from memd.connect.settings import SettingsFile
from memd.connect.undo import UndoRecord
from memd.connect.variables import with_variables_of
from memd.errors import Conflict
from memd.ingest.agent_settings import Wiring
from memd.system.environment import DAEMON_VARIABLES
from memd.system.paths import Paths

SERVER = "memd"
"""The name of memd's entry among an agent's MCP servers."""

_ENV_PREFIX = r"(?:\S+=\S* |env |'[^']*' )*"  # As in: env MEMD_HOME=/data
_QUOTED_SCRIPT = r"'[^']*memd'"  # As in: '/my tools/memd'
_SCRIPT = r"\S*(?<![\w.-])memd"  # As in /usr/bin/memd, but not my-memd
_MODULE = r"\S.* -m memd"  # As in: python -P -m memd
_MAX_COMMAND_CHARS = 4096  # The pattern can be slow on a long command.


class OwnHook(NamedTuple):
    """One of memd's hooks in a settings file, where it is `hooks[event][group]["hooks"][position]`."""

    event: str
    group: int
    position: int
    command: str


def own_command() -> list[str]:
    """Return the command line that runs this installation of memd, whatever an agent's PATH is."""
    script = Path(sys.executable).with_name("memd")
    return [str(script)] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "memd"]


def is_installed(wiring: Wiring, env: Mapping[str, str]) -> bool:
    """Return whether an agent seems to be installed."""
    return wiring.folder.is_dir() or bool(shutil.which(wiring.program, path=env.get("PATH")))


def own_hooks(agent: str, settings: SettingsFile) -> list[OwnHook]:
    """Return the hooks that run any installation of memd for *agent*. Within each event, the last comes first."""
    pattern = re.compile(rf"{_ENV_PREFIX}(?:{_QUOTED_SCRIPT}|{_SCRIPT}|{_MODULE}) hook {re.escape(agent)}")
    found = []
    for event, groups in settings.get(["hooks"], dict).items():
        for group_number, group in _objects_last_first(groups):
            for position, hook in _objects_last_first(group.get("hooks")):
                command = str(hook.get("command"))
                if pattern.fullmatch(command[:_MAX_COMMAND_CHARS]):
                    found.append(OwnHook(event=event, group=group_number, position=position, command=command))
    return found


def own_server(wiring: Wiring, settings: SettingsFile) -> dict[str, Any] | None:
    """Return the entry of the MCP server named `memd`, or None if there is none or it runs some other program."""
    entry: dict[str, Any] = settings.get([wiring.table, SERVER], dict)
    words: list[object] = []
    for value in (entry.get("command"), entry.get("args")):
        words += value if isinstance(value, list) else [value]
    runs_memd = any(os.path.basename(str(word)) == "memd" for word in words)
    return entry if runs_memd and "mcp" in words else None


class Plan:
    """The edits for one agent: call `connect` or `disconnect`, and then write the files.

    Every file is read and edited in memory first, so that a file which is refused leaves them all as they were.
    """

    def __init__(self, agent: str, wiring: Wiring, paths: Paths) -> None:
        """Read the agent's settings files. Raise Invalid if one cannot be used."""
        self._files = {path: SettingsFile(path) for path in dict.fromkeys([wiring.hooks, wiring.servers]) if path}
        self.changes: dict[Path, list[str]] = {path: [] for path in self._files}
        """For each file, a line for the person about each edit."""
        self._agent = agent
        self._wiring = wiring
        self._paths = paths
        self._hooks_file = self._files[wiring.hooks] if wiring.hooks else None
        self._servers_file = self._files[wiring.servers]
        self._undo_records = {path: UndoRecord.load(settings, paths) for path, settings in self._files.items()}
        self._is_connecting = True

    def connect(self, variables: tuple[str, ...]) -> None:
        """Add memd's hooks and server in memory, or bring them up to date.

        Args:
            variables: The environment variables that relocate agents' folders. A daemon that the MCP server starts
                must know them.

        Raises:
            Conflict: Another MCP server has memd's name.
        """
        if self._hooks_file:
            self._add_hooks(self._hooks_file)
        self._add_server(self._servers_file, variables)

    def disconnect(self) -> None:
        """Remove memd's hooks and server in memory. A file that nobody else has changed is restored byte for byte."""
        self._is_connecting = False
        hooks_file = self._hooks_file
        servers_file = self._servers_file
        if hooks_file:
            self.changes[hooks_file.path] += [f"- hook {hook.event}" for hook in own_hooks(self._agent, hooks_file)]
        if own_server(self._wiring, servers_file):
            self.changes[servers_file.path].append(f"- MCP server {SERVER}")
        for path, settings in self._files.items():
            settings.undo(self._undo_records[path].splices)
        # The undo leaves memd's entries in a file that was edited since, or that had them before.
        if hooks_file:
            self._remove_hooks(hooks_file)
        if own_server(self._wiring, servers_file):
            servers_file.remove([self._wiring.table, SERVER])

    def execute(self) -> None:
        """Write the files that have changed. A file that memd made is deleted if nothing is left in it."""
        changed = [settings for settings in self._files.values() if settings.changed]
        for settings in changed:
            settings.check_writable()
        self._paths.prepare()
        for settings in changed:
            record = self._undo_records[settings.path]
            settings.save(delete=record.memd_made_file and not settings.text)
            if self._is_connecting:
                record.save(settings)
            else:
                record.delete()

    def _add_hooks(self, settings: SettingsFile) -> None:
        memd_home = self._paths.env.get("MEMD_HOME")
        prefix = ["env", f"MEMD_HOME={memd_home}"] if memd_home else []
        command = shlex.join([*prefix, *own_command(), "hook", self._agent])
        existing = own_hooks(self._agent, settings)
        command_for_new_hooks = with_variables_of(existing[0].command, command) if existing else command
        for event, matcher in self._wiring.events.items():
            settings.get(["hooks", event], list)  # Refuses an event whose value is not a list.
            for_event = [hook for hook in existing if hook.event == event]
            if for_event:
                self._update_hook(settings, for_event[0], command)
            else:
                self._append_hook(settings, command_for_new_hooks, event=event, matcher=matcher)

    def _append_hook(self, settings: SettingsFile, command: str, *, event: str, matcher: str | None) -> None:
        """Add a hook for *event*. A *matcher* is the agent's filter for which such events run the hook."""
        group: dict[str, object] = {"matcher": matcher} if matcher else {}
        group["hooks"] = [{"type": "command", "command": command, "timeout": self._wiring.timeout}]
        settings.put(["hooks", event, APPEND], group)
        self.changes[settings.path].append(f"+ hook {event}: {command}")

    def _update_hook(self, settings: SettingsFile, hook: OwnHook, command: str) -> None:
        new_command = with_variables_of(hook.command, command)
        if new_command != hook.command:
            settings.put(["hooks", hook.event, hook.group, "hooks", hook.position, "command"], new_command)
            self.changes[settings.path].append(f"~ hook {hook.event}: {new_command}")

    def _remove_hooks(self, settings: SettingsFile) -> None:
        while remaining := own_hooks(self._agent, settings):
            hook = remaining[0]
            is_alone_in_group = len(settings.data["hooks"][hook.event][hook.group]["hooks"]) == 1
            if is_alone_in_group:
                settings.remove(["hooks", hook.event, hook.group])
            else:
                settings.remove(["hooks", hook.event, hook.group, "hooks", hook.position])

    def _add_server(self, settings: SettingsFile, variables: tuple[str, ...]) -> None:
        wiring = self._wiring
        old_entry = own_server(wiring, settings)
        if old_entry is None and settings.get([wiring.table, SERVER], dict):
            raise Conflict(
                f"{settings.path} has another MCP server named {SERVER}. Nothing was changed. Rename that one."
            )
        # The flag tells the server whether a hook recalls for the model, or memd only reads the transcripts.
        words = [*own_command(), "mcp", "--hooked" if wiring.hooks else "--watched"]
        command = {"command": words} if wiring.command_list else {"command": words[0], "args": words[1:]}
        entry = {**wiring.server, **(old_entry or {}), **command}
        env = self._paths.env
        if passed_on := {name: env[name] for name in (*DAEMON_VARIABLES, *variables) if env.get(name)}:
            entry[wiring.env_key] = settings.get([wiring.table, SERVER, wiring.env_key], dict) | passed_on
        if entry != old_entry:
            settings.put([wiring.table, SERVER], entry)
            sign = "~" if old_entry else "+"
            self.changes[settings.path].append(f"{sign} MCP server {SERVER}: {shlex.join(words)}")


def _objects_last_first(items: object) -> list[tuple[int, dict[str, Any]]]:
    """Return the objects in what should be a list, each with its index."""
    if not isinstance(items, list):
        return []
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)][::-1]
