"""Tell which project a folder belongs to. A project is named by its repository's main checkout, or by the folder."""

import fcntl
import os
import re
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from memd.system.files import open_regular

_WORKTREE_FOLDER = re.compile(r"/(?:\.[\w-]+/worktrees|\.worktrees)/.*")
_NEIGHBOURS = 500
_MOST_FOLDERS = 20_000
_GUARDED_BY_MACOS = ("Desktop", "Documents", "Downloads", "Library", "Movies", "Music", "Pictures")
"""Listing one makes macOS ask the user for permission."""
_NOT_SEARCHED = ("node_modules", "site-packages", *(_GUARDED_BY_MACOS if sys.platform == "darwin" else ()))


def project_of(folder: str, home: str) -> str:
    """Subfolders and worktrees, also deleted ones, give the same project. What is not an absolute path is a label."""
    if not os.path.isabs(folder):
        return folder
    try:
        path, home_path = Path(_real(folder)), Path(_real(home))
        for place in (path, *path.parents):
            if place != home_path and (checkout := _checkout(place)):  # Dotfiles do not make all of home one project.
                return str(checkout)
        if not os.path.exists(path) and (checkout := _former_worktree(path)):
            return str(checkout)
    except (OSError, ValueError):
        return folder
    above = _WORKTREE_FOLDER.sub("", str(path))
    return str(path) if above in ("", str(home_path)) or _is_home(above) else above


def folders_in_home(home: str) -> Iterator[str]:
    """Yield the folders where a person may have worked, the shallowest first, up to a limit."""
    waiting = deque([home])
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            return
        yield (folder := waiting.popleft())
        with suppress(OSError), os.scandir(folder) as entries:
            below = (entry for entry in entries if not entry.name.startswith(".") and entry.name not in _NOT_SEARCHED)
            waiting.extend(entry.path for entry in below if entry.is_dir(follow_symlinks=False))


def is_tracked(folder: str) -> bool:
    """Whether git tracks anything in or on the way to a folder. If git cannot tell, the answer is yes."""
    path = Path(folder)
    root = next((place for place in path.parents if os.path.lexists(place / ".git")), None)
    if os.path.realpath(path) != os.path.join(os.path.realpath(path.parent), path.name) or path.parent.is_symlink():
        return root is not None  # A repository can ship a link to a tracked folder.
    if not root:
        return False
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "--", f":(icase,literal){path.name}"]
    try:
        done = subprocess.run(command, cwd=path.parent, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return True
    return bool(done.returncode or done.stdout)


def _real(folder: str) -> str:
    """On macOS a folder can be named in any case, and only the system knows how it is spelled."""
    real = os.path.realpath(folder)
    if sys.platform == "darwin":
        with suppress(OSError):
            descriptor = os.open(real, os.O_RDONLY | os.O_DIRECTORY)
            try:
                spelled = os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).partition(b"\0")[0])
            finally:
                os.close(descriptor)
            real = spelled if spelled.casefold() == real.casefold() else real
    return real


def _is_home(folder: str) -> bool:
    return bool(re.fullmatch(r"/(?:home|Users)/[^/]+|/root", folder))


def _checkout(place: Path) -> Path | None:
    marker = place / ".git"
    if os.path.isdir(marker):
        return place
    if not (link := _first_line(marker)).startswith("gitdir:"):
        return None
    admin = Path(os.path.realpath(place / link.removeprefix("gitdir:").strip()))
    if admin.parent.name != "worktrees":
        return place  # A submodule is a repository of its own.
    common = admin.parent.parent
    return common.parent if common.name in (".git", ".bare") else common


def _former_worktree(path: Path) -> Path | None:
    """Until it is pruned, a repository beside a deleted worktree still lists it."""
    existing = next(place for place in path.parents if os.path.isdir(place))
    for neighbour in islice(existing.iterdir(), _NEIGHBOURS):
        for link in neighbour.glob(".git/worktrees/*/gitdir") if os.path.isdir(neighbour / ".git/worktrees") else ():
            if (listed := _first_line(link)) and path.is_relative_to(os.path.realpath(link.parent / listed / "..")):
                return neighbour
    return None


def _first_line(path: Path) -> str:
    try:
        with open_regular(path) as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""
