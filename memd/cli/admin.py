"""The commands that concern the daemon and its sources."""

from __future__ import annotations

from argparse import Namespace

from memd.cli import progress
from memd.cli.output import counted, place, print_json, remark, styled, table, when
from memd.client import Client
from memd.system import launch
from memd.system.paths import Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from memd.protocol import Connection, Model, Source, Status

_PROBLEMS_SHOWN = 10


def daemon(options: Namespace) -> None:
    from memd.daemon.main import detach, run

    detach() if options.detach else run(Paths(), detached=options.detached)


def start(_: Namespace) -> None:
    client = Client()
    status = client.status()
    print(f"memd {'started' if client.started_daemon else 'is already running'} (pid {status['pid']}).")
    if status["problems"]:
        remark(f"It has {counted(len(status['problems']), 'problem')}. See: memd status")


def stop(_: Namespace) -> None:
    print("memd stopped." if launch.stop(Paths()) else "memd is not running.")


def status(options: Namespace) -> None:
    (print_json if options.json else _print_status)(Client().status())


def reindex(options: Namespace) -> None:
    result = progress.for_reindex(Client(), embeddings=options.embeddings)
    (print_json if options.json else _print_status)(result)


def sources(options: Namespace) -> None:
    client = Client()
    progress.for_files(client)
    if options.json:
        return print_json({"sources": client.sources()})
    head = [(name, "dim") for name in ("AGENT", "FILES", "MESSAGES", "FOLDER")]
    return table([head, *map(_source_row, client.sources())])


def watch(options: Namespace) -> None:
    client = Client()
    s3 = {name: getattr(options, name) for name in ("endpoint", "profile", "region")}
    path = client.add_source(options.folder, actor=options.actor, **s3)["path"]
    progress.for_files(client)
    source = next(source for source in client.sources() if source["path"] == path)
    if options.json:
        print_json(source)
    elif source["files"]:
        amount = f"{counted(source['messages'], 'message')} in {counted(source['files'], 'file')}"
        print(styled(f"Watching {place(path)}: {amount}."))
    else:
        print(styled(f"Watching {place(path)}. It holds no session that memd knows yet; any that appear will be read."))


def unwatch(options: Namespace) -> None:
    client = Client()
    result = client.call("sources.remove", path=(path := client.paths.absolute(options.folder)))
    if options.json:
        return print_json(result)
    return print(styled(f"No longer watching {place(path)}. What was read from it is kept."))


def say_where_it_looked(client: Client) -> None:
    remark("No sessions found yet. memd looked in:")
    for source in client.sources():
        remark(f"  {place(source['path'])}{'' if source['exists'] else '  (not there)'}")
    if problems := client.status()["problems"]:
        remark(f"It met {counted(len(problems), 'problem')}. See: memd status")
    remark("These are read as soon as an agent writes there. For another folder: memd watch DIR")


def model_state(model: Model) -> str:
    if model["state"] == "off" and model["detail"]:
        return f"off, so search is by keyword only: {model['detail']}"
    return {
        "off": "off, so search is by keyword only",
        "loading": f"loading {model['name']}",
        "downloading": f"downloading {model['name']}, {model['detail']}",
        "ready": model["name"],
        "unavailable": f"{model['detail']}; search is by keyword only, and memd will try again",
    }[model["state"]]


def connected(connections: list[Connection]) -> str:
    words = {
        (True, True): "connected",
        (True, False): "hook only",
        (False, True): "MCP only",
        (False, False): "not connected",
        (None, True): "connected",
        (None, False): "not connected",
    }
    found = [each for each in connections if each["found"]]
    states = ", ".join(f"{each['agent']} {words[each['hook'], each['mcp']]}" for each in found)
    whole = all(each["hook"] is not False and each["mcp"] for each in found)
    return (states or "none found") + ("" if whole else ". To connect: memd connect")


def _source_row(source: Source) -> list[tuple[str, str]]:
    notes = [] if source["exists"] else ["not there"]
    notes += [] if source["actor"] == "owner" else [f"actor {source['actor']}"]
    folder = place(source["path"]) + (f" ({', '.join(notes)})" if notes else "")
    cells = (source["agent"] or "(added)", f"{source['files']:>5,}", f"{source['messages']:>8,}", folder)
    return [(cell, "" if source["exists"] else "dim") for cell in cells]


def _print_status(status: Status) -> None:
    pending, problems = status["pending"], status["problems"]
    work = {"to read": counted(pending["files"], "file"), "to index": counted(pending["keywords"], "message")}
    work["to distil"] = counted(pending["distilling"], "message")
    work["to embed"] = counted(pending["embeddings"], "message")
    lines = {
        "Daemon": f"memd {status['version']}, pid {status['pid']}, in {place(status['home'])}",
        "Stored": f"{counted(status['sessions'], 'session')}, {counted(status['messages'], 'message')}",
        "Memories": _memories(status),
        "Model": model_state(status["model"]),
        "Agents": connected(status["connections"]),
        "Peers": ", ".join(each["name"] + " (away)" * (not each["connected"]) for each in status["peers"]) or "none",
        "HTTP": status["http"] or "off",
        "Pending": ", ".join(f"{amount} {what}" for what, amount in work.items() if amount[0] != "0") or "nothing",
        "Problems": f"{len(problems):,}" if problems else "none",
    }
    lines |= {"Paused": f"since {when(status['paused'])}. To go on: memd unpause"} if status["paused"] else {}
    for label, text in lines.items():
        print(styled(f"{label:<9}", "dim"), styled(text))
    for problem in problems[:_PROBLEMS_SHOWN]:
        print(f"  {styled(place(problem['path']), 'warning')}\n    {styled(problem['reason'])}")
    if len(problems) > _PROBLEMS_SHOWN:
        print(f"  and {len(problems) - _PROBLEMS_SHOWN:,} more. For all of them: memd status --json")


def _memories(status: Status) -> str:
    if not status["suggested"]:
        return f"{status['memories']:,}"
    return f"{status['memories']:,}, and {status['suggested']:,} suggested. Review: memd memories --state suggested"
