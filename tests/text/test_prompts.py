"""Telling a prompt with a subject of its own from one that only moves the work along."""

import pytest

from memd.text import prompts


@pytest.mark.parametrize(
    "prompt",
    [
        "ok, commit everything and open a PR",
        "Looks fine, ship it!",
        "cmomit",
        "commmit and psuh",
        "contineu plz",
        "rerun the linter",
        "don't push yet",
        "address 2, 4 and 5",
        "take care of the minor ones",
        "go with option C, it is cheaper",
        "apply your suggestions",
        "👍",
    ],
)
def test_a_prompt_that_only_moves_the_work_along_points_back(prompt):
    assert prompts.points_back(prompt)


@pytest.mark.parametrize(
    "prompt",
    [
        "fix the charges",
        "how do we run the tests?",
        "fix issue 4312",
        "commit the lockfile",
        "What is my plan?",
        "修复登录",
    ],
)
def test_a_short_prompt_may_have_a_subject(prompt):
    assert not prompts.points_back(prompt)
