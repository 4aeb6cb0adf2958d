"""The edits that connect one agent, or disconnect it."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from memd.connect.settings import SettingsFile
from memd.connect.variables import carried_over
from memd.errors import Conflict
from memd.ingest.agent_settings import Wiring
from memd.system.paths import Paths

SERVER = "memd"
_VARIABLES = (
    "MEMD_HOME",
    "MEMD_EMBEDDINGS",
    "FASTEMBED_CACHE_PATH",
    "XDG_DATA_HOME",
    "XDG_CONFIG_HOME",
    "XDG_CACHE_HOME",
)


def own_command() -> list[str]:
    """Return how to run this memd, whatever an agent's PATH is."""
    script = Path(sys.executable).with_name("memd")
    return [str(script)] if os.access(script, os.X_OK) else [sys.executable, "-P", "-m", "memd"]


def is_found(wiring: Wiring, env: Mapping[str, str]) -> bool:
    return wiring.folder.is_dir() or bool(shutil.which(wiring.program, path=env.get("PATH")))


def own_hooks(agent: str, settings: SettingsFile) -> Iterator[tuple[str, int, int]]:
    """Yield the event, group and place in it of each of memd's hooks, the last first."""
    ours = re.compile(
        rf"(?:\S+=\S* |env |'[^']*' )*(?:'[^']*memd'|\S*(?<![\w.-])memd|\S.* -m memd) hook {re.escape(agent)}"
    )
    for event, groups in settings.get(["hooks"], dict).items():
        for number, group in reversed(list(enumerate(groups if isinstance(groups, list) else []))):
            hooks = group.get("hooks") if isinstance(group, dict) else None
            for place, hook in reversed(list(enumerate(hooks if isinstance(hooks, list) else []))):
                if isinstance(hook, dict) and ours.fullmatch(str(hook.get("command"))[:4096]):
                    yield event, number, place


def own_server(wiring: Wiring, settings: SettingsFile) -> dict[str, Any] | None:
    entry: dict[str, Any] = settings.get([wiring.table, SERVER], dict)
    given = entry.get("command"), entry.get("args")
    words = [word for each in given for word in (each if isinstance(each, list) else [each])]
    return entry if "mcp" in words and any(os.path.basename(str(word)) == "memd" for word in words) else None


class Plan:
    """Every file is read and edited in memory first, so that one which is refused leaves them all as they were."""

    def __init__(self, agent: str, wiring: Wiring, paths: Paths) -> None:
        self.files = {path: SettingsFile(path) for path in dict.fromkeys([wiring.hooks, wiring.servers]) if path}
        self.changes: dict[Path, list[str]] = {path: [] for path in self.files}
        self._agent, self._wiring, self._paths = agent, wiring, paths
        self._receipts = {path: self._receipt(settings) for path, settings in self.files.items()}
        self._connecting = True

    def connect(self, variables: tuple[str, ...]) -> None:
        """*variables* are those that move any agent's folder. A daemon that the MCP server starts must know them."""
        if self._wiring.hooks:
            self._add_hooks(self.files[self._wiring.hooks])
        self._add_server(self.files[self._wiring.servers], variables)

    def _add_hooks(self, hooks: SettingsFile) -> None:
        wiring, env = self._wiring, self._paths.env
        home = ["env", f"MEMD_HOME={env['MEMD_HOME']}"] if env.get("MEMD_HOME") else []
        command = shlex.join([*home, *own_command(), "hook", self._agent])
        given = [hooks.data["hooks"][e][g]["hooks"][n]["command"] for e, g, n in own_hooks(self._agent, hooks)]
        plain, command = command, carried_over(given[0] if given else "", command)
        for event, matcher in wiring.events.items():
            groups = hooks.get(["hooks", event], list)
            places = [place for name, *place in own_hooks(self._agent, hooks) if name == event]
            if not places:
                group = {"hooks": [{"type": "command", "command": command, "timeout": wiring.timeout}]}
                hooks.put(["hooks", event, -1], ({"matcher": matcher} if matcher else {}) | group)
                self.changes[hooks.path].append(f"+ hook {event}: {command}")
            elif (was := groups[places[0][0]]["hooks"][places[0][1]]["command"]) != (new := carried_over(was, plain)):
                hooks.put(["hooks", event, places[0][0], "hooks", places[0][1], "command"], new)
                self.changes[hooks.path].append(f"~ hook {event}: {new}")

    def _add_server(self, servers: SettingsFile, variables: tuple[str, ...]) -> None:
        wiring, env = self._wiring, self._paths.env
        old = own_server(wiring, servers)
        if old is None and servers.get([wiring.table, SERVER], dict):
            raise Conflict(
                f"{servers.path} has another MCP server named {SERVER}. Nothing was changed. Rename that one."
            )
        words = [*own_command(), "mcp", "--hooked" if wiring.hooks else "--watched"]
        command = {"command": words} if wiring.command_list else {"command": words[0], "args": words[1:]}
        entry = {**wiring.server, **(old or {}), **command}
        if passed := {name: env[name] for name in (*_VARIABLES, *variables) if env.get(name)}:
            entry[wiring.env_key] = servers.get([wiring.table, SERVER, wiring.env_key], dict) | passed
        if entry != old:
            servers.put([wiring.table, SERVER], entry)
            self.changes[servers.path].append(f"{'~' if old else '+'} MCP server {SERVER}: {shlex.join(words)}")

    def disconnect(self) -> None:
        """A file that nobody has changed since goes back to its very bytes."""
        wiring, self._connecting = self._wiring, False
        hooks, servers = self.files[wiring.hooks] if wiring.hooks else None, self.files[wiring.servers]
        if hooks:
            self.changes[hooks.path] += [f"- hook {event}" for event, _, _ in own_hooks(self._agent, hooks)]
        self.changes[servers.path] += [f"- MCP server {SERVER}"] if own_server(wiring, servers) else []
        for path, settings in self.files.items():
            settings.undo(self._receipts[path]["splices"])
        while hooks and (found := next(own_hooks(self._agent, hooks), None)):
            event, number, place = found
            alone = len(hooks.data["hooks"][event][number]["hooks"]) == 1
            hooks.remove(["hooks", event, number] if alone else ["hooks", event, number, "hooks", place])
        if own_server(wiring, servers):
            servers.remove([wiring.table, SERVER])

    def carry_out(self) -> None:
        changed = {path: settings for path, settings in self.files.items() if settings.changed}
        for settings in changed.values():
            settings.check_writable()
        self._paths.prepare()
        for path, settings in changed.items():
            receipt, place = self._receipts[path], self._receipt_path(path)
            settings.save(delete=receipt["made"] and not settings.text)
            if self._connecting:
                place.parent.mkdir(exist_ok=True)
                splices = [*receipt["splices"], *settings.splices]
                place.write_text(json.dumps(receipt | {"hash": _hash(settings.text), "splices": splices}))
            else:
                place.unlink(missing_ok=True)

    def _receipt(self, settings: SettingsFile) -> dict[str, Any]:
        """Return how to undo memd's edits of a file, if it is still as memd left it."""
        try:
            receipt: dict[str, Any] = json.loads(self._receipt_path(settings.path).read_text())
            if receipt["hash"] == _hash(settings.text):
                return receipt
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return {"made": not settings.existed, "splices": []}

    def _receipt_path(self, path: Path) -> Path:
        return Path(self._paths.data, "connected", f"{_hash(str(path))[:16]}.json")


def _hash(text: str) -> str:
    return sha256(text.encode(errors="surrogateescape")).hexdigest()
