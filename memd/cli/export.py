"""`memd export`: print all that is stored as JSON Lines, or the memories or one session as Markdown.

An *actor* is the person whom a memory concerns, and a *project* the repository or folder in which it applies.
"""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from itertools import groupby

from memd import __version__
from memd.cli import progress
from memd.client import Client
from memd.display.labels import format_date, format_time, other_actor
from memd.display.text import strip_controls
from memd.notes import HEADINGS
from memd.protocol import EXPORT_FORMAT, MAX_RESULTS, Memory, Message

_SHORTEST_FENCE = 3  # The fewest backticks that open a Markdown code block.


def run(options: Namespace) -> None:
    """Write the export that the options ask for to stdout, in UTF-8 whatever the locale."""
    client = Client()
    progress.wait_for_files(client)
    lines: Iterator[str]
    if options.session:
        lines = map(strip_controls, _session_markdown(client, options.session))
    elif options.markdown:
        lines = map(strip_controls, _memories_markdown(client))
    else:
        lines = _json_lines(client)
    for line in lines:
        sys.stdout.buffer.write(line.encode() + b"\n")


def _json_lines(client: Client) -> Iterator[str]:
    """Yield a header, every stored row, and an end line by which an import can tell that nothing is missing."""
    yield json.dumps({"type": "memd-export", "format": EXPORT_FORMAT, "version": __version__})
    cursor = None
    while True:
        page = client.call("export", cursor=cursor)
        for row in page["rows"]:
            line = json.dumps(row, ensure_ascii=False)
            # Other programs would take these two separators for a line's end.
            yield line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")
        cursor = page["next"]
        if not cursor:
            break
    yield json.dumps({"type": "end"})


def _memories_markdown(client: Client) -> Iterator[str]:
    """Yield the active memories, without their history, as a list that `memd import` reads back in."""
    kinds = list(HEADINGS)
    memories = _fetch_memories(client)
    memories.sort(key=lambda memory: (_scope_heading(memory), kinds.index(memory["kind"])))
    for heading, in_scope in groupby(memories, _scope_heading):
        yield f"# {heading}\n"
        for kind, of_kind in groupby(in_scope, lambda memory: memory["kind"]):
            yield f"## {HEADINGS[kind]}\n"
            yield from map(_list_item, of_kind)
            yield ""


def _fetch_memories(client: Client) -> list[Memory]:
    page = client.memories(limit=MAX_RESULTS)
    memories = page["memories"]
    while page["next"]:
        page = client.memories(limit=MAX_RESULTS, cursor=page["next"])
        memories += page["memories"]
    return memories


def _scope_heading(memory: Memory) -> str:
    parts = []
    if actor := other_actor(memory["actor"]):
        parts.append(f"Actor `{actor}`")
    if memory["project"]:
        parts.append(f"Project `{memory['project']}`")
    return ", ".join(parts) or "All projects"


def _list_item(memory: Memory) -> str:
    checkbox = "[ ] " if memory["kind"] == "open_item" else ""
    text = " ".join(memory["text"].split())
    day = format_date(memory["time"])
    pinned = " pinned" if memory["pinned"] else ""
    return f"- {checkbox}{text} <!-- {day}{pinned} -->"


def _session_markdown(client: Client, session_id: str) -> Iterator[str]:
    page = client.session(session_id, limit=MAX_RESULTS)
    session = page["session"]
    period = f"{format_time(session['started'])} to {format_time(session['updated'])}"
    yield f"# {session['title']}\n"
    yield " · ".join([session["agent"], session["project"] or "no project", period])
    yield from map(_message_markdown, page["messages"])
    while page["next"]:
        page = client.session(session["id"], limit=MAX_RESULTS, cursor=page["next"])
        yield from map(_message_markdown, page["messages"])


def _message_markdown(message: Message) -> str:
    text = message["text"]
    if message["role"] != "tool":
        return f"\n## {message['role'].capitalize()}, {format_time(message['time'])}\n\n{text}"
    longest_backticks = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(_SHORTEST_FENCE, longest_backticks + 1)
    return f"\n{fence}text\n{text}\n{fence}"
