"""Collect from the source plugins where each agent takes memd's hook and MCP server.

An agent is an AI tool, and its *source* is the plugin that reads its transcripts. A *wiring* is what that plugin says
about where the agent's settings are.
"""

from pathlib import Path

from memd.ingest.agent_settings import Wiring
from memd.ingest.registry import SourceRegistry
from memd.system.paths import Paths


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
