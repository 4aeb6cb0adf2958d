"""Declare `memd projects` and its actions."""

from argparse import SUPPRESS

from memd.cli.arguments.common import Commands, complete_with_folders


def add_commands(commands: Commands) -> None:
    """Add `projects`, `projects merge` and `projects split`."""
    parser = commands.add("projects", "projects.list_projects", "list the projects and their folders, or change those")
    actions = Commands(parser, title="actions", metavar="ACTION")

    merge = actions.add("merge", "projects.merge", "make one project part of another", json=False)
    complete_with_folders(merge.add_argument("project", metavar="PROJECT", help="a folder in it, or its name"))
    complete_with_folders(merge.add_argument("into", metavar="INTO", help="a project, or a folder with no session yet"))

    split = actions.add("split", "projects.split", "make a folder a project of its own, for good", json=False)
    complete_with_folders(split.add_argument("folder", metavar="FOLDER", help="as `memd projects` lists it"))

    for action in (merge, split):  # With a default, it would undo a --json that comes before the action.
        action.add_argument("--json", action="store_true", default=SUPPRESS, help="print the result as JSON")
