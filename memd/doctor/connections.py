"""Find out from each agent's settings whether it has memd's hook and MCP server, and what keeps them from running.

An agent is an AI tool, and its *wiring* says where its settings are. It gets the hook and the server from
`memd connect` or from memd's *plugin* for it. Its *switches* are the settings that can turn hooks off. The *brief* is
what memd tells it at the start of a session. Nothing is run here: see `hook_trial`.
"""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memd.connect import extension, plan
from memd.connect.connections import wirings
from memd.connect.text_file import TextFile
from memd.doctor.settings_cache import SettingsCache
from memd.errors import MemdError
from memd.ingest.agent_settings import Wiring
from memd.ingest.agent_switches import AgentPlugin, InstalledHook, Obstacle, Setup, switched_off
from memd.ingest.registry import SourceRegistry
from memd.protocol import Connection
from memd.runtime.logs import log_failure
from memd.sdk import hook_calls, hook_command, hook_events
from memd.system import times
from memd.system.paths import Paths


@dataclass(frozen=True)
class Shell:
    """Where the user would start an agent. What is None is not known, and is not held against a connection."""

    folder: Path | None = None
    """The folder, whose own settings count too."""
    path: str | None = None
    """The value of PATH."""

    def lacks(self, program: str) -> bool:
        """Return whether a program is known not to exist."""
        can_tell = program.startswith("/") or (self.path is not None and "/" not in program)
        return can_tell and not hook_command.is_program(program, {"PATH": self.path or ""})


ANY_SHELL = Shell()


@dataclass
class Survey:
    """What one agent's settings say of memd."""

    hook_command: str | None = None
    """The shell command of the hook, or None if the agent has no hook of memd's."""
    has_server: bool = False
    plugin: AgentPlugin | None = None
    """The plugin, if it is what brings the hook."""
    hook_obstacles: list[Obstacle] = field(default_factory=list)
    server_obstacle: Obstacle | None = None
    can_recall: bool = False
    """Whether the hook runs at each prompt."""
    files: set[Path] = field(default_factory=set)
    """The files that decide whether the hook runs."""

    @property
    def obstacles(self) -> list[Obstacle]:
        """The obstacles of the hook and of the server."""
        return [*self.hook_obstacles, *filter(None, [self.server_obstacle])]


