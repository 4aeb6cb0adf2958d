"""`memd connect` and `memd disconnect`. They edit the agents' settings, and need no daemon."""

from argparse import Namespace

from memd.cli.output import place, remark, styled
from memd.connect import plan, state
from memd.errors import Invalid, MemdError, NotFound, suggest
from memd.ingest.registry import SourceRegistry
from memd.system.paths import Paths


def connect(options: Namespace) -> None:
    _run(options, connecting=True)


def disconnect(options: Namespace) -> None:
    _run(options, connecting=False)


def _run(options: Namespace, *, connecting: bool) -> None:
    paths, registry = Paths(), SourceRegistry()
    wirings, named = state.wirings(registry, paths), [name.lower() for name in options.agents]
    for name in named:
        if name in registry.sources and name not in wirings:
            raise Invalid(
                f"{name} has no settings for a hook or an MCP server, so nothing was changed. "
                "memd reads its sessions all the same. To give it recall, pass it what `memd context` prints."
            )
        if name not in wirings:
            raise Invalid(f"{name!r} is not an agent that memd can connect. {suggest(name, list(wirings))}")
    if not (agents := named or [name for name, wiring in wirings.items() if plan.is_found(wiring, paths.env)]):
        raise NotFound(f"No agent was found. To go ahead all the same, name one of {', '.join(wirings)}.")
    failed = []
    variables = state.variables(registry, paths)
    for agent in dict.fromkeys(agents):
        try:
            edits = plan.Plan(agent, wirings[agent], paths)
            edits.connect(variables) if connecting else edits.disconnect()
            if not options.dry_run:
                edits.carry_out()
        except MemdError as error:
            if len(agents) == 1:
                raise
            failed.append(agent)
            remark(f"memd: {error}")
            continue
        _report(agent, edits, "connected" if connecting else "disconnected", dry=options.dry_run)
        if connecting and wirings[agent].advice and any(edits.changes.values()):
            print(f"  {wirings[agent].advice}")
    if failed:
        raise Invalid(f"Left as it was: {', '.join(failed)}.")


def _report(agent: str, edits: plan.Plan, outcome: str, *, dry: bool) -> None:
    if not any(edits.changes.values()):
        print(f"{agent} is {'already' if outcome == 'connected' else 'not'} connected.")
        return
    print(styled(f"{agent} would be {outcome}:" if dry else f"{agent} is {outcome}, from its next session on:", "bold"))
    for path, changes in edits.changes.items():
        if changes:
            print("\n    ".join([styled(f"  {place(str(path))}", "id"), *map(styled, changes)]))
