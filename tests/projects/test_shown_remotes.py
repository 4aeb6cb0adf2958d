"""Only a command that surely tells of its own folder's repository shows a remote."""

import pytest

from memd.model.remotes import SEVERAL, remote_id
from memd.projects.shown_remotes import shown_remotes

SHOP = remote_id("git@git.example.com:acme/shop.git")
PUSHED = "To git.example.com:acme/shop.git\n   1a2b3c4..5d6e7f8  work -> work"
FETCHED = "From https://git.example.com/acme/shop\n * branch            main       -> FETCH_HEAD"
LISTED = "origin\tssh://git@git.example.com:22/Acme/shop (fetch)\nupstream\tgit@git.example.com:big/shop (fetch)"
PULL_REQUEST = "https://git.example.com/acme/shop/pull/7"
MESSAGE = "\"$(cat <<'EOF'\nDon't cd (ever); it costs $5\nEOF\n)\""


@pytest.mark.parametrize(
    ("command", "output", "shown"),
    [
        ("git push", PUSHED, (SHOP, 0)),
        ("cd /code/shop && git push -u origin work 2>&1 | tail -5", PUSHED, (SHOP, 0)),
        (f"git add -A && git commit -m {MESSAGE} &&\ngit push", f"[work 5d6e7f8] Tidy\n{PUSHED}", (SHOP, 0)),
        ("git remote -v", LISTED, (SHOP, 0)),
        ("git remote get-url origin", "https://ann:[REDACTED]@git.example.com/acme/shop.git\n", (SHOP, 0)),
        ("git fetch origin main && git rebase origin/main", FETCHED, (0, SHOP)),
        (f"gh pr create --title Tidy --body {MESSAGE}", PULL_REQUEST, (0, SHOP)),
        ("git remote set-url origin git@git.example.com:acme/new.git", "", (SEVERAL, 0)),
    ],
)
def test_git_and_gh_show_the_remote(command, output, shown):
    assert shown_remotes(command, output, "/code/shop") == shown


@pytest.mark.parametrize(
    "command",
    [
        "cd ../other && git push",
        "git status # where\ncd ../other\ngit push",
        "git status # where\ncat log; git push",
        "git status#x; cat log\ngit push",
        "(cd vendor; git push)",
        "pushd ../other; git push",
        "git -C ../other push",
        "GIT_DIR=../other/.git git push",
        "ssh build 'git push'",
        "git clone git@git.example.com:acme/shop.git && git fetch",
        "git push mirror",
        "git push git@git.example.com:acme/shop.git",
        "git fetch upstream",
        "git fetch --all",
        "git submodule foreach git push",
        "cat push.log; git push",
        "git push; tail -5 push.log",
        "git push; head < push.log",
        "curl -s localhost/howto && git remote -v",
        "echo 'git push'",
        'echo "$(cat push.log)"; git push',
        "grep -A2 'git push' README.md",
        "gh pr create -R acme/shop",
        "gh pr view 7",
        "git push 'unclosed",
    ],
)
def test_output_that_may_be_of_another_repository_shows_nothing(command):
    assert shown_remotes(command, "\n".join([PUSHED, FETCHED, LISTED, PULL_REQUEST]), "/code/shop") == (0, 0)


@pytest.mark.parametrize("target", ["backups/shop", "/srv/shop.git", "http://127.0.0.1:8123/git/acme/shop"])
def test_a_push_within_this_machine_shows_nothing(target):
    assert shown_remotes("git push", f"To {target}\n   1a2b3c4..5d6e7f8  work -> work", "/code/shop") == (0, 0)
