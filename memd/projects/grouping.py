"""Decide which checkouts are one project, and which of them names it. Nothing here reads the store or the disk.

A pool is a folder in which a tool keeps worktrees, such as ~/conductor/workspaces, with the name of one repository
there. Remotes are numbers, as `model.remotes` makes them.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from memd.model.remotes import SEVERAL, UNKNOWN, agreed
from memd.protocol import JoinReason
from memd.store.checkouts import Join


class Pool(NamedTuple):
    """Where a tool keeps the worktrees of the repositories of one name."""

    folder: str
    repository: str


@dataclass(kw_only=True)
class Checkout:
    """All that is known of one checkout."""

    name: str
    sessions: int = 0
    is_repository: bool = False
    """Whether its folder is there, and a git repository."""
    remote: int = UNKNOWN
    identity: int = 0
    """The identity of the only repository that was ever seen in its folder, or 0."""
    is_worktree: bool = False
    """Whether its path is that of a tool's worktree."""
    main: str | None = None
    """The main checkout that such a path shows."""
    pools: set[Pool] = field(default_factory=set)
    """The pools that it lies in, or that git has placed a worktree of it in."""

    is_apart: bool = False
    """Whether the user has split it off."""
    merged_into: str | None = None
    is_excluded: bool = False
    is_local: bool = False
    """Whether the settings keep it from other machines."""
    has_token: bool = False
    """Whether a token is limited to it."""
    has_raw_entries: bool = False
    """Whether a framework keeps data under its name, which must then stay."""


class _Link(NamedTuple):
    one: Checkout
    other: Checkout
    reason: JoinReason


def plan_joins(checkouts: Mapping[str, Checkout], current: Mapping[str, Join]) -> dict[str, Join]:
    """Return, by member, the joins that the evidence and the user's choices call for."""
    groups = {name: [checkout] for name, checkout in checkouts.items()}
    reasons: dict[str, JoinReason] = {}
    for one, other, reason in _links(checkouts):
        is_overruled = reason != "merged" and (one.is_apart or other.is_apart)
        if is_overruled or groups[one.name] is groups[other.name]:
            continue
        larger, smaller = sorted((groups[one.name], groups[other.name]), key=len, reverse=True)
        larger += smaller
        groups.update((checkout.name, larger) for checkout in smaller)
        reasons.setdefault(one.name, reason)
        reasons.setdefault(other.name, reason)
        if reason == "merged":
            reasons[one.name] = reason

    names_now = {join.project for join in current.values()}
    targets = {checkout.merged_into for checkout in checkouts.values()}

    def rank(checkout: Checkout) -> tuple[object, ...]:
        # The present name counts double, so that two busy clones do not take turns.
        weight = checkout.sessions * (2 if checkout.name in names_now else 1)
        is_chosen = checkout.name in targets and not checkout.merged_into
        must_keep_name = (checkout.has_token, checkout.has_raw_entries)
        return *must_keep_name, is_chosen, checkout.is_repository, not checkout.is_worktree, weight, checkout.name

    joins = {}
    for group in {id(group): group for group in groups.values()}.values():
        allowed = [checkout for checkout in group if not checkout.is_excluded]
        for part in _grouped(allowed, lambda checkout: (checkout.is_local, _token_of(checkout, checkouts, current))):
            project = max(part, key=rank)
            for member in part:
                if member is not project and not member.has_raw_entries:
                    joins[member.name] = Join(member.name, project.name, reasons[member.name])
    return joins


def _token_of(checkout: Checkout, checkouts: Mapping[str, Checkout], current: Mapping[str, Join]) -> str | None:
    """Return the project by which a token reaches a checkout now. Such a project may lose checkouts, and gains none."""
    if checkout.has_token:
        return checkout.name
    join = current.get(checkout.name)
    project = checkouts.get(join.project) if join else None
    return project.name if project and project.has_token else None


def _links(checkouts: Mapping[str, Checkout]) -> Iterator[_Link]:
    """Yield the pairs that belong together, by the strongest evidence first."""
    everyone = sorted(checkouts.values(), key=lambda checkout: checkout.name)
    for same in _grouped(everyone, lambda checkout: checkout.identity):
        if same[0].identity:
            yield from _chain(same, "moved")
    for same in _grouped(everyone, lambda checkout: checkout.remote):
        if same[0].remote not in (UNKNOWN, SEVERAL):
            yield from _chain(same, "remote")
    for checkout in everyone:
        main = checkouts.get(checkout.main or "")
        if main and agreed(main.remote, checkout.remote) != SEVERAL:
            yield _Link(checkout, main, "worktree")
    for pool in sorted({pool for checkout in everyone for pool in checkout.pools}):
        in_pool = [checkout for checkout in everyone if pool in checkout.pools]
        namesakes = [checkout for checkout in everyone if os.path.basename(checkout.name) == pool.repository]
        if _is_one_repository(in_pool, namesakes):
            yield from _chain(in_pool, "worktree")
    for checkout in everyone:
        if checkout.merged_into:
            yield _Link(checkout, checkouts[checkout.merged_into], "merged")


def _is_one_repository(in_pool: list[Checkout], namesakes: list[Checkout]) -> bool:
    """Whether nothing suggests that two repositories of one name share a pool."""
    suspects = [*in_pool, *namesakes]
    if agreed(*(checkout.remote for checkout in suspects)) == SEVERAL:
        return False
    repositories: set[int | str] = set()
    for checkout in suspects:
        if checkout.remote or checkout.identity or not checkout.is_worktree:
            repositories.add(checkout.remote or checkout.identity or checkout.name)
    if len(repositories) <= 1:
        return True
    # One namesake that shows nothing is most likely the main checkout, and does not get joined either way.
    silent = [name for name in repositories if isinstance(name, str)]
    has_main = any(not checkout.is_worktree and checkout.name not in silent for checkout in suspects)
    return len(repositories) == 2 and len(silent) == 1 and not has_main


def _chain(same: list[Checkout], reason: JoinReason) -> Iterator[_Link]:
    willing = [checkout for checkout in same if not checkout.is_apart]
    for checkout in willing[1:]:
        yield _Link(checkout, willing[0], reason)


def _grouped(checkouts: Iterable[Checkout], key: Callable[[Checkout], Hashable]) -> Iterable[list[Checkout]]:
    groups = defaultdict(list)
    for checkout in checkouts:
        groups[key(checkout)].append(checkout)
    return groups.values()
