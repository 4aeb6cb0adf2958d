"""Gather what the disk and the stored sessions tell of each checkout's repository.

A sighting records the repository that was seen in a checkout's folder, and outlasts the folder.
"""

import os
from collections.abc import Collection
from functools import lru_cache

from memd.model.ids import make_id
from memd.model.remotes import UNKNOWN, agreed, remote_id
from memd.projects.grouping import Checkout, Pool
from memd.store.checkouts import SessionGroup, Sighting
from memd.system.git import origin_url
from memd.system.projects import checkout_of
from memd.system.worktrees import HOME_FOLDER, worktree_at


def sight(name: str) -> Sighting | None:
    """Return the repository that is in a checkout's folder now, if any. git runs only if its settings have changed."""
    if not os.path.isabs(name):
        return None
    for git_folder in (os.path.join(name, ".git"), os.path.join(name, ".bare"), name):
        config = _stat(git_folder, "config")
        if config and _stat(git_folder, "HEAD") and (folder := _stat(git_folder, ".")):
            # An inode is soon used again, so the time of a file that git writes only once goes with it.
            written_once = _stat(git_folder, "description")
            identity = make_id(str(folder.st_ino), str(written_once.st_mtime_ns)) >> 1 if written_once else 0
            return Sighting(make_id(name), identity, _remote(git_folder, config.st_mtime_ns, config.st_ino))
    return None


def describe(name: str, sessions: Collection[SessionGroup], sightings: Collection[Sighting], home: str) -> Checkout:
    """Return what a checkout's path, its *sessions* and the *sightings* in its folder tell of it."""
    checkout = Checkout(name=name, sessions=sum(group.sessions for group in sessions))
    if not os.path.isabs(name) or name in ("/", home) or HOME_FOLDER.fullmatch(name):
        return checkout
    trusted = [group for group in sessions if group.is_trusted and group.cwd]
    worktree = worktree_at(name, home)
    checkout.is_repository = sight(name) is not None
    checkout.is_worktree = worktree is not None
    identities = {sighting.identity for sighting in sightings}
    checkout.identity = identities.pop() if len(identities) == 1 else 0

    # A repository in a worktree's place is no worktree, and a peer's path tells nothing of this machine's folders.
    if trusted and not (worktree and sightings):
        checkout.main = worktree.main if worktree else None
        for folder in {group.cwd or "" for group in trusted}:
            place = worktree_at(folder, home)
            if place and place.pool and place.repository and not name.startswith(f"{place.top}/"):
                checkout.pools.add(Pool(place.pool, place.repository))

    seen = agreed(*(sighting.remote for sighting in sightings))
    is_plain_folder = not sightings and not worktree and os.path.isdir(name)
    if is_plain_folder or (sightings and seen == UNKNOWN):
        return checkout  # It has no remote, whatever a command seemed to show.
    # A subfolder may have been a submodule, or another repository.
    at_top = [group for group in trusted if group.cwd == checkout_of(group.cwd or "", name)]
    origin = agreed(seen, *(group.origin for group in at_top))
    checkout.remote = origin or agreed(*(group.upstream for group in at_top))
    return checkout


def _stat(folder: str, name: str) -> os.stat_result | None:
    try:
        return os.stat(os.path.join(folder, name))
    except (OSError, ValueError):
        return None


@lru_cache(4096)
def _remote(git_folder: str, *_config_version: int) -> int:
    return remote_id(origin_url(git_folder))
