"""Check, for `memd doctor`, that each coding agent on this machine runs memd's MCP server and hook.

The hook is the command `memd hook`, which an agent runs at events such as a new prompt. An agent's *wiring* says where
its settings files are.
"""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from memd.connect import plan
from memd.connect.settings import SettingsFile
from memd.display.labels import format_time
from memd.doctor import hook_trial
from memd.doctor.connections import ANY_SHELL, Connections, Shell, Survey
from memd.doctor.findings import fault, note, ok
from memd.errors import MemdError, Unavailable
from memd.ingest.registry import SourceRegistry
from memd.protocol import Finding
from memd.sdk import hook_calls, hook_command
from memd.store import session_reads
from memd.store.database import Database
from memd.system import times
from memd.system.paths import Paths

_CALL_MARGIN = 60 * 1_000_000
"""A session may be dated this many microseconds after the hook's call for its first prompt."""


def last_sessions(db: Database, paths: Paths) -> dict[str, str]:
    """Return, by agent, when the owner last began a session that lies in the agent's own folder on this machine."""
    started_by_agent = {}
    for agent, source in SourceRegistry().sources.items():
        with suppress(Exception):  # `status` reports a source that fails.
            folders = [str(folder) for folder in source.default_folders(Path(paths.home), paths.env)]
            if started := session_reads.last_attended_start(db, agent, folders, before=times.now()):
                started_by_agent[agent] = times.iso(started)
    return started_by_agent


class AgentChecks:
    """Checks every agent that is installed.

    Args:
        sessions: What `last_sessions` returned.
        project: The user's folder. With it, that folder's settings count and the hooks are run. The daemon gives none,
            since it has neither the user's folder nor their environment.
    """

    def __init__(self, paths: Paths, sessions: Mapping[str, str], project: Path | None) -> None:
        self._paths = paths
        self._sessions = sessions
        self._project = project
        self._registry = SourceRegistry()
        self._connections = Connections(self._registry, paths)
        self.agents = list(self._connections.wirings)
        """The agents that can be connected. Each finding is named after one."""

    def run(self) -> Iterator[Finding]:
        """Report on each agent's connection, and warn if the agent deletes its old transcripts."""
        for agent, wiring in self._connections.wirings.items():
            if not plan.is_installed(wiring, self._paths.env):
                continue
            try:
                plan.own_server(wiring, SettingsFile(wiring.servers))
                plan.installed_hook(agent, wiring)
                agent_settings = SettingsFile(wiring.hooks).data if wiring.hooks else {}
                deletes_after = self._registry.sources[agent].deletes_after(agent_settings)
            except MemdError as error:
                yield fault(agent, str(error), f"$EDITOR {shlex.quote(str(wiring.folder))}")
                continue
            yield from self._check_connection(agent, takes_hook=bool(wiring.hook_file))
            if deletes_after:
                detail = f"It deletes transcripts after {deletes_after}, and memd then has the only copy."
                yield note(agent, detail, "memd backup FILE")

    def _check_connection(self, agent: str, *, takes_hook: bool) -> Iterator[Finding]:
        shell = Shell(self._project, self._paths.env.get("PATH")) if self._project else ANY_SHELL
        survey = self._connections.survey(agent, shell)
        fix = f"memd connect {agent}"
        faults = [fault(agent, found.reason, found.fix) for found in survey.obstacles if found.is_certain]
        if faults:
            yield from faults
        elif not survey.has_server and not survey.hook_command:
            yield note(agent, "Not connected.", fix)
        elif not survey.has_server:
            yield fault(agent, "Its MCP server is missing.", fix)
        elif not takes_hook:
            yield ok(agent, "Connected")
        elif not survey.hook_command:
            yield fault(agent, "Its hook is missing.", fix)
        else:
            yield from self._check_hook(agent, survey)
        yield from (note(agent, found.reason, found.fix) for found in survey.obstacles if not found.is_certain)

    def _check_hook(self, agent: str, survey: Survey) -> Iterator[Finding]:
        """Check a hook that the settings allow: that it answers, and that the agent really calls it."""
        summary = "Connected through the plugin." if survey.plugin else "Connected."
        command = hook_command.parse(survey.hook_command or "", self._paths.env)
        if self._project and command:
            if failure := self._try_hook(agent, command):
                yield failure
                return
            summary += " Its hook answers."
        elif self._project:
            summary += " Its hook was not tried, since the command does more than run memd."
        last_call = hook_calls.last(self._paths, agent)
        if missed := self._check_missed_session(agent, survey, last_call):
            yield missed
        elif last_call:
            yield ok(agent, f"{summary} Last called {_shown(last_call)}")
        else:
            yield ok(agent, f"{summary} Not called yet")

    def _try_hook(self, agent: str, command: hook_command.HookCommand) -> Finding | None:
        """Run the hook, and return what is wrong with it."""
        fix = f"memd connect {agent}"
        try:
            data_folder = hook_trial.run(agent, command, self._paths)
        except Unavailable as error:
            return fault(agent, str(error), fix)
        if os.path.realpath(data_folder) != os.path.realpath(self._paths.data):
            return fault(agent, f"Its hook uses the memory in {data_folder}, and not this one.", fix)
        if self._paths.env.get("MEMD_HOOK") == "off" and "MEMD_HOOK" not in command.variables:
            return note(agent, "Its hook gives nothing in this shell, which has MEMD_HOOK=off.", "unset MEMD_HOOK")
        return None

    def _check_missed_session(self, agent: str, survey: Survey, last_call: int | None) -> Finding | None:
        """Report a session that began under today's settings, and yet did not call the hook."""
        started = times.parse_timestamp(self._sessions.get(agent))
        if not started or started <= _last_change(survey.files):
            return None
        fix = f"memd doctor  # in that session's folder, which this shows: memd sessions --agent {agent} -n 1"
        detail = f"It began a session {_shown(started)}, since it was connected, but"
        causes = "A flag, or that folder's settings or trust, may switch hooks off."
        if not last_call:
            return fault(agent, f"{detail} has never called the hook. {causes}", fix)
        if started > last_call + _CALL_MARGIN:
            return note(agent, f"{detail} last called the hook {_shown(last_call)}. {causes}", fix)
        return None


def _last_change(files: set[Path]) -> int:
    """Return when the latest of some files was written, in microseconds since the epoch."""
    latest = 0
    for file in files:
        with suppress(OSError, ValueError):
            latest = max(latest, file.stat().st_mtime_ns // 1000)
    return latest


def _shown(moment: int) -> str:
    return format_time(times.iso(moment))
