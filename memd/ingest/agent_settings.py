"""What a source plugin tells `memd connect` about its agent's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from memd.ingest.agent_switches import Switches


@dataclass(frozen=True)
class Extension:
    """A JavaScript file that an agent loads, for an agent that runs no hook commands."""

    path: Path
    """Where the agent looks for it."""
    handlers: Path
    """The plugin's part of it. That can call the functions of `memd/connect/extension.js`."""


@dataclass(frozen=True)
class Wiring:
    """Where an agent takes memd's hook and MCP server, and in what shape."""

    program: str
    """The name of the agent's command."""
    folder: Path
    """The agent counts as installed if this exists, or its program is on PATH."""
    hooks: Path | None
    """A JSON file with a table `hooks` of commands by event, or None if the agent takes no such hooks."""
    events: Mapping[str, str | None]
    """The events to hook, each with the pattern that the agent filters it by, or None for no filter."""
    servers: Path
    """The JSON or TOML file that lists the agent's MCP servers."""
    table: str = "mcpServers"
    """The key under which that file lists them."""
    server: Mapping[str, object] = field(default_factory=dict)
    """What memd's entry in that list needs besides `command`, `args` and `env`."""
    timeout: int = 5
    """The hook's time limit, in the unit that the agent's settings use."""
    variables: tuple[str, ...] = ()
    """The environment variables that move the agent's folder."""
    advice: str = ""
    """What the person has left to do after connecting."""
    command_list: bool = False
    """The entry's `command` is a list of the program and its arguments, and there is no `args`."""
    env_key: str = "env"
    """The key under which the entry holds its environment variables."""
    flat_hooks: bool = False
    """Each event lists its hooks directly, and not in groups that have a `matcher` and `hooks`."""
    beside_hooks: Mapping[str, object] = field(default_factory=dict)
    """What the hooks' file needs at its top besides `hooks`."""
    extension: Extension | None = None
    """What calls the hook, in place of `hooks`."""
    server_arguments: tuple[str, ...] = ()
    """More arguments for `memd mcp`."""
    switches: Switches = field(default_factory=Switches)
    """What knows the settings that keep the agent from running the hook."""

    @property
    def hook_file(self) -> Path | None:
        """The file that makes the agent call memd's hook, of either kind."""
        return self.extension.path if self.extension else self.hooks
