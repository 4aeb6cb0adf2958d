"""Find out what an agent loads by itself from a project's instruction files, such as AGENTS.md.

Where it is in doubt, a line counts as not loaded: memd then tells it twice, rather than not at all.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from memd.system.files import open_regular
from memd.text import memory_list

_MOST_FILES = 20
_IMPORT_DEPTH = 3


@dataclass(frozen=True)
class Instructions:
    """The files that an agent loads from each folder between a checkout's top and the session's own."""

    names: tuple[str, ...]
    """Of each folder, it loads the first of these that is there."""
    has_imports: bool = False
    """Whether `@path` in a file makes it load that one too."""
    max_bytes: int = 256 * 1024
    """How much of all the files together it loads."""


def checkout_top(folder: Path, home: str) -> Path | None:
    """Return the top of the checkout or worktree that holds a folder. A repository of dotfiles in home is none."""
    for ancestor in (folder, *folder.parents):
        if os.path.lexists(ancestor / ".git") and os.path.realpath(ancestor) != os.path.realpath(home):
            return ancestor
    return None


def loaded_wordings(
    instructions: Instructions, folder: Path, home: str, unsaved: Mapping[str, bytes] | None = None
) -> frozenset[str]:
    """Return the list items that an agent loads when it starts in *folder*, each as `memory_list.wording` gives it.

    Args:
        unsaved: By their real paths, the content that some files are about to get.
    """
    contents = unsaved or {}
    waiting = [(path, 0) for path in _first_files(instructions, folder, home, contents)]
    seen: set[str] = set()
    found: set[str] = set()
    room = instructions.max_bytes
    while waiting and len(seen) < _MOST_FILES:
        path, depth = waiting.pop(0)
        real_path = os.path.realpath(path)
        if real_path in seen:
            continue
        seen.add(real_path)
        content = contents[real_path][:room] if real_path in contents else _read_start(real_path, room)
        room -= len(content)
        text = content.decode("utf-8-sig", "replace")
        found |= memory_list.wordings_in(text)
        if instructions.has_imports and depth < _IMPORT_DEPTH:
            names = [name for name in memory_list.imports_in(text) if name.endswith(".md") and name.isprintable()]
            waiting += [(path.parent / name, depth + 1) for name in names[:_MOST_FILES]]
    return frozenset(found)


def _first_files(instructions: Instructions, folder: Path, home: str, unsaved: Mapping[str, bytes]) -> list[Path]:
    """Return the file that is loaded from each folder, from the checkout's top down."""
    top = checkout_top(folder, home) or folder
    files = []
    for ancestor in reversed([each for each in (folder, *folder.parents) if each.is_relative_to(top)]):
        paths = [ancestor / name for name in instructions.names]
        files += [path for path in paths if os.path.isfile(path) or os.path.realpath(path) in unsaved][:1]
    return files


def _read_start(path: str, size: int) -> bytes:
    try:
        with open_regular(path) as file:
            return file.read(size)
    except OSError:  # The agent cannot read it either.
        return b""
