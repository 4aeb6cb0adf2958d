"""The projects, and the folders that each is made of."""

from typing import Literal, TypedDict

JoinReason = Literal["remote", "moved", "worktree", "merged"]
"""Why a folder belongs to a project: by its git remote, as a moved repository, as a tool's worktree, or by hand."""


class ProjectFolder(TypedDict):
    """One checkout of a project."""

    path: str
    sessions: int
    exists: bool
    reason: JoinReason | None
    """None for the folder that the project is named after."""


class ProjectSummary(TypedDict):
    """A project, with the numbers of its sessions and its active memories."""

    project: str
    sessions: int
    memories: int
    folders: list[ProjectFolder]


class Projects(TypedDict):
    """The result of `projects.list`, `projects.merge` and `projects.split`."""

    projects: list[ProjectSummary]


class Merge(TypedDict):
    """The parameters of `projects.merge`, each a folder or a short name."""

    project: str
    into: str
