"""A worktree is recognised by its path when its folder is gone."""

import pytest

from memd.system.projects import checkout_of, project_of

HOME = "/home/ann"


@pytest.mark.parametrize(
    ("folder", "project"),
    [
        ("code/shop.worktrees/feat/cart", "code/shop"),
        ("code/shop__worktrees/cart/src", "code/shop"),
        ("code/shop/.conductor/oslo", "code/shop"),
        ("code/shop/.claude-worktrees/cart", "code/shop"),
        ("conductor/workspaces/shop/oslo/src", "conductor/workspaces/shop/oslo"),
        (".codex/worktrees/8b11/shop/src", ".codex/worktrees/8b11/shop"),
        (".cursor/worktrees/shop/e85lc/src", ".cursor/worktrees/shop/e85lc"),
        (".worktrees/cart", ".worktrees/cart"),
        ("code/my-worktrees/cart", "code/my-worktrees/cart"),
    ],
)
def test_a_gone_worktree_gets_the_project_that_its_path_shows(folder, project):
    assert project_of(f"{HOME}/{folder}", HOME).endswith(f"{HOME}/{project}")


@pytest.mark.parametrize(
    ("cwd", "top"),
    [
        ("code/shop", "code/shop"),
        ("code/shop/web/src", "code/shop"),
        ("code/shop/.claude/worktrees/cart/web", "code/shop/.claude/worktrees/cart"),
        ("code/shop/.worktrees/ann/cart", "code/shop/.worktrees/ann/cart"),
        ("conductor/workspaces/shop/oslo/web", "conductor/workspaces/shop/oslo"),
        ("code/shop-2", "code/shop-2"),
    ],
)
def test_the_top_of_a_checkout_is_told_from_the_paths(cwd, top):
    assert checkout_of(f"{HOME}/{cwd}", f"{HOME}/code/shop") == f"{HOME}/{top}"
