"""`memd projects`, with its actions `merge` and `split`."""

from __future__ import annotations

import os
import shlex
from argparse import Namespace
from collections import defaultdict

from memd.cli import progress
from memd.cli.output import Cell, print_json, print_table, remark
from memd.client import Client
from memd.display.labels import shorten_home
from memd.display.projects import resolve_project

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from memd.protocol import Projects, ProjectSummary

_REASONS = {"remote": "same remote", "moved": "moved", "worktree": "worktree", "merged": "merged by you"}


def list_projects(options: Namespace) -> None:
    """List the projects, and under each the other folders that belong to it."""
    result = _client().call("projects.list")
    _print(options, result)
    if not options.json:
        _remark_on_namesakes(result)


def merge(options: Namespace) -> None:
    """Make one project part of another, and show the result."""
    project, into = resolve_project(options.project), resolve_project(options.into)
    _print(options, _client().call("projects.merge", project=project, into=into))


def split(options: Namespace) -> None:
    """Make a folder a project of its own, and show that."""
    _print(options, _client().call("projects.split", project=resolve_project(options.folder)))


def _client() -> Client:
    client = Client()
    progress.wait_for_files(client)
    return client


def _print(options: Namespace, result: Projects) -> None:
    if options.json:
        print_json(result)
    elif result["projects"]:
        rows = [row for project in result["projects"] for row in _rows(project)]
        print_table(rows, ("SESSIONS", "MEMORIES", "PROJECT"))
    else:
        print("There are no projects yet. `memd sources` shows where sessions are looked for.")


def _remark_on_namesakes(result: Projects) -> None:
    """Show how to merge the projects that share a name, which is no proof that they are one repository."""
    paths_by_name = defaultdict(list)
    for project in result["projects"]:
        paths_by_name[os.path.basename(project["project"])].append(project["project"])
    for name, paths in paths_by_name.items():
        if len(paths) > 1:
            command = shlex.join(["memd", "projects", "merge", paths[1], paths[0]])
            remark(f"{len(paths)} projects are named {name}. If two are one repository: {command}")


def _rows(project: ProjectSummary) -> list[list[Cell]]:
    texts = [f"{project['sessions']:>8,}", f"{project['memories']:>8,}", shorten_home(project["project"])]
    rows: list[list[Cell]] = [[(text, "") for text in texts]]
    for folder in project["folders"]:
        if reason := folder["reason"]:
            notes = _REASONS[reason] if folder["exists"] else f"{_REASONS[reason]}, not there"
            texts = [f"{folder['sessions']:>8,}", "", f"+ {shorten_home(folder['path'])} ({notes})"]
            rows.append([(text, "dim") for text in texts])
    return rows
