"""Take a project's fingerprint, and tell from two fingerprints whether they are of one project.

A project is named by its folder, which differs between machines. Its fingerprint has hashes of what does not: its git
remote, its first commit, its repository's name, and its path from the home folder. In a `ProjectFingerprint` these are
`remote`, `root`, `leaf` and `folder`, and 0 stands for unknown.
"""

import os
import re
import subprocess
from typing import NamedTuple

from msgspec.structs import replace

from memd.model.ids import make_id
from memd.store.project_rows import ProjectFingerprint

# The URL of a hosted remote, such as git@github.com:acme/shop.git or ssh://git@github.com:22/acme/shop/
# Each part is followed by an example.
_SCHEME = r"(?:[a-z+]+://)?"  # https://
_USER = r"(?:[^/]*@)?"  # git@
_HOST = r"(?P<host>[^/:]+)"  # github.com
_PORT = r"(?::\d+(?=/))?"  # :22
_REPOSITORY = r"[:/]++(?P<repository>.+?)(?:\.git)?/*"  # :acme/shop.git
_HOSTED_REMOTE = re.compile(_SCHEME + _USER + _HOST + _PORT + _REPOSITORY)
_LOCAL_REMOTE_STARTS = ("/", ".", "file:")
_MAX_URL_CHARS = 400
"""This bounds the time that the pattern takes."""
_GIT_SECONDS = 10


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
    if remote := _hosted_remote(project):
        repository_name = remote.rpartition("/")[2]
        fingerprint = replace(fingerprint, remote=_hash(remote), leaf=_hash(repository_name))
    if known and known.root and fingerprint.remote and known.remote == fingerprint.remote:
        return replace(fingerprint, root=known.root)
    first_commits = _run_git(project, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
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


def _hosted_remote(folder: str) -> str | None:
    """Return "host/owner/name" for a repository's origin, or else its first remote. None if that is on no host."""
    urls = {}
    for line in _run_git(folder, "config", "--get-regexp", r"^remote\..*\.url$"):
        setting, _, url = line.partition(" ")
        urls[setting] = url
    if not urls:
        return None
    first_url = next(iter(urls.values()))
    url = urls.get("remote.origin.url") or first_url
    if url.startswith(_LOCAL_REMOTE_STARTS):
        return None
    match = _HOSTED_REMOTE.fullmatch(url[:_MAX_URL_CHARS].lower())
    return f"{match['host']}/{match['repository']}" if match else None


def _changed_at(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except (OSError, ValueError):
        return 0


def _run_git(folder: str, *arguments: str) -> list[str]:
    """Return the lines that a git command prints, or none if it fails."""
    # An inherited GIT_DIR or the like would point git at another repository.
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env["GIT_NO_LAZY_FETCH"] = "1"  # A partial clone must not reach for the network.
    try:
        result = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    if result.returncode:
        return []
    return result.stdout.decode(errors="replace").splitlines()


def _hash(text: str) -> int:
    return make_id(text.lower()) >> 1  # It has to fit a signed 64-bit column.
