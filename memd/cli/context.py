"""`memd context` and `memd handoff`: print the text that an agent (an AI tool) would be given."""

from argparse import Namespace

from memd.cli import progress
from memd.cli.options import given_params
from memd.cli.output import print_json, remark
from memd.client import Client
from memd.display.projects import resolve_project
from memd.display.text import strip_controls
from memd.errors import NotFound


def context(options: Namespace) -> None:
    """Print what memd recalls for a prompt, or with no prompt the *brief*: what a new session is told at its start."""
    client = Client()
    client.connect()
    progress.wait_for_files(client)
    if options.query and client.started_daemon:
        progress.wait_for_model(client)
    project = None if options.all_projects else resolve_project(options.project or ".")
    filters = given_params(options, "actor", "session")
    found = client.context(options.query or None, project=project, budget=options.budget, **filters)
    if options.json:
        print_json(found)
    elif found["text"]:
        print(strip_controls(found["text"]))
    elif options.query:
        remark("Nothing bears on that, so an agent would be given nothing.")
    else:
        remark("There is nothing to brief a session on here.")


def handoff(options: Namespace) -> None:
    """Print a summary from which a fresh session can carry on another: by default, this project's latest."""
    client = Client()
    progress.wait_for_files(client)
    found = client.handoff(options.session or _latest_session_here(client))
    if options.json:
        print_json(found)
    else:
        print(strip_controls(found["text"]))


def _latest_session_here(client: Client) -> str:
    sessions = client.sessions(project=resolve_project("."), subagents=False, limit=1)["sessions"]
    if not sessions:
        raise NotFound("No session ran in this project. Name one from: memd sessions")
    return sessions[0]["id"]
