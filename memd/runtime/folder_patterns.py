"""The patterns of `exclude.projects` and `sync.local_projects`: how they are written, and what they match.

A pattern is a folder's path with the shell's wildcards. It covers that folder and all under it. An entry that is not
absolute, such as `secret`, stands for a folder of that name anywhere.
"""

import os
import re
import sys
import unicodedata
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePath

from memd.model.messages import SLUG_HINT
from memd.system.paths import Paths
from memd.system.projects import ELSEWHERE

Patterns = tuple[str, ...]

_HOME_VARIABLE = re.compile(r"^(?:\$HOME|\$\{HOME\})(?=/|$)")
_BRACKETS = re.compile(r"\[.[^\]]{0,200}\]")
_MISTAKES = (
    (r"\$[\w{(]|%\w+%", "Of variables, only a leading $HOME is filled in"),
    (r"^~[^/]|/~/", "Only a leading ~/ stands for a home folder"),
    (r"\\|^[A-Za-z]:/", "Write the path as this system does, with forward slashes"),
    (r"://|^git@", "Give the folder, and not its URL"),
    (r"\{.*,.*\}|[,;:|\s]\s*(?:~/|\$HOME)|[,;:|]\s*/|\n", "Give each folder as an entry of its own"),
    (r"""^["'`].*["'`]$""", "Leave out the inner quotes"),
    (r"^[!^]|\$$|\|", "Only * ? and [] are special, so neither regular expressions nor exceptions work"),
)
"""Patterns of mistaken entries, each with its remedy. No path that an agent records has these characters,
unless a folder is really named so."""


def parse(written: str, paths: Paths) -> set[str]:
    """Return the patterns that one entry stands for: its path, and the real path if that goes through a link.

    Raises:
        ValueError: The entry can never match. The message is meant to follow the setting's name.
    """
    name = _HOME_VARIABLE.sub("~", written.strip())
    if not name:
        raise ValueError("holds an empty name.")
    if name.startswith(("/", "~")):
        path = paths.absolute(name)
        if not os.path.exists(path):
            _check_for_mistakes(name, written)
        return {path, os.path.realpath(path)}
    _check_for_mistakes(name, written)
    relative = os.path.normpath(name)
    if relative.partition("/")[0] in (".", ".."):
        raise ValueError(f"holds {written!r}, which can never match. memd has no current folder: start with / or ~/")
    return {f"*/{relative.removeprefix('**/')}"}


@lru_cache(4096)
def matches(patterns: Patterns, folder: str) -> bool:
    """Return whether a folder is, or lies under, a folder that a pattern names.

    A project that is only a label, and no path, is taken for a folder of that name. So is another machine's folder.
    """
    path = PurePath("/", folder.removeprefix(ELSEWHERE))
    for candidate in (path, *path.parents):
        name = _comparable(str(candidate))
        if any(name == pattern or fnmatchcase(name, pattern) for pattern in map(_comparable, patterns)):
            return True
    return False


def may_match(patterns: Patterns, hint: str) -> bool:
    """Return whether a folder could be covered by a pattern, if only a session's `folder_hint` is known of it.

    Only a slug, which is the path with dashes for its punctuation, can rule that out.
    """
    if not hint.startswith(SLUG_HINT):
        return bool(patterns)
    slug = _comparable(f"-{hint.removeprefix(SLUG_HINT)}-")
    return any(fnmatchcase(slug, _comparable(_as_slug_pattern(pattern))) for pattern in patterns)


def _check_for_mistakes(name: str, written: str) -> None:
    without_brackets = _BRACKETS.sub("_", name)
    for mistake, remedy in _MISTAKES:
        if re.search(mistake, without_brackets):
            escape = "For a sign that is part of a folder's name, put it in brackets, as in [$]."
            raise ValueError(f"holds {written!r}, which can never match. {remedy}. {escape}")


def _as_slug_pattern(pattern: str) -> str:
    """Return a pattern for the slugs of all the folders that *pattern* covers: `/a/b.c` gives `-a-b-c-*`."""
    return re.sub(r"[^a-zA-Z0-9*?]+", "-", _BRACKETS.sub("*", f"{pattern}/")) + "*"


def _comparable(path: str) -> str:
    """Return a path in the form to compare. To macOS, neither case nor an accent's encoding makes another folder."""
    return unicodedata.normalize("NFC", path).casefold() if sys.platform == "darwin" else path
