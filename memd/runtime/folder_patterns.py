"""The patterns of `exclude.projects` and `sync.local_projects`: how they are written, and what they match."""

import os
import re
import sys
import unicodedata
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePath

from memd.model.messages import SLUG_HINT
from memd.system.paths import Paths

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
"""Each with its remedy. No path that an agent records has these, unless a folder is really named so."""


def parse(written: str, paths: Paths) -> set[str]:
    """Return the patterns that one entry stands for. Raise ValueError for an entry that can never match."""
    name = _HOME_VARIABLE.sub("~", written.strip())
    if not name:
        raise ValueError("holds an empty name.")
    is_absolute = name.startswith(("/", "~"))
    if not (is_absolute and os.path.exists(paths.absolute(name))):
        for mistake, remedy in _MISTAKES:
            if re.search(mistake, _BRACKETS.sub("_", name)):
                literal = "For a sign that is part of a folder's name, put it in brackets, as in [$]."
                raise ValueError(f"holds {written!r}, which can never match. {remedy}. {literal}")
    if is_absolute:
        return {paths.absolute(name), os.path.realpath(paths.absolute(name))}
    relative = os.path.normpath(name)
    if relative.partition("/")[0] in (".", ".."):
        raise ValueError(f"holds {written!r}, which can never match. memd has no current folder: start with / or ~/")
    return {f"*/{relative.removeprefix('**/')}"}


@lru_cache(4096)
def matches(patterns: Patterns, folder: str) -> bool:
    """Whether a folder is, or lies under, one that a pattern names. A label is taken for a folder of that name."""
    path = PurePath("/", folder)
    for place in (path, *path.parents):
        name = _comparable(str(place))
        if any(name == pattern or fnmatchcase(name, pattern) for pattern in map(_comparable, patterns)):
            return True
    return False


def may_match(patterns: Patterns, hint: str) -> bool:
    """Whether a folder of which only a hint is known could be one that a pattern covers."""
    if not hint.startswith(SLUG_HINT):
        return bool(patterns)
    slug = _comparable(f"-{hint.removeprefix(SLUG_HINT)}-")
    dashed = (re.sub(r"[^a-zA-Z0-9*?]+", "-", _BRACKETS.sub("*", f"{pattern}/")) for pattern in patterns)
    return any(fnmatchcase(slug, _comparable(f"{pattern}*")) for pattern in dashed)


def _comparable(path: str) -> str:
    """To macOS, neither case nor the way that an accent is encoded makes another folder."""
    return unicodedata.normalize("NFC", path).casefold() if sys.platform == "darwin" else path
