"""Find out which agents are installed, and which have memd's hook and MCP server in their settings.

An agent is an AI tool, and its *source* is the plugin that reads its transcripts. A *wiring* is what that plugin says
about where the agent's settings are.
"""

import os
from pathlib import Path
from typing import Literal

from memd.connect import plan
from memd.connect.settings import SettingsFile
from memd.errors import MemdError
from memd.ingest.agent_settings import Wiring
from memd.ingest.registry import SourceRegistry
from memd.protocol import Connection
from memd.system.paths import Paths

_Part = Literal["hook", "mcp"]


def wirings(registry: SourceRegistry, paths: Paths) -> dict[str, Wiring]:
    """Return the wiring of each agent that can be connected. A source that raises is switched off."""
    by_agent = {}
    for agent, source in registry.sources.items():
        try:
            if wiring := source.wiring(Path(paths.home), paths.env):
                by_agent[agent] = wiring
        except Exception as error:
            registry.drop(source, error)
    return by_agent


def agent_variables(registry: SourceRegistry, paths: Paths) -> tuple[str, ...]:
    """Return the names of the environment variables that relocate agents' folders. A daemon must be given them."""
    names: list[str] = []
    for wiring in wirings(registry, paths).values():
        names += wiring.variables
    for source in registry.sources.values():
        names += source.variables
    return tuple(names)


class Connections:
    """Reports each agent's connection. A file is read again only when it has changed, since `status` is asked often."""

    def __init__(self, registry: SourceRegistry, paths: Paths) -> None:
        self._wirings = wirings(registry, paths)
        self._env = paths.env
        self._cache: dict[tuple[str, _Part], tuple[object, bool]] = {}

    def current(self) -> list[Connection]:
        """Return whether each agent is installed, and has the hook and server. `hook` is None if it has no hooks."""
        return [
            Connection(
                agent=agent,
                found=plan.is_installed(wiring, self._env),
                hook=self._is_connected(agent, "hook", wiring.hook_file) if wiring.hook_file else None,
                mcp=self._is_connected(agent, "mcp", wiring.servers),
            )
            for agent, wiring in self._wirings.items()
        ]

    def _is_connected(self, agent: str, part: _Part, path: Path) -> bool:
        try:
            info = os.stat(path)
        except OSError:
            return False
        signature = (info.st_ino, info.st_size, info.st_mtime_ns)
        cached_signature, is_connected = self._cache.get((agent, part), (None, False))
        if cached_signature != signature:
            is_connected = self._file_has(agent, part, path)
            self._cache[agent, part] = signature, is_connected
        return is_connected

    def _file_has(self, agent: str, part: _Part, path: Path) -> bool:
        wiring = self._wirings[agent]
        try:
            if part == "hook" and wiring.extension:
                return bool(plan.installed_hook(agent, wiring))
            settings = SettingsFile(path)
            if part == "mcp":
                return bool(plan.own_server(wiring, settings))
            return bool(plan.own_hooks(agent, settings)) and settings.data.get("disableAllHooks") is not True
        except MemdError:
            return False
