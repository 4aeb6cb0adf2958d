"""Which agents are installed, and which have memd in their settings."""

import os
from contextlib import suppress
from pathlib import Path

from memd.connect import plan
from memd.connect.settings import SettingsFile
from memd.errors import MemdError
from memd.ingest.agent_settings import Wiring
from memd.ingest.registry import SourceRegistry
from memd.protocol import Connection
from memd.system.paths import Paths


def wirings(registry: SourceRegistry, paths: Paths) -> dict[str, Wiring]:
    found = {}
    for agent, source in registry.sources.items():
        try:
            if wiring := source.wiring(Path(paths.home), paths.env):
                found[agent] = wiring
        except Exception as error:
            registry.drop(source, error)
    return found


def variables(registry: SourceRegistry, paths: Paths) -> tuple[str, ...]:
    """Return the variables that move the agents' folders, which whatever starts a daemon must pass on."""
    named = [each.variables for each in wirings(registry, paths).values()]
    named += [each.variables for each in registry.sources.values()]
    return tuple(name for names in named for name in names)


class Connections:
    """A file is read again only when it has changed, since `status` is asked often."""

    def __init__(self, registry: SourceRegistry, paths: Paths) -> None:
        self._wirings, self._env = wirings(registry, paths), paths.env
        self._known: dict[tuple[str, str], tuple[object, bool]] = {}

    def current(self) -> list[Connection]:
        return [
            Connection(
                agent=agent,
                found=plan.is_found(each, self._env),
                hook=self._has(agent, "hook", each.hooks) if each.hooks else None,
                mcp=self._has(agent, "mcp", each.servers),
            )
            for agent, each in self._wirings.items()
        ]

    def _has(self, agent: str, part: str, path: Path) -> bool:
        wiring = self._wirings[agent]
        try:
            info = os.stat(path)
        except OSError:
            return False
        signature, has = (info.st_ino, info.st_size, info.st_mtime_ns), False
        if (known := self._known.get((agent, part))) and known[0] == signature:
            return known[1]
        with suppress(MemdError):
            settings = SettingsFile(path)
            has = any(plan.own_hooks(agent, settings)) if part == "hook" else bool(plan.own_server(wiring, settings))
            has &= not (part == "hook" and settings.data.get("disableAllHooks") is True)
        self._known[agent, part] = signature, has
        return has
