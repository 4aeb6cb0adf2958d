"""`memd log`: print the work by day, as a Markdown list that can be pasted into a note."""

from __future__ import annotations

import re
from argparse import Namespace
from datetime import date
from itertools import groupby

from memd.cli.empty_results import explain_empty_result
from memd.cli.options import given_params
from memd.cli.output import print_json, remark, stylize
from memd.cli.work_scope import place_of, scope_of
from memd.client import Client
from memd.display.labels import format_date, project_name
from memd.display.text import fit_on_line
from memd.display.work import worth_listing
from memd.protocol import MAX_RESULTS, Episode
from memd.text import work_facts

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from typing import Any

_COMMIT = re.compile(r"^[0-9a-f]{7,8} ")
_LATEST_EPISODES = 20
"""How many are listed if no start is given."""


def run(options: Namespace) -> None:
    """Print the days, the latest first, each with its episodes in the order in which they began."""
    if options.day:
        if options.since or options.until:
            options.parser.error("give either a day, or --since and --until")
        options.since = options.until = " ".join(options.day)
    client = Client()
    scope = scope_of(client, options)
    filters = given_params(options, "agent", "branch", "since", "until", "cursor")
    limit = (MAX_RESULTS if options.since else _LATEST_EPISODES) if options.limit is None else options.limit
    page = client.call("episodes", limit=limit, unfinished=options.unfinished, **scope, **filters)
    if options.json:
        print_json(page)
        return
    episodes = worth_listing(page["episodes"])
    _print_days(episodes, names_projects="project" not in scope, shows_open_items=options.unfinished)
    noted = _print_open_memories(client, scope) if options.unfinished and not filters else 0
    if not episodes and not noted:
        _explain_nothing(client, options, scope)
    elif page["next"]:
        remark("There is earlier work: give --since, or raise --limit.")
    elif options.unfinished and episodes:
        remark("Each was open when its episode ended. Later work may have done it.")


def _print_days(episodes: list[Episode], *, names_projects: bool, shows_open_items: bool) -> None:
    for number, (day, of_day) in enumerate(groupby(episodes, key=lambda episode: format_date(episode["time"]))):
        if number:
            print()
        print(stylize(f"{date.fromisoformat(day):%A} {day}", "bold"))
        in_order = list(of_day)[::-1]
        # A commit that holds the edits of several episodes stands under the last.
        maker = {result: episode["message"] for episode in in_order for result in _results_of(episode)}
        details_by_title: dict[str, list[str]] = {}  # A plan and the session that carries it out have one title.
        for episode in in_order:
            prefix = f"{project_name(episode['project'])}: " if names_projects and episode["project"] else ""
            details = details_by_title.setdefault(prefix + (episode["title"] or ", ".join(episode["files"])), [])
            results = [result for result in _results_of(episode) if maker[result] == episode["message"]]
            details += episode["open_items"] if shows_open_items else results
        for title, details in details_by_title.items():
            _print_work(title, details)


def _print_work(title: str, details: list[str]) -> None:
    """Print a title above its details. A commit whose subject is the title stands beside it, as its hash."""
    commit = next((text for text in details if _COMMIT.sub("", text) == title), None)
    sha = commit.removesuffix(title).strip() if commit else ""
    _print_item("- ", f"{title} ({sha})" if sha else title)
    for text in details:
        if text != commit:
            _print_item("  - ", text)


def _results_of(episode: Episode) -> list[str]:
    return [*map(work_facts.commit_label, episode["commits"]), *episode["pull_requests"]]


def _print_item(bullet: str, text: str) -> None:
    """Print an item of a list on one line, which is never broken, so that it can be pasted."""
    print(bullet + stylize(fit_on_line(text, None)))


def _print_open_memories(client: Client, scope: dict[str, Any]) -> int:
    """Print the memories that are open items, and return how many there are."""
    memories = client.call("memories.list", kind="open_item", **scope)["memories"]
    if memories:
        print(stylize("\nRemembered as open", "bold"))
    for memory in memories:
        _print_item("- ", memory["text"])
    return len(memories)


def _explain_nothing(client: Client, options: Namespace, scope: dict[str, Any]) -> None:
    sentence = "Nothing was left open" if options.unfinished else "No work is recorded"
    where = "" if options.project else f" {place_of(scope)}"
    filters = given_params(options, "agent", "project", "actor", "branch", "since", "until")
    explain_empty_result(client, sentence + where, filters)
    if options.since and not options.unfinished:
        for episode in client.call("episodes", limit=1, **scope)["episodes"]:
            remark(f"The latest work was on {format_date(episode['time'])}.")
