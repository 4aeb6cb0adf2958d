"""`memd search`: print the memories and the *hits* (matching messages) for a query, by episode.

An *episode* is one request and all that came of it.
"""

from __future__ import annotations

import sys
from argparse import Namespace

from memd.cli import progress
from memd.cli.empty_results import explain_empty_result
from memd.cli.memory_output import INDENT, memory_row
from memd.cli.options import given_params, resolve_file
from memd.cli.output import COLUMN_GAP, Cell, print_json, print_table, remark, stylize, terminal_width, wrap_line
from memd.cli.work_output import print_fact
from memd.client import Client
from memd.display.labels import format_time, other_actor, project_name, short_id
from memd.display.status import describe_model
from memd.display.text import count_columns, fit_on_line
from memd.text import work_facts

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from typing import Any

    from memd.protocol import Found, GroupedHit, Hit, HitGroup

_PIPE_WIDTH = 130  # The columns that are assumed when stdout is no terminal.
_MIN_TITLE_COLUMNS = 16
_TITLE_CHARS_COMPARED = 40  # A title is left out if this much of it equals the start of the snippet.
_NEGLIGIBLE_EMBEDDING_BACKLOG = 20  # In messages. Up to so many that are not yet embedded go unmentioned.


def run(options: Namespace) -> None:
    """Search, first waiting for any indexing that the answer depends on, and print the results."""
    client = Client()
    filters = given_params(options, "agent", "project", "actor", "session", "role", "since", "until", "branch")
    if options.file:
        filters["file"] = resolve_file(options.file, is_project_named=bool(options.project))
    found = _search_when_indexed(client, options, filters)
    if options.json:
        print_json(found)
        return
    if found["hits"] or found["memories"]:
        _print_results(found, adds_facts=not options.role)
    else:
        explain_empty_result(client, f"Nothing matches {options.query!r}", filters)
    if options.mode != "keyword":
        _remark_on_embeddings(client, found)


def _search_when_indexed(client: Client, options: Namespace, filters: dict[str, Any]) -> Found:
    """Search at once if that can be trusted, and again after a wait if the index turns out to be behind."""

    def search() -> Found:
        how = {"limit": options.limit, "mode": options.mode, "explain": options.explain, "grouped": not options.json}
        return client.search(options.query, **how, **filters)

    uses_model = options.mode != "keyword"
    client.connect()
    if options.mode == "semantic" or options.session or client.started_daemon:
        progress.wait_for_backlog(client)
        if uses_model:
            progress.wait_for_model(client)
    found = search()
    is_behind = found["pending"]["files"] or found["pending"]["keywords"]
    if found["hits"] and not is_behind:
        return found
    progress.wait_for_files(client)
    if not found["hits"] and uses_model and not client.started_daemon:
        progress.wait_for_model(client)
    return search()


def _print_results(found: Found, *, adds_facts: bool) -> None:
    if found["memories"]:
        print_table([("memory", "match"), *memory_row(memory)] for memory in found["memories"])
    for number, group in enumerate(found["groups"]):
        if number or found["memories"]:
            print()
        _print_group(group, adds_facts=adds_facts)
    if found["groups"] and sys.stdout.isatty():
        print(stylize(f"\nRead one in place: memd show {_ids_of(found['groups'][0]['hits'][0])}", "dim"))


def _print_group(group: HitGroup, *, adds_facts: bool) -> None:
    """Print an episode's hits, of which only the first says where it was. What holds now comes before what did."""
    facts = [("Corrected", work_facts.correction_to_add(group))]
    if adds_facts:
        facts += work_facts.facts_to_add(group)
    facts = [fact for fact in facts if fact[1]]
    for number, hit in enumerate(group["hits"]):
        notes = [(f"({note})", "warning") for note in work_facts.hit_notes(hit, group)]
        short_heading = [(_ids_of(hit), "id"), (hit["role"], hit["role"]), *notes]
        cells = short_heading if number else _heading_cells(hit, group, notes)
        print(COLUMN_GAP.join(stylize(text, style) for text, style in cells))
        while facts and not number and hit["is_corrected"]:
            print_fact(*facts.pop(0))
        _print_snippet(hit)
    for label, text in facts:
        print_fact(label, text)


def _print_snippet(hit: Hit) -> None:
    print(wrap_line(hit["snippet"], INDENT, hit["highlights"]))
    if explanation := hit.get("explanation"):
        parts = " + ".join(f"{name} {value:.2f}" for name, value in explanation["parts"].items())
        factors = "".join(f" * {name} {value:.2f}" for name, value in explanation["factors"].items())
        print(stylize(wrap_line(f"score {hit['score']:.2f} from ({parts}){factors}", INDENT), "dim"))


def _heading_cells(hit: GroupedHit, group: HitGroup, notes: list[Cell]) -> list[Cell]:
    """Return who said a hit, where and when, and its episode's or session's title if there is room."""
    cells = [
        (_ids_of(hit), "id"),
        (format_time(hit["time"]), "dim"),
        (hit["agent"], ""),
        (project_name(hit["project"]), "bold"),
    ]
    if actor := other_actor(hit["actor"]):
        cells.append((actor, ""))
    if hit["machine"]:
        cells.append((f"on {hit['machine']}", "dim"))
    cells.append((hit["role"], hit["role"]))  # Each role has a style of its name.
    cells += notes

    used = sum(count_columns(text) + len(COLUMN_GAP) for text, _ in cells)
    room = (terminal_width() or _PIPE_WIDTH) - used
    title = (group["episode"] and group["episode"]["title"]) or hit["title"]
    repeats_snippet = title[:_TITLE_CHARS_COMPARED] == hit["snippet"][:_TITLE_CHARS_COMPARED]
    if room >= _MIN_TITLE_COLUMNS and not repeats_snippet:
        cells.append((fit_on_line(title, room), "dim"))
    return cells


def _ids_of(hit: Hit) -> str:
    """Return the arguments with which `memd show` shows a hit."""
    return f"{short_id(hit['session'])} {short_id(hit['id'])}"


def _remark_on_embeddings(client: Client, found: Found) -> None:
    """Say so if some or all of the messages could not be searched by meaning."""
    backlog = found["pending"]["embeddings"]
    if client.url:  # Few tokens may ask after its model.
        return
    if not found["semantic"]:
        model = client.status()["model"]
        if model["state"] not in ("off", "ready"):
            first_clause = describe_model(model).partition(";")[0]
            remark(f"Searched by keyword alone. Model: {first_clause}.")
    elif backlog > _NEGLIGIBLE_EMBEDDING_BACKLOG:
        remark(f"Every message was searched by keyword; {backlog:,} are not yet searchable by meaning.")
