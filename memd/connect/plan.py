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
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from memd.connect import extension
from memd.connect.jsonc import APPEND, KeyPath
from memd.connect.settings import SettingsFile
from memd.connect.text_file import TextFile
from memd.connect.undo import UndoRecord
from memd.connect.variables import with_variables_of
from memd.errors import Conflict
from memd.ingest.agent_settings import Extension, Wiring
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
    """One of memd's hooks in a settings file."""

    event: str
    command: str
    path: KeyPath
    """Where it is, as in `hooks[event][0]["hooks"][1]`."""
    removable: KeyPath
    """What goes when it is removed: its group if it is alone there, and otherwise the hook."""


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
    for event, items in settings.get(["hooks"], dict).items():
        for number, item in _objects_last_first(items):
            item_path: KeyPath = ["hooks", event, number]
            hooks = [(item_path, item)]  # An item is a hook itself, or a group of hooks.
            hooks += [([*item_path, "hooks", place], hook) for place, hook in _objects_last_first(item.get("hooks"))]
            for path, hook in hooks:
                command = str(hook.get("command"))
                if pattern.fullmatch(command[:_MAX_COMMAND_CHARS]):
                    is_alone = hook is item or len(item["hooks"]) == 1
                    found.append(OwnHook(event, command, path, removable=item_path if is_alone else path))
    return found


def installed_hook(agent: str, wiring: Wiring) -> list[str] | None:
    """Return the program and arguments with which the agent would run memd's hook, or None if it has no such hook.

    Raises:
        Invalid: The file that would hold the hook cannot be read.
    """
    if wiring.extension:
        return extension.command_in(TextFile(wiring.extension.path).text)
    hooks = own_hooks(agent, SettingsFile(wiring.hooks)) if wiring.hooks else []
    return ["/bin/sh", "-c", hooks[0].command] if hooks else None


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
        settings = {path: SettingsFile(path) for path in dict.fromkeys([wiring.hooks, wiring.servers]) if path}
        self._hooks_file = settings[wiring.hooks] if wiring.hooks else None
        self._servers_file = settings[wiring.servers]
        self._files: dict[Path, TextFile] = {}
        if wiring.extension:
            self._files[wiring.extension.path] = TextFile(wiring.extension.path)
        self._files.update(settings)
        self.changes: dict[Path, list[str]] = {path: [] for path in self._files}
        """For each file, a line for the person about each edit."""
        self._agent = agent
        self._wiring = wiring
        self._paths = paths
        self._undo_records = {path: UndoRecord.load(file, paths) for path, file in self._files.items()}
        self._is_connecting = True

    def connect(self, variables: tuple[str, ...]) -> None:
        """Add memd's hooks and server in memory, or bring them up to date.

        Args:
            variables: The environment variables that relocate agents' folders. A daemon that the MCP server starts
                must know them.

        Raises:
            Conflict: Another MCP server or extension has memd's name.
        """
        if self._hooks_file:
            self._add_hooks(self._hooks_file)
        if self._wiring.extension:
            self._add_extension(self._wiring.extension)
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
        if self._wiring.extension:
            self._remove_extension(self._files[self._wiring.extension.path])
        for settings in {hooks_file or servers_file, servers_file}:
            settings.undo(self._undo_records[settings.path].splices)
        # The undo leaves memd's entries in a file that was edited since, or that had them before.
        if hooks_file:
            self._remove_hooks(hooks_file)
        if own_server(self._wiring, servers_file):
            servers_file.remove([self._wiring.table, SERVER])

    def execute(self) -> None:
        """Write the files that have changed. A file or folder that memd made is deleted if nothing is left in it."""
        changed = [file for file in self._files.values() if file.changed]
        for file in changed:
            file.check_writable()
        self._paths.prepare()
        for file in changed:
            record = self._undo_records[file.path]
            file.save(delete=record.memd_made_file and not file.text)
            if self._is_connecting:
                record.save(file)
            else:
                record.delete()
        if not self._is_connecting:
            self._remove_empty_folders()

    def _remove_empty_folders(self) -> None:
        made = {folder for record in self._undo_records.values() for folder in record.made_folders}
        for folder in sorted(made, reverse=True):  # Each before the one that holds it.
            with suppress(OSError):
                os.rmdir(folder)

    def _hook_command(self) -> list[str]:
        memd_home = self._paths.env.get("MEMD_HOME")
        prefix = ["env", f"MEMD_HOME={memd_home}"] if memd_home else []
        return [*prefix, *own_command(), "hook", self._agent]

    def _add_extension(self, wanted: Extension) -> None:
        file = self._files[wanted.path]
        if file.text and not extension.is_own(file.text):
            raise Conflict(f"{file.path} was not written by memd. Nothing was changed. Rename that file.")
        command = self._hook_command()
        text = extension.text_of(wanted, command)
        if text != file.text:
            sign = "~" if file.text else "+"
            self.changes[file.path].append(f"{sign} extension that runs: {shlex.join(command)}")
            file.set_text(text)

    def _remove_extension(self, file: TextFile) -> None:
        if extension.is_own(file.text):
            self.changes[file.path].append("- extension")
            self._undo_records[file.path].memd_made_file = True  # Even if it was edited since, or the record is lost.
            file.set_text("")

    def _add_hooks(self, settings: SettingsFile) -> None:
        command = shlex.join(self._hook_command())
        for key, value in self._wiring.beside_hooks.items():
            if key not in settings.data:
                settings.put([key], value)
                self.changes[settings.path].append(f"+ {key}: {value}")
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
        item: dict[str, object] = {"matcher": matcher} if matcher else {}
        hook = {"type": "command", "command": command, "timeout": self._wiring.timeout}
        item |= hook if self._wiring.flat_hooks else {"hooks": [hook]}
        settings.put(["hooks", event, APPEND], item)
        self.changes[settings.path].append(f"+ hook {event}: {command}")

    def _update_hook(self, settings: SettingsFile, hook: OwnHook, command: str) -> None:
        new_command = with_variables_of(hook.command, command)
        if new_command != hook.command:
            settings.put([*hook.path, "command"], new_command)
            self.changes[settings.path].append(f"~ hook {hook.event}: {new_command}")

    def _remove_hooks(self, settings: SettingsFile) -> None:
        while remaining := own_hooks(self._agent, settings):
            settings.remove(remaining[0].removable)

    def _add_server(self, settings: SettingsFile, variables: tuple[str, ...]) -> None:
        wiring = self._wiring
        old_entry = own_server(wiring, settings)
        if old_entry is None and settings.get([wiring.table, SERVER], dict):
            raise Conflict(
                f"{settings.path} has another MCP server named {SERVER}. Nothing was changed. Rename that one."
            )
        # The flag tells the server whether a hook recalls for the model, or memd only reads the transcripts.
        flag = ["--hooked", self._agent] if wiring.hook_file else ["--watched"]
        words = [*own_command(), "mcp", *flag, *wiring.server_arguments]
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
