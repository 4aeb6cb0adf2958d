"""`memd how`: print the commands that have worked in a project to build, test, lint and run it."""

from argparse import Namespace

from memd.cli.empty_results import explain_empty_result
from memd.cli.options import given_params
from memd.cli.output import print_json, print_table, remark
from memd.cli.work_output import print_episode
from memd.cli.work_scope import place_of, scope_of
from memd.client import Client
from memd.display.labels import format_date
from memd.errors import NotFound
from memd.protocol import Episode
from memd.text import work_facts

_HEADINGS = ("FOR", "SESSIONS", "LAST", "COMMAND")
_CLOSEST = 3


def run(options: Namespace) -> None:
    """Print the commands that fit the words, or all the usual ones. If none fits, print the closest work."""
    client = Client()
    scope = scope_of(client, options)
    if "project" not in scope:
        raise NotFound("No session has run in this folder's project. Name another with --project. See: memd sessions")
    found = client.call("commands", query=options.query or None, **scope)
    if options.json:
        print_json(found)
    elif found["commands"]:
        rows = [
            [
                (command["purpose"], "bold"),
                (f"{command['sessions']:>8}", "dim"),
                (format_date(command["last"]), "dim"),
                (command["command"], ""),
            ]
            for command in found["commands"]
        ]
        print_table(rows, _HEADINGS, may_cut=False)
    elif options.query:
        remark(f"No usual command {place_of(scope)} fits {options.query!r}. To see them all: memd how")
        _print_closest_work(client.call("episodes", query=options.query, limit=_CLOSEST, **scope)["episodes"])
    else:
        where = "" if options.project else f" {place_of(scope)}"
        sentence = f"No command to build, test, lint or run has been seen to work{where}"
        explain_empty_result(client, sentence, given_params(options, "project", "actor"))


def _print_closest_work(episodes: list[Episode]) -> None:
    if episodes:
        remark("This work comes closest:")
    for episode in episodes:
        print()
        print_episode(episode, work_facts.episode_facts(episode))
