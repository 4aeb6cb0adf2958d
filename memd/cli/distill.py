"""`memd distill`: have the person's language model write memories, after showing what that sends and asking."""

import sys
import time
from argparse import Namespace
from collections import Counter

from rich.console import Console
from rich.progress import track

from memd.cli import progress
from memd.cli.options import given_params
from memd.cli.output import confirm, print_json, remark, stylize
from memd.client import Client
from memd.display.labels import shorten_home
from memd.display.text import pluralize
from memd.errors import Invalid, NotFound, Unavailable
from memd.protocol import Distilled, DistillPlan

_RETRY_SECONDS = (1, 4)
_LONGEST_WAIT_SECONDS = 120
_MOST_FAILURES_IN_A_ROW = 3
_COUNTS = ("requests", "active", "suggested", "closed", "dropped", "failed")
_PROJECTS_SHOWN = 10


def run(options: Namespace) -> None:
    """Send what is unread, or with `--dry-run` print it, or with `--withdraw` take a model's memories back."""
    client = Client()
    if options.withdraw is not None:
        _withdraw(client, options)
        return
    progress.wait_for_files(client)
    plan: DistillPlan = client.call("distill.plan", texts=options.dry_run, **given_params(options, "project"))
    remark(_describe(plan))
    if options.dry_run:
        _print_requests(plan, as_json=options.json)
        return
    if plan["requests"] and not options.yes:
        if not sys.stdin.isatty():
            raise Invalid("Nothing was sent. To go ahead without a terminal, add --yes.")
        if not confirm("Send it?"):
            raise Invalid("Nothing was sent.")
    totals = _send_all(client, plan)
    if options.json:
        print_json({name: totals[name] for name in _COUNTS})
    elif totals["requests"]:
        _print_totals(totals)
    if totals["failed"]:
        answered = f"{totals['requests']:,} of {pluralize(plan['requests'], 'request')}"
        raise Unavailable(f"{answered} got an answer, which is kept. To send the rest: memd distill")


def _describe(plan: DistillPlan) -> str:
    if plan["requests"]:
        amount = f"{pluralize(plan['requests'], 'request')} of about {plan['tokens']:,} tokens in all"
        sessions = pluralize(len(plan["sessions"]), "session")
        lines = [f"To {plan['destination']}: {amount}, with prompts and replies of {sessions}."]
    else:
        lines = [f"There is nothing new for {plan['destination']} to read."]
    lines += [f"  {shorten_home(project)}" for project in plan["projects"][:_PROJECTS_SHOWN]]
    if len(plan["projects"]) > _PROJECTS_SHOWN:
        lines.append(f"  and {len(plan['projects']) - _PROJECTS_SHOWN:,} more projects")
    if plan["running"]:
        lines.append(f"Left out until ten minutes after their last message: {pluralize(plan['running'], 'session')}.")
    return "\n".join(lines)


def _print_requests(plan: DistillPlan, *, as_json: bool) -> None:
    if as_json:
        print_json(plan)
    elif plan["requests"]:
        print("\n\n".join(map(stylize, [plan["instructions"], *plan["texts"]])))


def _send_all(client: Client, plan: DistillPlan) -> Counter[str]:
    """Send the requests one by one, so that ending this command ends the sending. A failure skips its session."""
    totals: Counter[str] = Counter()
    failures_in_a_row = 0
    console = Console(stderr=True)
    for session in track(plan["sessions"], "Reading", console=console, transient=True, disable=not console.is_terminal):
        # No more than was agreed to, even if a session has gone on since.
        while totals["requests"] < plan["requests"] and (result := _send_next(client, session, plan["destination"])):
            if result["failure"]:
                remark(result["failure"])
                totals["failed"] += 1
                failures_in_a_row += 1
                break
            failures_in_a_row = 0
            totals.update({name: count for name, count in result.items() if isinstance(count, int)})
            if not console.is_terminal:
                remark(f"Read {totals['requests']:,} of {plan['requests']:,}.")
        if failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
            break
    return totals


def _send_next(client: Client, session: str, destination: str) -> Distilled | None:
    """Send a session's next request, and again after a pause while the server is busy. None if it has no more."""
    for pause in (*_RETRY_SECONDS, None):
        try:
            result: Distilled = client.call("distill.next", session=session, destination=destination)
        except NotFound:  # The session has been forgotten meanwhile.
            return None
        asked_for = result["retry_seconds"]
        if pause is None or asked_for is None or asked_for > _LONGEST_WAIT_SECONDS:
            break
        remark(f"{result['failure']} Trying again in {max(pause, asked_for)} s.")
        time.sleep(max(pause, asked_for))
    return result if result["requests"] or result["failure"] else None


def _print_totals(totals: Counter[str]) -> None:
    print(f"Memories: {totals['active']:,} active, {totals['suggested']:,} suggested, {totals['closed']:,} done.")
    if totals["dropped"]:
        print(f"Left out, as unproven or known already: {totals['dropped']:,}.")
    if totals["suggested"]:
        remark("To review: memd memories --state suggested")


def _withdraw(client: Client, options: Namespace) -> None:
    if options.project or options.dry_run:
        raise Invalid("--withdraw takes neither --project nor --dry-run. Nothing was withdrawn.")
    result = client.call("distill.withdraw", model=options.withdraw or None)
    if options.json:
        print_json(result)
    else:
        print(f"Withdrawn: {result['count']:,}. Memories that you have kept or changed stay.")
