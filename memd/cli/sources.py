"""`memd sources`, `memd watch` and `memd unwatch`. A *source* is a folder or S3 prefix that sessions are read from.

A source's *actor* is the person whose sessions it holds. A folder that the user added belongs to no one agent.
"""

from __future__ import annotations

from argparse import Namespace

from memd.cli import progress
from memd.cli.output import Cell, print_json, print_table, stylize
from memd.client import Client
from memd.display.labels import other_actor, shorten_home
from memd.display.text import pluralize

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from memd.protocol import Source


def list_sources(options: Namespace) -> None:
    """List the sources, with the number of files and messages that were read from each."""
    client = Client()
    progress.wait_for_files(client)
    sources = client.sources()
    if options.json:
        print_json({"sources": sources})
    else:
        print_table(map(_source_row, sources), ("AGENT", "FILES", "MESSAGES", "FOLDER"))


def watch(options: Namespace) -> None:
    """Add a source, wait until it is read, and say how much it held."""
    client = Client()
    added = client.add_source(
        options.folder, actor=options.actor, endpoint=options.endpoint, profile=options.profile, region=options.region
    )
    progress.wait_for_files(client)
    source = next(source for source in client.sources() if source["path"] == added["path"])
    folder = shorten_home(source["path"])
    if options.json:
        print_json(source)
    elif source["files"]:
        amount = f"{pluralize(source['messages'], 'message')} in {pluralize(source['files'], 'file')}"
        print(stylize(f"Watching {folder}: {amount}."))
    else:
        print(stylize(f"Watching {folder}. It holds no session that memd knows yet; any that appear will be read."))


def unwatch(options: Namespace) -> None:
    """Stop reading a source that was added. What was read from it stays."""
    client = Client()
    path = client.paths.absolute(options.folder)
    result = client.call("sources.remove", path=path)
    if options.json:
        print_json(result)
    else:
        print(stylize(f"No longer watching {shorten_home(path)}. What was read from it is kept."))


def _source_row(source: Source) -> list[Cell]:
    notes = []
    if not source["exists"]:
        notes.append("not there")
    if actor := other_actor(source["actor"]):
        notes.append(f"actor {actor}")
    folder = shorten_home(source["path"])
    if notes:
        folder += f" ({', '.join(notes)})"
    style = "" if source["exists"] else "dim"
    texts = [source["agent"] or "(added)", f"{source['files']:>5,}", f"{source['messages']:>8,}", folder]
    return [(text, style) for text in texts]
