"""Trace a line of a file to the commit that last changed it, and to the pieces of work whose edits hold it.

A *piece* is an episode with its session. A *checkout* is the top folder of a repository's working copy.
"""

import os
from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from memd.errors import Invalid
from memd.experience.git_log import Repository
from memd.experience.history import Piece
from memd.store import message_reads
from memd.store.database import Database
from memd.store.typed_calls import call_of

_MAX_FILE_BYTES = 2**20
_TELLING_CHARS = 12
"""A shorter line, without its white space, could be part of any edit."""
_MOST_PIECES = 40
"""How many of the latest pieces have their edits read."""


class TracedLine(NamedTuple):
    """A line as it is now."""

    text: str
    commit: str | None
    """The commit that last changed it, if it is committed."""


def trace(checkout: str, path: str, number: int, env: Mapping[str, str]) -> TracedLine | None:
    """Return the line of a file in a checkout, or None if the file cannot be read. Raise Invalid past its end."""
    lines = _read_lines(checkout, path)
    if lines is None:
        return None
    if number > len(lines):
        raise Invalid(f"{path} has no line {number}. Its last is {len(lines)}.")
    # Blaming the working copy would run the filters that the repository's settings name. So HEAD is blamed.
    repository = Repository(checkout, env)
    committed = _split(repository.run("cat-file", "blob", f"HEAD:{path}"))
    old_number = _number_before(committed, lines, number)
    if not old_number:
        return TracedLine(lines[number - 1], None)
    span = f"-L{old_number},{old_number}"
    blame = repository.run("blame", "--porcelain", "--no-textconv", "-w", span, "HEAD", "--", path)
    return TracedLine(lines[number - 1], blame.partition(" ")[0] or None)


def writers(db: Database, pieces: list[Piece], path: str, line: str) -> list[Piece]:
    """Return those of the pieces with an edit to a file that holds a line's text. White space is ignored."""
    wanted = "".join(line.split())
    if len(wanted) < _TELLING_CHARS:
        return []
    name = os.path.basename(path)

    def has_written(piece: Piece) -> bool:
        calls = (message for message in message_reads.messages(db, piece.episode.keys.tolist()) if message.tool)
        edits = (call for call in calls if name in map(os.path.basename, call_of(call).edited))
        # An edit that has the line twice, in its old text and in its new, left it as it was.
        return any("".join(edit.text.split()).count(wanted) == 1 for edit in edits)

    return list(filter(has_written, pieces[:_MOST_PIECES]))


def _read_lines(checkout: str, path: str) -> list[str] | None:
    """Return the lines of a regular file of moderate size that really lies in the checkout."""
    try:
        file = Path(os.path.realpath(os.path.join(checkout, path)))
        is_inside = os.path.isabs(checkout) and file.is_relative_to(os.path.realpath(checkout))
        if is_inside and file.is_file() and file.stat().st_size <= _MAX_FILE_BYTES:
            return _split(file.read_bytes().decode(errors="replace"))
    except (OSError, ValueError):
        return None
    return None


def _split(text: str) -> list[str]:
    """Return the lines as git counts them, without the white space around them."""
    return [line.strip() for line in text.removesuffix("\n").split("\n")]


def _number_before(old: list[str], new: list[str], number: int) -> int | None:
    """Return the number that a line had in the old text, or None if it is new."""
    if old[:number] == new[:number]:
        return number
    for old_start, new_start, size in SequenceMatcher(None, old, new).get_matching_blocks():
        if new_start < number <= new_start + size:
            return old_start + number - new_start
    return None
