"""What a source plugin tells memd about the settings that keep its agent from running a hook."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class InstalledHook:
    """One of memd's hooks in an agent's settings."""

    event: str
    position: tuple[int, ...]
    """Its index in the event's list and, if that holds groups, its index in the group."""
    matcher: str | None
    entry: Mapping[str, Any]
    """Its `command`, `timeout` and whatever else it has."""


@dataclass(frozen=True)
class Obstacle:
    """Something that keeps an agent from running memd's hook."""

    reason: str
    """A sentence for the user."""
    fix: str
    """A shell command."""
    events: tuple[str, ...] = ()
    """The events that it holds for, if not for all."""
    is_certain: bool = True
    """False if the agent will ask the user, as about a folder that it has not seen before."""


@dataclass(frozen=True)
class AgentPlugin:
    """memd's plugin for an agent, which brings the hook and the MCP server without `memd connect`."""

    command: str
    """The hook's command."""
    events: tuple[str, ...]
    update: str
    """The shell command that brings the plugin up to date."""


@dataclass(frozen=True)
class Setup:
    """An agent's settings, as a session in one folder would get them."""

    home: Path
    """The agent's own folder."""
    project: Path | None
    """The session's folder. With None, only the settings for all folders count."""
    env: Mapping[str, str]
    hooks: Sequence[InstalledHook]
    read: Callable[[Path], Mapping[str, Any]]
    """Returns what a JSON or TOML file holds. A missing or broken file holds nothing."""

    def get(self, file: Path, *keys: str) -> Any:
        """Return the value that some keys lead to in a file, or None."""
        value: Any = self.read(file)
        for key in keys:
            value = value.get(key) if isinstance(value, Mapping) else None
        return value

    def file_that_sets(self, files: Sequence[Path], *keys: str, to: bool) -> Path | None:
        """Return the file that gives a switch the value *to*, unless one that comes later in *files* overrides it."""
        for file in reversed(files):
            value = self.get(file, *keys)
            if value is not None:
                return file if value is to else None
        return None

    def in_project(self, *names: str) -> list[Path]:
        """Return the paths of some files in the session's folder, or none if there is no such folder."""
        return [self.project / name for name in names] if self.project else []


class Switches:
    """Knows an agent's ways to switch hooks off. This base knows none."""

    def obstacles(self, setup: Setup) -> Iterable[Obstacle]:
        """Return what keeps the agent from running memd's hook, the most sweeping first."""
        return ()

    def plugin(self, setup: Setup) -> AgentPlugin | None:
        """Return memd's plugin, if the agent has it installed and switched on."""
        return None


def switched_off(setting: str, file: Path, events: Iterable[str] = ()) -> Obstacle:
    """Return the obstacle that a setting in a file is."""
    return Obstacle(
        f"{setting} in {file} keeps the hook from running.", f"$EDITOR {shlex.quote(str(file))}", (*events,)
    )