class Connections:
    """Reports each agent's connection."""

    def __init__(self, registry: SourceRegistry, paths: Paths) -> None:
        self.wirings = wirings(registry, paths)
        self._paths = paths
        self._cache = SettingsCache()

    def current(self, shell: Shell = ANY_SHELL) -> list[Connection]:
        """Return the state of each agent. `hook` is None for one that takes no hook."""
        return [self._connection(agent, shell) for agent in self.wirings]

    def has_tools(self, agent: str) -> bool:
        """Return whether an agent has memd's MCP server."""
        return agent in self.wirings and self.survey(agent).has_server

    def survey(self, agent: str, shell: Shell = ANY_SHELL, *, has_plugin: bool = False) -> Survey:
        """Return what an agent's settings say. A file that cannot be read counts as empty.

        Args:
            has_plugin: The plugin is known to be loaded. One that is loaded by a flag is in no settings file.
        """
        wiring = self.wirings[agent]
        survey = Survey(files={wiring.hook_file} if wiring.hook_file else set())

        def read(path: Path) -> Any:
            survey.files.add(path)
            return self._cache.data(path)

        setup = Setup(wiring.folder, shell.folder, self._paths.env, self._installed_hooks(agent), read)
        try:
            plugin = wiring.switches.plugin(setup)
            switched = list(wiring.switches.obstacles(setup))
        except Exception as error:
            log_failure(f"Reading the switches of {agent}", error)
            plugin, switched = None, []
        self._survey_hook(survey, agent, setup, plugin)
        commands = [hook.entry["command"] for hook in setup.hooks] or filter(None, [survey.hook_command])
        for command in dict.fromkeys(commands):
            survey.hook_obstacles += self._command_obstacles(agent, command, shell)
        if survey.hook_command or has_plugin:
            survey.hook_obstacles += switched
            survey.can_recall = not any(_stops_recall(agent, wiring, found) for found in survey.hook_obstacles)
        self._survey_server(survey, agent, plugin, shell)
        return survey

    def has_own_server(self, agent: str) -> bool:
        """Return whether an agent's own settings, as against the plugin, have a server of memd's that still exists."""
        entry = self._server_entry(self.wirings[agent]) if agent in self.wirings else None
        return entry is not None and hook_command.is_program(_program_of(entry), self._paths.env)

    def _connection(self, agent: str, shell: Shell) -> Connection:
        wiring = self.wirings[agent]
        survey = self.survey(agent, shell)
        last_call = hook_calls.last(self._paths, agent)
        return Connection(
            agent=agent,
            found=plan.is_installed(wiring, self._paths.env),
            hook=survey.can_recall if wiring.hook_file else None,
            mcp=survey.has_server,
            problem=next((obstacle.reason for obstacle in survey.obstacles if obstacle.is_certain), None),
            last_call=times.iso(last_call) if last_call else None,
        )

    def _installed_hooks(self, agent: str) -> list[InstalledHook]:
        path = self.wirings[agent].hooks
        file = self._cache.file(path) if path else None
        if not file:
            return []
        hooks = []
        with suppress(MemdError):
            for hook in plan.own_hooks(agent, file):
                position = tuple(step for step in hook.path if isinstance(step, int))
                item = file.data["hooks"][hook.event][position[0]]  # The hook's group, or the hook itself.
                entry = item["hooks"][position[1]] if position[1:] else item
                hooks.append(InstalledHook(hook.event, position, item.get("matcher"), entry))
        return hooks

    def _survey_hook(self, survey: Survey, agent: str, setup: Setup, plugin: AgentPlugin | None) -> None:
        """Note the hook's command, and what is wrong with how it is installed."""
        wiring = self.wirings[agent]
        fix = f"memd connect {agent}"
        events = {hook.event for hook in setup.hooks} | set(plugin.events if plugin else ())
        if setup.hooks:
            survey.hook_command = setup.hooks[0].entry["command"]
        elif plugin:
            survey.hook_command = plugin.command
            survey.plugin = plugin
            fix = plugin.update
        elif wiring.extension:
            self._survey_extension(survey, wiring, fix)
        missing = tuple(event for event in wiring.events if event not in events)
        if survey.hook_command and missing:
            survey.hook_obstacles.append(Obstacle(f"It has no hook for {', '.join(missing)}.", fix, missing))

    def _survey_extension(self, survey: Survey, wiring: Wiring, fix: str) -> None:
        assert wiring.extension
        with suppress(MemdError):
            text = TextFile(wiring.extension.path).text
            if words := extension.command_in(text):
                survey.hook_command = shlex.join(words)
                if text != extension.text_of(wiring.extension, words):
                    reason = f"{wiring.extension.path} has been edited, or is from another version of memd."
                    survey.hook_obstacles.append(Obstacle(reason, fix))

    def _command_obstacles(self, agent: str, command: str, shell: Shell) -> Iterator[Obstacle]:
        parsed = hook_command.parse(command, self._paths.env)
        if not parsed:
            return
        if shell.lacks(parsed.words[0]):
            # `connect` names this installation by its path, and the plugin gives way to that.
            yield Obstacle(_describe_missing("hook", parsed.words[0]), f"memd connect {agent}")
        file = self.wirings[agent].hook_file
        if file and parsed.variables.get("MEMD_HOOK") == "off":
            yield switched_off("MEMD_HOOK=off", file)

    def _survey_server(self, survey: Survey, agent: str, plugin: AgentPlugin | None, shell: Shell) -> None:
        wiring = self.wirings[agent]
        entry = self._server_entry(wiring)
        if entry is None:
            survey.has_server = bool(plugin) and not shell.lacks("memd")
        elif shell.lacks(_program_of(entry)):
            reason = _describe_missing("MCP server", _program_of(entry))
            survey.server_obstacle = Obstacle(reason, f"memd connect {agent}")
        elif entry.get("enabled") is False or entry.get("disabled") is True:
            fix = f"$EDITOR {shlex.quote(str(wiring.servers))}"
            survey.server_obstacle = Obstacle(f"Its MCP server is switched off in {wiring.servers}.", fix)
        else:
            survey.has_server = True

    def _server_entry(self, wiring: Wiring) -> dict[str, Any] | None:
        file = self._cache.file(wiring.servers)
        try:
            return plan.own_server(wiring, file) if file else None
        except MemdError:
            return None


def _describe_missing(part: str, program: str) -> str:
    return f"Its {part} is set to run {program}, which is {'gone' if '/' in program else 'not on PATH'}."


def _program_of(server_entry: dict[str, Any]) -> str:
    """Return the program that an MCP server's entry runs. Some agents list the arguments in `command` too."""
    command = server_entry.get("command")
    return str(command[0] if isinstance(command, list) and command else command)


def _stops_recall(agent: str, wiring: Wiring, obstacle: Obstacle) -> bool:
    """Return whether an obstacle holds for prompts. The brief, too, comes with a prompt if it has not come before."""
    prompt_events = set(wiring.events).intersection(hook_events.dialect_of(agent).prompt_events) or set(wiring.events)
    return obstacle.is_certain and (not obstacle.events or not prompt_events.isdisjoint(obstacle.events))
