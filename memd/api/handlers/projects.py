"""The handlers that list, merge and split projects."""

from memd import protocol
from memd.api.registry import handles
from memd.backup.keeper import Backups
from memd.projects.service import ProjectService


@handles("projects.list")
def list_projects(_: protocol.NoParams, projects: ProjectService) -> protocol.Projects:
    """Return the projects, each with its folders."""
    return projects.listing()


@handles("projects.merge")
def merge_projects(params: protocol.Merge, projects: ProjectService) -> protocol.Projects:
    """Make one project part of another."""
    return projects.merge(params["project"], params["into"])


@handles("projects.split")
def split_project(params: protocol.Project, projects: ProjectService, backups: Backups) -> protocol.Projects:
    """Make a folder a project of its own again."""
    result = projects.split(params["project"])
    backups.copy_now()  # A recovery must not bring the join back.
    return result
