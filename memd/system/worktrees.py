"""Recognise a git worktree by its path alone, from where the usual tools put one. The folder need not exist."""

import re
from typing import NamedTuple

HOME_FOLDER = re.compile(r"/(?:home|Users)/[^/]+|/root")  # Anyone's home folder, as in /home/ann

_NAME = r"[^/]+"
# A tool keeps the worktrees of all repositories in one place, and tells the repositories apart only by their names.
_POOLED_TOOLS = (
    r"conductor/workspaces",  # ~/conductor/workspaces/shop/oslo
    r"\.cursor/worktrees",  # ~/.cursor/worktrees/shop/e85lc
    r"\.windsurf/worktrees",  # ~/.windsurf/worktrees/shop/shop-935d8313
    r"\.claude-worktrees",  # ~/.claude-worktrees/shop/fix-login
)
_POOLED = re.compile(rf"(?P<pool>{'|'.join(_POOLED_TOOLS)})/(?P<repository>{_NAME})/{_NAME}")
_POOLED_BY_CODEX = re.compile(  # ~/.codex/worktrees/8b11/shop
    rf"(?P<pool>\.codex/worktrees)/{_NAME}/(?P<repository>{_NAME})"
)
# The path goes on from that of the main checkout.
_NEAR_MAIN_FOLDERS = (
    r"/\.[\w-]+/worktrees",  # shop/.claude/worktrees/fix-login
    r"/\.(?:worktrees|claude-worktrees|conductor)",  # shop/.worktrees/fix-login
    r"(?<=[^/])(?:\.|__)worktrees",  # shop.worktrees/fix-login from VS Code, shop__worktrees/fix-login from workmux
)
_NEAR_MAIN = re.compile(rf"(?:{'|'.join(_NEAR_MAIN_FOLDERS)})/{_NAME}")


class Worktree(NamedTuple):
    """What a path tells of the worktree that it lies in."""

    top: str
    """The worktree's top folder. One that is named after a branch with a slash, such as feat/cart, lies deeper."""
    main: str | None = None
    """The repository's main checkout, if the path shows it."""
    pool: str | None = None
    """Otherwise the folder in which a tool keeps worktrees."""
    repository: str | None = None
    """With a pool, the name under which the tool keeps this repository's worktrees."""


def worktree_at(folder: str, home: str = "") -> Worktree | None:
    """Return the worktree that holds *folder*, if its path follows a tool's convention.

    *home* is the user's home folder. It is needed only if it is in an unusual place.
    """
    if home_folder := _home_above(folder, home):
        start = len(home_folder) + 1
        if match := _POOLED.match(folder, start) or _POOLED_BY_CODEX.match(folder, start):
            return Worktree(folder[: match.end()], pool=folder[: match.end("pool")], repository=match["repository"])
    match = _NEAR_MAIN.search(folder)
    if not match:
        return None
    main = folder[: match.start()]
    if main in ("", home_folder):
        return None
    return Worktree(folder[: match.end()], main=main)


def _home_above(folder: str, home: str) -> str | None:
    if home and folder.startswith(home + "/"):
        return home
    match = HOME_FOLDER.match(folder)
    return match[0] if match else None
