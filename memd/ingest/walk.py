"""List the files under a folder, without going into the folders that never hold a person's transcripts."""

import os
from collections.abc import Callable, Iterator

PRUNED = frozenset({".git", ".hg", ".venv", ".tox", ".mypy_cache", "__pycache__", "node_modules", "site-packages"})


def is_pruned(path: str, top: str) -> bool:
    """Return whether a walk from the folder *top* leaves out *path*, which lies under it."""
    return not PRUNED.isdisjoint(path[len(top) :].split("/"))


def walk(top: str, *, avoid: str, on_error: Callable[[str, OSError], None]) -> Iterator[str]:
    """Yield the path of everything under *top* that is not a folder, or *top* itself if it is a file.

    Links are followed, and loops are not.

    Args:
        avoid: A folder to leave out.
        on_error: Is given each folder that exists but cannot be listed.
    """
    if os.path.isfile(top):
        yield top
    seen = set()
    folders = [top]
    linked_folders: list[str] = []
    while folders or linked_folders:
        # Links come last, so that a file with two paths is found by its real one.
        folder = folders.pop() if folders else linked_folders.pop()
        try:
            info = os.stat(folder)
            if (info.st_dev, info.st_ino) in seen or folder == avoid:
                continue
            seen.add((info.st_dev, info.st_ino))
            with os.scandir(folder) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            on_error(folder, error)
            continue
        for entry in entries:
            if entry.is_symlink() and os.path.isdir(entry.path):
                if entry.name not in PRUNED:
                    linked_folders.append(entry.path)
            elif not entry.is_dir(follow_symlinks=False):
                yield entry.path
            elif entry.name not in PRUNED:
                folders.append(entry.path)
