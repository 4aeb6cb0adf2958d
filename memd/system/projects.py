"""Tell which project a folder belongs to, and find the folders that may be projects.

A *project* is what memd groups sessions and memories by. Its name is the path of a git repository's main checkout (as
opposed to its linked worktrees) or, outside git, the path of the folder itself.
"""

import fcntl
import os
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from memd.system.files import open_regular
from memd.system.worktrees import worktree_at

ELSEWHERE = "remote:"
"""How the label of another machine's folder starts."""
_GIT_TIMEOUT_SECONDS = 10
_MAX_PATH_BYTES = 4096  # How much is read of a git file that holds one path.
_MACOS_PATH_BYTES = 1024  # The size of the buffer that F_GETPATH fills.
_MAX_NEIGHBOURS = 500  # How many entries beside a deleted worktree are checked for its repository.
_MAX_FOLDERS = 20_000
_GUARDED_BY_MACOS = ("Desktop", "Documents", "Downloads", "Library", "Movies", "Music", "Pictures")
"""Listing the contents of one of these folders makes macOS ask the user for permission."""
_NOT_SEARCHED = ("node_modules", "site-packages", *(_GUARDED_BY_MACOS if sys.platform == "darwin" else ()))


def project_of(folder: str, home: str) -> str:
    """Return the project that *folder* belongs to, for the user whose home folder is *home*.

    A repository's subfolders and worktrees, also deleted ones, give the same project. A *folder* that is not an
    absolute path is a label (a name that a caller chose for a project, such as "shop"), and is returned as it is.
    """
    if not os.path.isabs(folder):
        return folder
    try:
        path = Path(_real_path(folder))
        home_path = Path(_real_path(home))
        for ancestor in (path, *path.parents):
            if ancestor == home_path:
                continue  # A repository of dotfiles does not make all of home one project.
            if checkout := _main_checkout(ancestor):
                return str(checkout)
        checkout = None if os.path.exists(path) else _checkout_of_deleted_worktree(path)
    except (OSError, ValueError):
        return folder
    if checkout:
        return str(checkout)
    worktree = worktree_at(str(path), str(home_path))  # No repository was found, so only the path can tell.
    if not worktree:
        return str(path)
    return worktree.main or worktree.top


def label_elsewhere(folder: str) -> str:
    """Return the label that stands for a folder of another machine. It is no path, so nothing looks for it here."""
    return f"{ELSEWHERE}/{folder.lstrip('/')}"


def checkout_of(cwd: str, project: str) -> str:
    """Return the top folder of the checkout or worktree that holds *cwd*, the folder of a session of *project*.

    It goes by the two paths alone, so the folders need not exist. Where they do not tell, the answer is *cwd*.
    """
    is_in_project = f"{cwd}/".startswith(f"{project}/")
    worktree = worktree_at(cwd)
    if not worktree:
        return project if is_in_project else cwd
    if is_in_project and len(project) >= len(worktree.top):
        return project
    # Near the main checkout, a worktree may be named feat/cart. That is likelier than a session begun in a subfolder.
    if worktree.main and os.path.basename(os.path.dirname(worktree.top)) != "worktrees":
        return cwd
    return worktree.top


def folders_in_home(home: str) -> Iterator[str]:
    """Yield the folders where a person may have worked, the shallowest first, up to a limit."""
    waiting = deque([home])
    for _ in range(_MAX_FOLDERS):
        if not waiting:
            return
        folder = waiting.popleft()
        yield folder
        with suppress(OSError), os.scandir(folder) as entries:
            below = (entry for entry in entries if not entry.name.startswith(".") and entry.name not in _NOT_SEARCHED)
            waiting.extend(entry.path for entry in below if entry.is_dir(follow_symlinks=False))


def is_tracked(folder: str) -> bool:
    """Return whether a folder may have come with a cloned repository, which could have put fake transcripts in it.

    That is so if git tracks any file in it or, inside a repository, if it or its parent is a symbolic link. If git
    cannot tell, the answer is yes.
    """
    path = Path(folder)
    if not any(os.path.lexists(ancestor / ".git") for ancestor in path.parents):
        return False
    is_link = os.path.realpath(path) != os.path.join(os.path.realpath(path.parent), path.name)
    if is_link or path.parent.is_symlink():
        return True  # The link may lead to tracked files, which git would not list under this name.
    # A repository's config can name any program as its fsmonitor, which git would run. The pathspec matches the
    # folder's name in any case, and without wildcards.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--", f":(icase,literal){path.name}"]
    try:
        result = subprocess.run(
            command, cwd=path.parent, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return True
    return bool(result.returncode or result.stdout)


def _real_path(folder: str) -> str:
    """Resolve links, and on macOS, where a folder can be named in any case, ask the system how it is spelled."""
    real = os.path.realpath(folder)
    if sys.platform == "darwin":
        with suppress(OSError):
            descriptor = os.open(real, os.O_RDONLY | os.O_DIRECTORY)
            try:
                buffer = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(_MACOS_PATH_BYTES))
            finally:
                os.close(descriptor)
            spelled = os.fsdecode(buffer.partition(b"\0")[0])
            if spelled.casefold() == real.casefold():
                return spelled
    return real


def _main_checkout(folder: Path) -> Path | None:
    """Return the repository's main checkout if *folder* is the top of a checkout or of a worktree."""
    marker = folder / ".git"
    if os.path.isdir(marker):
        return folder
    link = _first_line(marker)
    if not link.startswith("gitdir:"):
        return None
    git_folder = Path(os.path.realpath(folder / link.removeprefix("gitdir:").strip()))
    if git_folder.parent.name != "worktrees":
        return folder  # A submodule is a repository of its own.
    common = git_folder.parent.parent  # The git folder that all the worktrees share.
    # By convention, ".bare" is a bare repository that lies in the project's folder, beside its worktrees.
    return common.parent if common.name in (".git", ".bare") else common


def _checkout_of_deleted_worktree(path: Path) -> Path | None:
    """Return the repository beside a deleted worktree that still lists it, as git does until `git worktree prune`."""
    existing = next(ancestor for ancestor in path.parents if os.path.isdir(ancestor))
    for neighbour in islice(existing.iterdir(), _MAX_NEIGHBOURS):
        if not os.path.isdir(neighbour / ".git/worktrees"):
            continue
        for link in neighbour.glob(".git/worktrees/*/gitdir"):
            listed = _first_line(link)
            if listed and path.is_relative_to(os.path.realpath(link.parent / listed / "..")):
                return neighbour
    return None


def _first_line(path: Path) -> str:
    try:
        with open_regular(path) as file:
            return os.fsdecode(file.readline(_MAX_PATH_BYTES)).strip()
    except OSError:
        return ""
