"""Take a project's fingerprint, and tell from two fingerprints whether they are of one project.

A project is named by its folder, which differs between machines. Its fingerprint has hashes of what does not: its git
remote, its first commit, its repository's name, and its path from the home folder. In a `ProjectFingerprint` these are
`remote`, `root`, `leaf` and `folder`, and 0 stands for unknown.
"""

import os
from typing import NamedTuple

from msgspec.structs import replace

from memd.model.ids import make_id
from memd.store.project_rows import ProjectFingerprint
from memd.system.git import hosted_name, origin_url, run_git


class FolderState(NamedTuple):
    """What changes when a folder appears, becomes a repository, or gets a remote or its first commit."""

    exists: bool
    git_config_changed_at: int = 0
    git_log_changed_at: int | None = None
    """None if the first commit is known, so that later commits change nothing."""


def folder_state(project: str, known: ProjectFingerprint | None) -> FolderState:
    """Return the state of a project's folder, without running git. The same state means the same fingerprint."""
    if not os.path.isabs(project):
        return FolderState(exists=False)
    knows_first_commit = known and known.root
    return FolderState(
        exists=is_folder_here(project),
        git_config_changed_at=_changed_at(os.path.join(project, ".git/config")),
        git_log_changed_at=None if knows_first_commit else _changed_at(os.path.join(project, ".git/logs/HEAD")),
    )


def is_folder_here(project: str) -> bool:
    """Whether a project's name is that of a folder on this machine."""
    return os.path.isabs(project) and os.path.isdir(project)


def take_fingerprint(project: str, home: str, known: ProjectFingerprint | None) -> ProjectFingerprint:
    """Return the fingerprint of one of this machine's projects, whose folder need not exist any more.

    Args:
        known: The project's last fingerprint. Finding the first commit is slow, so it is kept while the remote stays.
    """
    is_in_home = project == home or project.startswith(home + "/")
    path_from_home = "~" + project.removeprefix(home) if is_in_home else project
    fingerprint = ProjectFingerprint(
        id=make_id(project), leaf=_hash(os.path.basename(project)), folder=_hash(path_from_home), own=True
    )
    if not is_folder_here(project) or not os.path.lexists(os.path.join(project, ".git")):
        return fingerprint
    if remote := hosted_name(origin_url(project)):
        repository_name = remote.rpartition("/")[2]
        fingerprint = replace(fingerprint, remote=_hash(remote), leaf=_hash(repository_name))
    if known and known.root and fingerprint.remote and known.remote == fingerprint.remote:
        return replace(fingerprint, root=known.root)
    first_commits = run_git(project, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
    return replace(fingerprint, root=_hash(first_commits[0]) if first_commits else 0)


def are_same_project(one: ProjectFingerprint, other: ProjectFingerprint) -> bool:
    """Whether two fingerprints are of one project: by the remote, else by the first commit, else by the path."""
    if one.remote and one.remote == other.remote:
        return True
    if one.root and one.root == other.root:
        # Repositories that were made from one template share their first commit, and neither remote nor name.
        return one.leaf == other.leaf or not (one.remote and other.remote)
    are_both_repositories = (one.remote or one.root) and (other.remote or other.root)
    return one.folder == other.folder and not are_both_repositories


def _changed_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except (OSError, ValueError):
        return 0


def _hash(text: str) -> int:
    return make_id(text.lower()) >> 1  # It has to fit a signed 64-bit column.
