"""`memd fix`: print how often an error was seen, and what ended it."""

from __future__ import annotations

import sys
from argparse import Namespace

from memd.cli.empty_results import explain_empty_result
from memd.cli.options import given_params
from memd.cli.output import print_json, remark, stylize
from memd.cli.work_output import print_episode, print_fact
from memd.cli.work_scope import place_of, scope_of
from memd.client import Client
from memd.display.labels import short_id
from memd.protocol import MAX_COMMAND_CHARS, Fix
from memd.text import work_facts


def run(options: Namespace) -> None:
    """Look the error up in this project and, unless one was named, then in the others."""
    error = options.query
    if error == "-":  # The end of a long output is where its error is.
        error = sys.stdin.buffer.read().decode(errors="replace")[-MAX_COMMAND_CHARS:]
    client = Client()
    scope = scope_of(client, options)
    params = {"error": error, **given_params(options, "since", "until", "limit")}
    fix: Fix = client.call("fix", **params, **scope)
    if not _is_known(fix) and "project" in scope and not options.project:
        here = place_of(scope)
        fix = client.call("fix", **params, actor=scope["actor"])
        if _is_known(fix):
            remark(f"It was not seen {here}, but in another project.")
    if options.json:
        print_json(fix)
    elif _is_known(fix):
        _print_fix(fix)
    else:
        filters = given_params(options, "project", "actor", "since", "until")
        explain_empty_result(client, "That error is in no prompt and in no command's output", filters)
        remark("Try its most telling few words, or: memd search")


def _is_known(fix: Fix) -> bool:
    return bool(fix["seen"] or fix["lessons"])


def _print_fix(fix: Fix) -> None:
    if seen := fix["seen"]:
        print(stylize(work_facts.sightings_summary(seen), "bold"))
        print_fact(f"Last, at {short_id(seen['session'])} {short_id(seen['message'])}", seen["text"])
    for lesson in fix["lessons"]:
        print_fact("Remedy", work_facts.lesson_text(lesson))
    for ending in fix["endings"]:
        print()
        print_episode(ending["episode"], work_facts.ending_facts(ending))
    if not fix["lessons"] and not fix["endings"]:
        remark(work_facts.BLOCKED if fix["was_blocked"] else "Nothing is known to have ended it.")
