"""Whatever the evidence, a join crosses none of the limits that the user has set."""

import random

from memd.model.remotes import SEVERAL, UNKNOWN
from memd.projects.grouping import Checkout, Pool, plan_joins


def random_checkouts(rng):
    checkouts = {}
    for number in range(8):
        flags = ("is_apart", "is_excluded", "is_local", "has_token", "has_raw_entries")
        in_pool = rng.random() < 0.4
        name = f"/code/{number}/shop"
        checkouts[name] = Checkout(
            name=name,
            sessions=rng.randrange(5),
            remote=rng.choice([UNKNOWN, UNKNOWN, SEVERAL, 1, 1, 1, 2]),
            is_worktree=in_pool,
            pools={Pool("/pool", "shop")} if in_pool else set(),
            **{flag: rng.random() < 0.1 for flag in flags},
        )
    return checkouts


def test_joins_keep_to_the_limits_and_do_not_change_when_planned_again():
    rng = random.Random(7)
    join_count = 0
    for _ in range(1000):
        checkouts = random_checkouts(rng)
        joins = plan_joins(checkouts, {})
        join_count += len(joins)
        for join in joins.values():
            member, project = checkouts[join.member], checkouts[join.project]
            assert project.name not in joins
            assert not any(each.is_apart or each.is_excluded or each.has_token for each in (member, project))
            assert member.is_local == project.is_local
            assert not member.has_raw_entries
            assert member.remote == project.remote != SEVERAL or UNKNOWN in (member.remote, project.remote)
        assert plan_joins(checkouts, joins) == joins
    assert join_count > 500
