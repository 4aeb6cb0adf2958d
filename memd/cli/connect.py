"""`memd connect` and `memd disconnect`: add memd's hook and MCP server to agents' settings, or take them out.

Neither needs the daemon. An agent is an AI tool, and its `Wiring` says where its settings are and what goes into them.
The hook is the command `memd hook`, which the agent runs at events such as a new prompt.
"""

from argparse import Namespace

from memd.cli.output import remark, stylize
from memd.connect import connections, plan
from memd.display.labels import shorten_home
from memd.errors import Invalid, MemdError, NotFound, suggest
from memd.ingest.agent_settings import Wiring
from memd.ingest.registry import SourceRegistry
from memd.system.paths import Paths


def connect(options: Namespace) -> None:
    """Connect the named agents, or all that are installed."""
    _edit_settings(options, connecting=True)


def disconnect(options: Namespace) -> None:
    """Disconnect the named agents, or all that are installed."""
    _edit_settings(options, connecting=False)


def _edit_settings(options: Namespace, *, connecting: bool) -> None:
    """Edit each agent's settings in turn. One whose settings cannot be edited does not stop the others."""
    paths = Paths()
    registry = SourceRegistry()
    wirings = connections.wirings(registry, paths)
    agents = _check_names(options.agents, registry, wirings) or _find_agents(wirings, paths)
    variables = connections.agent_variables(registry, paths)
    failed = []
    for agent in dict.fromkeys(agents):
        try:
            edits = plan.Plan(agent, wirings[agent], paths)
            if connecting:
                edits.connect(variables)
            else:
                edits.disconnect()
            if not options.dry_run:
                edits.execute()
        except MemdError as error:
            if len(agents) == 1:
                raise
            failed.append(agent)
            remark(f"memd: {error}")
            continue
        _report(agent, edits, connecting=connecting, dry_run=options.dry_run)
        if connecting and wirings[agent].advice and any(edits.changes.values()):
            print(f"  {wirings[agent].advice}")
    if failed:
        raise Invalid(f"Left as it was: {', '.join(failed)}.")


def _check_names(typed: list[str], registry: SourceRegistry, wirings: dict[str, Wiring]) -> list[str]:
    """Return the agents' names in lower case. Raise `Invalid` for an agent that cannot be connected."""
    names = [name.lower() for name in typed]
    for name in names:
        if name in registry.sources and name not in wirings:
            raise Invalid(
                f"{name} has no settings for a hook or an MCP server, so nothing was changed. "
                "memd reads its sessions all the same. To give it recall, pass it what `memd context` prints."
            )
        if name not in wirings:
            raise Invalid(f"{name!r} is not an agent that memd can connect. {suggest(name, list(wirings))}")
    return names


def _find_agents(wirings: dict[str, Wiring], paths: Paths) -> list[str]:
    installed = [name for name, wiring in wirings.items() if plan.is_installed(wiring, paths.env)]
    if not installed:
        raise NotFound(f"No agent was found. To go ahead all the same, name one of {', '.join(wirings)}.")
    return installed


def _report(agent: str, edits: plan.Plan, *, connecting: bool, dry_run: bool) -> None:
    if not any(edits.changes.values()):
        print(f"{agent} is {'already' if connecting else 'not'} connected.")
        return
    outcome = "connected" if connecting else "disconnected"
    heading = f"{agent} would be {outcome}:" if dry_run else f"{agent} is {outcome}, from its next session on:"
    print(stylize(heading, "bold"))
    for path, changes in edits.changes.items():
        if changes:
            print(stylize(f"  {shorten_home(str(path))}", "id"))
        for change in changes:
            print(f"    {stylize(change)}")
