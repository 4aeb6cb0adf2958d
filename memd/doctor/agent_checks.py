"""Check, for `memd doctor`, that each coding agent on this machine is set to run memd's MCP server and hook.

The hook is the command `memd hook`, which an agent runs at events such as a new prompt. An agent's *wiring* says where
its settings files are.
"""

import shlex
import shutil
from collections.abc import Iterator

from memd.connect import plan
from memd.connect.connections import Connections, wirings
from memd.connect.settings import SettingsFile
from memd.doctor.findings import fault, note, ok
from memd.errors import MemdError
from memd.ingest.registry import SourceRegistry
from memd.protocol import Finding
from memd.system.paths import Paths


def check_agents(paths: Paths) -> Iterator[Finding]:
    """Report on the connection of each agent that is installed, and warn if the agent deletes its old transcripts."""
    registry = SourceRegistry()
    wiring_by_agent = wirings(registry, paths)
    for connection in Connections(registry, paths).current():
        if not connection["found"]:
            continue
        agent = connection["agent"]
        wiring = wiring_by_agent[agent]
        try:
            server_entry = plan.own_server(wiring, SettingsFile(wiring.servers))
            agent_settings = SettingsFile(wiring.hooks).data if wiring.hooks else {}
            deletes_after = registry.sources[agent].deletes_after(agent_settings)
        except MemdError as error:
            yield fault(agent, str(error), f"$EDITOR {shlex.quote(str(wiring.folder))}")
            continue

        program = _program_of(server_entry.get("command")) if server_entry else None
        if program is not None and not shutil.which(program, path=paths.env.get("PATH")):
            yield fault(agent, f"It is set to run {program}, which is gone.", f"memd connect {agent}")
        else:
            yield _check_connection(agent, has_server=connection["mcp"], has_hook=connection["hook"])
        if deletes_after:
            detail = f"It deletes transcripts after {deletes_after}, and memd then has the only copy."
            yield note(agent, detail, "memd backup FILE")


def _program_of(command: object) -> str:
    """Return the program that an MCP server's `command` runs. Some agents list the arguments there too."""
    return str(command[0] if isinstance(command, list) and command else command)


def _check_connection(agent: str, *, has_server: bool, has_hook: bool | None) -> Finding:
    """Say whether an agent is connected, wholly or in part. *has_hook* is None for an agent that has no hooks."""
    fix = f"memd connect {agent}"
    if has_server and has_hook is not False:
        return ok(agent, "Connected")
    if has_server:
        return fault(agent, "Its hook is missing or switched off.", fix)
    if has_hook:
        return fault(agent, "Its MCP server is missing or switched off.", fix)
    return note(agent, "Not connected.", fix)
