"""`memd status` and `memd reindex`, which both print the daemon's counts, pending work and problems.

*Peers* are the machines that this one syncs with. A *suggested* memory waits for the person's approval. To *distil* is
to extract memories from messages.
"""

from __future__ import annotations

import os
from argparse import Namespace

from memd.cli import progress
from memd.cli.output import print_json, stylize
from memd.client import Client
from memd.display.labels import format_time, shorten_home
from memd.display.projects import current_folder
from memd.display.status import describe_connections, describe_model
from memd.display.text import pluralize

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from memd.protocol import Problem, Status

_PROBLEMS_SHOWN = 10


def show_status(options: Namespace) -> None:
    """Print the daemon's status."""
    status = Client().call("status", folder=current_folder(), search_path=os.environ.get("PATH"))
    _print_status(status, as_json=options.json)


def reindex(options: Namespace) -> None:
    """Have the daemon read every file again and rebuild its indexes, then print its status."""
    client = Client()
    progress.run_reindex(client, embeddings=options.embeddings)
    _print_status(client.status(), as_json=options.json)


def _print_status(status: Status, *, as_json: bool) -> None:
    if as_json:
        print_json(status)
        return
    problems = status["problems"]
    lines = {
        "Daemon": f"memd {status['version']}, pid {status['pid']}, in {shorten_home(status['home'])}",
        "Stored": f"{pluralize(status['sessions'], 'session')}, {pluralize(status['messages'], 'message')}",
        "Memories": _describe_memories(status),
        "Model": describe_model(status["model"]),
        "Agents": describe_connections(status["connections"]),
        "Peers": _describe_peers(status),
        "HTTP": status["http"] or "off",
        "Pending": _describe_pending(status),
        "Problems": f"{len(problems):,}" if problems else "none",
    }
    if status["paused"]:
        lines["Paused"] = f"since {format_time(status['paused'])}. To go on: memd unpause"
    for label, text in lines.items():
        print(stylize(f"{label:<9}", "dim"), stylize(text))
    _print_problems(problems)


def _describe_memories(status: Status) -> str:
    if not status["suggested"]:
        return f"{status['memories']:,}"
    return f"{status['memories']:,}, and {status['suggested']:,} suggested. Review: memd memories --state suggested"


def _describe_peers(status: Status) -> str:
    names = [peer["name"] if peer["connected"] else f"{peer['name']} (away)" for peer in status["peers"]]
    return ", ".join(names) or "none"


def _describe_pending(status: Status) -> str:
    pending = status["pending"]
    parts = []
    if pending["files"]:
        parts.append(f"{pluralize(pending['files'], 'file')} to read")
    messages = {"index": pending["keywords"], "distil": pending["distilling"], "embed": pending["embeddings"]}
    parts += [f"{pluralize(count, 'message')} to {verb}" for verb, count in messages.items() if count]
    return ", ".join(parts) or "nothing"


def _print_problems(problems: list[Problem]) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        print(f"  {stylize(shorten_home(problem['path']), 'warning')}")
        print(f"    {stylize(problem['reason'])}")
    if len(problems) > _PROBLEMS_SHOWN:
        print(f"  and {len(problems) - _PROBLEMS_SHOWN:,} more. For all of them: memd status --json")
