"""`memd export`: all of it as JSON Lines, or the memories or one session as Markdown."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from memd import __version__
from memd.cli import progress
from memd.cli.output import inert, when
from memd.client import Client
from memd.notes import HEADINGS
from memd.protocol import EXPORT_FORMAT, MAX_RESULTS, Memory


def run(options: Namespace) -> None:
    client = Client()
    progress.for_files(client)
    if options.session:
        lines: Iterator[str] = map(inert, _session(client, options.session))
    else:
        lines = map(inert, _memories(client)) if options.markdown else _rows(client)
    for line in lines:
        sys.stdout.buffer.write(line.encode() + b"\n")  # UTF-8, whatever the locale.


def _rows(client: Client) -> Iterator[str]:
    yield json.dumps({"type": "memd-export", "format": EXPORT_FORMAT, "version": __version__})
    page: Any = {"next": None}
    while True:
        page = client.call("export", cursor=page["next"])
        # Escaping keeps U+2028 from looking like a line's end to other programs.
        yield from (
            json.dumps(row, ensure_ascii=False).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
            for row in page["rows"]
        )
        if not page["next"]:
            break
    yield json.dumps({"type": "end"})


def _memories(client: Client) -> Iterator[str]:
    """It reads back in with `memd import`. Only active memories are listed, without their history."""
    page = client.memories(limit=MAX_RESULTS)
    memories = page["memories"]
    while page["next"]:
        page = client.memories(limit=MAX_RESULTS, cursor=page["next"])
        memories += page["memories"]
    memories.sort(key=lambda memory: (_title(memory), list(HEADINGS).index(memory["kind"])))
    for title, scoped in groupby(memories, _title):
        yield f"# {title}\n"
        for kind, alike in groupby(scoped, lambda memory: memory["kind"]):
            yield f"## {HEADINGS[kind]}\n"
            for memory in alike:
                marks = f"<!-- {memory['time'][:10]}{' pinned' * memory['pinned']} -->"
                yield f"- {'[ ] ' * (kind == 'open_item')}{' '.join(memory['text'].split())} {marks}"
            yield ""


def _title(memory: Memory) -> str:
    parts = [f"Actor `{memory['actor']}`"] * (memory["actor"] != "owner")
    return ", ".join(parts + [f"Project `{memory['project']}`"] * bool(memory["project"])) or "All projects"


def _session(client: Client, name: str) -> Iterator[str]:
    page = client.session(name, limit=MAX_RESULTS)
    session = page["session"]
    yield f"# {session['title']}\n"
    yield " · ".join(
        [
            session["agent"],
            session["project"] or "no project",
            f"{when(session['started'])} to {when(session['updated'])}",
        ]
    )
    while True:
        for message in page["messages"]:
            text = message["text"]
            if message["role"] == "tool":
                fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", text + "`")))
                yield f"\n{fence}text\n{text}\n{fence}"
            else:
                yield f"\n## {message['role'].capitalize()}, {when(message['time'])}\n\n{text}"
        if not page["next"]:
            return
        page = client.session(session["id"], limit=MAX_RESULTS, cursor=page["next"])
